/* One transaction, while it is built and once it has ended. */
#pragma once

#include "timeline/txn/fold.h"

/* Later steps are summed as they come, and only the last of them are still there at the end. */
#define KERF_KEPT_STEPS 4096

typedef struct {
	bool is_set, is_signed;
	uint64_t value;
} KerfCategory;

typedef struct {
	uint32_t name; /* a label */
	KerfCategory category;
	uint32_t pid, tid; /* where it began */
	uint64_t start_ns, duration_ns;
	bool is_broken; /* some of its events are missing */
	uint64_t events;

	KerfStep *steps;
	uint32_t step_count, capacity;
	KerfFold *early; /* the sums so far, once there are more steps than are kept */
} KerfTransaction;

void kerf_transaction_clear(KerfTransaction *transaction);
/* Readies it for another, and keeps its memory. */
void kerf_transaction_reset(KerfTransaction *transaction);

/* The slow path of kerf_transaction_add(). */
void kerf_transaction_make_room(KerfTransaction *transaction);

static inline void kerf_transaction_add(KerfTransaction *transaction, KerfStep step)
{
	if (G_UNLIKELY(transaction->step_count == transaction->capacity))
		kerf_transaction_make_room(transaction);
	transaction->steps[transaction->step_count++] = step;
}

void kerf_transaction_add_stall(KerfTransaction *transaction, uint32_t label, uint32_t tid,
				uint64_t ns);

/* Sums all its steps, once, and lends the result: @scratch, or a fold of its own. */
const KerfFold *kerf_transaction_fold(KerfTransaction *transaction, KerfFold *scratch);
