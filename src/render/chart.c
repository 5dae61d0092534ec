/* Parts a table into charts, and gives each its title. */
#include "render/chart.h"

#include "base/units.h"
#include "profile/label.h"
#include "render/plot.h"

/* A chart takes the room of this many rows. */
#define ROWS_PER_CHART 5

typedef struct {
	const KerfTable *table;
	const KerfColumn *columns;
	int axes[KERF_AXIS_LINE + 1]; /* the column of each, or -1 */
} Source;

static bool find_axes(const KerfTable *table, Source *source)
{
	const KerfSchema *schema = kerf_table_get_schema(table);

	*source = (Source){ table, schema->columns, { -1, -1, -1, -1 } };
	for (size_t i = 0; i < schema->n_columns; i++)
		source->axes[schema->columns[i].axis] = (int)i;
	return schema->view == KERF_VIEW_CURVE && source->axes[KERF_AXIS_X] >= 0 &&
	       source->axes[KERF_AXIS_POINTS] >= 0 && !kerf_table_is_streamed(table);
}

static void name_row(const Source *source, size_t row, GString *name)
{
	g_string_truncate(name, 0);
	for (size_t i = 0; i < kerf_table_get_schema(source->table)->n_columns; i++) {
		KerfValue value = kerf_table_get(source->table, row, i);

		if (source->columns[i].key && value.kind == KERF_VALUE_STRING)
			g_string_append_printf(name, "%s%s", name->len ? " / " : "", value.string);
	}
}

static double get_number(const Source *source, size_t row, KerfAxis axis)
{
	int column = source->axes[axis];

	return column < 0 ? NAN : kerf_value_to_double(kerf_table_get(source->table, row, column));
}

static void add_chart(KerfCharts *charts, const Source *source, const char *name,
		      const GArray *marks, size_t width)
{
	const KerfColumn *x = &source->columns[source->axes[KERF_AXIS_X]];
	const KerfColumn *y = &source->columns[source->axes[KERF_AXIS_POINTS]];
	g_autofree char *x_label = kerf_label_column(x), *y_label = kerf_label_column(y);
	bool has_name = *name && !g_str_equal(name, y_label);

	g_ptr_array_add(charts->titles, g_strconcat(has_name ? name : "", has_name ? ": " : "",
						    y_label, " against ", x_label, NULL));
	g_ptr_array_add(charts->pictures, kerf_plot_draw((const KerfPlotMark *)marks->data,
							 marks->len, x->unit, y->unit, width));
}

KerfCharts *kerf_charts_draw(const KerfTable *table, const KerfRenderOptions *options, size_t width)
{
	size_t room = options->max_rows ? MAX(options->max_rows / ROWS_PER_CHART, 1) : SIZE_MAX;
	g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							      (GDestroyNotify)g_array_unref);
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autoptr(GString) name = g_string_new(NULL);
	KerfCharts *charts;
	Source source;

	if ((options->tables && *options->tables) || !find_axes(table, &source))
		return NULL;
	for (size_t row = 0; row < kerf_table_count_rows(table); row++) {
		KerfPlotMark mark = { get_number(&source, row, KERF_AXIS_X),
				      get_number(&source, row, KERF_AXIS_POINTS),
				      get_number(&source, row, KERF_AXIS_LINE) };

		if (isnan(mark.x) || isnan(mark.y))
			continue;
		name_row(&source, row, name);
		if (!g_hash_table_contains(by_name, name->str)) {
			g_ptr_array_add(names, g_strdup(name->str));
			g_hash_table_insert(by_name, names->pdata[names->len - 1],
					    g_array_new(FALSE, FALSE, sizeof(mark)));
		}
		g_array_append_val(g_hash_table_lookup(by_name, name->str), mark);
	}
	charts = g_new0(KerfCharts, 1);
	charts->titles = g_ptr_array_new_with_free_func(g_free);
	charts->pictures = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < MIN(names->len, room); i++)
		add_chart(charts, &source, names->pdata[i],
			  g_hash_table_lookup(by_name, names->pdata[i]), width);
	if (names->len > room)
		charts->others = g_strdup_printf("%s more to draw (--all draws them)",
						 kerf_format_count(names->len - room).text);
	return charts;
}

void kerf_charts_free(KerfCharts *charts)
{
	if (!charts)
		return;
	g_ptr_array_unref(charts->titles);
	g_ptr_array_unref(charts->pictures);
	g_free(charts->others);
	g_free(charts);
}
