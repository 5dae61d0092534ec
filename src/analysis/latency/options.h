#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Zeroed, these are the defaults. */
typedef struct {
	double tail_pct;         /* the tail is what lies above this percentile */
	const char *category_by; /* the probe or traced function whose value is the category */
	const char *conflate;    /* the points to keep; "" to choose them */
	int64_t slowest;         /* how many to list, and then text shows them */

	/* Which transactions count. */
	const char *name, *route; /* globs */
	bool has_category;
	uint64_t category;
	uint64_t min_ns, max_ns;
} KerfLatencyOptions;

static inline bool kerf_latency_options_are_set(const KerfLatencyOptions *options)
{
	return options->category_by || options->conflate || options->slowest || options->name ||
	       options->route || options->has_category || options->min_ns || options->max_ns;
}
