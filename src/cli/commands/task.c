#include "history/task.h"
#include "cli/command.h"
#include "target/run/process.h"
#include "tune/spread.h"

static int run(const KerfArguments *arguments, GError **error)
{
	const KerfTaskKind *kind = g_str_equal(arguments->operands[0], kerf_tune_task.kind)
					   ? &kerf_tune_task
					   : &kerf_history_task;

	kerf_process_catch_interruptions();
	return kerf_task_perform(arguments->operands[1], kind, kerf_process_count_interruptions,
				 error)
		       ? KERF_EXIT_OK
		       : KERF_EXIT_ERROR;
}

const KerfCommand kerf_command_task = {
	.name = "__task",
	.usage = "KIND STEM",
	.description = "Does one task of a Slurm job array, on its node.",
	.operands = { "KIND", 2, 2, .choices = (const char *const[]){ "tune", "history", NULL } },
	.run = run,
};
