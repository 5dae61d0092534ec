/* One table of all the inputs, with the same rows brought together. */
#pragma once

#include "analysis/diff/diff.h"
#include "analysis/diff/match.h"

/* One function, say, in however many inputs have it. */
typedef struct {
	size_t input;    /* where its keys are read: the new input, unless it is gone */
	size_t slot;     /* in @rows */
	size_t baseline; /* the one from which it differs most */
	double impact;   /* by how much, in all */
} KerfJoined;

/* Columns are numbered as in @schema, which is that of the new input, the last. */
typedef struct {
	const KerfSchema *schema;
	size_t n_baselines;
	const KerfTable **tables; /* by input; NULL for a baseline that takes no part */
	int *columns;             /* by input and column: its number there, or -1 */
	GArray *keys;             /* of int */
	GArray *metrics;          /* of int, in the schema's order */
	int lead;                 /* the metric that ranks the rows, or -1 if there is none */
	int weight;               /* or -1 */
	int module, file, line;   /* the keys behind "where", or -1 */
	GArray *items;            /* of KerfJoined, the largest impact first */
	GArray *rows;             /* by slot and input: size_t, or KERF_NO_ROW */
	KerfDoubts doubts;
} KerfJoin;

/* @tables, by input, must outlive the join. The new one is not NULL. */
KerfJoin *kerf_join_new(const KerfTable *const *tables, size_t n_baselines);
void kerf_join_free(KerfJoin *join);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfJoin, kerf_join_free)

/* Null for KERF_NO_ROW, or if @column is -1. */
KerfValue kerf_join_get_cell(const KerfJoin *join, size_t input, size_t row, int column);

/* Whether the metric @column is other than zero anywhere. */
bool kerf_join_has_any(const KerfJoin *join, int column);

/* Whether it holds integers in every input. */
bool kerf_join_is_integer(const KerfJoin *join, int column);

/* Fills @items. The join must have a lead. */
void kerf_join_match(KerfJoin *join);

bool kerf_join_has(const KerfJoin *join, const KerfJoined *item, size_t input);

/* Null if @input lacks the row, or if @column is -1. */
KerfValue kerf_join_get(const KerfJoin *join, const KerfJoined *item, size_t input, int column);

/* 100 * (new/old - 1). Null if either is missing, or if only the old one is zero. */
KerfValue kerf_join_get_change(const KerfJoin *join, const KerfJoined *item, size_t baseline,
			       int column);

/* "gone" if the new input lacks it, "new" if @baseline does, or else NULL. */
const char *kerf_join_get_status(const KerfJoin *join, const KerfJoined *item, size_t baseline);

/* Its keys, less those that say where it is. The caller owns the result. */
char *kerf_join_format_name(const KerfJoin *join, const KerfJoined *item);

static inline const KerfJoined *kerf_join_get_item(const KerfJoin *join, size_t index)
{
	return &g_array_index(join->items, KerfJoined, index);
}
