#include "causal/strategy.h"

#include "base/text.h"

/* The hottest are shown even if they cannot lead, since it is news that they are not worth it. */
#define SHOWN_COUNT 10
#define CURVE_COUNT 3
#define NAME_WIDTH 24

/* How the time is shared between cells. */
#define CONTENDER_WEIGHT 4.0
#define CURVE_WEIGHT 2.0
#define SHOWN_WEIGHT 1.2
#define SHOWN_CURVE_WEIGHT 0.5
/* Of one that has not run lately: the program may be in another phase. */
#define DORMANT_FACTOR 0.05

/* What a clear ranking takes. */
#define LEADER_SLICES 8
#define CURVE_SLICES 4
#define SHOWN_SLICES 3
#define TIE_PCT 1.5
#define GIVEN_SLICES 16
#define GIVEN_NOISE_PCT 1.0

typedef struct {
	KerfChoice choice;
	double need;
} Bid;

static KerfCandidate *get(const KerfStandings *standings, guint index)
{
	return &g_array_index(standings->candidates, KerfCandidate, index);
}

static const KerfCell *get_ranking_cell(const KerfStandings *standings,
					const KerfCandidate *candidate)
{
	return candidate->cells[standings->ranking_speedup];
}

static double get_gain(const KerfStandings *standings, const KerfCandidate *candidate)
{
	const KerfCell *cell = get_ranking_cell(standings, candidate);

	return cell ? cell->estimate.gain_pct : -INFINITY;
}

/* The most that it may yet turn out to gain. A request may spend all its time in a rare function.
 */
static double get_hope(const KerfStandings *standings, const KerfCandidate *candidate)
{
	const KerfCell *cell = get_ranking_cell(standings, candidate);
	double speedup_pct = standings->speedups_pct[standings->ranking_speedup];
	double bound = speedup_pct * (standings->is_latency ? 1 : fmin(candidate->time_share, 1));

	return cell && cell->estimate.experiments > 1
		       ? fmin(bound, cell->estimate.gain_pct + cell->noise_pct)
		       : bound;
}

/* How many have gained more. */
static unsigned get_rank(const KerfStandings *standings, const KerfCandidate *candidate)
{
	unsigned rank = 0;

	for (guint i = 0; i < standings->candidates->len; i++)
		rank += get_gain(standings, get(standings, i)) > get_gain(standings, candidate);
	return rank;
}

/* The gain that some candidate is sure of. */
static double find_bar(const KerfStandings *standings)
{
	double bar = 0;

	for (guint i = 0; i < standings->candidates->len; i++) {
		const KerfCell *cell = get_ranking_cell(standings, get(standings, i));

		if (cell)
			bar = fmax(bar, cell->estimate.gain_pct - cell->noise_pct);
	}
	return bar;
}

static bool deserves_curve(const KerfStandings *standings, const KerfCandidate *candidate)
{
	const KerfCell *cell = get_ranking_cell(standings, candidate);

	return cell && cell->estimate.gain_pct > cell->noise_pct &&
	       get_rank(standings, candidate) < CURVE_COUNT;
}

static double weigh(const KerfStandings *standings, guint index, unsigned speedup, double bar,
		    double best_hope)
{
	const KerfCandidate *candidate = get(standings, index);
	double hope = get_hope(standings, candidate);
	bool is_shown = index < SHOWN_COUNT;

	if (standings->is_given)
		return 1;
	if (speedup != standings->ranking_speedup)
		return deserves_curve(standings, candidate)                 ? CURVE_WEIGHT
		       : is_shown && get_ranking_cell(standings, candidate) ? SHOWN_CURVE_WEIGHT
									    : 0;
	return fmax(hope >= bar && hope > 0 ? CONTENDER_WEIGHT * hope / best_hope : 0,
		    deserves_curve(standings, candidate) ? CURVE_WEIGHT
		    : is_shown                           ? SHOWN_WEIGHT
							 : 0);
}

static int compare_bids(const void *a, const void *b)
{
	double first = ((const Bid *)a)->need, second = ((const Bid *)b)->need;

	return (first < second) - (first > second);
}

void kerf_strategy_choose(const KerfStandings *standings, unsigned count, GArray *choices)
{
	g_autoptr(GArray) bids = g_array_new(FALSE, FALSE, sizeof(Bid));
	double bar = find_bar(standings), best_hope = 0;

	for (guint i = 0; i < standings->candidates->len; i++)
		best_hope = fmax(best_hope, get_hope(standings, get(standings, i)));
	for (guint i = 0; i < standings->candidates->len; i++) {
		KerfCandidate *candidate = get(standings, i);

		for (unsigned speedup = 0; standings->speedups_pct[speedup]; speedup++) {
			Bid bid = { { candidate, speedup },
				    weigh(standings, i, speedup, bar, best_hope) /
					    (candidate->slices[speedup] + 0.5) *
					    (candidate->is_running ? 1 : DORMANT_FACTOR) };

			/* Among equals, the speed-up that ranks them goes first. */
			bid.need *= speedup == standings->ranking_speedup ? 1.001 : 1;
			if (bid.need > 0)
				g_array_append_val(bids, bid);
		}
	}
	g_array_sort(bids, compare_bids);
	for (guint i = 0; i < MIN(count, bids->len); i++)
		g_array_insert_val(choices, g_random_int_range(0, (gint32)choices->len + 1),
				   g_array_index(bids, Bid, i).choice);
}

static bool has_curve(const KerfStandings *standings, const KerfCandidate *candidate,
		      unsigned slices, double noise_pct)
{
	for (unsigned i = 0; standings->speedups_pct[i]; i++)
		if (candidate->slices[i] < slices ||
		    (candidate->cells[i] && candidate->cells[i]->noise_pct > noise_pct))
			return false;
	return true;
}

static bool is_placed(const KerfStandings *standings, guint index, double bar)
{
	const KerfCandidate *candidate = get(standings, index);
	const KerfCell *cell = get_ranking_cell(standings, candidate);
	unsigned slices = candidate->slices[standings->ranking_speedup];

	if (standings->is_given)
		return has_curve(standings, candidate, GIVEN_SLICES, GIVEN_NOISE_PCT);
	if ((index < SHOWN_COUNT && slices < SHOWN_SLICES) ||
	    (deserves_curve(standings, candidate) &&
	     !has_curve(standings, candidate, CURVE_SLICES, INFINITY)))
		return false;
	return get_hope(standings, candidate) < bar ||
	       (cell && slices >= LEADER_SLICES &&
		cell->noise_pct <= fmin(TIE_PCT, fmax(bar, TIE_PCT) / 8) * 2);
}

bool kerf_strategy_is_clear(const KerfStandings *standings)
{
	double bar = find_bar(standings);

	for (guint i = 0; i < standings->candidates->len; i++)
		if (!is_placed(standings, i, bar))
			return false;
	return standings->candidates->len;
}

char *kerf_strategy_describe(const KerfStandings *standings)
{
	GString *line = g_string_new(NULL);

	for (unsigned rank = 0; rank < CURVE_COUNT; rank++) {
		for (guint i = 0; i < standings->candidates->len; i++) {
			const KerfCandidate *candidate = get(standings, i);
			const KerfCell *cell = get_ranking_cell(standings, candidate);
			g_autofree char *safe = NULL, *name = NULL;

			if (!cell || get_rank(standings, candidate) != rank)
				continue;
			safe = kerf_text_sanitize(candidate->piece->name);
			name = kerf_text_shorten(safe, NAME_WIDTH);
			g_string_append_printf(line, "%s%s %.0f%% ±%.0f", line->len ? ", " : "",
					       name, round(cell->estimate.gain_pct) + 0.0,
					       (cell->estimate.high_pct - cell->estimate.low_pct) /
						       2);
		}
	}
	return g_string_free(line, FALSE);
}
