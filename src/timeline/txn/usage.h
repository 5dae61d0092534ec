/* Stalls worked out from getrusage, which says what happened since the last reading but not when.
 */
#pragma once

#include "timeline/txn/transaction.h"
#include "wire/reading.h"

/* Zeroed, there has been no reading. */
typedef struct {
	uint64_t now[KERF_READING_PREEMPTIONS + 1], before[KERF_READING_PREEMPTIONS + 1];
	uint64_t before_ns;
	uint64_t cpu_read_ns,
		off_cpu_ns; /* the second, between the last two readings of CPU time */
} KerfUsage;

/* Takes any @reading. @transaction, which may be NULL, is the thread's since the last one. */
void kerf_usage_take(KerfUsage *usage, uint64_t reading, uint64_t ns, uint64_t fault_cost_ns,
		     KerfTransaction *transaction, uint32_t tid);
