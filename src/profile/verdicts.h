/* Verdicts on figures, as the table "comparisons" and a headline. */
#pragma once

#include "profile/figures.h"
#include "stats/shift.h"

typedef struct {
	const char *job; /* or NULL */
	const char *name;
	const KerfFigure *figure; /* says what the metric is */
	double old, new;          /* the medians; @old is NaN for a new figure */
	KerfShift shift;
	double threshold_pct;
	unsigned pairs; /* 0 if the runs were not paired */
	KerfVerdict verdict;
	const void *source;
} KerfComparison;

/* Corrects each p for the number of @comparisons with its metric, and gives the verdicts that are
 * still open. */
void kerf_comparisons_judge(GArray *comparisons);

/* Puts the worst first, and minor metrics after the others. */
void kerf_comparisons_sort(GArray *comparisons);

/* "parse: wall time is worse by 10.2% (9.1% to 11.4%)". The caller owns it. */
char *kerf_comparison_describe(const KerfComparison *one);

/* Adds the table, and the count of each verdict to the summary. */
void kerf_comparisons_report(const GArray *comparisons, const char *name, KerfProfile *profile);

static inline KerfValue kerf_change_pct(double shift)
{
	/* Beyond this it stands for a change from or to zero. */
	return kerf_if(shift < 30 && isfinite(shift), kerf_real(100 * expm1(shift)));
}
