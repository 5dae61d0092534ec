#include "stats/ranks.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>

#include "stats/shift.h"

#define TAIL 0.025
#define MOST_EXACT_PAIRS 50
#define MOST_EXACT_VALUES 25
#define MOST_EXACT_STATISTIC (MOST_EXACT_PAIRS * (MOST_EXACT_PAIRS + 1) / 2)

/* Of a statistic from 0 to @top that is symmetric. */
typedef struct {
	double top, variance;
	bool is_exact;
	double chances[MOST_EXACT_STATISTIC + 1];
} Distribution;

double *kerf_sort_copy(const double *values, size_t count)
{
	double *sorted = calloc(count + 1, sizeof(*sorted));

	if (!sorted)
		abort();
	for (size_t i = 0; i < count; i++)
		sorted[i] = values[i];
	gsl_sort(sorted, 1, count);
	return sorted;
}

double kerf_select_sum(const double *a, size_t a_count, const double *b, size_t b_count,
		       double rank)
{
	const double *other = b ?: a;
	size_t other_count = b ? b_count : a_count;
	double low = a[0] + other[0], high = a[a_count - 1] + other[other_count - 1];

	/* Both bounds are always sums, so this ends. */
	while (low < high) {
		double middle = fmin(low + (high - low) / 2, nextafter(high, low));
		double count = 0, below = low, above = high;

		for (size_t i = 0, end = other_count; i < a_count; i++) {
			while (end && a[i] + other[end - 1] > middle)
				end--;
			count += b ? (double)end : fmax((double)end - (double)i, 0);
			below = end ? fmax(below, a[i] + other[end - 1]) : below;
			above = end < other_count ? fmin(above, a[i] + other[end]) : above;
		}
		if (count >= rank)
			high = below;
		else
			low = above;
	}
	return low;
}

static double find_middle_sum(const double *a, size_t a_count, const double *b, size_t b_count,
			      double sums)
{
	return (kerf_select_sum(a, a_count, b, b_count, floor((sums + 1) / 2)) +
		kerf_select_sum(a, a_count, b, b_count, floor(sums / 2) + 1)) /
	       2;
}

double kerf_pseudo_median(const double *sorted, size_t count)
{
	return count ? find_middle_sum(sorted, count, NULL, 0,
				       (double)count * (double)(count + 1) / 2) /
			       2
		     : NAN;
}

static void describe_signed_ranks(Distribution *law, size_t count, double ties)
{
	double n = (double)count;

	*law = (Distribution){ n * (n + 1) / 2,
			       n * (n + 1) * (2 * n + 1) / 24 - ties / 48,
			       count <= MOST_EXACT_PAIRS && !ties,
			       { 1 } };
	for (size_t rank = 1; law->is_exact && rank <= count; rank++)
		for (size_t sum = (size_t)law->top + 1; sum--;)
			law->chances[sum] =
				(law->chances[sum] + (sum >= rank ? law->chances[sum - rank] : 0)) /
				2;
}

/* Its chances are the coefficients of a Gaussian binomial. */
static void describe_rank_sums(Distribution *law, size_t a_count, size_t b_count, double ties)
{
	double m = (double)a_count, n = (double)b_count, ways = 1;

	*law = (Distribution){ m * n,
			       m * n / 12 * (m + n + 1 - ties / ((m + n) * (m + n - 1))),
			       a_count <= MOST_EXACT_VALUES && b_count <= MOST_EXACT_VALUES &&
				       !ties,
			       { 1 } };
	for (size_t i = 1; law->is_exact && i <= a_count; i++) {
		for (size_t sum = (size_t)law->top; sum >= b_count + i; sum--)
			law->chances[sum] -= law->chances[sum - b_count - i];
		for (size_t sum = i; sum <= (size_t)law->top; sum++)
			law->chances[sum] += law->chances[sum - i];
		ways *= (double)(b_count + i) / (double)i;
	}
	for (size_t sum = 0; law->is_exact && sum <= (size_t)law->top; sum++)
		law->chances[sum] /= ways;
}

static double get_p(const Distribution *law, double statistic)
{
	double lower = fmin(statistic, law->top - statistic), tail = 0;

	for (size_t sum = 0; law->is_exact && (double)sum <= lower; sum++)
		tail += law->chances[sum];
	if (!law->is_exact)
		tail = law->variance > 0 ? gsl_cdf_ugaussian_P((lower + 0.5 - law->top / 2) /
							       sqrt(law->variance))
					 : 1;
	return fmin(2 * tail, 1);
}

/* The rank of the sum at which the interval starts; under 1 if there is none. */
static double find_bound(const Distribution *law)
{
	double tail = 0;
	size_t sum = 0;

	if (!law->is_exact)
		return floor(law->top / 2 + 0.5 +
			     gsl_cdf_ugaussian_Pinv(TAIL) * sqrt(law->variance));
	while ((tail += law->chances[sum]) <= TAIL)
		sum++;
	return (double)sum;
}

static KerfShift locate(const Distribution *law, const double *a, size_t a_count, const double *b,
			size_t b_count)
{
	double bound = find_bound(law);

	return (KerfShift){ find_middle_sum(a, a_count, b, b_count, law->top),
			    bound >= 1 ? kerf_select_sum(a, a_count, b, b_count, bound) : -INFINITY,
			    bound >= 1
				    ? kerf_select_sum(a, a_count, b, b_count, law->top + 1 - bound)
				    : INFINITY,
			    1 };
}

/* Counts the pairs in which one of @a is above one of @b, and a tie as half. Both are sorted. */
static double count_wins(const double *a, size_t a_count, const double *b, size_t b_count,
			 double *ties)
{
	double wins = 0;

	*ties = 0;
	for (size_t i = 0, j = 0; i < a_count || j < b_count;) {
		double value = fmin(i < a_count ? a[i] : INFINITY, j < b_count ? b[j] : INFINITY);
		double in_a = 0, below = (double)j, in_b = 0;

		for (; i < a_count && !(a[i] > value); i++)
			in_a++;
		for (; j < b_count && !(b[j] > value); j++)
			in_b++;
		wins += in_a * (below + in_b / 2);
		*ties += pow(in_a + in_b, 3) - (in_a + in_b);
	}
	return wins;
}

/* Turns sorted @values into their negatives, sorted. */
static void negate(double *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		values[i] = -values[i];
	gsl_sort(values, 1, count);
}

KerfShift kerf_shift_paired(const double *differences, size_t count)
{
	double *sorted = kerf_sort_copy(differences, count), ties, ranks;
	size_t negatives = 0, positives = 0;
	KerfShift shift = { NAN, -INFINITY, INFINITY, 1 };
	Distribution law;

	describe_signed_ranks(&law, count, 0);
	if (count)
		shift = locate(&law, sorted, count, NULL, 0);
	for (size_t i = 0; i < count; i++) {
		negatives += sorted[i] < 0;
		positives += sorted[i] > 0;
	}
	negate(sorted, negatives);
	ranks = count_wins(sorted + count - positives, positives, sorted, negatives, &ties) +
		(double)positives * (double)(positives + 1) / 2;
	describe_signed_ranks(&law, positives + negatives, ties);
	free(sorted);
	return (KerfShift){ shift.estimate / 2, shift.low / 2, shift.high / 2, get_p(&law, ranks) };
}

KerfShift kerf_shift_unpaired(const double *old, size_t old_count, const double *new,
			      size_t new_count)
{
	double *before = kerf_sort_copy(old, old_count), *after = kerf_sort_copy(new, new_count),
	       ties;
	double wins = count_wins(after, new_count, before, old_count, &ties);
	KerfShift shift = { NAN, -INFINITY, INFINITY, 1 };
	Distribution law;

	if (old_count && new_count) {
		negate(before, old_count);
		describe_rank_sums(&law, new_count, old_count, 0);
		shift = locate(&law, after, new_count, before, old_count);
		describe_rank_sums(&law, new_count, old_count, ties);
		shift.p = get_p(&law, wins);
	}
	free(before);
	free(after);
	return shift;
}

KerfShift kerf_median(const double *values, size_t count)
{
	double *sorted = kerf_sort_copy(values, count);
	KerfShift median = { count ? gsl_stats_median_from_sorted_data(sorted, 1, count) : NAN,
			     -INFINITY, INFINITY, NAN };
	size_t outside = (size_t)fmax((double)count / 2 - sqrt((double)count) - 2, 0);

	while (count && gsl_cdf_binomial_P(outside, 0.5, count) <= TAIL)
		outside++;
	if (outside) {
		median.low = sorted[outside - 1];
		median.high = sorted[count - outside];
	}
	free(sorted);
	return median;
}
