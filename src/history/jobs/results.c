#include "history/jobs/results.h"

#include "base/csv.h"
#include "base/error.h"
#include "base/plain_text.h"
#include "exchange/table/benchmarks.h"
#include "exchange/table/numerals.h"
#include "profile/file.h"

#define FORMS "print Google Benchmark's JSON (--benchmark_format=json), or CSV of name,metric,value"

static KerfFigures *read_json(const char *text, GError **error)
{
	g_autoptr(KerfProfile) profile = kerf_profile_new("import");
	g_autoptr(KerfBenchmarks) benchmarks = kerf_benchmarks_new(profile);

	if (!kerf_benchmarks_read(benchmarks, text, error))
		return NULL;
	kerf_benchmarks_finish(benchmarks);
	if (!kerf_profile_get_summary(profile, "failed_runs").uint)
		return kerf_figures_read(profile);
	(void)kerf_fail(error, "%s" KERF_FIX "mend that benchmark, or filter it out",
			(char *)profile->notes->pdata[0]);
	return NULL;
}

static const char *get_cell(const KerfCsvRow *row, int column)
{
	return column >= 0 && (size_t)column < row->count ? row->cells[column] : "";
}

static KerfFigures *read_csv(const char *text, GError **error)
{
	enum {
		NAME,
		METRIC,
		VALUE,
		UNIT,
		BETTER
	};
	static const char *const names[] = { "name", "metric", "value", "unit", "better" };
	g_autoptr(KerfFigures) figures = kerf_figures_new();
	KerfCsvRow row;
	g_autoptr(KerfCsv) csv = kerf_csv_find_header(
		text, (const char *[]){ "name", "metric", "value", NULL }, &row);
	int columns[] = { NAME, METRIC, VALUE, -1, -1 };
	size_t width = csv ? row.count : VALUE + 1;

	for (size_t i = 0; csv && i < G_N_ELEMENTS(names); i++)
		columns[i] = kerf_csv_find_column(&row, names[i], 0);
	csv = csv ?: kerf_csv_new(text, strchr(text, '\t') ? '\t' : strchr(text, ';') ? ';' : ',');
	while (kerf_csv_next(csv, &row, error)) {
		const char *cell = get_cell(&row, columns[VALUE]),
			   *metric = get_cell(&row, columns[METRIC]);
		double value =
			kerf_value_to_double(kerf_numeral_read(cell, kerf_numeral_get_mark(cell)));
		bool is_gain = !g_ascii_strcasecmp(get_cell(&row, columns[BETTER]), "higher") ||
			       (!*get_cell(&row, columns[BETTER]) &&
				g_str_has_suffix(metric, "_per_second"));

		if (!row.count && figures->all->len)
			return g_steal_pointer(&figures);
		if (!row.count) {
			(void)kerf_fail(error, "there are none" KERF_FIX FORMS);
			break;
		}
		if (isnan(value) || !*metric || *get_cell(&row, (int)width)) {
			(void)kerf_fail(
				error,
				"line %zu is not a name, a metric and a number" KERF_FIX FORMS,
				row.line);
			break;
		}
		g_array_append_val(kerf_figures_get(figures, get_cell(&row, columns[NAME]), metric,
						    get_cell(&row, columns[UNIT]),
						    is_gain ? KERF_HIGHER : KERF_LOWER)
					   ->values,
				   value);
	}
	return NULL;
}

KerfFigures *kerf_results_read(const char *path, GHashTable *directions, GError **error)
{
	g_autofree char *text = kerf_plain_text_read(path, KERF_PROFILE_MAX_BYTES, error);
	/* The program may print something of its own first. */
	const char *json =
		!text || text[strspn(text, " \t\r\n")] == '{' ? text : strstr(text, "\n{");
	KerfFigures *figures = !text ? NULL : json ? read_json(json, error) : read_csv(text, error);
	gpointer better;

	for (guint i = 0; figures && i < figures->all->len; i++) {
		KerfFigure *figure = figures->all->pdata[i];

		if (g_hash_table_lookup_extended(directions, figure->metric, NULL, &better))
			figure->better = GPOINTER_TO_UINT(better);
	}
	if (!figures)
		g_prefix_error(error, "cannot read its results: ");
	return figures;
}
