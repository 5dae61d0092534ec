#include "exchange/stacks/formats.h"

#include "base/text.h"

static gint compare_texts(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
	return strcmp(a, b);
}

static gboolean write_line(gpointer stack, gpointer weight, gpointer out)
{
	char buffer[KERF_VALUE_TEXT_SIZE];

	fprintf(out, "%s %s\n", (const char *)stack,
		kerf_value_to_text(kerf_tree_weight_value(*(const double *)weight), buffer));
	return FALSE;
}

/* Stacks that differ only in their lines share a line here. */
static void add_stack(GTree *sums, const char *stack, double weight)
{
	char *text = kerf_text_sanitize(stack);
	const double *so_far = g_tree_lookup(sums, text);

	weight += so_far ? *so_far : 0;
	g_tree_insert(sums, text, g_memdup2(&weight, sizeof(weight)));
}

void kerf_folded_write(const KerfTreeOutput *output)
{
	const KerfTree *tree = output->tree;
	g_autoptr(GTree) sums = g_tree_new_full(compare_texts, NULL, g_free, g_free);
	g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GString) stack = g_string_new(NULL);

	for (uint32_t node = 1; node < tree->nodes->len; node++) {
		double weight = kerf_tree_get_node(tree, node)->weights[output->measure];

		if (weight <= 0)
			continue;
		kerf_tree_list_functions(tree, node, functions);
		g_string_truncate(stack, 0);
		for (guint i = 0; i < functions->len; i++)
			kerf_catalog_fold(tree->catalog, g_array_index(functions, uint32_t, i),
					  stack);
		add_stack(sums, stack->str, weight);
	}
	g_tree_foreach(sums, write_line, output->out);
}
