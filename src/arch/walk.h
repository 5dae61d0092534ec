/*
 * The one stack walker. The collector runs it on perf_event's copies of stacks, and the runtime in
 * a signal handler, so it needs no libc, takes no lock and uses little stack.
 */
#pragma once

#include "arch/cpu.h"
#include "wire/unwind.h"

/* What a walker knows about the code at an address. */
struct kerf_walk_code {
	uint64_t address;                       /* in a stub, that of the original instruction */
	const struct kerf_wire_unwind_row *row; /* NULL if there is none */
	uint32_t pushed;                        /* by that stub */
	bool is_thunk;
	uint64_t thunk_return; /* 0 if it is not known */
};

/* Makes @code, which is at @offset in the stubs of @plan, the code that it stands for. */
static inline void kerf_walk_leave_stub(struct kerf_walk_code *code,
					const struct kerf_wire_plan *plan, uint64_t offset,
					uint64_t bias)
{
	const struct kerf_wire_origin *origin = kerf_wire_find_origin(plan, offset);

	code->address = bias + origin->address;
	code->pushed = origin->pushed;
}

struct kerf_walk_source {
	/* Fails, and never faults, where there is no memory. */
	bool (*read)(struct kerf_walk_source *source, uint64_t address, uint64_t *value);
	/* @code arrives with only its address set. */
	void (*describe)(struct kerf_walk_source *source, struct kerf_walk_code *code);
	/* Takes an address within each frame's current instruction, innermost first. */
	void (*visit)(struct kerf_walk_source *source, uint64_t address);
};

/* Returns whether it reached the outermost frame. Overwrites @registers. */
bool kerf_walk(struct kerf_walk_source *source, struct kerf_arch_registers *registers,
	       unsigned max_frames);
