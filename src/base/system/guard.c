#include "base/system/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_US 1000

static void await_death(pid_t kerf, int lifeline)
{
	char unused;

	/* Out of reach of what is sent to Kerf by name. */
	prctl(PR_SET_NAME, "tidy-guard");
	if (read(lifeline, &unused, 1) != 0)
		_exit(1);
	/* Its descriptors close first, and only later does it let go of what it traces. */
	while (getppid() == kerf)
		g_usleep(POLL_US);
}

KerfGuard kerf_guard_start(void (*tidy)(const void *data), const void *data)
{
	pid_t kerf = getpid(), pid;
	sigset_t all, old;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return (KerfGuard){ 0 };
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	pid = fork();
	if (pid == 0) {
		close(ends[1]);
		await_death(kerf, ends[0]);
		tidy(data);
		_exit(0);
	}
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	close(ends[0]);
	if (pid < 0) {
		close(ends[1]);
		return (KerfGuard){ 0 };
	}
	/* And of what is sent to Kerf's process group. */
	setpgid(pid, pid);
	return (KerfGuard){ pid, ends[1] };
}

void kerf_guard_dismiss(KerfGuard *guard)
{
	int saved_errno = errno;

	if (guard->pid) {
		kill(guard->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(guard->pid, NULL, 0));
		close(guard->lifeline);
	}
	*guard = (KerfGuard){ 0 };
	errno = saved_errno;
}
