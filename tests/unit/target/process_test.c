#include "target/run/process.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "unit.h"

#define PATIENCE_SECONDS 60

/* Any signal stops a tracee, which then never gets to its exec unless its tracer is free. */
static void a_signal_before_exec_does_not_hold_the_tracer_up(void **state G_GNUC_UNUSED)
{
	char *argv[] = { "/bin/true", NULL };
	KerfProcess *process;

	kerf_process_save_inheritance();
	process = kerf_process_prepare(argv[0], argv, environ, NULL, NULL);
	assert_non_null(process);
	if (ptrace(PTRACE_SEIZE, process->pid, NULL, NULL) < 0) {
		kerf_process_free(process);
		skip();
		return;
	}
	kill(process->pid, SIGWINCH);
	alarm(PATIENCE_SECONDS);
	assert_true(kerf_process_release(process, NULL));
	alarm(0);
	assert_int_equal(ptrace(PTRACE_DETACH, process->pid, NULL, NULL), 0);
	assert_true(kerf_process_reap(process, true));
	assert_int_equal(process->status, 0);
	kerf_process_free(process);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_signal_before_exec_does_not_hold_the_tracer_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
