#include "exchange/stacks/gather.h"

#include "profile/cells.h"

/* Where a profile keeps some measures: by stack, or failing that by function. */
typedef struct {
	const char *stacks, *functions;
	const char *name_column;
	KerfMeasure first, last;
} Origin;

typedef struct {
	KerfTree *tree;
	GHashTable *by_name; /* a function's number; 0 if several have the name */
} Gathering;

static const Origin origins[] = {
	{ "stacks", "functions", "name", KERF_MEASURE_SAMPLES, KERF_MEASURE_SAMPLES },
	{ NULL, "calls", "name", KERF_MEASURE_CALLS, KERF_MEASURE_SELF_NS },
	{ "heap_stacks", "heap", "function", KERF_MEASURE_ALLOCATIONS,
	  KERF_MEASURE_TEMPORARY_ALLOCATIONS },
};

static const char *get_optional(const KerfTable *table, size_t row, const char *column)
{
	const char *text = kerf_cells_get_text(table, row, column);

	return *text ? text : NULL;
}

static uint32_t get_line(const KerfTable *table, size_t row)
{
	KerfValue line = kerf_cells_get(table, row, "line");

	return line.kind == KERF_VALUE_UINT ? (uint32_t)line.uint : 0;
}

/* The line of a heap's site is not where its function is defined. */
static uint32_t add_function(KerfTree *tree, const Origin *origin, const KerfTable *table,
			     size_t row)
{
	KerfCatalogEntry entry = {
		.name = get_optional(table, row, origin->name_column) ?: KERF_FRAME_UNKNOWN,
		.module = get_optional(table, row, "module"),
		.file = get_optional(table, row, "file"),
		.line = origin->first == KERF_MEASURE_ALLOCATIONS ? 0 : get_line(table, row),
	};

	return kerf_catalog_add_entry(tree->catalog, entry);
}

static void learn_functions(const Gathering *gathering, const Origin *origin,
			    const KerfTable *table)
{
	for (size_t row = 0; row < kerf_cells_count_rows(table); row++) {
		uint32_t number = add_function(gathering->tree, origin, table, row);
		char *name = g_strdelimit(
			g_strdup(kerf_catalog_get(gathering->tree->catalog, number)->name), ";",
			',');
		gpointer known;

		if (g_hash_table_lookup_extended(gathering->by_name, name, NULL, &known) &&
		    GPOINTER_TO_UINT(known) != number)
			number = 0;
		g_hash_table_insert(gathering->by_name, name, GUINT_TO_POINTER(number));
	}
}

static uint32_t find_stack(const Gathering *gathering, const char *stack)
{
	KerfTree *tree = gathering->tree;
	g_autofree char *copy = g_strdup(stack);
	uint32_t node = 0;

	for (char *rest = copy; rest;) {
		const char *name = strsep(&rest, ";");
		uint32_t function = GPOINTER_TO_UINT(g_hash_table_lookup(gathering->by_name, name));

		if (!function)
			function = kerf_catalog_add_entry(
				tree->catalog,
				(KerfCatalogEntry){ .name = *name ? name : KERF_FRAME_UNKNOWN });
		node = kerf_tree_find_child(tree, node, kerf_tree_find_definition(tree, function));
	}
	return node;
}

static uint32_t find_lone_frame(KerfTree *tree, const Origin *origin, const KerfTable *table,
				size_t row)
{
	uint32_t function = add_function(tree, origin, table, row);
	KerfTreeFrame frame = { function, get_line(table, row),
				kerf_catalog_get(tree->catalog, function)->file };

	return kerf_tree_find_child(tree, 0, kerf_tree_find_frame(tree, frame));
}

static void add_weights(KerfTree *tree, uint32_t node, const Origin *origin, const KerfTable *table,
			size_t row)
{
	for (KerfMeasure measure = origin->first; measure <= origin->last; measure++) {
		double weight = kerf_cells_get_number(table, row, kerf_measure_names[measure]);

		if (measure == KERF_MEASURE_SAMPLES && isnan(weight))
			weight = kerf_cells_get_number(table, row, "weight");
		if (weight >= 0 && weight < 0x1p63)
			kerf_tree_add(tree, node, measure, weight);
	}
}

static void add_origin(KerfTree *tree, const Origin *origin, const KerfProfile *profile,
		       KerfProfile *result)
{
	g_autoptr(GHashTable) by_name =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	const KerfTable *stacks =
		origin->stacks ? kerf_profile_get_table(profile, origin->stacks) : NULL;
	const KerfTable *functions = kerf_profile_get_table(profile, origin->functions);
	Gathering gathering = { tree, by_name };

	learn_functions(&gathering, origin, functions);
	for (size_t row = 0; row < kerf_cells_count_rows(stacks); row++)
		add_weights(tree, find_stack(&gathering, kerf_cells_get_text(stacks, row, "stack")),
			    origin, stacks, row);
	if (kerf_cells_count_rows(stacks) || !kerf_cells_count_rows(functions))
		return;
	for (size_t row = 0; row < kerf_table_count_rows(functions); row++)
		add_weights(tree, find_lone_frame(tree, origin, functions, row), origin, functions,
			    row);
	kerf_profile_add_note(result,
			      "the profile has no stacks for its table %s, so each function stands "
			      "alone; its recording has them",
			      origin->functions);
}

/* Pooled recordings may differ in their periods, so the mean keeps the total. */
static void add_cpu_time(KerfTree *tree, const KerfTable *functions)
{
	double ns = 0, samples = 0;

	for (size_t row = 0; row < kerf_cells_count_rows(functions); row++) {
		ns += kerf_cells_get_number(functions, row, "self_ns");
		samples += kerf_cells_get_number(functions, row, "samples");
	}
	if (!(ns > 0 && samples > 0 && ns < 0x1p63))
		return;
	tree->sample_period_ns = llround(ns / samples);
	for (uint32_t node = 1; node < tree->nodes->len; node++)
		kerf_tree_add(tree, node, KERF_MEASURE_CPU_NS,
			      round(kerf_tree_get_node(tree, node)->weights[KERF_MEASURE_SAMPLES] *
				    (ns / samples)));
}

void kerf_tree_add_tables(KerfTree *tree, const KerfProfile *profile, KerfProfile *result)
{
	KerfValue wall_ns = kerf_profile_get_summary(profile, "wall_ns");

	kerf_profile_inherit(result, profile);
	for (size_t i = 0; i < G_N_ELEMENTS(origins); i++)
		add_origin(tree, &origins[i], profile, result);
	add_cpu_time(tree, kerf_profile_get_table(profile, "functions"));
	tree->wall_ns = wall_ns.kind == KERF_VALUE_UINT ? wall_ns.uint : 0;
}
