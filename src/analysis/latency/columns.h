/* What the tables of transactions share. */
#pragma once

#include "profile/profile.h"
#include "timeline/txn/digest.h"

#define KERF_TIME_COLUMN .type = KERF_INTEGER, .unit = "ns", .better = KERF_LOWER

/* clang-format off */
#define KERF_TXN_COLUMN { "txn", .type = KERF_STRING, .key = true, .heading = "transaction" }

#define KERF_PERCENTILE_COLUMNS                                                                    \
	{ "mean_ns", .type = KERF_NUMBER, .unit = "ns", .better = KERF_LOWER },                    \
	{ "p50_ns", KERF_TIME_COLUMN },                                                            \
	{ "p99_ns", KERF_TIME_COLUMN },                                                            \
	{ "p999_ns", KERF_TIME_COLUMN, .heading = "p99.9" },                                       \
	{ "p9999_ns", KERF_TIME_COLUMN, .heading = "p99.99" },                                     \
	{ "max_ns", KERF_TIME_COLUMN }
/* clang-format on */

#define KERF_PERCENTILE_VALUES(durations)                                                          \
	kerf_real((double)(durations)->sum / (double)(durations)->count),                          \
		kerf_quantile_value(durations, 0.5), kerf_quantile_value(durations, 0.99),         \
		kerf_quantile_value(durations, 0.999), kerf_quantile_value(durations, 0.9999),     \
		kerf_quantile_value(durations, 1)

static inline KerfValue kerf_quantile_value(const KerfHistogram *durations, double fraction)
{
	return kerf_if(durations->count, kerf_uint(kerf_histogram_quantile(durations, fraction)));
}

static inline KerfValue kerf_category_value(KerfCategory category)
{
	return kerf_if(category.is_set, category.is_signed ? kerf_int((int64_t)category.value)
							   : kerf_uint(category.value));
}
