#include "query/query.h"

#include <signal.h>

#include "cli/command.h"
#include "cli/groups/debug_files.h"
#include "cli/groups/reading.h"
#include "cli/groups/result.h"
#include "cli/groups/selection.h"
#include "exchange/load.h"

static bool query(const char *path, const char *sql, GError **error)
{
	g_autoptr(KerfSubject) subject = NULL;
	g_autoptr(KerfProfile) result = NULL;
	KerfReportOptions selection = { 0 };
	KerfInputOptions reading;

	if (!kerf_result_check_options(NULL, error) ||
	    !kerf_selection_get_options(&selection, &reading, error))
		return false;
	/* A reader such as head may stop early, even if the shell ignores that. */
	signal(SIGPIPE, SIG_DFL);
	subject = kerf_load_lazily(path, &reading, &selection, error);
	result = subject ? kerf_query(subject, sql, error) : NULL;
	return result && kerf_result_show(result, stdout, error);
}

static int run(const KerfArguments *arguments, GError **error)
{
	const char *first = arguments->operand_count ? arguments->operands[0] : NULL;
	bool has_path = first && (arguments->operand_count == 2 || !strpbrk(first, " \t\n") ||
				  g_file_test(first, G_FILE_TEST_EXISTS));

	return query(has_path ? first : KERF_DEFAULT_RECORDING,
		     has_path ? arguments->operands[1] : first, error)
		       ? KERF_EXIT_OK
		       : KERF_EXIT_ERROR;
}

const KerfCommand kerf_command_query = {
	.name = "query",
	.summary = "Ask a recording or a profile in SQL",
	.usage = "[OPTION...] [PATH] ['SQL']",
	.description =
		"Runs one SELECT of SQLite on PATH (default: " KERF_DEFAULT_RECORDING "), which is "
		"anything that kerf report reads. Without SQL it lists the tables and their "
		"columns.\n\n"
		"SQL sees every table of the report, and its summary. A recording, a trace or an "
		"event log also has each_event, each_call and each_transaction, which are read "
		"from the disk as the query runs. The rows come out as the table result.",
	.groups = KERF_GROUPS(&kerf_selection_options, &kerf_reading_options,
			      &kerf_result_file_options, &kerf_result_options,
			      &kerf_debug_file_options),
	.examples = KERF_EXAMPLES(
		{ "kerf query run.kerf", "List the tables." },
		{ "kerf query run.kerf 'SELECT module, sum(self_pct) FROM functions GROUP BY 1'",
		  "See the time in each library." },
		{ "kerf query run.kerf 'SELECT * FROM each_call ORDER BY duration_ns DESC LIMIT 5'",
		  "Find the slowest calls." },
		{ "kerf query run.kerf 'SELECT * FROM each_transaction' -o requests.csv",
		  "Save a row for each transaction." }),
	.operands = { "PATH", 0, 2, .completion = KERF_COMPLETE_PATH },
	.run = run,
};
