/* Turns walked stacks into stored samples, whichever sampler they came from. */
#pragma once

#include "record/namer.h"
#include "recording/track.h"
#include "target/space.h"
#include "wire/ring.h"

typedef struct {
	uint32_t locations[KERF_SAMPLE_MAX_FRAMES]; /* innermost first */
	uint32_t count;
	bool is_cut;
} KerfStack;

/* Appends the next frame outward. @mapping, which may be NULL, is the one that holds @address. */
void kerf_stack_push(KerfStack *stack, KerfNamer *namer, const KerfMapping *mapping,
		     uint64_t address);

/* The id of @stack; if @in_kernel, with the kernel as its innermost frame. */
uint32_t kerf_stack_store(const KerfStack *stack, KerfNamer *namer, KerfSymbolLog *log,
			  bool in_kernel);

static inline void kerf_track_add_sample(KerfTrack *track, uint64_t time, uint32_t stack,
					 uint32_t weight)
{
	*kerf_track_add_event(track, KERF_EVENT_SAMPLE, time, 1) = kerf_pack_pair(stack, weight);
}
