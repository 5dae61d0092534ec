#include "timeline/txn/stalls.h"

/* The kernel's events and the program's have different clocks, which may disagree by this. */
#define MAX_SKEW_NS 2000

static void settle(KerfStalls *stalls, uint64_t ns, KerfTransaction *transaction, uint32_t tid)
{
	/* Waiting for the disk is the fault's doing. Waiting for a CPU is not. */
	uint32_t label = stalls->is_in_fault && stalls->off_cpu != KERF_LABEL_PREEMPTED
				 ? KERF_LABEL_FAULT
				 : stalls->off_cpu;

	if (label && transaction && ns > stalls->since)
		kerf_transaction_add_stall(transaction, label, tid, ns - stalls->since);
	stalls->since = ns;
}

void kerf_stalls_take(KerfStalls *stalls, KerfEventClass class, uint64_t ns,
		      uint64_t fault_overhead_ns, KerfTransaction *transaction, uint32_t tid)
{
	/* Where an end is missing, nothing is known of the time since. */
	if (class != KERF_EVENT_RUNNING)
		stalls->off_cpu = 0;
	if (class == KERF_EVENT_FAULT)
		stalls->is_in_fault = false;
	settle(stalls, ns, transaction, tid);
	if (class == KERF_EVENT_FAULT_END && transaction)
		kerf_transaction_add_stall(transaction, KERF_LABEL_FAULT, tid, fault_overhead_ns);
	if (class == KERF_EVENT_FAULT || class == KERF_EVENT_FAULT_END)
		stalls->is_in_fault = class == KERF_EVENT_FAULT;
	stalls->off_cpu = class == KERF_EVENT_PREEMPTED ? KERF_LABEL_PREEMPTED
			  : class == KERF_EVENT_BLOCKED ? KERF_LABEL_BLOCKED
							: 0;
}

void kerf_stalls_interrupt(KerfStalls *stalls, uint64_t ns, KerfTransaction *transaction,
			   uint32_t tid)
{
	if (ns < stalls->since + MAX_SKEW_NS)
		return;
	/* A fault that ends in a signal has no end of its own, and its length is unknown. */
	stalls->is_in_fault &= stalls->off_cpu != 0;
	settle(stalls, ns, transaction, tid);
	*stalls = (KerfStalls){ 0 };
}
