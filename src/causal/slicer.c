#include "causal/slicer.h"

#include <linux/futex.h>

#include "base/time.h"

#define SETTLE_NS (30 * KERF_NS_PER_MS)
#define MEASURE_NS (45 * KERF_NS_PER_MS)
/* So that slices do not fall in step with anything that the program does by the clock. */
#define JITTER 0.15
#define LEAST_VISITS 4
/* With fewer, a run would go mostly on its own baselines. */
#define LEAST_RUN_SLICES 6
/* Rarer visits are too dear to take more than two. */
#define RARE_VISIT_NS (100 * KERF_NS_PER_MS)
#define LEAST_GAP_NS (25 * KERF_NS_PER_MS)
#define STALL_NS (500 * KERF_NS_PER_MS)
#define STALL_INTERVALS 8
#define WAITING_POLL_NS (5 * KERF_NS_PER_MS)
/* coz.h leaves no times, so they are found by looking often. */
#define COZ_POLL_NS (KERF_NS_PER_MS / 4)
#define POLLS_PER_VISIT 16

typedef enum {
	WAITING,
	SETTLING,
	MEASURING,
} Stage;

typedef struct {
	KerfPointReading latest, at_stage;
	uint64_t changed_ns;  /* when its visits were last seen to grow; 0 if not in this run */
	uint64_t interval_ns; /* between them; 0 if that is not known */
	uint64_t quiet_ns;    /* for how long it is known to have had none */
	uint64_t gaps_ns[2];  /* its last two long spells with none, the later first */
	uint64_t gap_ended_ns;
	uint64_t paced_ns; /* the slices that it has set the pace of */
	uint64_t coz_latency_ns;
	int64_t stale_in_flight; /* left by earlier runs */
	bool has_settled;
} Watch;

struct KerfSlicer {
	KerfCollector *collector;
	const KerfPoints *points;
	struct kerf_wire_causal *shared;
	GArray *slices;
	int64_t number, run;
	int64_t run_began; /* after this slice */
	bool is_new_run;

	KerfTreatment treatment;
	Stage stage;
	bool has_started;
	uint64_t began_ns, due_ns; /* of the slice, and the stage's earliest end */
	uint64_t spanned_ns;       /* up to when slices account for the run */
	uint64_t polled_ns;
	uint64_t aligning_from; /* 1 + the visits after which the stage is to end, or 0 */
	unsigned pace, runnable;
	KerfPointReading whole;
	Watch watches[KERF_MAX_POINTS];
};

KerfSlicer *kerf_slicer_new(KerfCollector *collector, GArray *slices)
{
	KerfSlicer *slicer = g_new0(KerfSlicer, 1);

	slicer->collector = collector;
	slicer->points = collector->link->points;
	slicer->shared = &collector->link->session->shared->causal;
	slicer->slices = slices;
	return slicer;
}

void kerf_slicer_free(KerfSlicer *slicer)
{
	g_free(slicer);
}

uint64_t kerf_slicer_now(const KerfSlicer *slicer)
{
	return kerf_wire_ticks_to_ns(kerf_clock_now(&slicer->collector->clock),
				     slicer->shared->tick_ns);
}

static void apply(KerfSlicer *slicer, KerfTreatment treatment)
{
	struct kerf_wire_causal *shared = slicer->shared;

	slicer->treatment = treatment;
	slicer->began_ns = kerf_slicer_now(slicer);
	shared->speedup_pct = 0;
	shared->target = treatment.places;
	shared->began_ns = slicer->began_ns;
	shared->least_delay_ns = shared->delay_ns;
	shared->speedup_pct = treatment.speedup_pct;
	shared->slice++;
	kerf_futex_wake(&shared->slice);
}

void kerf_slicer_rest(KerfSlicer *slicer)
{
	apply(slicer, KERF_BASELINE);
	slicer->stage = WAITING;
}

static KerfPointReading read_point(const KerfSlicer *slicer, unsigned point, uint64_t now)
{
	const Watch *watch = &slicer->watches[point];
	KerfPointReading reading = kerf_points_read(slicer->points, point, now);

	reading.in_flight -= watch->stale_in_flight;
	reading.latency_ns += watch->coz_latency_ns - watch->stale_in_flight * reading.virtual_ns;
	return reading;
}

void kerf_slicer_begin_run(KerfSlicer *slicer)
{
	kerf_slicer_rest(slicer);
	slicer->is_new_run =
		!slicer->number || slicer->number - slicer->run_began >= LEAST_RUN_SLICES;
	slicer->run += slicer->is_new_run;
	slicer->run_began = slicer->number;
	slicer->has_started = false;
	for (unsigned i = 0; i < slicer->points->count; i++) {
		Watch *watch = &slicer->watches[i];

		watch->latest = read_point(slicer, i, slicer->began_ns);
		watch->changed_ns = 0;
	}
}

/* A slice must span several of the gaps between bursts of visits. One gap is no pattern. */
static uint64_t get_gap(const Watch *watch, uint64_t now)
{
	uint64_t gap_ns = MIN(watch->gaps_ns[0], watch->gaps_ns[1]);

	return now - watch->gap_ended_ns < STALL_INTERVALS * gap_ns ? gap_ns : 0;
}

static void note_gap(Watch *watch, uint64_t now)
{
	if (watch->quiet_ns < MAX(LEAST_GAP_NS, get_gap(watch, now) / 2))
		return;
	watch->gaps_ns[1] = now - watch->gap_ended_ns < STALL_INTERVALS * watch->quiet_ns
				    ? watch->gaps_ns[0]
				    : 0;
	watch->gaps_ns[0] = watch->quiet_ns;
	watch->gap_ended_ns = now;
}

static void look(KerfSlicer *slicer, uint64_t now)
{
	for (unsigned i = 0; i < slicer->points->count; i++) {
		Watch *watch = &slicer->watches[i];
		KerfPointReading reading = read_point(slicer, i, now);
		uint64_t visits = reading.visits - watch->latest.visits;

		if (visits && watch->changed_ns)
			watch->interval_ns = MAX((reading.real_ns - watch->changed_ns) / visits, 1);
		if (visits) {
			note_gap(watch, now);
			watch->changed_ns = reading.real_ns;
		}
		watch->quiet_ns = visits || !watch->changed_ns ? 0 : now - watch->changed_ns;
		watch->latest = reading;
	}
}

/* Returns whether there is any point that needs this. */
static bool integrate_coz_latency(KerfSlicer *slicer, uint64_t now)
{
	bool is_needed = false;

	for (unsigned i = 0; i < slicer->points->count; i++) {
		if (!slicer->points->all[i].is_coz || !slicer->points->all[i].is_latency)
			continue;
		slicer->watches[i].coz_latency_ns +=
			kerf_points_read(slicer->points, i, now).in_flight *
			(now - slicer->polled_ns);
		is_needed = true;
	}
	slicer->polled_ns = now;
	return is_needed;
}

static bool is_active(const Watch *watch, uint64_t now)
{
	return watch->changed_ns && watch->interval_ns &&
	       (int64_t)(now - watch->changed_ns) <
		       (int64_t)MAX(STALL_NS,
				    STALL_INTERVALS * MAX(watch->interval_ns, get_gap(watch, now)));
}

/* Points take turns, for equal times, so that a rare one neither starves nor slows the others. */
static bool choose_pace(KerfSlicer *slicer, uint64_t now)
{
	const Watch *chosen = NULL;

	for (const Watch *watch = slicer->watches; watch < slicer->watches + slicer->points->count;
	     watch++)
		if (is_active(watch, now) && (!chosen || watch->paced_ns < chosen->paced_ns))
			chosen = watch;
	if (chosen)
		slicer->pace = chosen - slicer->watches;
	return chosen;
}

static unsigned count_runnable(const KerfSlicer *slicer)
{
	const struct kerf_wire_session *session = slicer->collector->link->session->shared;
	unsigned used = MIN((unsigned)session->rings_used, KERF_RING_COUNT), count = 0;

	for (unsigned i = 0; i < used; i++)
		count += session->rings[i].state == KERF_RING_LIVE &&
			 !(session->rings[i].life.word & FUTEX_OWNER_DIED) &&
			 slicer->shared->workers[i].is_runnable;
	return count;
}

/* Threads that work side by side each need to get through a unit. */
static bool has_enough_visits(const KerfSlicer *slicer, const Watch *watch)
{
	uint64_t least =
		MAX(watch->interval_ns < RARE_VISIT_NS ? LEAST_VISITS : 2, 2 * slicer->runnable);

	return watch->latest.visits - watch->at_stage.visits >=
	       (slicer->stage == SETTLING ? least / 2 : least);
}

static void begin_stage(KerfSlicer *slicer, Stage stage, uint64_t now)
{
	uint64_t gap_ns = get_gap(&slicer->watches[slicer->pace], now);
	double length_ns = (double)(stage == SETTLING ? SETTLE_NS : MEASURE_NS) *
			   slicer->treatment.stretch *
			   g_random_double_range(1 - JITTER, 1 + JITTER);

	for (unsigned i = 0; i < slicer->points->count; i++) {
		Watch *watch = &slicer->watches[i];

		watch->has_settled = stage == MEASURING && has_enough_visits(slicer, watch);
		watch->at_stage = watch->latest;
	}
	slicer->stage = stage;
	slicer->due_ns = now + MAX((uint64_t)length_ns, (stage == SETTLING ? 1 : 2) * gap_ns);
	slicer->aligning_from = 0;
}

void kerf_slicer_start(KerfSlicer *slicer, KerfTreatment treatment)
{
	apply(slicer, treatment);
	look(slicer, slicer->began_ns);
	if (!treatment.target)
		choose_pace(slicer, slicer->began_ns);
	begin_stage(slicer, SETTLING, slicer->began_ns);
}

static void add_slice(KerfSlicer *slicer, uint32_t point, KerfPointReading from,
		      KerfPointReading to, uint64_t now)
{
	KerfSlice slice = {
		.number = slicer->number,
		.run = slicer->run,
		.target = slicer->treatment.target,
		.speedup_pct = slicer->treatment.speedup_pct,
		.stretch = slicer->treatment.stretch,
		.span_ns = (int64_t)(now - slicer->spanned_ns),
		.runnable = slicer->runnable,
		.point = point,
		.visits = (int64_t)(to.visits - from.visits),
		.real_ns = (int64_t)(to.real_ns - from.real_ns),
		.virtual_ns = (int64_t)(to.virtual_ns - from.virtual_ns),
		.work_ns = (int64_t)(to.work_ns - from.work_ns),
		.target_ns = (int64_t)(to.target_ns - from.target_ns),
		.paused_ns = (int64_t)(to.paused_ns - from.paused_ns),
	};

	if (point <= slicer->points->count && slicer->points->all[point - 1].is_latency) {
		slice.latency_ns = (int64_t)(to.latency_ns - from.latency_ns);
		slice.in_flight = to.in_flight;
	}
	/* The program can write over all of these. */
	if (slice.visits > 0 && slice.real_ns > 0 && slice.target_ns >= 0 && slice.paused_ns >= 0)
		g_array_append_val(slicer->slices, slice);
}

static void finish(KerfSlicer *slicer, uint64_t now)
{
	slicer->number++;
	for (unsigned i = 0; i < slicer->points->count; i++) {
		const Watch *watch = &slicer->watches[i];

		if (watch->has_settled && has_enough_visits(slicer, watch))
			add_slice(slicer, i + 1, watch->at_stage, watch->latest, now);
	}
	slicer->watches[slicer->pace].paced_ns += now - slicer->began_ns;
	slicer->spanned_ns = now;
	if (!slicer->treatment.target)
		slicer->runnable = count_runnable(slicer);
}

bool kerf_slicer_finish_early(KerfSlicer *slicer)
{
	uint64_t now = kerf_slicer_now(slicer);

	look(slicer, now);
	/* The time since the last visit would count for a point of coz.h. */
	if (slicer->stage != MEASURING || slicer->points->all[slicer->pace].is_coz ||
	    !has_enough_visits(slicer, &slicer->watches[slicer->pace]))
		return false;
	finish(slicer, now);
	return true;
}

static bool is_stage_over(KerfSlicer *slicer)
{
	const Watch *pace = &slicer->watches[slicer->pace];

	if (!has_enough_visits(slicer, pace))
		return false;
	if (!slicer->points->all[slicer->pace].is_coz || pace->interval_ns < COZ_POLL_NS)
		return true;
	if (!slicer->aligning_from)
		slicer->aligning_from = 1 + pace->latest.visits;
	return pace->latest.visits >= slicer->aligning_from;
}

static KerfSlicerNews wait_for_progress(KerfSlicer *slicer, uint64_t now)
{
	if (!choose_pace(slicer, now))
		return KERF_SLICER_BUSY;
	if (slicer->has_started)
		return KERF_SLICER_RESUMED;
	slicer->has_started = true;
	slicer->spanned_ns = now;
	slicer->runnable = count_runnable(slicer);
	return slicer->is_new_run ? KERF_SLICER_STARTED : KERF_SLICER_CARRIES_ON;
}

static KerfSlicerNews advance(KerfSlicer *slicer, uint64_t now)
{
	look(slicer, now);
	if (slicer->stage == WAITING)
		return wait_for_progress(slicer, now);
	if (now < slicer->due_ns)
		return KERF_SLICER_BUSY;
	if (!is_active(&slicer->watches[slicer->pace], now)) {
		kerf_slicer_rest(slicer);
	} else if (is_stage_over(slicer)) {
		if (slicer->stage == MEASURING) {
			finish(slicer, now);
			return KERF_SLICER_FINISHED;
		}
		begin_stage(slicer, MEASURING, now);
	}
	return KERF_SLICER_BUSY;
}

KerfSlicerNews kerf_slicer_step(KerfSlicer *slicer, uint64_t *idle_ns)
{
	uint64_t now = kerf_slicer_now(slicer);
	bool polls = integrate_coz_latency(slicer, now);
	KerfSlicerNews news = advance(slicer, now);
	bool is_coz = slicer->points->all[slicer->pace].is_coz;

	if (slicer->stage == WAITING)
		*idle_ns = WAITING_POLL_NS;
	else if (now < slicer->due_ns)
		*idle_ns = slicer->due_ns - now;
	else
		*idle_ns = MAX(slicer->watches[slicer->pace].interval_ns / POLLS_PER_VISIT,
			       is_coz ? COZ_POLL_NS : KERF_NS_PER_MS);
	if (polls)
		*idle_ns =
			MIN(*idle_ns, (uint64_t)g_random_int_range(COZ_POLL_NS, 4 * COZ_POLL_NS));
	return news;
}

void kerf_slicer_start_whole(KerfSlicer *slicer, KerfTreatment treatment)
{
	apply(slicer, treatment);
	slicer->spanned_ns = slicer->began_ns;
	slicer->whole = kerf_points_read_totals(slicer->points, slicer->began_ns);
}

void kerf_slicer_finish_whole(KerfSlicer *slicer, uint32_t point)
{
	uint64_t now = kerf_slicer_now(slicer);
	KerfPointReading end = kerf_points_read_totals(slicer->points, now);

	end.visits = 1;
	slicer->number++;
	add_slice(slicer, point, slicer->whole, end, now);
}
