#include "causal/ledger.h"

#include <unistd.h>

#include "base/time.h"

/* A smaller share of the wall time is not worth an experiment. */
#define LEAST_SHARE 0.005
#define MAX_CANDIDATES 500
#define STRETCH_STEP 4
#define MAX_STRETCH 16
/* Times are written as they grow by such a part, for a recording that is never finished. */
#define SHARE_GROWTH_DIVISOR 4

KerfLedger *kerf_ledger_new(KerfCollector *collector, const KerfCausalOptions *options)
{
	KerfLedger *ledger = g_new0(KerfLedger, 1);
	KerfStandings *standings = &ledger->standings;
	const unsigned *speedups = options->speedups_pct;

	ledger->collector = collector;
	ledger->is_end_to_end = options->is_end_to_end;
	ledger->slices = g_array_new(FALSE, FALSE, sizeof(KerfSlice));
	ledger->points = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(KerfStoredPoint)), 1);
	ledger->stretches = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(unsigned)), 1);
	ledger->pieces = g_ptr_array_new();
	g_ptr_array_add(ledger->pieces, NULL);
	kerf_track_init(&ledger->track, collector->writer->streams, KERF_LANE_PERF, getpid(),
			getpid());
	standings->candidates = g_array_new(FALSE, TRUE, sizeof(KerfCandidate));
	standings->speedups_pct = speedups;
	standings->is_given = options->targets && !options->is_by_line;
	for (unsigned i = 0; speedups[i]; i++)
		if (abs((int)speedups[i] - KERF_SCREENING_PCT) <
		    abs((int)speedups[standings->ranking_speedup] - KERF_SCREENING_PCT))
			standings->ranking_speedup = i;
	return ledger;
}

void kerf_ledger_free(KerfLedger *ledger)
{
	if (!ledger)
		return;
	kerf_track_close(&ledger->track);
	g_array_unref(ledger->slices);
	g_array_unref(ledger->points);
	g_array_unref(ledger->stretches);
	g_ptr_array_unref(ledger->pieces);
	g_array_unref(ledger->standings.candidates);
	g_clear_pointer(&ledger->cells, g_array_unref);
	kerf_slices_free(ledger->results);
	g_free(ledger);
}

void kerf_ledger_enter(KerfLedger *ledger, KerfPiece *piece)
{
	unsigned stretch = 1;

	if (piece->id)
		return;
	piece->id = ledger->pieces->len;
	g_array_append_val(ledger->stretches, stretch);
	g_ptr_array_add(ledger->pieces, piece);
	kerf_symbol_log_add_target(ledger->collector->writer->symbols, piece->name);
}

static void write_points(KerfLedger *ledger)
{
	const KerfPoints *points = ledger->collector->link->points;

	while (ledger->points->len <= (ledger->is_end_to_end ? 1 : points->count)) {
		const KerfProgressPoint *point = &points->all[ledger->points->len - 1];
		KerfStoredPoint stored = { KERF_END_TO_END_POINT, false };

		if (!ledger->is_end_to_end)
			stored = (KerfStoredPoint){ point->name, point->is_latency };
		g_array_append_val(ledger->points, stored);
		kerf_symbol_log_add_point(ledger->collector->writer->symbols, stored.name,
					  stored.is_latency);
	}
}

void kerf_ledger_write_slices(KerfLedger *ledger)
{
	uint64_t time = kerf_clock_now(&ledger->collector->clock);

	write_points(ledger);
	if (ledger->written < ledger->slices->len)
		ledger->span_ns +=
			g_array_index(ledger->slices, KerfSlice, ledger->written).span_ns;
	for (; ledger->written < ledger->slices->len; ledger->written++)
		memcpy(kerf_track_add_event(&ledger->track, KERF_EVENT_SLICE, time,
					    KERF_SLICE_WORDS),
		       &g_array_index(ledger->slices, KerfSlice, ledger->written),
		       sizeof(KerfSlice));
}

/* Of the whole program if @piece is NULL. */
static KerfStoredTarget get_share(const KerfLedger *ledger, const KerfCensus *census,
				  const KerfPiece *piece)
{
	const GArray *slices = ledger->slices;
	uint64_t count = slices->len ? g_array_index(slices, KerfSlice, slices->len - 1).number : 0;

	if (!piece)
		return (KerfStoredTarget){ .samples = census->samples,
					   .cpu_ns = census->cpu_ns,
					   .slices = count };
	return (KerfStoredTarget){ piece->name,    piece->samples, piece->cpu_ns,
				   piece->wait_ns, count,          piece->is_dropped };
}

void kerf_ledger_settle(KerfLedger *ledger, const KerfCensus *census)
{
	ledger->settled = get_share(ledger, census, NULL);
	for (guint i = 0; i < census->atlas->pieces->len; i++) {
		KerfPiece *piece = census->atlas->pieces->pdata[i];

		piece->settled = get_share(ledger, census, piece);
	}
}

void kerf_ledger_write_shares(KerfLedger *ledger, bool is_last)
{
	uint64_t written = ledger->written_share_slices;

	if (!is_last && ledger->settled.slices <= written + written / SHARE_GROWTH_DIVISOR)
		return;
	ledger->written_share_slices = ledger->settled.slices;
	for (guint id = 0; id < ledger->pieces->len; id++) {
		const KerfPiece *piece = ledger->pieces->pdata[id];
		KerfStoredTarget share = piece ? piece->settled : ledger->settled;

		share.is_dropped = piece && piece->is_dropped;
		kerf_symbol_log_set_share(ledger->collector->writer->symbols, id, &share);
	}
}

static void analyse(KerfLedger *ledger, const KerfCensus *census)
{
	g_autoptr(GArray) shares = g_array_new(FALSE, FALSE, sizeof(KerfStoredTarget));

	for (guint id = 0; id < ledger->pieces->len; id++) {
		KerfStoredTarget share = get_share(ledger, census, ledger->pieces->pdata[id]);

		g_array_append_val(shares, share);
	}
	kerf_slices_free(ledger->results);
	g_clear_pointer(&ledger->cells, g_array_unref);
	ledger->results = kerf_slices_new();
	kerf_slices_add(ledger->results, ledger->slices, shares, ledger->points);
	ledger->cells = kerf_slices_estimate(ledger->results);
}

static int find_speedup(const KerfLedger *ledger, double speedup_pct)
{
	for (int i = 0; ledger->standings.speedups_pct[i]; i++)
		if (ledger->standings.speedups_pct[i] == speedup_pct)
			return i;
	g_assert_not_reached();
}

/* Pieces have different names, so the experiments number them as the recording does, less one. */
static void take_cells(KerfLedger *ledger, KerfCandidate **by_id)
{
	const KerfCell *cells = (const KerfCell *)ledger->cells->data;

	for (guint i = 0; i < ledger->cells->len; i++) {
		const KerfEstimate *estimate = &cells[i].estimate;
		unsigned *stretch =
			&g_array_index(ledger->stretches, unsigned, estimate->target + 1);

		if (cells[i].is_unsettled && cells[i].stretch == *stretch && !ledger->is_end_to_end)
			*stretch = MIN(*stretch * STRETCH_STEP, MAX_STRETCH);
		if (estimate->point != cells->estimate.point || !by_id[estimate->target + 1])
			continue;
		by_id[estimate->target + 1]->cells[find_speedup(ledger, estimate->speedup_pct)] =
			&cells[i];
		ledger->standings.is_latency =
			kerf_experiments_get_point(ledger->results->experiments, estimate->point)
				->is_latency;
	}
}

static void count_slices(const KerfLedger *ledger, KerfCandidate **by_id)
{
	for (guint i = 0; i < ledger->slices->len; i++) {
		const KerfSlice *slice = &g_array_index(ledger->slices, KerfSlice, i);
		KerfCandidate *candidate = by_id[slice->target];

		if (candidate && (!i || slice->number != slice[-1].number) &&
		    slice->stretch == candidate->stretch)
			candidate->slices[find_speedup(ledger, (double)slice->speedup_pct)]++;
	}
}

void kerf_ledger_rank(KerfLedger *ledger, const KerfCensus *census, uint64_t lately_ns)
{
	GArray *candidates = ledger->standings.candidates;
	g_autoptr(GPtrArray) pieces =
		kerf_census_choose(census, (uint64_t)(LEAST_SHARE * (double)ledger->span_ns));
	g_autofree KerfCandidate **by_id = g_new0(KerfCandidate *, ledger->pieces->len);

	analyse(ledger, census);
	g_array_set_size(candidates, MIN(pieces->len, MAX_CANDIDATES));
	for (guint i = 0; i < candidates->len; i++) {
		KerfCandidate *candidate = &g_array_index(candidates, KerfCandidate, i);
		KerfPiece *piece = pieces->pdata[i];

		*candidate = (KerfCandidate){
			.piece = piece,
			.time_share = (double)kerf_piece_get_time(piece) / (double)ledger->span_ns,
			.is_running = piece->seen_at_ns >= lately_ns,
			.stretch = 1,
		};
		if (piece->id)
			by_id[piece->id] = candidate;
	}
	take_cells(ledger, by_id);
	for (guint id = 1; id < ledger->pieces->len; id++)
		if (by_id[id])
			by_id[id]->stretch = g_array_index(ledger->stretches, unsigned, id);
	count_slices(ledger, by_id);
}
