/*
 * Changes in the order of growth between two profiles, such as from linear to quadratic.
 *
 *   g_autoptr(KerfOrders) old = kerf_orders_find(base, NULL, error), new = ...;
 *   g_autoptr(GArray) changes = kerf_orders_compare(old, new);
 *   if (changes->len && g_array_index(changes, KerfOrderChange, 0).verdict == KERF_GROWTH_WORSE)
 */
#pragma once

#include "analysis/fit/axes.h"
#include "stats/growth/order.h"

typedef struct {
	GHashTable *growths; /* of KerfGrowth, by name */
	char *unit;          /* of the costs, or NULL */
	bool is_gain;        /* they are no costs: more is better */
} KerfOrders;

typedef struct {
	const char *name;
	const KerfGrowth *old, *new;
	KerfGrowthVerdict verdict;
	double x, old_cost, new_cost; /* at the largest size that both reach */
} KerfOrderChange;

/*
 * The growth of each name that has three sizes in the table that kerf_fit() would take, or else a
 * best row in the table "models". With NULL for @names it cannot fail, though it may find none.
 */
KerfOrders *kerf_orders_find(const KerfProfile *profile, const KerfAxisNames *names,
			     GError **error);
void kerf_orders_free(KerfOrders *orders);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfOrders, kerf_orders_free)

/* A KerfOrderChange for each name that both have, the worst first. They borrow from both. */
GArray *kerf_orders_compare(const KerfOrders *old, const KerfOrders *new);

/* "sort went from linear to quadratic". The caller owns it. */
char *kerf_order_change_describe(const KerfOrderChange *change);
