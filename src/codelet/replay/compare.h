/* Verifies other code for a codelet's function, and times it in turns with the original. */
#pragma once

#include "codelet/relink/link.h"

typedef struct {
	enum kerf_wire_warmup warmup;
	double tolerance; /* a relative difference that floating-point results may have */
	uint64_t budget_ns, timeout_ns;
} KerfCompareOptions;

typedef struct {
	double original_ns, variant_ns;
	double difference; /* the largest that the tolerance let pass */
} KerfDuel;

/* Readies a codelet that was loaded with its spare pages. */
bool kerf_compare_prepare(KerfCodelet *codelet, double tolerance, GError **error);

/* In one fresh process. Sets @reason, or else @duel. */
bool kerf_compare(const KerfCodelet *codelet, const KerfVariantCode *code,
		  const KerfCompareOptions *options, KerfDuel *duel, char **reason, GError **error);
