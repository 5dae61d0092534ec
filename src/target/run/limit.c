#include "target/run/limit.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/time.h"
#include "target/run/process.h"

#define LIMIT_SIGNAL (SIGRTMAX - 1)
#define GRACE_SECONDS 2

static _Atomic unsigned due_limits;

static void on_expiry(int number G_GNUC_UNUSED, siginfo_t *info, void *context G_GNUC_UNUSED)
{
	KerfLimit *limit = info->si_code == SI_TIMER ? info->si_value.sival_ptr : NULL;
	int saved_errno = errno;

	if (limit && !atomic_exchange(&limit->is_due, true))
		due_limits++;
	if (limit &&
	    (kerf_process_signal_program(limit->expiries ? SIGKILL : SIGTERM) ||
	     limit->kind == KERF_LIMIT_ALL) &&
	    !limit->expiries++)
		kerf_process_add_interruptions(1);
	errno = saved_errno;
}

void kerf_limit_start(KerfLimit *limit, KerfLimitKind kind, uint64_t ns)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL,
				  .sigev_signo = LIMIT_SIGNAL,
				  .sigev_value.sival_ptr = limit };
	struct itimerspec times = { .it_interval.tv_sec = GRACE_SECONDS,
				    .it_value = { (time_t)(ns / KERF_NS_PER_SECOND),
						  (long)(ns % KERF_NS_PER_SECOND) } };

	*limit = (KerfLimit){ .kind = kind };
	if (!ns)
		return;
	sigaction(LIMIT_SIGNAL,
		  &(struct sigaction){ .sa_sigaction = on_expiry,
				       .sa_flags = SA_SIGINFO | SA_RESTART },
		  NULL);
	limit->is_set = timer_create(CLOCK_MONOTONIC, &event, &limit->timer) == 0;
	if (!limit->is_set)
		return;
	limit->strays = kerf_strays_new();
	timer_settime(limit->timer, 0, &times, NULL);
}

bool kerf_limit_end(KerfLimit *limit)
{
	bool has_cut;

	if (!limit->is_set)
		return false;
	timer_delete(limit->timer);
	limit->is_set = false;
	due_limits -= limit->is_due;
	has_cut = kerf_strays_end(limit->strays, 0) && limit->is_due;
	kerf_strays_free(limit->strays);
	if (limit->expiries)
		kerf_process_add_interruptions(-1);
	return has_cut || limit->expiries;
}

bool kerf_limit_is_due(void)
{
	return due_limits;
}
