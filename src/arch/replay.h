/*
 * What Kerf asks of the replayer, and what that answers, in one shared file. Codelets store the
 * ranges, mappings, pages and log as they are here, so those structures must not change. It holds
 * registers, which is why it is not in src/wire.
 */
#pragma once

#include <linux/perf_event.h>

#include "arch/context.h"
#include "wire/range.h"
#include "wire/reading.h"

#define KERF_REPLAY_VERSION 1

/* The replayer keeps to this range. Its code is in the first 4 GiB, where it is linked. */
#define KERF_REPLAYER_START UINT64_C(0x200000000000)
#define KERF_REPLAYER_END (KERF_REPLAYER_START + (UINT64_C(1) << 40))

#define KERF_MAX_TEAM 256
#define KERF_MAX_CPU 1024

enum {
	KERF_JOB_FD = 3,
	/* The contents of the held pages, in order; or the memory of a snapshot, to learn from. */
	KERF_CONTENTS_FD,
};

struct kerf_wire_mapping {
	uint64_t start, end;
	uint32_t protection;
	uint32_t has_huge_pages;
};

enum {
	KERF_PAGE_HELD = 1,     /* its contents before the call are stored. Otherwise it had none */
	KERF_PAGE_CHANGES = 2,  /* the outcome has its hash */
	KERF_PAGE_REMAPPED = 4, /* the call maps, unmaps or protects it */
};

struct kerf_wire_page {
	uint64_t address;
	uint32_t flags;
	uint32_t order; /* of its first use by the call, from 1; or 0 */
};

/* What the replayer really does for a logged call, to @size bytes at @address. */
enum kerf_wire_action {
	KERF_ACTION_NONE,
	KERF_ACTION_MAP, /* with the protection @detail */
	KERF_ACTION_UNMAP,
	KERF_ACTION_PROTECT, /* likewise */
	KERF_ACTION_DISCARD,
	KERF_ACTION_ADVISE, /* with the advice @detail */
	KERF_ACTION_RESIZE, /* to @detail bytes, at the call's result */
	KERF_ACTION_COUNT,
};

/* The log is a sequence of these, each followed by its spans. */
struct kerf_wire_logged_call {
	uint32_t number;
	uint16_t action;
	uint16_t compared; /* a bit for each argument that must be the same in a replay */
	uint64_t arguments[6];
	int64_t result;
	uint64_t address, size, detail;
	uint64_t span_count;
};

#define KERF_SPAN_ABSOLUTE UINT8_MAX

/* Memory that the kernel wrote or read. Its bytes follow, padded to a multiple of 8. */
struct kerf_wire_span {
	uint64_t address;
	uint32_t size;
	uint8_t argument; /* the one that points at it, or KERF_SPAN_ABSOLUTE */
	uint8_t is_input;
	uint16_t unused;
};

static inline uint64_t kerf_wire_span_length(const struct kerf_wire_span *span)
{
	return sizeof(*span) + ((uint64_t)span->size + 7) / 8 * 8;
}

/* Memory whose contents after a call mean nothing. */
enum {
	KERF_MASK_STACK, /* below the caller's frame, and the arguments */
	KERF_MASK_RSEQ,
	KERF_MASK_LOADER,  /* it counts lazy bindings, which each thread of a team may make */
	KERF_MASK_IMPORTS, /* what those fill in: other code may call other functions */
	KERF_MASK_COUNT,
};

/* Zeroes what is masked in @bytes, a copy of the page at @address. */
static inline void kerf_wire_mask_page(const struct kerf_wire_range *masks, uint64_t address,
				       uint8_t *bytes)
{
	for (unsigned i = 0; i < KERF_MASK_COUNT; i++) {
		uint64_t page_end = address + KERF_ARCH_PAGE_SIZE;
		uint64_t start = masks[i].start > address ? masks[i].start : address;
		uint64_t end = masks[i].end < page_end ? masks[i].end : page_end;

		if (start < end)
			__builtin_memset(bytes + (start - address), 0, end - start);
	}
}

enum kerf_wire_warmup {
	KERF_WARMUP_WARM,
	KERF_WARMUP_TRACE,
	KERF_WARMUP_COLD,
	KERF_WARMUP_COUNT,
};

struct kerf_wire_repetition {
	uint16_t warmup;
	uint16_t is_distant; /* a page trace is followed by overwriting the core's own caches */
	uint32_t is_variant;
	uint64_t cycles; /* less those of the system calls that were served */
	uint64_t counts[KERF_MAX_COUNTERS];
};

enum kerf_wire_trouble {
	KERF_TROUBLE_NONE,
	KERF_TROUBLE_MAPPING, /* @number is an errno, as for the next three */
	KERF_TROUBLE_CONFINING,
	KERF_TROUBLE_COUNTING,
	KERF_TROUBLE_THREADS,
	KERF_TROUBLE_SIGNAL, /* @number is the signal */
	KERF_TROUBLE_ABSENT,
	KERF_TROUBLE_TOO_LARGE,
	KERF_TROUBLE_STRAY_WRITE,
	KERF_TROUBLE_OTHER_REGISTERS,
	KERF_TROUBLE_OTHER_PAGE,
	KERF_TROUBLE_OWN_ADDRESS, /* what differs holds an address in the variant */
	KERF_TROUBLE_OTHER_CALL,  /* @number is the system call, as for the next two */
	KERF_TROUBLE_OTHER_OUTPUT,
	KERF_TROUBLE_MISSED_CALL,
};

struct kerf_wire_failure {
	uint32_t trouble, number;
	uint64_t address, pc;
};

struct kerf_wire_array {
	uint64_t offset, count;
};

struct kerf_wire_clock_pair {
	uint64_t cycles, ns;
};

/* Other code for the function. The first repetition must be the original's. */
struct kerf_wire_variant {
	struct kerf_wire_array bytes; /* none if there is no variant */
	uint64_t address, code_size, entry;
	struct kerf_arch_outcome result; /* a mask of what it must return as the original does */
	uint32_t is_body;                /* of an OpenMP region, and so the call's first argument */
};

/* For a call that holds an OpenMP region. The first repetition runs on one thread. */
struct kerf_wire_team {
	uint32_t threads; /* 0 for any other call */
	uint32_t cpu_count;
	uint16_t cpus[KERF_MAX_TEAM];
	struct kerf_wire_array copies; /* of the learned pages, after the call */
};

struct kerf_wire_job {
	uint32_t version;
	uint32_t is_learning; /* which pages the call uses. Then it runs once, and is not checked */
	struct kerf_arch_context context;
	struct kerf_wire_range masks[KERF_MASK_COUNT];
	/* Each is sorted by address. */
	struct kerf_wire_array mappings, final_mappings, remapped, pages;
	struct kerf_wire_array log;   /* of bytes */
	struct kerf_wire_array trace; /* the pages' addresses, in the order of their use */
	struct kerf_arch_outcome outcome;
	struct kerf_wire_array
		hashes; /* XXH3, of 64 bits, of each page that changes, once masked */
	struct kerf_arch_outcome result_mask;
	double tolerance; /* for a variant or a team */
	struct kerf_wire_variant variant;
	struct kerf_wire_team team;
	struct kerf_wire_array repetitions;
	uint64_t least_repetitions, budget_ns; /* it makes more while that lasts */
	uint64_t private_cache_bytes;
	uint64_t counter_count;
	struct perf_event_attr counters[KERF_MAX_COUNTERS];

	/* The answer. The replayed code could have written anything here. */
	struct {
		_Atomic uint64_t beats; /* it rises while the replayer gets on */
		uint64_t repetitions, learned;
		uint32_t is_finished;
		struct kerf_arch_outcome outcome; /* of learning */
		double difference;                /* the largest that the tolerance let pass */
		struct kerf_wire_failure failure;
		struct kerf_wire_clock_pair began, ended;
	} result;
};
