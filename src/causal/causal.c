#include "causal/causal.h"

#include <sched.h>

#include "base/time.h"
#include "base/units.h"
#include "causal/conduct.h"
#include "target/run/program.h"

/* In step with nothing that is timed in milliseconds. A sample costs about 20 µs in a VM. */
#define SAMPLE_HZ 769
/* Only samples tell when a spin begins and ends. */
#define SPINNING_SAMPLE_HZ 1787
/* A look at how long a thread has waited for a CPU takes a read of /proc. */
#define SAMPLES_PER_LOOK 64
#define BLOCK_SLICES 3
/* Planning may take one part in so many of the time. */
#define PLANNING_DIVISOR 10
#define LATELY_NS (100 * KERF_NS_PER_MS)
/* A program may have later phases, so a ranking is not called clear before this, or a whole run. */
#define WATCH_NS (10 * KERF_NS_PER_SECOND)
#define WATCH_BUDGET_DIVISOR 2

static uint64_t publish(KerfConduct *conduct, KerfPiece *piece)
{
	if (!piece->published) {
		g_autoptr(GBytes) places = kerf_piece_pack(piece);

		piece->published =
			kerf_session_copy(conduct->collector->link->session,
					  g_bytes_get_data(places, NULL), g_bytes_get_size(places));
	}
	return piece->published;
}

static void publish_idling(KerfConduct *conduct)
{
	KerfSession *session = conduct->collector->link->session;
	const GPtrArray *modules = kerf_modules_get_all(conduct->collector->modules);
	g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(struct kerf_wire_range));
	KerfPiece spinning = { .ranges = ranges };

	if (conduct->atlas->idling->ranges->len)
		session->shared->causal.idle = publish(conduct, conduct->atlas->idling);
	if (conduct->known_modules == modules->len)
		return;
	conduct->known_modules = modules->len;
	for (guint i = 0; i < modules->len; i++) {
		struct kerf_wire_range all = { kerf_wire_place(i, 0), kerf_wire_place(i + 1, 0) };

		if (kerf_is_spinning_module(modules->pdata[i]))
			g_array_append_val(ranges, all);
	}
	session->shared->causal.idle_if_innermost = ranges->len ? publish(conduct, &spinning) : 0;
}

/* Phases weigh rightly only in whole runs, so once there is one, the part of another is left out.
 */
static void take_stock(KerfConduct *conduct, bool ends_whole_run)
{
	uint64_t now = kerf_slicer_now(conduct->slicer);

	kerf_census_update(conduct->census, conduct->collector->writer->manifest->sample_period_ns,
			   now);
	if (ends_whole_run || !conduct->has_seen_whole_run)
		kerf_ledger_settle(conduct->ledger, conduct->census);
	kerf_ledger_write_shares(conduct->ledger, false);
}

static bool has_watched_enough(const KerfConduct *conduct, uint64_t now)
{
	uint64_t budget_ns = conduct->options->record.budget_ns;

	return conduct->has_seen_whole_run ||
	       now - conduct->began_ns >=
		       MIN(WATCH_NS, budget_ns ? budget_ns / WATCH_BUDGET_DIVISOR : WATCH_NS);
}

static void show(KerfConduct *conduct, uint64_t now)
{
	g_autofree char *leaders = kerf_strategy_describe(&conduct->ledger->standings);
	g_autofree char *line = g_strdup_printf(
		"%.0f s%s: %s", (double)(now - conduct->began_ns) / KERF_NS_PER_SECOND,
		conduct->is_clear && !conduct->options->record.budget_ns
			? ", clear (Ctrl-C ends it)"
			: "",
		*leaders ? leaders : "looking for candidates");

	kerf_progress_show(conduct->progress, line);
}

/* Leaves the block empty if there is nothing to learn. */
static void plan_block(KerfConduct *conduct)
{
	uint64_t start = kerf_slicer_now(conduct->slicer), now = start;
	const KerfStandings *standings = &conduct->ledger->standings;

	if (start >= conduct->next_plan_ns) {
		take_stock(conduct, false);
		kerf_ledger_rank(conduct->ledger, conduct->census, start - LATELY_NS);
		now = kerf_slicer_now(conduct->slicer);
		conduct->next_plan_ns =
			now + MIN((now - start) * PLANNING_DIVISOR, KERF_NS_PER_SECOND);
	}
	publish_idling(conduct);
	conduct->is_clear = kerf_strategy_is_clear(standings) && has_watched_enough(conduct, now);
	conduct->base.has_enough = conduct->is_clear;
	if (!conduct->is_clear || conduct->options->record.budget_ns)
		kerf_strategy_choose(standings, BLOCK_SLICES, conduct->block);
	show(conduct, now);
}

/* A baseline comes before and after each block. */
static KerfTreatment choose_treatment(KerfConduct *conduct, bool follows_baseline)
{
	KerfChoice choice;

	if (follows_baseline && !conduct->block->len)
		plan_block(conduct);
	if (!conduct->block->len)
		return KERF_BASELINE;
	choice = g_array_index(conduct->block, KerfChoice, conduct->block->len - 1);
	g_array_set_size(conduct->block, conduct->block->len - 1);
	choice.candidate->slices[choice.speedup]++;
	kerf_ledger_enter(conduct->ledger, choice.candidate->piece);
	return (KerfTreatment){ choice.candidate->piece->id,
				publish(conduct, choice.candidate->piece),
				conduct->options->speedups_pct[choice.speedup],
				choice.candidate->stretch };
}

static void keep_slice(KerfConduct *conduct)
{
	kerf_ledger_write_slices(conduct->ledger);
	kerf_census_decide(conduct->census, true);
	conduct->treatment = choose_treatment(conduct, !conduct->treatment.target);
}

static void begin_run(KerfConductor *base, KerfCollector *collector)
{
	KerfConduct *conduct = (KerfConduct *)base;
	cpu_set_t cpus;

	if (!conduct->collector) {
		conduct->collector = collector;
		conduct->ledger = kerf_ledger_new(collector, conduct->options);
		conduct->slicer = kerf_slicer_new(collector, conduct->ledger->slices);
		conduct->began_ns = kerf_slicer_now(conduct->slicer);
		if (kerf_process_get_cpus(&cpus))
			collector->writer->manifest->usable_cpus = CPU_COUNT(&cpus);
	}
	if (!conduct->options->is_end_to_end)
		kerf_slicer_begin_run(conduct->slicer);
}

/* Loading the runtime is no part of the program's time. */
static void start_whole_slice(KerfConduct *conduct)
{
	if (conduct->is_in_whole_slice ||
	    conduct->collector->link->ready_count == conduct->ready_count)
		return;
	conduct->is_in_whole_slice = true;
	publish_idling(conduct);
	kerf_census_decide(conduct->census, false);
	kerf_slicer_start_whole(conduct->slicer, conduct->treatment);
}

static uint64_t step(KerfConductor *base)
{
	KerfConduct *conduct = (KerfConduct *)base;
	uint64_t idle_ns = UINT64_MAX;
	KerfSlicerNews news;

	kerf_conduct_warn(conduct, kerf_slicer_now(conduct->slicer) - conduct->began_ns);
	if (conduct->options->is_end_to_end) {
		start_whole_slice(conduct);
		return idle_ns;
	}
	news = kerf_slicer_step(conduct->slicer, &idle_ns);
	if (news == KERF_SLICER_BUSY)
		return idle_ns;
	if (news == KERF_SLICER_FINISHED) {
		keep_slice(conduct);
	} else {
		conduct->has_progress = true;
		if (news != KERF_SLICER_CARRIES_ON)
			conduct->treatment = KERF_BASELINE;
		publish_idling(conduct);
		kerf_census_decide(conduct->census, news == KERF_SLICER_RESUMED);
	}
	kerf_slicer_start(conduct->slicer, conduct->treatment);
	return 0;
}

static void take_sample(KerfConductor *base, const KerfThread *thread, const KerfSpace *space,
			const KerfStack *stack, struct kerf_wire_sample sample)
{
	KerfConduct *conduct = (KerfConduct *)base;
	const KerfCodeStack *code =
		kerf_census_add(conduct->census, conduct->collector->namer,
				space ? space->oldest->mapping.module : NULL, stack, sample);

	if (++conduct->sample_count % SAMPLES_PER_LOOK == 0)
		kerf_ratio_add(&conduct->queued, kerf_thread_read_queued_share(thread), 1);
	if (!conduct->has_progress && !conduct->options->is_end_to_end)
		kerf_suggester_add(conduct->suggester, thread, code);
}

static void end_run(KerfConductor *base, bool is_whole)
{
	KerfConduct *conduct = (KerfConduct *)base;

	if (is_whole && conduct->is_in_whole_slice)
		kerf_slicer_finish_whole(conduct->slicer, 1);
	if (is_whole && (conduct->is_in_whole_slice || kerf_slicer_finish_early(conduct->slicer)))
		keep_slice(conduct);
	if (is_whole)
		take_stock(conduct, true);
	conduct->has_seen_whole_run |= is_whole;
	kerf_slicer_rest(conduct->slicer);
	conduct->is_in_whole_slice = false;
	conduct->ready_count = conduct->collector->link->ready_count;
	base->has_enough |= is_whole && (conduct->is_clear || kerf_conduct_is_hopeless(conduct));
}

static bool finish(KerfConductor *base, KerfCollector *collector, GError **error)
{
	KerfConduct *conduct = (KerfConduct *)base;
	bool is_fine;

	g_clear_pointer(&conduct->progress, kerf_progress_free);
	if (!conduct->collector)
		return kerf_conduct_explain_no_start(conduct, error);
	take_stock(conduct, false);
	kerf_ledger_rank(conduct->ledger, conduct->census, 0);
	kerf_ledger_write_shares(conduct->ledger, true);
	if (conduct->is_clear && conduct->options->record.budget_ns && !conduct->has_seen_whole_run)
		kerf_notes_add(&collector->notes,
			       "the ranking was clear, so the program was ended early; any later "
			       "phase of it was not seen");
	is_fine = kerf_conduct_give_verdict(conduct, error);
	g_clear_pointer(&conduct->ledger, kerf_ledger_free);
	return is_fine;
}

static void conduct_clear(KerfConduct *conduct)
{
	kerf_progress_free(conduct->progress);
	kerf_slicer_free(conduct->slicer);
	kerf_suggester_free(conduct->suggester);
	kerf_census_free(conduct->census);
	kerf_atlas_free(conduct->atlas);
	g_array_unref(conduct->block);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KerfConduct, conduct_clear)

static bool uses_openmp(const char *name)
{
	g_autofree char *path = kerf_program_find(name, NULL);
	g_autoptr(KerfBinary) program = path ? kerf_binary_open(path, NULL, NULL, NULL) : NULL;

	return program && (kerf_binary_needs(program, "libgomp.so") ||
			   kerf_binary_needs(program, "libomp.so"));
}

bool kerf_causal(const KerfCausalOptions *options, int *exit_status, GError **error)
{
	g_auto(KerfConduct) conduct = {
		.base = { begin_run, step, take_sample, end_run, finish,
			  .needs_reruns = options->is_end_to_end },
		.options = options,
		.atlas = kerf_atlas_new(options, error),
		.suggester = kerf_suggester_new(),
		.progress = kerf_progress_new("experimenting", 0),
		.block = g_array_new(FALSE, FALSE, sizeof(KerfChoice)),
		.treatment = KERF_BASELINE,
	};
	KerfServerOptions server = *options->record.server;
	KerfRecordOptions record = options->record;

	if (!conduct.atlas)
		return false;
	conduct.census = kerf_census_new(conduct.atlas);
	server.may_be_cut_short = record.budget_ns;
	record.server = &server;
	record.conductor = &conduct.base;
	if (!record.sample_hz)
		record.sample_hz = options->idle || uses_openmp(record.command[0])
					   ? SPINNING_SAMPLE_HZ
					   : SAMPLE_HZ;
	return kerf_record(&record, exit_status, error);
}
