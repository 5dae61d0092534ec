#include "query/interrupt.h"

#include "base/error.h"

volatile sig_atomic_t kerf_is_interrupted;

static void on_signal(int number G_GNUC_UNUSED)
{
	kerf_is_interrupted = true;
}

void kerf_interrupt_catch(void)
{
	const struct sigaction action = { .sa_handler = on_signal,
					  .sa_flags = SA_RESTART | SA_RESETHAND };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	/* Unless it runs under nohup. */
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
}

bool kerf_interrupt_check(GError **error)
{
	return !kerf_is_interrupted || kerf_fail(error, "interrupted before the last row");
}
