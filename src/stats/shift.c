/*
 * The sequential test bets on each pair's sign. With no shift, a coin decides which of the two ran
 * when, so every bet is fair, and the wealth reaches 1/p with a chance of p at most (Ville).
 */
#include "stats/shift.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>

#include "stats/ranks.h"

#define FIRST_SCALE 0.02
#define LEAST_SCALE 1e-4
#define PAIRS_BEFORE_SCALING 5
#define INTERVAL_LEVEL 0.05
#define BISECTIONS 24
#define BOUNDLESS 40.0

const char *const kerf_verdict_names[] = { "same", "new", "inconclusive", "better", "worse", NULL };

static const double stakes[] = { 0.1, 0.2, 0.4, 0.6, 0.9 };

#define STAKE_COUNT (sizeof(stakes) / sizeof(*stakes))

typedef struct {
	const double *differences;
	double *scales; /* each from the differences before its own */
	size_t count;
} Game;

double kerf_log_ratio(double old, double new)
{
	if (old == new)
		return 0;
	if (old > 0 && new > 0)
		return log(new / old);
	return old < 0 && new < 0 ? log(old / new) : copysign(BOUNDLESS, new - old);
}

static Game set_up(const double *differences, size_t count)
{
	Game game = { differences, kerf_sort_copy(differences, count), count };
	double *work = kerf_sort_copy(differences, count), scale = FIRST_SCALE;

	for (size_t i = 0, next = PAIRS_BEFORE_SCALING; i < count; i++) {
		if (i == next) {
			scale = fmax(gsl_stats_mad0(differences, 1, i, work), LEAST_SCALE);
			next += 1 + i / 8;
		}
		game.scales[i] = scale;
	}
	free(work);
	return game;
}

/* From bets that the shift is above @centre, or with a @side of -1 below it. */
static double get_wealth(const Game *game, double centre, double side)
{
	double logs[STAKE_COUNT] = { 0 }, wealth = 0;

	for (size_t i = 0; i < game->count; i++) {
		double outcome = side * tanh((game->differences[i] - centre) / game->scales[i]);

		for (size_t k = 0; k < STAKE_COUNT; k++)
			logs[k] += log1p(stakes[k] * outcome);
	}
	for (size_t k = 0; k < STAKE_COUNT; k++)
		wealth += exp(logs[k]);
	return wealth / (double)(size_t)STAKE_COUNT;
}

static double get_p(const Game *game, double centre)
{
	return fmin(2 / fmax(get_wealth(game, centre, 1), get_wealth(game, centre, -1)), 1);
}

/* The furthest centre from @inside that bets on @side do not rule out. */
static double find_bound(const Game *game, double inside, double side)
{
	double reach = LEAST_SCALE, outside;

	while (get_wealth(game, inside - side * reach, side) < 2 / INTERVAL_LEVEL) {
		reach *= 4;
		if (reach > 4 * BOUNDLESS)
			return -side * INFINITY;
	}
	outside = inside - side * reach;
	for (int i = 0; i < BISECTIONS; i++) {
		double middle = (inside + outside) / 2;

		*(get_wealth(game, middle, side) < 2 / INTERVAL_LEVEL ? &inside : &outside) =
			middle;
	}
	return outside;
}

double kerf_shift_test(const double *differences, size_t count, double centre)
{
	Game game = set_up(differences, count);
	double p = get_p(&game, centre);

	free(game.scales);
	return p;
}

KerfShift kerf_shift_sequential(const double *differences, size_t count)
{
	Game game = set_up(differences, count);
	double *sorted = kerf_sort_copy(differences, count),
	       estimate = kerf_pseudo_median(sorted, count);
	KerfShift shift = { estimate, find_bound(&game, estimate, 1),
			    find_bound(&game, estimate, -1), get_p(&game, 0) };

	free(sorted);
	free(game.scales);
	return shift;
}

static int compare_targets(const void *a, const void *b)
{
	double first = **(double *const *)a, second = **(double *const *)b;

	return (first > second) - (first < second);
}

void kerf_holm_correct(double *p, size_t count)
{
	double **order = calloc(count + 1, sizeof(*order)), least = 0;

	if (!order)
		abort();
	for (size_t i = 0; i < count; i++)
		order[i] = &p[i];
	qsort(order, count, sizeof(*order), compare_targets);
	for (size_t i = 0; i < count; i++)
		*order[i] = least = fmin(fmax(least, *order[i] * (double)(count - i)), 1);
	free(order);
}

KerfVerdict kerf_shift_judge(KerfShift shift, double threshold_pct, bool is_higher_better)
{
	double threshold = threshold_pct / 100;

	if (shift.p <= KERF_VERDICT_LEVEL && (shift.low > 0 || shift.high < 0) &&
	    fabs(expm1(shift.estimate)) >= threshold)
		return (shift.estimate > 0) == is_higher_better ? KERF_VERDICT_BETTER
								: KERF_VERDICT_WORSE;
	return expm1(shift.low) >= -threshold && expm1(shift.high) <= threshold &&
			       isfinite(shift.low)
		       ? KERF_VERDICT_SAME
		       : KERF_VERDICT_INCONCLUSIVE;
}
