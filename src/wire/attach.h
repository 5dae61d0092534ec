/*
 * What Kerf reads, writes and calls in a runtime that it has loaded into a running program. The
 * runtime stays for good, and joins one session after another.
 */
#pragma once

#include "wire/session.h"

#define KERF_RUNTIME_NAME "libkerf-rt.so"
#define KERF_MAX_MODULES 8192

struct kerf_wire_invitation {
	uint64_t segment, token;
	char program_name[NAME_MAX + 1];
};

struct kerf_wire_thread {
	uint64_t tid, thread_pointer;
};

/* A module whose stubs are in place. Its patches may or may not be. */
struct kerf_wire_hooked {
	uint64_t bias, plan;
	_Atomic uint64_t stubs; /* 0 in a free entry; set last and cleared first */
};

/* The runtime's ELF entry point is this. Its fields hold addresses in the program. */
struct kerf_wire_control {
	uint32_t version;
	uint32_t is_loaded; /* its constructor has run */
	uint32_t
		is_attached; /* Kerf came to @session from outside, and did not start the program */
	uint32_t has_timers;
	_Atomic uint32_t module_count;
	uint64_t session; /* the last one that it joined; 0 once it has left */
	uint64_t hooked;  /* @module_count of struct kerf_wire_hooked */
	uint64_t thunks, thunk_returns;

	/* While no thread is inside the runtime, these cut the threads off from the session. */
	int64_t writer_offset; /* from each thread pointer, where @no_writer goes */
	uint64_t no_writer;
	uint64_t session_in_use; /* where @closed_session goes */
	uint64_t closed_session;

	/*
	 * Each takes two words, and returns 0 or a negated errno.
	 *
	 * join(invitation) announces the modules and places their stubs, but patches nothing. It
	 * takes libc's locks. Call it again after EBUSY, or to announce more.
	 * start_timers(threads, count) and stop_timers() need all other threads stopped.
	 * leave() frees all else that the session took, once the threads are cut off.
	 */
	uint64_t join, start_timers, stop_timers, leave;
};
