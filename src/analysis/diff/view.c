#include "analysis/diff/view.h"

#include "profile/label.h"

/* More would not fit a line, or a screen. The table "comparisons" has them all. */
#define MAX_MAIN_METRICS 3
#define MAX_CHANGES 7
#define MAX_LINES 16

/* Stands for the metric of the line at hand, in a view that gives each its own. */
#define EACH_METRIC (-1)

typedef enum {
	FIELD_KEY,
	FIELD_VALUE,
	FIELD_CHANGE,
	FIELD_METRIC,
	FIELD_UNIT,
	FIELD_STATUS
} Field;

/* What fills a column of the view. */
typedef struct {
	Field field;
	int column;
	size_t input;
} Source;

typedef struct {
	const KerfJoin *join;
	GArray *columns, *sources;
	GHashTable *names; /* of the columns */
	GPtrArray *headings;
} View;

static void add_column(const View *view, KerfColumn column, Source source)
{
	GString *name = g_string_new(column.name);

	/* The input's keys may be called anything. */
	while (g_hash_table_contains(view->names, name->str))
		g_string_append_c(name, '_');
	column.name = name->str;
	g_hash_table_add(view->names, g_string_free(name, FALSE));
	if (column.heading) {
		column.heading = g_strdup(column.heading);
		g_ptr_array_add(view->headings, (char *)column.heading);
	}
	g_array_append_val(view->columns, column);
	g_array_append_val(view->sources, source);
}

/* Adds "old_self_ns", headed "old self", or with several baselines "old2_self_ns". */
static void add_figure(const View *view, const char *word, Source source, bool is_labelled)
{
	const KerfJoin *join = view->join;
	const KerfColumn *metric =
		source.column == EACH_METRIC ? NULL : &join->schema->columns[source.column];
	bool is_change = source.field == FIELD_CHANGE;
	g_autofree char *side = join->n_baselines > 1 && source.input < join->n_baselines
					? g_strdup_printf("%s%zu", word, source.input + 1)
					: g_strdup(word);
	g_autofree char *label = metric && is_labelled ? kerf_label_column(metric) : NULL;
	g_autofree char *name = g_strjoin("_", side, metric ? metric->name : NULL, NULL);
	g_autofree char *heading = label && is_change ? g_strconcat("Δ", label, NULL)
						      : g_strjoin(" ", side, label, NULL);
	KerfColumn column = { name, .type = KERF_NUMBER, .heading = heading };

	if (is_change) {
		column.unit = "%";
		column.show = KERF_SHOW_SIGNED;
	} else if (metric) {
		column.unit = metric->unit;
		column.type =
			kerf_join_is_integer(join, source.column) ? KERF_INTEGER : KERF_NUMBER;
		column.additive = metric->additive;
	} else {
		column.show = KERF_SHOW_ROW_UNIT;
	}
	add_column(view, column, source);
}

static void add_side_by_side(const View *view, int metric)
{
	const KerfJoin *join = view->join;

	for (size_t i = 0; i < join->n_baselines; i++)
		if (join->tables[i])
			add_figure(view, "old", (Source){ FIELD_VALUE, metric, i }, true);
	add_figure(view, "new", (Source){ FIELD_VALUE, metric, join->n_baselines }, true);
	for (size_t i = 0; i < join->n_baselines; i++)
		if (join->tables[i])
			add_figure(view, "change", (Source){ FIELD_CHANGE, metric, i }, false);
}

static bool is_worth_showing(const KerfJoin *join, int metric)
{
	const KerfColumn *column = &join->schema->columns[metric];

	if (metric == join->lead)
		return true;
	if (column->show == KERF_SHOW_IF_ANY)
		return kerf_join_has_any(join, metric);
	return column->show != KERF_SHOW_NEVER || column->role == KERF_AS_MAIN;
}

/* The main metrics in full, and if there is room, the change in each of the others. */
static void add_metrics(const View *view, const GArray *shown)
{
	const KerfJoin *join = view->join;
	size_t n_main = 1, n_changes = 0;

	add_side_by_side(view, join->lead);
	for (guint i = 0; join->n_baselines == 1 && i < shown->len; i++) {
		int metric = g_array_index(shown, int, i);

		if (metric != join->lead && join->schema->columns[metric].role == KERF_AS_MAIN &&
		    n_main++ < MAX_MAIN_METRICS)
			add_side_by_side(view, metric);
	}
	for (guint i = 0; join->n_baselines == 1 && i < shown->len; i++) {
		int metric = g_array_index(shown, int, i);
		const KerfColumn *column = &join->schema->columns[metric];

		/* A share also changes when only the other rows do. */
		if (metric != join->lead && column->role != KERF_AS_MAIN &&
		    g_strcmp0(column->unit, "%") != 0 && n_changes++ < MAX_CHANGES)
			add_figure(view, "change", (Source){ FIELD_CHANGE, metric, 0 }, true);
	}
}

static void add_text(const View *view, const char *name, Field field, KerfShow show)
{
	add_column(view,
		   (KerfColumn){ name, .type = KERF_STRING, .key = field == FIELD_METRIC,
				 .show = show },
		   (Source){ .field = field });
}

static void add_keys(const View *view)
{
	for (guint i = 0; i < view->join->keys->len; i++) {
		int key = g_array_index(view->join->keys, int, i);

		add_column(view, view->join->schema->columns[key], (Source){ FIELD_KEY, key, 0 });
	}
}

/* A row is new if no baseline has it. */
static const char *get_status(const KerfJoin *join, const KerfJoined *item)
{
	size_t baseline = 0;

	while (baseline + 1 < join->n_baselines && !kerf_join_has(join, item, baseline))
		baseline++;
	return kerf_join_get_status(join, item, baseline);
}

static void add_line(KerfTable *table, const View *view, const KerfJoined *item, int metric)
{
	const KerfJoin *join = view->join;
	g_autofree KerfValue *values = g_new0(KerfValue, view->sources->len);
	g_autofree char *label = kerf_label_column(&join->schema->columns[metric]);

	for (guint i = 0; i < view->sources->len; i++) {
		const Source *source = &g_array_index(view->sources, Source, i);
		int column = source->column == EACH_METRIC ? metric : source->column;

		switch (source->field) {
		case FIELD_KEY:
			values[i] = kerf_join_get(join, item, item->input, column);
			break;
		case FIELD_VALUE:
			values[i] = kerf_join_get(join, item, source->input, column);
			break;
		case FIELD_CHANGE:
			values[i] = kerf_join_get_change(join, item, source->input, column);
			break;
		case FIELD_METRIC:
			values[i] = kerf_string(label);
			break;
		case FIELD_UNIT:
			values[i] = kerf_string(join->schema->columns[metric].unit);
			break;
		case FIELD_STATUS:
			values[i] = kerf_string(get_status(join, item));
			break;
		}
	}
	kerf_table_add_row(table, values, view->sources->len);
}

static KerfTable *fill(KerfProfile *profile, const View *view, const GArray *shown)
{
	const KerfJoin *join = view->join;
	bool is_in_full = join->schema->compare == KERF_COMPARE_IN_FULL;
	KerfTable *table;

	if (is_in_full) {
		add_side_by_side(view, EACH_METRIC);
		add_text(view, "metric", FIELD_METRIC, KERF_SHOW_NORMAL);
		add_text(view, "unit", FIELD_UNIT, KERF_SHOW_NEVER);
	} else {
		add_metrics(view, shown);
	}
	add_text(view, "status", FIELD_STATUS, KERF_SHOW_IF_ANY);
	add_keys(view);
	table = kerf_profile_add_table(
		profile,
		&(KerfSchema){ join->schema->name, (const KerfColumn *)view->columns->data,
			       view->columns->len,
			       .view = join->schema->view == KERF_VIEW_FLAME ? KERF_VIEW_FLAME
									     : KERF_VIEW_TABLE,
			       .title = join->schema->title, .compare = KERF_COMPARE_NEVER });
	for (guint i = 0; i < join->items->len; i++)
		for (guint k = 0; k < (is_in_full ? MIN(shown->len, MAX_LINES) : 1); k++)
			add_line(table, view, kerf_join_get_item(join, i),
				 g_array_index(shown, int, k));
	return table;
}

KerfTable *kerf_diff_add_view(KerfProfile *profile, const KerfJoin *join)
{
	g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(KerfColumn));
	g_autoptr(GArray) sources = g_array_new(FALSE, FALSE, sizeof(Source));
	g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) headings = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) shown = g_array_new(FALSE, FALSE, sizeof(int));

	for (guint i = 0; i < join->metrics->len; i++)
		if (is_worth_showing(join, g_array_index(join->metrics, int, i)))
			g_array_append_val(shown, g_array_index(join->metrics, int, i));
	return fill(profile, &(View){ join, columns, sources, names, headings }, shown);
}
