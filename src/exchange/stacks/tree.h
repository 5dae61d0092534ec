/* Stacks of any origin as one tree, with every figure that is known for each. */
#pragma once

#include "analysis/catalog.h"

/* Named after the columns of a report, whose totals they add up to. */
typedef enum {
	KERF_MEASURE_SAMPLES,
	KERF_MEASURE_CPU_NS,
	KERF_MEASURE_CALLS,
	KERF_MEASURE_SELF_NS,
	KERF_MEASURE_ALLOCATIONS,
	KERF_MEASURE_ALLOCATED_BYTES,
	KERF_MEASURE_PEAK_BYTES,
	KERF_MEASURE_LEAKED_BYTES,
	KERF_MEASURE_TEMPORARY_ALLOCATIONS,
	KERF_MEASURES,
} KerfMeasure;

/* Ends with NULL. */
extern const char *const kerf_measure_names[KERF_MEASURES + 1];

/* A line in a function. */
typedef struct {
	uint32_t function; /* in the catalog */
	uint32_t line;     /* or 0 */
	const char *file;  /* the catalog's, or NULL */
} KerfTreeFrame;

typedef struct {
	uint32_t parent, frame, depth;
	double weights[KERF_MEASURES]; /* of the stack that ends here; imports may have fractions */
} KerfTreeNode;

/* Frame 0 is none, and node 0 the empty stack. */
typedef struct {
	KerfCatalog *catalog;
	GArray *frames, *nodes;
	double totals[KERF_MEASURES];
	bool is_measured[KERF_MEASURES]; /* it may still be 0 throughout, as when nothing leaked */
	uint64_t wall_ns, sample_period_ns; /* 0 if unknown */
	GHashTable *frame_numbers, *children;
} KerfTree;

KerfTree *kerf_tree_new(void);
void kerf_tree_free(KerfTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfTree, kerf_tree_free)

/* These three return a number, which is new only if what it stands for is. */
uint32_t kerf_tree_find_frame(KerfTree *tree, KerfTreeFrame frame);
/* The frame at the definition of @function. */
uint32_t kerf_tree_find_definition(KerfTree *tree, uint32_t function);
uint32_t kerf_tree_find_child(KerfTree *tree, uint32_t parent, uint32_t frame);

static inline KerfTreeNode *kerf_tree_get_node(const KerfTree *tree, uint32_t node)
{
	return &g_array_index(tree->nodes, KerfTreeNode, node);
}

static inline const KerfTreeFrame *kerf_tree_get_frame(const KerfTree *tree, uint32_t frame)
{
	return &g_array_index(tree->frames, KerfTreeFrame, frame);
}

static inline void kerf_tree_add(KerfTree *tree, uint32_t node, KerfMeasure measure, double weight)
{
	kerf_tree_get_node(tree, node)->weights[measure] += weight;
	tree->totals[measure] += weight;
	tree->is_measured[measure] = true;
}

/* Fills @functions, of uint32_t, with those of @node's stack, outermost first. */
void kerf_tree_list_functions(const KerfTree *tree, uint32_t node, GArray *functions);

/* A weight for JSON or text: an integer if it is one. */
KerfValue kerf_tree_weight_value(double weight);
