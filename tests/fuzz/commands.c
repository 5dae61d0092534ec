/* The commands that read files, less their command lines. */
#include "commands.h"
#include "analysis/causal/narrow.h"
#include "analysis/diff/diff.h"
#include "analysis/fit/cluster.h"
#include "analysis/fit/fit.h"
#include "exchange/export.h"
#include "exchange/import.h"
#include "exchange/load.h"
#include "profile/file.h"
#include "query/dump.h"
#include "query/query.h"
#include "render/render.h"

#define LAST_FORMAT KERF_FORMAT_HTML
#define THRESHOLD_PCT 5
#define FEW_ROWS 3

typedef struct {
	const char *path;
	KerfInputOptions reading;
} Input;

static void render(const KerfProfile *profile, KerfRenderOptions options)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	bool is_whole = fuzz_check(kerf_render(profile, &options, out, &error), &error);

	fclose(out);
	if (options.format == KERF_FORMAT_TEXT)
		g_assert_null(memchr(text, '\033', size));
	if (options.format == KERF_FORMAT_HTML)
		g_assert_null(strstr(text, FUZZ_MARKUP));
	if (is_whole && options.format == KERF_FORMAT_JSON) {
		kerf_profile_free(kerf_profile_parse(text, size, &error));
		g_assert_no_error(error);
	}
}

void fuzz_render(KerfProfile *profile, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, TRUE);
	bool is_streamed = false;

	if (!fuzz_check(profile, error))
		return;
	for (guint i = 0; i < profile->tables->len; i++) {
		g_ptr_array_add(names,
				(char *)kerf_table_get_schema(profile->tables->pdata[i])->name);
		is_streamed |= kerf_table_is_streamed(profile->tables->pdata[i]);
	}
	for (KerfFormat format = 0; format <= LAST_FORMAT && !is_streamed; format++)
		render(profile, (KerfRenderOptions){ .format = format, .max_rows = FEW_ROWS });
	render(profile, (KerfRenderOptions){ .tables = names->len ? (void *)names->pdata : NULL });
	kerf_profile_free(profile);
}

static KerfProfile *load(const Input *input, KerfReportOptions options, GError **error)
{
	options.repeated = "";
	return kerf_load((const char *[]){ input->path, NULL }, &input->reading, &options, error);
}

static void report(const Input *input, unsigned choice)
{
	static const KerfReportOptions choices[] = {
		{ 0 },
		{ .salvages = true, .latency.slowest = 2 },
		{ .lists_events = true },
		{ .function = "*", .thread = "*", .since_ns = 1, .until_ns = INT64_MAX },
		{ .latency = { .tail_pct = 50, .conflate = "", .category_by = "probe:size" } },
	};
	g_autoptr(GError) error = NULL;

	fuzz_render(load(input, choices[choice], &error), &error);
}

static void pool(const Input *input, unsigned min_points)
{
	g_autoptr(GError) error = NULL;
	KerfProfile *profile = kerf_load((const char *[]){ input->path, input->path, NULL },
					 &input->reading, &(KerfReportOptions){ 0 }, &error);

	if (profile && kerf_curves_require(profile, "", NULL) &&
	    !kerf_curves_narrow(profile, &(KerfNarrowing){ .min_points = min_points }, &error))
		g_clear_pointer(&profile, kerf_profile_free);
	fuzz_render(profile, &error);
}

/* With the file "old", if the target wrote one. */
static void diff(const Input *input, unsigned choice G_GNUC_UNUSED)
{
	Input baseline = { g_file_test("old", G_FILE_TEST_EXISTS) ? "old" : input->path,
			   input->reading };
	g_autoptr(GError) error = NULL;
	g_autoptr(KerfProfile) old = load(&baseline, (KerfReportOptions){ 0 }, &error);
	g_autoptr(KerfProfile) new = old ? load(input, (KerfReportOptions){ 0 }, &error) : NULL;
	KerfDiffInput sides[] = { { "old", old, "kerf report old", true },
				  { "new", new, "kerf report new", true } };

	fuzz_render(new ? kerf_diff_make(sides, 2, NULL, THRESHOLD_PCT, &error) : NULL, &error);
}

static void fit(const Input *input, unsigned first_method)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(KerfProfile) source = load(input, (KerfReportOptions){ 0 }, &error);
	const double size = 1e6;

	for (unsigned i = first_method; source && i < first_method + 3; i++) {
		KerfFitOptions options = { .method = i,
					   .sizes = &size,
					   .n_sizes = i < KERF_FIT_REGRESSOGRAM };

		fuzz_render(kerf_fit(source, &options, &error), &error);
	}
}

static void cluster(const Input *input, unsigned strategy)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(KerfProfile) source = load(input, (KerfReportOptions){ 0 }, &error);
	KerfClusterOptions options = { .strategy = strategy,
				       .width = { 0.5, true },
				       .height = { 0.1, true },
				       .normalized = "" };

	fuzz_render(source ? kerf_cluster(source, &options, &error) : NULL, &error);
}

static void export(const Input *input, unsigned parity)
{
	for (int format = 0; kerf_export_formats[format]; format++) {
		KerfExportOptions options = { format, kerf_export_formats[format],
					      .reading = input->reading,
					      .recognises_sqlite = kerf_sqlite_recognise,
					      .write_sqlite = kerf_sqlite_write };
		g_autoptr(GError) error = NULL;

		if (format % 2u == parity)
			fuzz_render(kerf_export(input->path, &options, &error), &error);
	}
}

static void query(const Input *input, unsigned choice G_GNUC_UNUSED)
{
	static const char *const statements[] = { NULL, "SELECT * FROM each_call",
						  "SELECT * FROM each_transaction" };
	KerfReportOptions options = { 0 };
	g_autoptr(GError) error = NULL;
	g_autoptr(KerfSubject) subject =
		kerf_load_lazily(input->path, &input->reading, &options, &error);

	for (size_t i = 0; subject && i < G_N_ELEMENTS(statements); i++)
		fuzz_render(kerf_query(subject, statements[i], &error), &error);
}

static void import(const Input *input, unsigned choice G_GNUC_UNUSED)
{
	KerfImportOptions options = { "imported", input->reading, NULL };
	g_autoptr(GError) error = NULL;

	fuzz_render(kerf_import((const char *[]){ input->path, NULL }, &options, &error), &error);
}

void fuzz_run_command(const char *path, KerfInputOptions reading, unsigned command)
{
	static const struct {
		void (*run)(const Input *input, unsigned choice);
		unsigned choice;
	} commands[FUZZ_COMMAND_COUNT] = {
		{ report, 0 },
		{ report, 1 },
		{ report, 2 },
		{ report, 3 },
		{ report, 4 },
		{ pool, 2 },
		{ diff, 0 },
		{ fit, KERF_FIT_FULL },
		{ fit, KERF_FIT_REGRESSOGRAM },
		{ cluster, KERF_CLUSTER_SORT_ORDER },
		{ cluster, KERF_CLUSTER_SLIDING_WINDOW },
		{ export, 0 },
		{ export, 1 },
		{ query, 0 },
		{ import, 0 },
	};

	commands[command].run(&(Input){ path, reading }, commands[command].choice);
}
