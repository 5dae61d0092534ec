#include "profile/figures.h"

#include "profile/cells.h"
#include "profile/runs.h"
#include "stats/shift.h"

/* Resident memory moves by whole pages, and with the layout of each build. */
#define LEAST_MEMORY_PCT 10
#define LEAST_MEMORY_BYTES (1 << 20)

static void figure_free(gpointer data)
{
	KerfFigure *figure = data;

	g_free(figure->name);
	g_free(figure->metric);
	g_free(figure->unit);
	g_array_unref(figure->values);
	g_free(figure);
}

static guint hash_figure(gconstpointer key)
{
	const KerfFigure *figure = key;

	return g_str_hash(figure->name) * 31 + g_str_hash(figure->metric);
}

static gboolean are_same_figure(gconstpointer a, gconstpointer b)
{
	const KerfFigure *first = a, *second = b;

	return g_str_equal(first->name, second->name) && g_str_equal(first->metric, second->metric);
}

KerfFigures *kerf_figures_new(void)
{
	KerfFigures *figures = g_new(KerfFigures, 1);

	*figures = (KerfFigures){ g_ptr_array_new_with_free_func(figure_free),
				  g_hash_table_new(hash_figure, are_same_figure) };
	return figures;
}

void kerf_figures_free(KerfFigures *figures)
{
	if (!figures)
		return;
	g_hash_table_unref(figures->by_key);
	g_ptr_array_unref(figures->all);
	g_free(figures);
}

KerfFigure *kerf_figures_find(const KerfFigures *figures, const char *name, const char *metric)
{
	return g_hash_table_lookup(figures->by_key,
				   &(KerfFigure){ .name = (char *)name, .metric = (char *)metric });
}

KerfFigure *kerf_figures_get(KerfFigures *figures, const char *name, const char *metric,
			     const char *unit, KerfBetter better)
{
	KerfFigure *figure = kerf_figures_find(figures, name, metric);

	if (figure)
		return figure;
	if (!unit || !*unit)
		unit = g_str_has_suffix(metric, "_ns")      ? "ns"
		       : g_str_has_suffix(metric, "_bytes") ? "bytes"
							    : NULL;
	figure = g_new(KerfFigure, 1);
	*figure = (KerfFigure){ g_strdup(name), g_strdup(metric), g_strdup(unit), better,
				g_array_new(FALSE, FALSE, sizeof(double)) };
	g_ptr_array_add(figures->all, figure);
	g_hash_table_add(figures->by_key, figure);
	return figure;
}

void kerf_figures_add(KerfFigures *figures, const char *name, const char *metric, double value)
{
	if (!isnan(value))
		g_array_append_val(
			kerf_figures_get(figures, name, metric, NULL, KERF_LOWER)->values, value);
}

/* A check has rows of two versions, and its target's come last. */
static bool is_of_base(const KerfTable *table, size_t row)
{
	return !g_str_equal(
		kerf_cells_get_text(table, row, "version"),
		kerf_cells_get_text(table, kerf_table_count_rows(table) - 1, "version"));
}

static void read_runs(KerfFigures *figures, const KerfTable *runs)
{
	static const char *const metrics[] = { KERF_METRIC_WALL, KERF_METRIC_CPU,
					       KERF_METRIC_MEMORY };

	for (size_t row = 0; row < kerf_cells_count_rows(runs); row++) {
		g_autofree char *name = kerf_runs_format_name(runs, row);

		if (kerf_cells_get(runs, row, "exit_status").uint || is_of_base(runs, row))
			continue;
		for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++)
			kerf_figures_add(figures, name, metrics[i],
					 kerf_cells_get_number(runs, row, metrics[i]));
	}
}

static void read_results(KerfFigures *figures, const KerfTable *results)
{
	for (size_t row = 0; row < kerf_cells_count_rows(results); row++) {
		const char *better = kerf_cells_get_text(results, row, "better");
		double value = kerf_cells_get_number(results, row, "value");

		if (!isnan(value) && !is_of_base(results, row))
			g_array_append_val(
				kerf_figures_get(figures, kerf_cells_get_text(results, row, "name"),
						 kerf_cells_get_text(results, row, "metric"),
						 kerf_cells_get_text(results, row, "unit"),
						 kerf_better_from_name(better))
					->values,
				value);
	}
}

static void read_rows(KerfFigures *figures, const KerfTable *table, const char *const *metrics)
{
	for (size_t row = 0; row < kerf_cells_count_rows(table); row++) {
		char buffer[KERF_VALUE_TEXT_SIZE];
		const char *category =
			kerf_value_to_text(kerf_cells_get(table, row, "category"), buffer);
		g_autofree char *name =
			g_strconcat(kerf_cells_get_text(table, row, "name"),
				    *category ? " / category " : "", category, NULL);

		for (const char *const *metric = metrics; *metric; metric++)
			kerf_figures_add(figures, name, *metric,
					 kerf_cells_get_number(table, row, *metric));
	}
}

static void read_report(KerfFigures *figures, const KerfProfile *profile)
{
	static const char *const totals[] = { KERF_METRIC_WALL,  KERF_METRIC_CPU, "peak_bytes",
					      "allocated_bytes", "allocations",   "leaked_bytes" };

	for (size_t i = 0; i < G_N_ELEMENTS(totals); i++)
		kerf_figures_add(
			figures, "", totals[i],
			kerf_value_to_double(kerf_profile_get_summary(profile, totals[i])));
	read_rows(figures, kerf_profile_get_table(profile, "transactions"),
		  (const char *[]){ "p50_ns", "p99_ns", NULL });
	if (!kerf_cells_count_rows(kerf_profile_get_table(profile, "transactions")))
		read_rows(figures, kerf_profile_get_table(profile, "calls"),
			  (const char *[]){ "total_ns", NULL });
}

KerfFigures *kerf_figures_read(const KerfProfile *profile)
{
	KerfFigures *figures = kerf_figures_new();

	read_runs(figures, kerf_profile_get_table(profile, "runs"));
	read_results(figures, kerf_profile_get_table(profile, "results"));
	if (g_str_equal(profile->kind, "record"))
		read_report(figures, profile);
	return figures;
}

double kerf_figure_get_median(const KerfFigure *figure)
{
	return kerf_median((const double *)figure->values->data, figure->values->len).estimate;
}

bool kerf_figure_is_minor(const KerfFigure *figure)
{
	return g_strv_contains((const char *[]){ KERF_METRIC_CPU, KERF_METRIC_MEMORY,
						 "bytes_per_second", "items_per_second", NULL },
			       figure->metric);
}

double kerf_figure_get_threshold(const KerfFigure *figure, const KerfFigures *figures, double pct)
{
	const KerfFigure *wall = kerf_figures_find(figures, figure->name, KERF_METRIC_WALL);

	if (g_str_equal(figure->metric, KERF_METRIC_MEMORY))
		return fmax(fmax(pct, LEAST_MEMORY_PCT),
			    100.0 * LEAST_MEMORY_BYTES / kerf_figure_get_median(figure));
	/* A program that mostly waits may double its CPU time to no effect. */
	if (g_str_equal(figure->metric, KERF_METRIC_CPU) && wall)
		return pct * fmax(1, kerf_figure_get_median(wall) / kerf_figure_get_median(figure));
	return pct;
}
