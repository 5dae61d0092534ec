#include "analysis/fit/series.h"

#include "base/error.h"
#include "base/units.h"

#define MAX_SERIES 20000

/* The squares of a quadratic's terms must stay finite. */
#define MAX_X 1e75
#define MAX_Y 1e150

static void series_free(gpointer data)
{
	KerfSeries *series = data;

	g_free(series->name);
	g_array_unref(series->points);
	g_free(series);
}

static int compare_points(const void *a, const void *b)
{
	double left = ((const KerfDatum *)a)->x, right = ((const KerfDatum *)b)->x;

	return (left > right) - (left < right);
}

static double get_number(const KerfAxes *axes, size_t row, int column)
{
	return column < 0 ? NAN : kerf_value_to_double(kerf_table_get(axes->table, row, column));
}

static void add_point(GPtrArray *all, GHashTable *by_name, const char *name, KerfDatum point)
{
	KerfSeries *series = g_hash_table_lookup(by_name, name);

	if (!series) {
		series = g_new(KerfSeries, 1);
		*series = (KerfSeries){ g_strdup(name), g_array_new(FALSE, FALSE, sizeof(point)) };
		g_hash_table_insert(by_name, series->name, series);
		g_ptr_array_add(all, series);
	}
	g_array_append_val(series->points, point);
}

static void note_left_out(KerfProfile *result, size_t count, const char *why)
{
	if (result && count)
		kerf_profile_add_note(result, "%s %s left out %s", kerf_format_count(count).text,
				      count == 1 ? "row is" : "rows are", why);
}

static bool check_limits(const GPtrArray *all, KerfDatum point, size_t row, GError **error)
{
	if (fabs(point.x) > MAX_X || fabs(point.y) > MAX_Y)
		return kerf_fail(
			error,
			"row %zu is past the limits of %g for a size and %g for a cost" KERF_FIX
			"use a larger unit",
			row + 1, MAX_X, MAX_Y);
	return all->len <= MAX_SERIES ||
	       kerf_fail(error,
			 "there are more names than the limit of %s" KERF_FIX
			 "group the rows by fewer columns with --by, or not at all with --by ''",
			 kerf_format_count(MAX_SERIES).text);
}

GPtrArray *kerf_series_gather(const KerfAxes *axes, KerfProfile *result, GError **error)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(series_free);
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GString) name = g_string_new(NULL);
	int status = kerf_table_find_column(axes->table, "exit_status");
	size_t blank = 0, failed = 0;

	for (size_t row = 0; row < kerf_table_count_rows(axes->table); row++) {
		KerfDatum point = { get_number(axes, row, axes->x),
				    get_number(axes, row, axes->y) };

		if (isnan(point.x) || isnan(point.y)) {
			blank++;
		} else if (fabs(get_number(axes, row, status)) > 0) {
			failed++;
		} else {
			kerf_axes_name_group(axes, row, name);
			add_point(all, by_name, name->str, point);
		}
		if (!check_limits(all, point, row, error))
			return NULL;
	}
	for (guint i = 0; i < all->len; i++)
		g_array_sort(((KerfSeries *)all->pdata[i])->points, compare_points);
	note_left_out(result, blank, "for lack of a size or a cost");
	note_left_out(result, failed, "as the run failed");
	return g_steal_pointer(&all);
}
