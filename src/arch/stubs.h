/* Builds a plan's stubs. A stub calls into the runtime, and then runs what its patch displaced. */
#pragma once

#include <glib.h>

#include "arch/code.h"
#include "wire/plan.h"

typedef struct KerfStubs KerfStubs;

typedef struct {
	uint64_t address;
	uint32_t tag;
	KerfOperand value; /* if @tag has KERF_TAG_ARGUMENT */
	bool is_fenced;    /* its time must not be read before earlier loads are done */
} KerfProbeStub;

/*
 * @probes are KerfProbeStub by address, and must outlive the result. Each gets a stub of its own,
 * or a place in that of a function whose patch displaces it. If it @wraps_system_calls, each one
 * in displaced code goes through the runtime.
 */
KerfStubs *kerf_stubs_new(const GArray *probes, bool wraps_system_calls);
void kerf_stubs_free(KerfStubs *stubs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfStubs, kerf_stubs_free)

/* Starts the stub for a jump at the start of @moved. Stubs must come in order of address. */
void kerf_stubs_begin(KerfStubs *stubs, KerfCode moved);
/* Adds a visit to @service, which gets @hook and comes back. */
void kerf_stubs_add_hook(KerfStubs *stubs, enum kerf_wire_service service,
			 struct kerf_wire_hook hook);
/* Ends the stub with the displaced code and a jump back. */
void kerf_stubs_resume(KerfStubs *stubs, const KerfDisplacement *displacement);
/* Ends the stub by handing the call to @service for good. */
void kerf_stubs_replace(KerfStubs *stubs, enum kerf_wire_service service);

/* A struct kerf_wire_plan and all that follows it, or NULL if there is no stub. */
GBytes *kerf_stubs_finish(KerfStubs *stubs);
