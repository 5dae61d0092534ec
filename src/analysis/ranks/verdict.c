/*
 * Which rank holds up the others. All ranks take about the same time, since those that are early
 * spin in MPI, so only time outside MPI can tell.
 */
#include <inttypes.h>

#include "analysis/ranks/ranks.h"
#include "base/text.h"
#include "base/units.h"

/* A rank is slow from this far past the others, as a share of their time. */
#define LEAST_EXCESS 0.1
/* And of the run, of which traced functions may be a tiny part. */
#define LEAST_SHARE_OF_RUN 0.01
/* And by this many standard errors of sampling, which the luckiest of thousands does not reach. */
#define LEAST_ERRORS 5

#define DURATION(ns) kerf_format_duration((double)(ns)).text

static const KerfRankRow *get_row(const KerfRanks *ranks, guint index)
{
	return &g_array_index(ranks->rows, KerfRankRow, index);
}

static const KerfRankRow *find_row(const KerfRanks *ranks, uint64_t number)
{
	guint index = 0;

	while (get_row(ranks, index)->number != number)
		index++;
	return get_row(ranks, index);
}

static const KerfRankTimes *get_times(const KerfRanks *ranks, guint number, bool is_traced)
{
	const KerfRankFunction *function =
		&g_array_index(ranks->functions, KerfRankFunction, number);

	return is_traced ? &function->traced : &function->sampled;
}

/* The mean of the ranks other than the slowest. */
static double get_others_ns(const KerfRanks *ranks, const KerfSpread *spread)
{
	return (double)(spread->sum_ns - spread->max_ns) / (ranks->rows->len - 1);
}

static double get_excess_ns(const KerfRanks *ranks, const KerfSpread *spread)
{
	return (double)spread->max_ns - get_others_ns(ranks, spread);
}

typedef struct {
	bool is_traced, wants_leaf;
	const KerfRankRow *slowest; /* or NULL for any */
} Search;

/* The function whose self time is the most uneven, or 0. */
static guint find_culprit(const KerfRanks *ranks, Search search)
{
	double most_ns = 0;
	guint culprit = 0;

	for (guint number = 1; number < ranks->functions->len; number++) {
		const KerfRankTimes *times = get_times(ranks, number, search.is_traced);

		if (get_excess_ns(ranks, &times->own) <= most_ns ||
		    (search.slowest && times->own.slowest != search.slowest->number) ||
		    (search.wants_leaf && times->own.sum_ns != times->total.sum_ns))
			continue;
		most_ns = get_excess_ns(ranks, &times->own);
		culprit = number;
	}
	return culprit;
}

static KerfRankSplit get_split(const KerfRankRow *row, bool is_traced)
{
	return is_traced ? row->traced : row->sampled;
}

typedef struct {
	const KerfRankRow *busiest, *least_waiting;
	double work_ns, mpi_ns; /* sums */
} Survey;

static Survey take_survey(const KerfRanks *ranks, bool is_traced)
{
	Survey survey = { get_row(ranks, 0), get_row(ranks, 0), 0, 0 };

	for (guint i = 0; i < ranks->rows->len; i++) {
		KerfRankSplit split = get_split(get_row(ranks, i), is_traced);

		if (split.work_ns > get_split(survey.busiest, is_traced).work_ns)
			survey.busiest = get_row(ranks, i);
		if (split.mpi_ns < get_split(survey.least_waiting, is_traced).mpi_ns)
			survey.least_waiting = get_row(ranks, i);
		survey.work_ns += (double)split.work_ns;
		survey.mpi_ns += (double)split.mpi_ns;
	}
	return survey;
}

static bool matters(const KerfRanks *ranks, double excess_ns, double usual_ns)
{
	return excess_ns > LEAST_EXCESS * usual_ns &&
	       excess_ns > LEAST_SHARE_OF_RUN * (double)get_row(ranks, 0)->wall_ns;
}

static bool is_clear(const KerfRanks *ranks, double high_ns, double low_ns, double whole_ns)
{
	return matters(ranks, high_ns - low_ns, whole_ns) &&
	       high_ns - low_ns > LEAST_ERRORS * sqrt(high_ns * (double)ranks->sample_period_ns);
}

static const KerfRankRow *blame_sampled_work(const KerfRanks *ranks, KerfProfile *profile)
{
	Survey survey = take_survey(ranks, false);
	double own_ns = (double)survey.busiest->sampled.work_ns;
	double others_ns = (survey.work_ns - own_ns) / (ranks->rows->len - 1);
	guint culprit = find_culprit(ranks, (Search){ .slowest = survey.busiest });

	if (!is_clear(ranks, own_ns, others_ns, others_ns))
		return NULL;
	kerf_profile_set_headline(profile,
				  "rank %" PRIu64
				  " is the slowest: it works %s outside MPI, the others %s%s%s",
				  survey.busiest->number, DURATION(own_ns), DURATION(others_ns),
				  culprit ? "; look at " : "",
				  culprit ? kerf_catalog_get(ranks->catalog, culprit)->name : "");
	return survey.busiest;
}

/* A traced caller such as main may hold MPI's waits in its self time, so leaves come first. */
static const KerfRankRow *blame_traced_work(const KerfRanks *ranks, KerfProfile *profile)
{
	double usual_ns = take_survey(ranks, true).work_ns / ranks->rows->len;

	for (int wants_leaf = 1; wants_leaf >= 0; wants_leaf--) {
		guint culprit = find_culprit(ranks, (Search){ true, wants_leaf, NULL });
		const KerfSpread *own = &get_times(ranks, culprit, true)->own;

		if (!matters(ranks, get_excess_ns(ranks, own), usual_ns))
			continue;
		kerf_profile_set_headline(
			profile,
			"rank %" PRIu64 " is the slowest: %s takes %s there, %s on the others",
			own->slowest, kerf_catalog_get(ranks->catalog, culprit)->name,
			DURATION(own->max_ns), DURATION(get_others_ns(ranks, own)));
		return find_row(ranks, own->slowest);
	}
	return NULL;
}

/* A rank that sleeps, or is late in code that is not traced, shows only in the others' waits. */
static const KerfRankRow *blame_waits(const KerfRanks *ranks, bool is_traced, KerfProfile *profile)
{
	Survey survey = take_survey(ranks, is_traced);
	double own_ns = (double)get_split(survey.least_waiting, is_traced).mpi_ns;
	double others_ns = (survey.mpi_ns - own_ns) / (ranks->rows->len - 1);

	if (!is_clear(ranks, others_ns, own_ns,
		      (survey.work_ns + survey.mpi_ns) / ranks->rows->len))
		return NULL;
	kerf_profile_set_headline(
		profile, "rank %" PRIu64 " seems the slowest: it waits %s in MPI, the others %s",
		survey.least_waiting->number, DURATION(own_ns), DURATION(others_ns));
	return survey.least_waiting;
}

static const KerfRankRow *blame(const KerfRanks *ranks, KerfProfile *profile)
{
	const KerfRankRow *slow = blame_sampled_work(ranks, profile);

	if (!slow && (slow = blame_traced_work(ranks, profile)) && !take_survey(ranks, true).mpi_ns)
		kerf_profile_add_note(profile,
				      "a traced function's time includes its waits in MPI; "
				      "--trace 'MPI_*' or --sample tells them apart");
	return slow ?: blame_waits(ranks, true, profile) ?: blame_waits(ranks, false, profile);
}

void kerf_ranks_conclude(const KerfRanks *ranks, KerfProfile *profile)
{
	const KerfRankRow *slow = ranks->rows->len > 1 ? blame(ranks, profile) : NULL;
	g_autofree char *path = kerf_text_quote((slow ?: get_row(ranks, 0))->path);

	kerf_profile_set_summary(profile, "slowest_rank",
				 slow ? kerf_uint(slow->number) : kerf_null());
	kerf_profile_set_next(profile, "kerf report %s%s   (that rank alone)",
			      *get_row(ranks, 0)->path == '-' ? "./" : "", path);
	if (!slow && ranks->rows->len > 1 &&
	    (ranks->sample_period_ns || take_survey(ranks, true).work_ns))
		kerf_profile_set_headline(profile, "no rank is clearly slower; %s",
					  profile->headline);
}
