/* How far one set of measurements lies from another. The values are logarithms, as are the results.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The chance of a false alarm that a verdict accepts. */
#define KERF_VERDICT_LEVEL 0.01

typedef struct {
	double estimate;  /* Hodges and Lehmann's */
	double low, high; /* 95%; infinite if there are too few values */
	double p;         /* against no shift, two-sided */
} KerfShift;

typedef enum {
	KERF_VERDICT_SAME,
	KERF_VERDICT_NEW,
	KERF_VERDICT_INCONCLUSIVE,
	KERF_VERDICT_BETTER,
	KERF_VERDICT_WORSE,
} KerfVerdict;

/* By KerfVerdict, and then NULL. */
extern const char *const kerf_verdict_names[];

/* ln(new/old), or a very large stand-in where the two are not on one side of zero. */
double kerf_log_ratio(double old, double new);

/* For the @count differences of pairs. It stays valid however often one looks before stopping. */
KerfShift kerf_shift_sequential(const double *differences, size_t count);
/* That test's p against a shift of @centre. */
double kerf_shift_test(const double *differences, size_t count, double centre);

/* Wilcoxon's signed ranks, for a count that was fixed beforehand. */
KerfShift kerf_shift_paired(const double *differences, size_t count);
/* Mann and Whitney's. */
KerfShift kerf_shift_unpaired(const double *old, size_t old_count, const double *new,
			      size_t new_count);

/* Corrects each of @p for the number of tests, by Holm's method. */
void kerf_holm_correct(double *p, size_t count);

KerfVerdict kerf_shift_judge(KerfShift shift, double threshold_pct, bool is_higher_better);

/* The median and its 95% interval, with a p of NaN. These values need not be logarithms. */
KerfShift kerf_median(const double *values, size_t count);
