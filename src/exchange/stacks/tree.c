#include "exchange/stacks/tree.h"

#include "base/hash.h"

const char *const kerf_measure_names[KERF_MEASURES + 1] = {
	[KERF_MEASURE_SAMPLES] = "samples",
	[KERF_MEASURE_CPU_NS] = "cpu_ns",
	[KERF_MEASURE_CALLS] = "calls",
	[KERF_MEASURE_SELF_NS] = "self_ns",
	[KERF_MEASURE_ALLOCATIONS] = "allocations",
	[KERF_MEASURE_ALLOCATED_BYTES] = "allocated_bytes",
	[KERF_MEASURE_PEAK_BYTES] = "peak_bytes",
	[KERF_MEASURE_LEAKED_BYTES] = "leaked_bytes",
	[KERF_MEASURE_TEMPORARY_ALLOCATIONS] = "temporary_allocations",
};

static guint hash_frame(gconstpointer key)
{
	const KerfTreeFrame *frame = key;

	return kerf_hash_number(kerf_hash_pair(frame->function, frame->line));
}

static gboolean are_same_frame(gconstpointer a, gconstpointer b)
{
	return memcmp(a, b, sizeof(KerfTreeFrame)) == 0;
}

KerfTree *kerf_tree_new(void)
{
	KerfTree *tree = g_new0(KerfTree, 1);

	tree->catalog = kerf_catalog_new(NULL);
	tree->frames = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(KerfTreeFrame)), 1);
	tree->nodes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(KerfTreeNode)), 1);
	tree->frame_numbers = g_hash_table_new_full(hash_frame, are_same_frame, g_free, NULL);
	tree->children = kerf_hash_table_new(NULL);
	return tree;
}

void kerf_tree_free(KerfTree *tree)
{
	if (!tree)
		return;
	kerf_catalog_free(tree->catalog);
	g_array_unref(tree->frames);
	g_array_unref(tree->nodes);
	g_hash_table_unref(tree->frame_numbers);
	g_hash_table_unref(tree->children);
	g_free(tree);
}

uint32_t kerf_tree_find_frame(KerfTree *tree, KerfTreeFrame frame)
{
	uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(tree->frame_numbers, &frame));

	if (number)
		return number;
	number = tree->frames->len;
	g_array_append_val(tree->frames, frame);
	g_hash_table_insert(tree->frame_numbers, g_memdup2(&frame, sizeof(frame)),
			    GUINT_TO_POINTER(number));
	return number;
}

uint32_t kerf_tree_find_definition(KerfTree *tree, uint32_t function)
{
	const KerfCatalogEntry *entry = kerf_catalog_get(tree->catalog, function);

	return kerf_tree_find_frame(tree, (KerfTreeFrame){ function, entry->line, entry->file });
}

uint32_t kerf_tree_find_child(KerfTree *tree, uint32_t parent, uint32_t frame)
{
	gpointer key = kerf_hash_pair(parent, frame);
	uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(tree->children, key));

	if (number)
		return number;
	number = tree->nodes->len;
	g_array_append_vals(tree->nodes,
			    &(KerfTreeNode){ parent, frame,
					     .depth = kerf_tree_get_node(tree, parent)->depth + 1 },
			    1);
	g_hash_table_insert(tree->children, key, GUINT_TO_POINTER(number));
	return number;
}

void kerf_tree_list_functions(const KerfTree *tree, uint32_t node, GArray *functions)
{
	const KerfTreeNode *at = kerf_tree_get_node(tree, node);

	g_array_set_size(functions, at->depth);
	for (; at->depth; at = kerf_tree_get_node(tree, at->parent))
		g_array_index(functions, uint32_t, at->depth - 1) =
			kerf_tree_get_frame(tree, at->frame)->function;
}

KerfValue kerf_tree_weight_value(double weight)
{
	return weight == floor(weight) && weight < 0x1p63 ? kerf_rounded(weight)
							  : kerf_real(weight);
}
