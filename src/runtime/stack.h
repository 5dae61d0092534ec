/* Walks the calling thread's own stack. Block all signals first. */
#pragma once

#include "arch/cpu.h"
#include "wire/ring.h"
#include "wire/writer.h"

struct kerf_rt_frames {
	/* Takes each frame's address, innermost first. Returns flags for the sample. */
	uint32_t (*visit)(struct kerf_rt_frames *frames, uint64_t address);
};

void kerf_rt_read_context(const void *context, struct kerf_arch_registers *registers);

/*
 * Walks from @registers, and writes the stack to the ring as @sample if that has any weight.
 * @frames may be NULL.
 */
void kerf_rt_take_stack(const struct kerf_wire_writer *writer,
			struct kerf_arch_registers *registers, struct kerf_wire_sample sample,
			struct kerf_rt_frames *frames);

/* Says which stack a heap cell is for. There must be room. */
void kerf_rt_name_cell(const struct kerf_wire_writer *writer, uint32_t cell, const uint64_t *frames,
		       uint32_t count, bool is_cut);
