#include "record/sampling/unwinder.h"

#include "arch/walk.h"
#include "base/hash.h"

typedef struct {
	struct kerf_walk_source source;
	KerfCollector *collector;
	KerfUnwindContext context;
	const KerfPerfSample *sample;
	uint64_t sp;
	const KerfMapping *mapping; /* of the code last described */
	KerfStack *stack;
} Walk;

static bool read_stack(struct kerf_walk_source *source, uint64_t address, uint64_t *value)
{
	const Walk *walk = (const Walk *)source;
	uint64_t offset = address - walk->sp, size = walk->sample->stack_size;

	if (offset > size || size - offset < sizeof(*value))
		return false;
	memcpy(value, walk->sample->stack + offset, sizeof(*value));
	return true;
}

static uint64_t find_thunk_return(const Walk *walk, uint32_t number)
{
	gpointer found = g_hash_table_lookup(walk->collector->thunks_by_pid,
					     kerf_hash_pair(walk->context.pid, number));

	if (!found)
		found = g_hash_table_lookup(
			walk->collector->thunks_by_image,
			kerf_hash_pair(walk->context.runtime_space->oldest->id, number));
	return GPOINTER_TO_SIZE(found);
}

static void describe_code(struct kerf_walk_source *source, struct kerf_walk_code *code)
{
	Walk *walk = (Walk *)source;
	const KerfMapping *ours = kerf_space_find(walk->context.runtime_space, code->address);
	const KerfMapping *mapping = kerf_space_find(walk->context.space, code->address);
	GBytes *table;

	if (ours && ours->kind == KERF_MAPPING_THUNKS) {
		code->is_thunk = true;
		code->thunk_return =
			find_thunk_return(walk, (code->address - ours->start) / KERF_THUNK_SIZE);
		return;
	}
	if (ours && ours->kind == KERF_MAPPING_STUBS && (!mapping || !mapping->module)) {
		kerf_walk_leave_stub(code, ours->plan, code->address - ours->start, ours->bias);
		mapping = kerf_space_find(walk->context.space, code->address);
	}
	walk->mapping = mapping;
	table = mapping && mapping->module ? kerf_module_get_unwind_table(mapping->module) : NULL;
	if (table)
		code->row = kerf_wire_find_row(g_bytes_get_data(table, NULL),
					       code->address - mapping->bias);
}

static void add_frame(struct kerf_walk_source *source, uint64_t address)
{
	Walk *walk = (Walk *)source;

	kerf_stack_push(walk->stack, walk->collector->namer, walk->mapping, address);
}

void kerf_unwind_sample(KerfCollector *collector, KerfUnwindContext context,
			const KerfPerfSample *sample, KerfStack *stack)
{
	struct kerf_arch_registers registers;
	Walk walk = {
		.source = { read_stack, describe_code, add_frame },
		.collector = collector,
		.context = context,
		.sample = sample,
		.stack = stack,
	};

	stack->count = 0;
	stack->is_cut = true;
	if (!sample->has_registers)
		return;
	registers = sample->registers;
	walk.sp = registers.value[KERF_ARCH_SP];
	stack->is_cut = !kerf_walk(&walk.source, &registers, KERF_SAMPLE_MAX_FRAMES);
}
