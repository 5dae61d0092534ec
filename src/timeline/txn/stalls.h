/* Follows why a thread is not running its own code, and tells its transaction. */
#pragma once

#include "recording/format.h"
#include "timeline/txn/transaction.h"

/* Zeroed, the thread is running. */
typedef struct {
	uint8_t off_cpu; /* KERF_LABEL_PREEMPTED, KERF_LABEL_BLOCKED or 0 */
	bool is_in_fault;
	uint64_t since;
} KerfStalls;

/* Takes a stall's event. @transaction may be NULL. */
void kerf_stalls_take(KerfStalls *stalls, KerfEventClass class, uint64_t ns,
		      uint64_t fault_overhead_ns, KerfTransaction *transaction, uint32_t tid);

static inline bool kerf_stalls_are_open(const KerfStalls *stalls)
{
	return stalls->off_cpu || stalls->is_in_fault;
}

/* For an event of the thread's own that comes while a stall is open. */
void kerf_stalls_interrupt(KerfStalls *stalls, uint64_t ns, KerfTransaction *transaction,
			   uint32_t tid);
