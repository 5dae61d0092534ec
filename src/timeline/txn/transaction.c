#include "timeline/txn/transaction.h"

#define FIRST_CAPACITY 8
#define MAX_CAPACITY (2 * KERF_KEPT_STEPS)

static void drop_early_sums(KerfTransaction *transaction)
{
	if (!transaction->early)
		return;
	kerf_fold_clear(transaction->early);
	g_clear_pointer(&transaction->early, g_free);
}

void kerf_transaction_clear(KerfTransaction *transaction)
{
	drop_early_sums(transaction);
	g_free(transaction->steps);
}

void kerf_transaction_reset(KerfTransaction *transaction)
{
	drop_early_sums(transaction);
	transaction->category.is_set = transaction->is_broken = false;
	transaction->events = transaction->step_count = 0;
}

static void fold_rest(KerfTransaction *transaction, KerfFold *fold)
{
	uint32_t first = transaction->early ? KERF_KEPT_STEPS : 0;

	kerf_fold_add(fold, transaction->steps + first, transaction->step_count - first);
}

void kerf_transaction_make_room(KerfTransaction *transaction)
{
	KerfFold *fold;

	if (transaction->capacity < MAX_CAPACITY) {
		transaction->capacity = MAX(2 * transaction->capacity, FIRST_CAPACITY);
		transaction->steps = g_renew(KerfStep, transaction->steps, transaction->capacity);
		return;
	}
	fold = transaction->early ? transaction->early : g_new0(KerfFold, 1);
	fold_rest(transaction, fold);
	transaction->early = fold;
	transaction->step_count = KERF_KEPT_STEPS;
}

void kerf_transaction_add_stall(KerfTransaction *transaction, uint32_t label, uint32_t tid,
				uint64_t ns)
{
	KerfStep stall = { kerf_point(label, KERF_POINT_STALL), tid, ns };
	KerfStep *last = &transaction->steps[transaction->step_count - 1];

	if (last->point == stall.point && transaction->step_count != KERF_KEPT_STEPS)
		last->ns += ns;
	else if (ns)
		kerf_transaction_add(transaction, stall);
}

const KerfFold *kerf_transaction_fold(KerfTransaction *transaction, KerfFold *scratch)
{
	KerfFold *fold = transaction->early ? transaction->early : scratch;

	kerf_fold_reset(scratch);
	fold_rest(transaction, fold);
	kerf_fold_finish(fold);
	return fold;
}
