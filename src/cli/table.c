#include "cli/table.h"

#include "base/error.h"
#include "base/nearest.h"

extern const KerfCommand kerf_command_advise;
extern const KerfCommand kerf_command_record;
extern const KerfCommand kerf_command_report;
extern const KerfCommand kerf_command_query;
extern const KerfCommand kerf_command_causal;
extern const KerfCommand kerf_command_capture;
extern const KerfCommand kerf_command_replay;
extern const KerfCommand kerf_command_extract;
extern const KerfCommand kerf_command_tune;
extern const KerfCommand kerf_command_hybrid;
extern const KerfCommand kerf_command_cc;
extern const KerfCommand kerf_command_bench;
extern const KerfCommand kerf_command_diff;
extern const KerfCommand kerf_command_fit;
extern const KerfCommand kerf_command_cluster;
extern const KerfCommand kerf_command_check;
extern const KerfCommand kerf_command_bisect;
extern const KerfCommand kerf_command_history;
extern const KerfCommand kerf_command_import;
extern const KerfCommand kerf_command_export;
extern const KerfCommand kerf_command_list;
extern const KerfCommand kerf_command_doctor;
extern const KerfCommand kerf_command_completion;
extern const KerfCommand kerf_command_help;
extern const KerfCommand kerf_command_complete;
extern const KerfCommand kerf_command_manual;
extern const KerfCommand kerf_command_task;

const KerfCommand *const kerf_commands[] = {
	&kerf_command_advise,
	&kerf_command_record,
	&kerf_command_report,
	&kerf_command_query,
	&kerf_command_causal,
	&kerf_command_capture,
	&kerf_command_replay,
	&kerf_command_extract,
	&kerf_command_tune,
	&kerf_command_hybrid,
	&kerf_command_cc,
	&kerf_command_bench,
	&kerf_command_diff,
	&kerf_command_fit,
	&kerf_command_cluster,
	&kerf_command_check,
	&kerf_command_bisect,
	&kerf_command_history,
	&kerf_command_import,
	&kerf_command_export,
	&kerf_command_list,
	&kerf_command_doctor,
	&kerf_command_completion,
	&kerf_command_help,
	/* Hidden: the completion scripts, the build and Slurm call these. */
	&kerf_command_complete,
	&kerf_command_manual,
	&kerf_command_task,
	NULL,
};

const KerfCommand *kerf_commands_find(const char *name, GError **error)
{
	KerfNearest nearest = kerf_nearest(name);

	for (const KerfCommand *const *command = kerf_commands; *command; command++) {
		if (g_str_equal((*command)->name, name))
			return *command;
		if ((*command)->summary)
			kerf_nearest_consider(&nearest, (*command)->name);
	}
	if (nearest.best)
		g_set_error(error, KERF_ERROR, KERF_ERROR_FAILED,
			    "unknown command \"%s\"" KERF_FIX "did you mean \"kerf %s\"?", name,
			    nearest.best);
	else
		g_set_error(error, KERF_ERROR, KERF_ERROR_FAILED,
			    "unknown command \"%s\"" KERF_FIX "kerf --help lists the commands",
			    name);
	return NULL;
}
