/*
 * A plan: the patches and stub code that hook functions of one module. It does not depend on where
 * the module is loaded, so Kerf makes it once for all processes.
 */
#pragma once

#define KERF_HOOK_SIZE 8

/* The thunks through which hooked functions return: one for each return address. */
#define KERF_THUNK_COUNT 0x40000
#define KERF_THUNK_SIZE 16
#define KERF_THUNK_HASH_SHIFT 2 /* neighbouring calls get neighbouring thunks */
#define KERF_THUNK_PROBE_STEP 40503

#ifndef __ASSEMBLER__

#include <stdint.h>

#define KERF_PATCH_SIZE 5

/* The stubs begin with the addresses of these parts of the runtime, which fills them in. */
enum kerf_wire_service {
	KERF_SERVICE_ENTER,         /* records a call */
	KERF_SERVICE_ENTER_GENERAL, /* the same, with an argument or with no exit */
	KERF_SERVICE_PROBE,         /* called with a tag on the stack */
	KERF_SERVICE_PROBE_VALUE,   /* and with a value above that */
	KERF_SERVICE_NOTIFY,        /* tells the runtime, then runs the function */
	KERF_SERVICE_SYSTEM_CALL,   /* called in place of the instruction */
	KERF_SERVICE_EXECVE,        /* these replace their function */
	KERF_SERVICE_EXECVEAT,
	KERF_SERVICE_FEXECVE,
	KERF_SERVICE_MLOCKALL,
	KERF_SERVICE_ALLOCATE, /* these call their function, and get its hook as a fourth argument
				*/
	KERF_SERVICE_ALLOCATE_INTO,
	KERF_SERVICE_REALLOCATE,
	KERF_SERVICE_FREE,
	KERF_SERVICE_COUNT,
};

enum kerf_wire_notice {
	KERF_NOTICE_NONE,
	KERF_NOTICE_MODULES_CHANGED,
	KERF_NOTICE_THREAD_STARTS,
	KERF_NOTICE_THREAD_ENDS,
	KERF_NOTICE_PROCESS_ENDS,
	KERF_NOTICE_SIGACTION,
	KERF_NOTICE_PRCTL,
	KERF_NOTICE_SYSCALL,
	KERF_NOTICE_READS_CALLER, /* the function acts on behalf of the module that it returns to */
};

/* Stands in a stub, just before the code that runs after the service. */
struct kerf_wire_hook {
	uint32_t tag; /* of the record to write, a kerf_wire_notice or a kerf_wire_allocator */
	uint8_t argument_slot;
	uint8_t argument_bytes;
	uint8_t argument_is_signed;
	uint8_t argument_by_reference;
};

_Static_assert(sizeof(struct kerf_wire_hook) == KERF_HOOK_SIZE, "the assembly relies on this");

struct kerf_wire_patch {
	uint64_t address; /* in the module */
	uint32_t stub;    /* the offset to jump to */
	uint8_t original[KERF_PATCH_SIZE];
};

/* The stub code from @stub onward stands for the module's instruction at @address. */
struct kerf_wire_origin {
	uint32_t stub;
	uint32_t pushed; /* how far the stub has moved the stack pointer */
	uint64_t address;
};

/*
 * Followed by the patches (by address), the origins (by offset), the fixups and the stubs. A fixup
 * is the offset of a 32-bit displacement that lacks the distance from the stubs to the module.
 */
struct kerf_wire_plan {
	uint32_t patch_count;
	uint32_t origin_count;
	uint32_t fixup_count;
	uint32_t stubs_size;
};

static inline const struct kerf_wire_patch *kerf_wire_patches(const struct kerf_wire_plan *plan)
{
	return (const void *)(plan + 1);
}

static inline const struct kerf_wire_origin *kerf_wire_origins(const struct kerf_wire_plan *plan)
{
	return (const void *)(kerf_wire_patches(plan) + plan->patch_count);
}

static inline const uint32_t *kerf_wire_fixups(const struct kerf_wire_plan *plan)
{
	return (const void *)(kerf_wire_origins(plan) + plan->origin_count);
}

static inline const uint8_t *kerf_wire_stubs(const struct kerf_wire_plan *plan)
{
	return (const void *)(kerf_wire_fixups(plan) + plan->fixup_count);
}

/* What the code at @offset in the stubs stands for. */
static inline const struct kerf_wire_origin *
kerf_wire_find_origin(const struct kerf_wire_plan *plan, uint64_t offset)
{
	const struct kerf_wire_origin *origins = kerf_wire_origins(plan);
	uint32_t low = 0, high = plan->origin_count;

	while (high - low > 1) {
		uint32_t middle = low + (high - low) / 2;

		if (origins[middle].stub <= offset)
			low = middle;
		else
			high = middle;
	}
	return &origins[low];
}

#endif
