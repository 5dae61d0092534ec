#include "history/jobs/results.h"

#include "base/csv.h"
#include "base/error.h"
#include "base/plain_text.h"
#include "exchange/table/benchmarks.h"
#include "exchange/table/numerals.h"
#include "profile/file.h"

#define FORMS "print Google Benchmark's JSON (--benchmark_format=json), or CSV of name,metric,value"

enum {
	NAME,
	METRIC,
	VALUE,
	UNIT,
	BETTER
};

bool kerf_results_parse_direction(const char *text, KerfBetter *better, GError **error)
{
	static const char *const names[] = {
		[KERF_NEITHER] = "neither", [KERF_LOWER] = "lower", [KERF_HIGHER] = "higher"
	};

	for (*better = 0; *better < G_N_ELEMENTS(names); ++*better)
		if (g_ascii_strcasecmp(text, names[*better]) == 0)
			return true;
	return kerf_fail(
		error, "\"%s\" is not a direction" KERF_FIX "write lower, higher or neither", text);
}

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

bool kerf_results_check_unit(const KerfFigures *earlier, const KerfFigure *figure, GError **error)
{
	const KerfFigure *other = kerf_figures_find(earlier, figure->name, figure->metric);

	return !other || !other->unit || !figure->unit || !*figure->unit ||
	       g_str_equal(other->unit, figure->unit) ||
	       kerf_fail(error,
			 "%s of %s is given in both %s and %s" KERF_FIX "report it in one unit",
			 figure->metric, figure->name, other->unit, figure->unit);
}

/* A harness may choose its unit by the size of each time. */
static double to_ns(double value, char **unit)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = { { "us", 1e3 }, { "µs", 1e3 }, { "μs", 1e3 }, { "ms", 1e6 }, { "s", 1e9 } };

	for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
		if (g_str_equal(*unit, units[i].name)) {
			*unit = "ns";
			return value * units[i].ns;
		}
	}
	return value;
}

static bool add_row(KerfFigures *figures, const KerfCsvRow *row, const int *columns, size_t width,
		    GError **error)
{
	const char *cell = get_cell(row, columns[VALUE]), *better = get_cell(row, columns[BETTER]);
	KerfFigure like = { .name = (char *)get_cell(row, columns[NAME]),
			    .metric = (char *)get_cell(row, columns[METRIC]),
			    .unit = (char *)get_cell(row, columns[UNIT]) };
	double value =
		to_ns(kerf_value_to_double(kerf_numeral_read(cell, kerf_numeral_get_mark(cell))),
		      &like.unit);

	if (isnan(value) || !*like.metric || *get_cell(row, (int)width))
		return kerf_fail(error, "it is not a name, a metric and a number" KERF_FIX FORMS);
	like.better = g_str_has_suffix(like.metric, "_per_second") ? KERF_HIGHER : KERF_LOWER;
	return (!*better || kerf_results_parse_direction(better, &like.better, error)) &&
	       kerf_results_check_unit(figures, &like, error) &&
	       g_array_append_val(
		       kerf_figures_get(figures, like.name, like.metric, like.unit, like.better)
			       ->values,
		       value);
}

static KerfFigures *read_csv(const char *text, GError **error)
{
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
		if (!row.count && figures->all->len)
			return g_steal_pointer(&figures);
		if (!row.count) {
			(void)kerf_fail(error, "there are none" KERF_FIX FORMS);
			break;
		}
		if (!add_row(figures, &row, columns, width, error)) {
			g_prefix_error(error, "line %zu: ", row.line);
			break;
		}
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
