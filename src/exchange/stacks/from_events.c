#include "exchange/stacks/gather.h"

#include "analysis/heap/allocated.h"
#include "exchange/sweep.h"

/* Each stack is written in full, so a recursion takes room with the square of its depth. */
#define MAX_CALL_DEPTH 1000
#define RECENT_CALLS 4096

typedef struct {
	uint32_t caller, function, node;
} Recent;

typedef struct {
	KerfTree *tree;
	const KerfSweep *sweep;
	uint64_t *samples; /* by stored stack */
	bool was_cut;
	Recent recent[RECENT_CALLS];
} Gathering;

/* Past the limit, a stack ends in "(cut)" and the function that was called. */
static uint32_t limit_depth(Gathering *gathering, uint32_t caller)
{
	KerfTree *tree = gathering->tree;
	const KerfTreeNode *node = kerf_tree_get_node(tree, caller);
	uint32_t cut;

	if (node->depth != MAX_CALL_DEPTH)
		return node->depth < MAX_CALL_DEPTH ? caller : node->parent;
	gathering->was_cut = true;
	cut = kerf_catalog_add_entry(tree->catalog, (KerfCatalogEntry){ .name = KERF_FRAME_CUT });
	return kerf_tree_find_child(tree, caller, kerf_tree_find_definition(tree, cut));
}

static uint32_t find_node(uint32_t caller, uint32_t function, void *data)
{
	Gathering *gathering = data;
	Recent *recent = &gathering->recent[(caller * 61 + function) % RECENT_CALLS];

	if (G_UNLIKELY(recent->caller != caller || recent->function != function)) {
		uint32_t frame = kerf_tree_find_definition(gathering->tree, function);

		*recent = (Recent){ caller, function,
				    kerf_tree_find_child(gathering->tree,
							 limit_depth(gathering, caller), frame) };
	}
	return recent->node;
}

static void add_calls(const KerfCall *calls, size_t count, void *data)
{
	KerfTree *tree = ((Gathering *)data)->tree;

	for (const KerfCall *call = calls; call < calls + count; call++) {
		if (call->how == KERF_CALL_RESUMED)
			continue;
		kerf_tree_add(tree, call->tag, KERF_MEASURE_CALLS, 1);
		kerf_tree_add(tree, call->tag, KERF_MEASURE_SELF_NS, (double)call->self_ns);
	}
}

static void count_sample(const KerfEvent *event, uint64_t ns G_GNUC_UNUSED, void *data)
{
	if (event->class == KERF_EVENT_SAMPLE)
		((Gathering *)data)->samples[event->id] += event->payload[0] >> 32;
}

static void add_samples(const Gathering *gathering)
{
	KerfTree *tree = gathering->tree;
	const KerfSymbols *symbols = gathering->sweep->recording->symbols;
	g_autofree uint32_t *nodes = g_new0(uint32_t, symbols->stacks->len);

	for (uint32_t id = 1; id < symbols->stacks->len; id++) {
		const KerfStoredStack *stack = &g_array_index(symbols->stacks, KerfStoredStack, id);
		double samples = (double)gathering->samples[id];
		uint32_t count;
		const KerfStoredFrame *frames =
			kerf_symbols_get_frames(symbols, stack->location, &count);

		nodes[id] = nodes[stack->caller];
		while (count--) {
			KerfTreeFrame frame = { gathering->sweep->numbers[frames[count].function],
						frames[count].line,
						kerf_catalog_intern(tree->catalog,
								    frames[count].file) };

			nodes[id] = kerf_tree_find_child(tree, nodes[id],
							 kerf_tree_find_frame(tree, frame));
		}
		kerf_tree_add(tree, nodes[id], KERF_MEASURE_SAMPLES, samples);
		kerf_tree_add(tree, nodes[id], KERF_MEASURE_CPU_NS,
			      samples * (double)tree->sample_period_ns);
	}
}

static void add_heap_stack(const GArray *frames, const KerfHeapTotal *total, void *data)
{
	KerfTree *tree = data;
	uint32_t node = 0;

	for (guint i = frames->len; i--;) {
		const KerfHeapFrame *at = &g_array_index(frames, KerfHeapFrame, i);
		KerfTreeFrame frame = { at->function, at->line, at->file };

		node = kerf_tree_find_child(tree, node, kerf_tree_find_frame(tree, frame));
	}
	kerf_tree_add(tree, node, KERF_MEASURE_ALLOCATIONS, (double)total->allocations);
	kerf_tree_add(tree, node, KERF_MEASURE_ALLOCATED_BYTES, (double)total->allocated_bytes);
	kerf_tree_add(tree, node, KERF_MEASURE_PEAK_BYTES, (double)total->peak_bytes);
	kerf_tree_add(tree, node, KERF_MEASURE_LEAKED_BYTES, (double)total->leaked_bytes);
	kerf_tree_add(tree, node, KERF_MEASURE_TEMPORARY_ALLOCATIONS,
		      (double)total->temporary_allocations);
}

static bool add_heap(KerfTree *tree, const KerfSweep *sweep, KerfProfile *result, GError **error)
{
	g_autoptr(KerfProfile) report = kerf_profile_new("record");
	KerfReportOptions options = *sweep->options;
	KerfAllocated *allocated;
	bool is_added;

	options.skips_stacks = true;
	allocated = kerf_allocated_new(tree->catalog, &options, error);
	if (!allocated)
		return false;
	allocated->visit_stack = add_heap_stack;
	allocated->stack_data = tree;
	is_added = (!sweep->recording ||
		    kerf_allocated_add(allocated, sweep->recording, sweep->numbers, error)) &&
		   kerf_allocated_report(allocated, report, error);
	kerf_profile_inherit(result, report);
	kerf_allocated_free(allocated);
	return is_added;
}

bool kerf_tree_add_events(KerfTree *tree, const KerfInput *input, const KerfReportOptions *options,
			  KerfProfile *result, GError **error)
{
	g_autoptr(KerfSweep) sweep = kerf_sweep_open(input, options, tree->catalog, error);
	const KerfRecording *recording = sweep ? sweep->recording : NULL;
	g_autofree uint64_t *samples = recording && recording->manifest->sampler
					       ? g_new0(uint64_t, recording->symbols->stacks->len)
					       : NULL;
	Gathering gathering = { .tree = tree, .sweep = sweep, .samples = samples };
	KerfSweepVisitors visitors = { find_node, add_calls, samples ? count_sample : NULL,
				       .data = &gathering };

	if (!sweep || !kerf_sweep_run(sweep, &visitors, result, error))
		return false;
	if (recording) {
		tree->wall_ns = recording->manifest->wall_ns;
		tree->sample_period_ns = recording->manifest->sample_period_ns;
	}
	if (samples)
		add_samples(&gathering);
	if (gathering.was_cut)
		kerf_profile_add_note(
			result, "traced calls more than %d deep are shown under " KERF_FRAME_CUT,
			MAX_CALL_DEPTH);
	return add_heap(tree, sweep, result, error);
}
