#include "render/page/flame.h"

#include "base/hash.h"
#include "profile/cells.h"
#include "profile/json_value.h"

/* A browser lays out so many frames in well under a second. */
#define MAX_NODES 30000
/* The page walks the tree by recursion. */
#define MAX_DEPTH 1000
#define MAX_METRICS 12

typedef struct {
	guint parent, depth;
	const char *name; /* equal names are one pointer */
	double share;     /* of the root, in the metric where that is largest */
	guint place;      /* in the output */
} Node;

typedef struct {
	const KerfTable *table;
	size_t columns[MAX_METRICS], n_metrics;
	GArray *nodes, *sums; /* n_metrics doubles for each node */
	GStringChunk *names;
	GHashTable *name_numbers, *children;
} Tree;

static size_t find_metrics(const KerfTable *table, size_t columns[MAX_METRICS])
{
	const KerfSchema *schema = kerf_table_get_schema(table);
	size_t count = 0;

	for (size_t i = 0; i < schema->n_columns && count < MAX_METRICS; i++)
		if (schema->columns[i].additive && schema->columns[i].type != KERF_STRING)
			columns[count++] = i;
	return count;
}

bool kerf_flame_can_be_made(const KerfTable *table)
{
	size_t columns[MAX_METRICS];

	return kerf_table_get_schema(table)->view == KERF_VIEW_FLAME &&
	       !kerf_table_is_streamed(table) && kerf_table_find_column(table, "stack") >= 0 &&
	       find_metrics(table, columns);
}

static Node *get_node(const Tree *tree, guint index)
{
	return &g_array_index(tree->nodes, Node, index);
}

static double *get_sums(const Tree *tree, guint index)
{
	return &g_array_index(tree->sums, double, index * tree->n_metrics);
}

static guint add_node(const Tree *tree, Node node)
{
	g_array_append_val(tree->nodes, node);
	g_array_set_size(tree->sums, tree->nodes->len * tree->n_metrics);
	return tree->nodes->len - 1;
}

/* Numbers the keys of @numbers from 1, as they come. */
static guint get_number(GHashTable *numbers, const char *name)
{
	guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name));

	if (!number) {
		number = g_hash_table_size(numbers) + 1;
		g_hash_table_insert(numbers, (gpointer)name, GUINT_TO_POINTER(number));
	}
	return number;
}

static guint find_child(const Tree *tree, guint parent, const char *text)
{
	const char *name = g_string_chunk_insert_const(tree->names, text);
	gpointer key = kerf_hash_pair(parent, get_number(tree->name_numbers, name));
	guint child = GPOINTER_TO_UINT(g_hash_table_lookup(tree->children, key));

	if (!child) {
		child = add_node(tree,
				 (Node){ parent, get_node(tree, parent)->depth + 1, .name = name });
		g_hash_table_insert(tree->children, key, GUINT_TO_POINTER(child));
	}
	return child;
}

static void add_stack(const Tree *tree, size_t row)
{
	g_autofree char *stack = g_strdup(kerf_cells_get_text(tree->table, row, "stack"));
	char *rest = stack;

	for (guint node = 0;; node = find_child(tree, node, strsep(&rest, ";"))) {
		/* fmax() also turns a null into 0. */
		for (size_t i = 0; i < tree->n_metrics; i++)
			get_sums(tree, node)[i] +=
				fmax(kerf_value_to_double(
					     kerf_table_get(tree->table, row, tree->columns[i])),
				     0);
		if (!rest || get_node(tree, node)->depth == MAX_DEPTH)
			return;
	}
}

/* A child is never heavier than its parent, and is added after it. */
static int compare_nodes(gconstpointer a, gconstpointer b)
{
	const Node *first = *(Node *const *)a, *second = *(Node *const *)b;

	return (first->share < second->share) - (first->share > second->share)
		       ?: (first > second) - (first < second);
}

static GPtrArray *rank_nodes(const Tree *tree)
{
	GPtrArray *ranked = g_ptr_array_sized_new(tree->nodes->len);

	for (guint i = 0; i < tree->nodes->len; i++) {
		Node *node = get_node(tree, i);

		for (size_t k = 0; k < tree->n_metrics; k++)
			node->share =
				fmax(node->share, get_sums(tree, i)[k] / get_sums(tree, 0)[k]);
		g_ptr_array_add(ranked, node);
	}
	g_ptr_array_sort(ranked, compare_nodes);
	return ranked;
}

static void append_heaviest(GString *json, const Tree *tree, size_t max_bytes)
{
	g_autoptr(GPtrArray) ranked = rank_nodes(tree);
	g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
	g_autoptr(GString) names = g_string_new(NULL), nodes = g_string_new(NULL);

	for (guint i = 0; i < MIN(ranked->len, MAX_NODES) && names->len + nodes->len < max_bytes;
	     i++) {
		Node *node = ranked->pdata[i];

		if (!g_hash_table_contains(numbers, node->name)) {
			g_string_append(names, i ? "," : "");
			kerf_json_append_value(names, kerf_string(node->name));
		}
		node->place = i;
		g_string_append_printf(nodes, "%s[%u,%u", i ? "," : "",
				       get_node(tree, node->parent)->place,
				       get_number(numbers, node->name) - 1);
		for (size_t k = 0; k < tree->n_metrics; k++) {
			double sum = get_sums(tree, node - get_node(tree, 0))[k];

			g_string_append_c(nodes, ',');
			kerf_json_append_value(nodes, sum == floor(sum) && sum < 0x1p53
							      ? kerf_rounded(sum)
							      : kerf_real(sum));
		}
		g_string_append_c(nodes, ']');
	}
	g_string_append_printf(json, "\"names\":[%s],\n\"nodes\":[%s]", names->str, nodes->str);
}

void kerf_flame_append(GString *json, const KerfTable *table, size_t max_bytes)
{
	g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(Node));
	g_autoptr(GArray) sums = g_array_new(FALSE, TRUE, sizeof(double));
	g_autoptr(GStringChunk) names = g_string_chunk_new(4096);
	g_autoptr(GHashTable) name_numbers = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) children = kerf_hash_table_new(NULL);
	Tree tree = { table, .nodes = nodes, sums, names, name_numbers, children };

	tree.n_metrics = find_metrics(table, tree.columns);
	add_node(&tree, (Node){ .name = "all" });
	for (size_t row = 0; row < kerf_table_count_rows(table); row++)
		add_stack(&tree, row);
	g_string_append(json, "{\"columns\":[");
	for (size_t i = 0; i < tree.n_metrics; i++) {
		g_string_append(json, i ? "," : "");
		kerf_json_append_value(
			json,
			kerf_string(kerf_table_get_schema(table)->columns[tree.columns[i]].name));
	}
	g_string_append(json, "],");
	append_heaviest(json, &tree, max_bytes);
	g_string_append_c(json, '}');
}
