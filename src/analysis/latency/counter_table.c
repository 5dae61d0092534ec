#include "analysis/latency/counter_table.h"

#include "base/units.h"

#define FIXED_COLUMNS 5
#define MAX_COLUMNS (FIXED_COLUMNS + 3 * KERF_MAX_COUNTERS)

/* One counter over another. */
typedef struct {
	guint above, below;
	double factor;
} Ratio;

typedef struct {
	KerfColumn columns[MAX_COLUMNS];
	size_t column_count;
	Ratio ratios[KERF_MAX_COUNTERS];
	size_t ratio_count;
	GPtrArray *keys; /* the counters' names, as columns spell them */
	GStringChunk *strings;
} Shape;

static const KerfColumn fixed_columns[FIXED_COLUMNS] = {
	{ "kind", .type = KERF_STRING, .key = true },
	{ "txn", .type = KERF_STRING, .key = true, .heading = "transaction",
	  .show = KERF_SHOW_IF_ANY },
	{ "name", .type = KERF_STRING, .key = true },
	{ "count", .type = KERF_INTEGER },
	{ "uncounted_pct", .type = KERF_NUMBER, .unit = "%", .show = KERF_SHOW_IF_ANY },
};

static void add_column(Shape *shape, const char *stem, const char *suffix, KerfColumn column)
{
	g_autofree char *name = g_strconcat(stem, suffix, NULL);

	column.name = g_string_chunk_insert(shape->strings, name);
	shape->columns[shape->column_count++] = column;
}

static bool find_key(const Shape *shape, const char *stem, const char *suffix, guint *index)
{
	g_autofree char *key = g_strconcat(stem, suffix, NULL);

	return g_ptr_array_find_with_equal_func(shape->keys, key, g_str_equal, index);
}

/* Instructions per cycle, and X-misses as a share of X-references, Xs or X-instructions. */
static void derive(Shape *shape, guint above)
{
	static const char *const wholes[] = { "_references", "s", "es", "_instructions" };
	const char *key = shape->keys->pdata[above];
	size_t length = g_str_has_suffix(key, "_misses") ? strlen(key) - strlen("_misses") : 0;
	g_autofree char *stem = g_strndup(key, length);
	guint below;

	if (g_str_equal(key, "instructions") &&
	    (find_key(shape, "", "cycles", &below) || find_key(shape, "cpu_", "cycles", &below))) {
		shape->ratios[shape->ratio_count++] = (Ratio){ above, below, 1 };
		add_column(shape, "ipc", "",
			   (KerfColumn){ .type = KERF_NUMBER, .better = KERF_HIGHER });
	}
	for (size_t i = 0; length && i < G_N_ELEMENTS(wholes); i++) {
		if (!find_key(shape, stem, wholes[i], &below))
			continue;
		shape->ratios[shape->ratio_count++] = (Ratio){ above, below, 100 };
		add_column(shape, stem, "_miss_pct",
			   (KerfColumn){ .type = KERF_NUMBER, .unit = "%", .better = KERF_LOWER });
		break;
	}
}

static void add_counter(Shape *shape, const char *name)
{
	g_autoptr(GString) key = g_string_ascii_down(g_string_new(name));
	const char *unit = g_str_has_suffix(key->str, "-clock") ? "ns" : NULL;

	g_strcanon(key->str, G_CSET_a_2_z G_CSET_DIGITS, '_');
	while (find_key(shape, key->str, "", NULL))
		g_string_append_c(key, '_');
	g_ptr_array_add(shape->keys, g_string_chunk_insert(shape->strings, key->str));
	add_column(
		shape, key->str, "_mean",
		(KerfColumn){
			.type = KERF_NUMBER, .unit = unit, .better = KERF_LOWER, .heading = name });
	add_column(shape, key->str, "_total",
		   (KerfColumn){ .type = KERF_INTEGER,
				 .unit = unit,
				 .better = KERF_LOWER,
				 .show = KERF_SHOW_NEVER });
}

static char *name_row(const KerfCounterRow *row, const KerfLabels *labels)
{
	g_autofree char *from = NULL, *to = NULL;

	if (row->kind != KERF_COUNTED_SEGMENT)
		return g_strdup(kerf_labels_get(labels, row->from ? row->from : row->txn));
	from = kerf_point_format(row->from, labels);
	to = kerf_point_format(row->to, labels);
	return g_strconcat(from, " > ", to, NULL);
}

static void add_row(KerfTable *table, const Shape *shape, const KerfCounterRow *row,
		    const KerfLabels *labels)
{
	static const char *const kinds[] = { "transaction", "function", "segment" };
	g_autofree char *name = name_row(row, labels);
	uint64_t count = row->kind == KERF_COUNTED_TRANSACTION ? row->begun : row->stretches;
	double share = (double)row->counted_stretches / (double)row->stretches;
	KerfValue values[MAX_COLUMNS] = {
		kerf_string(kinds[row->kind]),
		kerf_if(row->txn, kerf_string(kerf_labels_get(labels, row->txn))),
		kerf_string(name),
		kerf_uint(count),
		kerf_real(100 - 100 * share),
	};
	KerfValue *value = values + FIXED_COLUMNS;

	for (guint i = 0; i < shape->keys->len; i++) {
		*value++ = kerf_real((double)row->totals[i] / share / (double)count);
		*value++ = kerf_if(row->counted_stretches, kerf_uint(row->totals[i]));
	}
	for (const Ratio *ratio = shape->ratios; ratio < shape->ratios + shape->ratio_count;
	     ratio++)
		*value++ = kerf_real(ratio->factor * (double)row->totals[ratio->above] /
				     (double)row->totals[ratio->below]);
	kerf_table_add_row(table, values, shape->column_count);
}

void kerf_counter_table_add(const GPtrArray *names, GHashTable *rows, const KerfLabels *labels,
			    KerfProfile *profile)
{
	Shape shape = { .column_count = FIXED_COLUMNS,
			.keys = g_ptr_array_new(),
			.strings = g_string_chunk_new(256) };
	uint64_t stretches = 0, counted = 0;
	GHashTableIter all;
	KerfTable *table;
	gpointer row;

	memcpy(shape.columns, fixed_columns, sizeof(fixed_columns));
	for (guint i = 0; i < names->len; i++)
		add_counter(&shape, names->pdata[i]);
	for (guint i = 0; i < names->len; i++)
		derive(&shape, i);
	table = kerf_profile_add_table(profile,
				       &(KerfSchema){ "counters", shape.columns, shape.column_count,
						      .title = "Counters, for each on average" });
	g_hash_table_iter_init(&all, rows);
	while (g_hash_table_iter_next(&all, &row, NULL)) {
		add_row(table, &shape, row, labels);
		stretches += ((const KerfCounterRow *)row)->stretches;
		counted += ((const KerfCounterRow *)row)->counted_stretches;
	}
	kerf_table_sort(table, "name", KERF_ASCENDING);
	if (names->len)
		kerf_table_sort(table, shape.columns[FIXED_COLUMNS + 1].name, KERF_DESCENDING);
	if (counted < stretches)
		kerf_profile_add_note(
			profile,
			"the counters were multiplexed out, or could not be read, in %s of the "
			"calls "
			"and segments; means are of the rest",
			kerf_format_percent(100 - 100 * (double)counted / (double)stretches).text);
	g_ptr_array_unref(shape.keys);
	g_string_chunk_free(shape.strings);
}
