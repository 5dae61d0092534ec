/* The part that each hook and probe of a recording plays in its transactions. */
#pragma once

#include "recording/symbols.h"
#include "timeline/txn/points.h"

typedef struct {
	uint32_t option; /* the --txn that gave it; 0 for a KERF_TXN macro */
	KerfRole role;
	KerfArgumentUse use;
	uint32_t name; /* the label of the transactions that it begins, or would have ended */
} KerfPart;

typedef struct {
	uint32_t label;
	uint32_t kind;  /* of a probe */
	bool is_plain;  /* it is a step and nothing else */
	bool is_simple; /* KERF_TXN_BEGIN or _END, or a function whose only part is the whole */
	bool gives_category, argument_is_signed;
	uint32_t acts_on; /* a KERF_TXN probe: the transactions' label, if its own is one; else 0 */
	uint32_t point_label; /* which tells a suspension from the beginning of the same name */
	GArray *parts;        /* of KerfPart; NULL if it has none */
	uint64_t hits;        /* the reader's own count */
} KerfActor;

typedef struct {
	GArray *hooks, *probes; /* of KerfActor, by id */
	uint32_t first_name;    /* of the transactions that probes begin, or 0 */

	KerfLabels *labels;
	const char *category_probe;
	guint mark_count;
} KerfCast;

/* Both arguments must outlive it. The value of @category_probe, if set, is the category. */
KerfCast *kerf_cast_new(KerfLabels *labels, const char *category_probe);
void kerf_cast_free(KerfCast *cast);

/* Learns what @symbols has gained since the last call. */
void kerf_cast_update(KerfCast *cast, const KerfSymbols *symbols);

/* Whether @symbols has anything that bounds a transaction. */
bool kerf_symbols_have_transactions(const KerfSymbols *symbols);
