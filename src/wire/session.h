/*
 * The memory that Kerf shares with the runtime in every process of a run: this header, the rings'
 * headers, their data, and an arena of plans and unwind tables.
 *
 * It is a System V segment, already marked for removal. So it is found by number, needs no
 * descriptor or file, and goes away with its last user even after SIGKILL. The program can write
 * to all of it, so Kerf keeps its own copy of the layout and trusts nothing that it reads back.
 */
#pragma once

#include <linux/limits.h>
#include <linux/perf_event.h>

#include "wire/causal.h"
#include "wire/reading.h"
#include "wire/ring.h"

#define KERF_WIRE_VERSION 1
#define KERF_SESSION_VARIABLE "KERF_SESSION" /* SEGMENT:TOKEN, in decimal */
#define KERF_PRELOAD_VARIABLE "LD_PRELOAD"
#define KERF_MAILBOX_COUNT 64
#define KERF_TIMED_PROBES 250

enum kerf_wire_session_state {
	KERF_SESSION_PAUSED,
	KERF_SESSION_RECORDING,
	KERF_SESSION_OVER,
};

enum kerf_wire_request_kind {
	KERF_REQUEST_PROGRAM, /* a new image starts with this main program */
	KERF_REQUEST_LIBRARY,
	KERF_REQUEST_RUNTIME, /* where the runtime is, with its thunks at @address */
	KERF_REQUEST_PATCHED, /* the last module's stubs are at @address, unless @error is set */
	KERF_REQUEST_READY,   /* all modules that are loaded at start have been announced */
	KERF_REQUEST_EXEC,    /* may the runtime be preloaded into @path? */
	KERF_REQUEST_POINT,   /* which is coz.h's point @path, of the type @address? See @start */
};

struct kerf_wire_request {
	uint32_t kind;
	uint32_t space; /* from the last reply to this process or to its parent */
	uint64_t bias;
	uint64_t address; /* for a module, of its dynamic section */
	int32_t error;
	uint32_t skipped_patches;
	char path[PATH_MAX];
	char loaded_as[NAME_MAX + 1];
};

enum kerf_wire_unwinder {
	KERF_UNWINDER_OTHER,
	KERF_UNWINDER_LIBGCC,
	KERF_UNWINDER_LIBUNWIND,
};

struct kerf_wire_reply {
	uint32_t space;
	uint32_t is_allowed; /* to preload; once ready, to hide Kerf's variables */
	uint32_t is_timed;   /* the module has probes or transactions, where a pause would hurt */
	uint32_t module;     /* its number in places */
	uint32_t unwinder;   /* which one the module is, should it throw */
	uint64_t get_cfa;    /* in libunwind, the address of _Unwind_GetCFA */
	uint64_t start, end;
	uint64_t unwind_table; /* offsets in the session, or 0 */
	uint64_t plan;
};

enum kerf_wire_mailbox_state {
	KERF_MAILBOX_IDLE,
	KERF_MAILBOX_ASKED,
	KERF_MAILBOX_ANSWERED,
};

struct kerf_wire_mailbox {
	_Atomic uint32_t pid;   /* 0 while it is free */
	_Atomic uint32_t state; /* a futex */
	struct kerf_wire_request request;
	struct kerf_wire_reply reply;
};

/* The first rings are large and the rest small, which bounds what many threads cost. */
struct kerf_wire_layout {
	uint64_t data;
	uint64_t large_size, small_size;
	uint64_t large_count;
	uint64_t heap; /* where the sums of wire/heap.h are, if it is profiled */
};

struct kerf_wire_settings {
	uint32_t wait_when_full;
	uint32_t announce_thunks;  /* the collector unwinds stacks, and so must know them */
	uint64_t sample_period_ns; /* 0 unless the runtime samples with timers */
	uint64_t vdso_clock; /* clock_gettime's offset in the vdso; 0 to use the cycle counter */
	uint32_t is_causal;
	uint32_t heap_mode;
	struct perf_event_attr sampling; /* for its threads to open; of size 0 if they may not */
	uint32_t reads_usage;
	uint32_t counter_count;
	struct perf_event_attr counters[KERF_MAX_COUNTERS]; /* a group, for each thread to open */
};

struct kerf_wire_session {
	uint64_t token; /* segment numbers are reused */
	uint32_t version;
	_Atomic uint32_t foreign_version; /* left by a runtime that speaks another one */
	_Atomic uint32_t state;
	struct kerf_wire_settings settings;
	struct kerf_wire_layout layout;
	struct kerf_wire_life collector;

	_Alignas(KERF_CACHE_LINE) _Atomic uint32_t doorbell; /* a futex that wakes the collector */
	_Atomic uint32_t rings_used;                         /* no ring from here on was claimed */
	_Atomic uint32_t unsampled_threads;
	_Atomic uint32_t is_hampered;  /* by some process's seccomp filter */
	_Atomic uint64_t probe_cycles; /* that KERF_TIMED_PROBES probes took; 0 if not measured */
	_Atomic uint64_t
		reading_time; /* of the quickest reading, in the events' clock; 0 if none */
	_Atomic uint32_t uncounted_threads;
	_Atomic uint32_t heapless_processes;
	_Atomic uint64_t ringless_events; /* dropped because their thread got no ring */

	struct kerf_wire_mailbox mailboxes[KERF_MAILBOX_COUNT];
	struct kerf_wire_ring rings[KERF_RING_COUNT];
	struct kerf_wire_causal causal;
};

static inline uint64_t kerf_wire_ring_size(const struct kerf_wire_layout *layout, uint64_t index)
{
	return index < layout->large_count ? layout->large_size : layout->small_size;
}

static inline uint64_t kerf_wire_ring_offset(const struct kerf_wire_layout *layout, uint64_t index)
{
	uint64_t large = index < layout->large_count ? index : layout->large_count;

	return layout->data + large * layout->large_size + (index - large) * layout->small_size;
}
