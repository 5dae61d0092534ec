#include "exchange/table/files.h"

#include "base/error.h"
#include "base/plain_text.h"
#include "exchange/destination.h"
#include "exchange/log/log.h"
#include "exchange/log/syntax.h"
#include "exchange/table/benchmarks.h"
#include "exchange/table/csv.h"
#include "exchange/table/perun.h"
#include "profile/file.h"

#define OTHER_KIND                                                                                 \
	"it is of another kind than the other files" KERF_FIX                                      \
	"pool only Perun's profiles, only benchmarks' JSON, or only CSV files"

typedef struct {
	KerfProfile *profile;
	KerfDraft *rows;
	KerfPerun *perun;
	KerfBenchmarks *benchmarks;
} Pool;

static bool is_json(const char *start)
{
	start += strspn(start, " \t\r\n");
	return *start == '{' || (*start == '[' && start[1 + strspn(start + 1, " \t\r\n")] == '{');
}

static bool is_table(const char *path, KerfTableRule rule)
{
	g_autofree char *start = kerf_plain_text_peek(path);

	if (!g_file_test(path, G_FILE_TEST_EXISTS) || g_file_test(path, G_FILE_TEST_IS_DIR) ||
	    kerf_is_saved_profile(start))
		return false;
	if (g_str_has_suffix(path, ".perf") || kerf_perun_recognise(start) ||
	    kerf_benchmarks_recognise(start))
		return true;
	return !is_json(start) && (rule == KERF_TABLES_ALWAYS ||
				   (rule == KERF_TABLES_UNLESS_LOG && kerf_log_recognise(path) &&
				    !kerf_log_is_csv(start)));
}

bool kerf_table_files_are_among(const char *const *paths, const KerfInputOptions *reading)
{
	while (*paths && !is_table(*paths, reading->tables))
		paths++;
	return *paths && !reading->as_events;
}

static bool add_text(Pool *pool, const char *path, const char *text, GError **error)
{
	bool is_benchmark = kerf_benchmarks_recognise(text);
	bool is_perun = !is_benchmark && (is_json(text) || g_str_has_suffix(path, ".perf"));

	if (kerf_is_saved_profile(text) || (pool->benchmarks && !is_benchmark) ||
	    (pool->perun && !is_perun) || (pool->rows && (is_benchmark || is_perun)))
		return kerf_fail(error, OTHER_KIND);
	if (is_benchmark) {
		pool->benchmarks = pool->benchmarks ?: kerf_benchmarks_new(pool->profile);
		return kerf_benchmarks_read(pool->benchmarks, text, error);
	}
	if (is_perun) {
		pool->perun = pool->perun ?: kerf_perun_new(pool->profile);
		return kerf_perun_read(pool->perun, text, error);
	}
	pool->rows = pool->rows ?: kerf_draft_new();
	return kerf_csv_table_read(text, pool->rows, pool->profile, error);
}

static bool add_file(Pool *pool, const char *path, bool is_alone, GError **error)
{
	g_autofree char *text = NULL;

	if (g_file_test(path, G_FILE_TEST_IS_DIR))
		return kerf_fail(error, OTHER_KIND);
	text = kerf_plain_text_read(path, KERF_PROFILE_MAX_BYTES, error);
	if (!text || !is_alone || !kerf_is_saved_profile(text))
		return text && add_text(pool, path, text, error);
	kerf_profile_free(pool->profile);
	pool->profile = kerf_profile_parse(text, strlen(text), error);
	return pool->profile != NULL;
}

KerfProfile *kerf_table_files_load(const char *const *paths, GError **error)
{
	Pool pool = { .profile = kerf_profile_new("import") };
	const char *const *path = paths;

	while (*path && add_file(&pool, *path, !paths[1], error))
		path++;
	if (*path) {
		g_prefix_error(error, "cannot read %s: ", *path);
		g_clear_pointer(&pool.profile, kerf_profile_free);
	} else if (pool.perun) {
		kerf_perun_finish(pool.perun);
	} else if (pool.benchmarks) {
		kerf_benchmarks_finish(pool.benchmarks);
	} else if (pool.rows) {
		kerf_csv_table_finish(pool.rows, pool.profile);
	}
	kerf_benchmarks_free(pool.benchmarks);
	kerf_perun_free(pool.perun);
	kerf_draft_free(pool.rows);
	return pool.profile;
}
