/* Starting the program: once, or as often as a budget allows. */
#include <unistd.h>

#include "base/error.h"
#include "record/run.h"

bool kerf_run_launch(KerfRun *run, GError **error)
{
	const KerfRecordOptions *options = run->options;
	KerfLink *link = run->collector.link;
	g_auto(GStrv) environment = link ? kerf_link_make_environment(link) : g_get_environ();

	if (options->conductor && options->conductor->needs_reruns &&
	    !kerf_process_check_rerun(options->command[0], error))
		return false;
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

	if (!kerf_process_check_rerun(run->program, NULL)) {
		kerf_notes_add(&run->collector.notes,
			       "the program ran only once: " KERF_PIPE_CAUSE);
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
