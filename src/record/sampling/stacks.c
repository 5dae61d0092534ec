#include "record/sampling/stacks.h"

void kerf_stack_push(KerfStack *stack, KerfNamer *namer, const KerfMapping *mapping,
		     uint64_t address)
{
	if (stack->count == KERF_SAMPLE_MAX_FRAMES)
		return;
	if (mapping && mapping->kind == KERF_MAPPING_MODULE &&
	    kerf_namer_has_room_for(namer, mapping->module, address - mapping->bias))
		stack->locations[stack->count++] =
			kerf_namer_locate(namer, mapping->module, address - mapping->bias);
	else
		stack->locations[stack->count++] =
			kerf_namer_locate_special(namer, KERF_FRAME_UNKNOWN);
}

typedef struct {
	KerfNamer *namer;
	KerfSymbolLog *log;
	bool in_kernel;
	bool may_add;
} Store;

#define MISSING UINT32_MAX

static uint32_t extend(const Store *store, uint32_t caller, uint32_t location)
{
	if (store->may_add)
		return kerf_symbol_log_intern_stack(store->log, caller, location);
	return kerf_symbol_log_find_stack(store->log, caller, location) ?: MISSING;
}

static uint32_t store_frames(const Store *store, const uint32_t *locations, uint32_t count,
			     bool is_cut)
{
	uint32_t id = 0;

	if (count ? is_cut : !store->in_kernel)
		id = extend(store, id, kerf_namer_locate_special(store->namer, KERF_FRAME_CUT));
	for (uint32_t i = count; i--;)
		id = extend(store, id, locations[i]);
	if (store->in_kernel)
		id = extend(store, id, kerf_namer_locate_special(store->namer, KERF_FRAME_KERNEL));
	return id;
}

uint32_t kerf_stack_store(const KerfStack *stack, KerfNamer *namer, KerfSymbolLog *log,
			  bool in_kernel)
{
	Store store = { namer, log, in_kernel, kerf_symbol_log_admits(log, KERF_SPARE_CALLERS) };
	uint32_t id, count = stack->count;

	/* Where a walk went astray, its last frames are no addresses at all. */
	while (stack->is_cut && count > !in_kernel &&
	       stack->locations[count - 1] == kerf_namer_locate_special(namer, KERF_FRAME_UNKNOWN))
		count--;
	id = store_frames(&store, stack->locations, count, stack->is_cut);
	if (id != MISSING)
		return id;
	store.may_add = true;
	return store_frames(&store, stack->locations, MIN(count, 1), true);
}
