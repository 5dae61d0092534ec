#include "record/stacks.h"

void kerf_stack_push(KerfStack *stack, KerfNamer *namer, const KerfMapping *mapping,
		     uint64_t address)
{
	if (stack->count == KERF_SAMPLE_MAX_FRAMES)
		return;
	if (mapping && mapping->kind == KERF_MAPPING_MODULE)
		stack->locations[stack->count++] =
			kerf_namer_locate(namer, mapping->module, address - mapping->bias);
	else
		stack->locations[stack->count++] =
			kerf_namer_locate_special(namer, KERF_FRAME_UNKNOWN);
}

uint32_t kerf_stack_store(const KerfStack *stack, KerfNamer *namer, KerfSymbolLog *log,
			  bool in_kernel)
{
	uint32_t id = 0, count = stack->count;

	/* Where a walk went astray, its last frames are no addresses at all. */
	while (stack->is_cut && count > !in_kernel &&
	       stack->locations[count - 1] == kerf_namer_locate_special(namer, KERF_FRAME_UNKNOWN))
		count--;
	if (count ? stack->is_cut : !in_kernel)
		id = kerf_symbol_log_intern_stack(log, id,
						  kerf_namer_locate_special(namer, KERF_FRAME_CUT));
	for (uint32_t i = count; i--;)
		id = kerf_symbol_log_intern_stack(log, id, stack->locations[i]);
	if (in_kernel)
		id = kerf_symbol_log_intern_stack(
			log, id, kerf_namer_locate_special(namer, KERF_FRAME_KERNEL));
	return id;
}
