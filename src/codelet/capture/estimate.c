#include "codelet/capture/estimate.h"

#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

#include "target/machine.h"

/* What a capture adds to the call: caches that have cooled, and pages that must be copied. */
#define COOLING_NS 60000
#define COOLING_NS_PER_PAGE 200
#define COPYING_FAULT_FACTOR 3
#define CLEAN_SHARE 0.1
#define USABLE_FAULT_SHARE 0.5

/* How much the time of the same work may differ from one moment to another. */
#define JITTER 1.8
#define LEAST_ALIKE 3
#define ALIKE_SPREAD 0.25

typedef struct {
	double ns;
	bool are_alike;
} Neighbours;

/* Their time is NaN unless a replay could take as long, so that they may be doing the same work. */
static Neighbours sum_up(GArray *times, double served_ns, const double *replay_ns)
{
	double *ns = (double *)times->data, low_ns, high_ns, usual_ns;

	if (!times->len)
		return (Neighbours){ NAN, false };
	gsl_sort(ns, 1, times->len);
	/* A disturbance only ever adds time. */
	low_ns = gsl_stats_quantile_from_sorted_data(ns, 1, times->len, 0.1);
	usual_ns = gsl_stats_quantile_from_sorted_data(ns, 1, times->len, 0.35);
	high_ns = gsl_stats_quantile_from_sorted_data(ns, 1, times->len, 0.6);
	if ((usual_ns - served_ns) * JITTER < replay_ns[KERF_WARMUP_WARM] ||
	    usual_ns - served_ns > JITTER * replay_ns[KERF_WARMUP_COLD])
		return (Neighbours){ NAN, false };
	return (Neighbours){ usual_ns - served_ns,
			     times->len >= LEAST_ALIKE &&
				     high_ns - low_ns <= ALIKE_SPREAD * usual_ns };
}

/* A breakpoint that has to stay set can slow the earlier ones, and the snapshot the later ones. */
static Neighbours choose(Neighbours earlier, Neighbours later)
{
	if (earlier.are_alike != later.are_alike)
		return earlier.are_alike ? earlier : later;
	return (Neighbours){ fmin(earlier.ns, later.ns), earlier.are_alike };
}

void kerf_estimate_time(const KerfTake *take, GArray *earlier_ns, GArray *later_ns,
			const double *replay_ns)
{
	KerfCodelet *codelet = take->codelet;
	uint64_t pages = codelet->pages.list->len,
		 fresh = pages - kerf_pages_count(&codelet->pages, KERF_PAGE_HELD);
	uint64_t copied = take->has_own_pages ? 0 : take->faults - MIN(take->faults, fresh);
	double fault_ns =
		copied ? (double)(copied * kerf_machine_time_fault() * COPYING_FAULT_FACTOR) : 0;
	double own_ns = (double)take->cpu_ns;
	bool is_clean = fault_ns + COOLING_NS + (double)(pages * COOLING_NS_PER_PAGE) <=
			CLEAN_SHARE * own_ns;
	Neighbours others = choose(sum_up(earlier_ns, (double)take->served_ns, replay_ns),
				   sum_up(later_ns, (double)take->served_ns, replay_ns));
	double warm_ns = replay_ns[KERF_WARMUP_WARM];

	/* Where a clean time and the neighbours disagree, the replay tells which is the call's. */
	if (others.are_alike && !(is_clean && fabs(log(own_ns / warm_ns)) + ALIKE_SPREAD <
						      fabs(log(others.ns / warm_ns)))) {
		codelet->in_program_ns = (uint64_t)others.ns;
		return;
	}
	codelet->is_rough = !is_clean;
	if (is_clean || (isnan(others.ns) && fault_ns <= USABLE_FAULT_SHARE * own_ns))
		codelet->in_program_ns = (uint64_t)(own_ns - fault_ns);
	else if (!isnan(others.ns))
		codelet->in_program_ns = (uint64_t)fmin(others.ns, own_ns);
}
