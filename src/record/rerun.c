/* Starting the program: once, or as often as a budget allows. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "record/run.h"

#define PIPE_CAUSE "its stdin is a pipe, which cannot be read again"

static bool is_stdin_a_pipe(void)
{
	struct stat status;

	return fstat(STDIN_FILENO, &status) == 0 &&
	       (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

bool kerf_run_launch(KerfRun *run, GError **error)
{
	const KerfRecordOptions *options = run->options;
	KerfLink *link = run->collector.link;
	g_auto(GStrv) environment = link ? kerf_link_make_environment(link) : g_get_environ();

	if (options->conductor && options->conductor->needs_reruns && is_stdin_a_pipe())
		return kerf_fail(error,
				 "cannot run %s more than once" KERF_CAUSE PIPE_CAUSE KERF_FIX
				 "redirect it from a file, or from /dev/null",
				 options->command[0]);
	if (!run->collector.writer->manifest->runs++)
		run->stdin_offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
	run->process = kerf_process_prepare(run->program, options->command, environment,
					    run->doorbell, error);
	return run->process != NULL;
}

static void serve(void *run)
{
	kerf_link_serve(((KerfRun *)run)->collector.link);
	kerf_rings_drain(((KerfRun *)run)->rings);
}

bool kerf_run_end_one(KerfRun *run)
{
	kerf_driver_set_chore(run->driver, serve, run);
	kerf_driver_finish(run->driver, &run->failure);
	kerf_driver_set_chore(run->driver, NULL, NULL);
	return !run->failure && run->process->has_ended && !run->process->status;
}

bool kerf_run_again(KerfRun *run)
{
	KerfProcess *last = run->process;
	KerfDriver *driver;
	bool is_launched;

	if (is_stdin_a_pipe()) {
		kerf_notes_add(&run->collector.notes, "the program ran only once: " PIPE_CAUSE);
		return false;
	}
	driver = kerf_driver_new(run->options->server, &run->collector.notes, &run->failure);
	if (!driver)
		return false;
	lseek(STDIN_FILENO, run->stdin_offset, SEEK_SET);
	is_launched = kerf_run_launch(run, &run->failure);
	if (!is_launched) {
		run->process = last;
		kerf_driver_free(driver);
		return false;
	}
	kerf_run_add_usage(run, last);
	kerf_process_free(last);
	kerf_driver_free(run->driver);
	run->driver = driver;
	return true;
}
