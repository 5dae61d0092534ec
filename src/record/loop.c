#include "base/error.h"
#include "base/time.h"
#include "record/limits.h"
#include "record/run.h"
#include "record/verdict.h"
#include "target/run/limit.h"

#define FLUSH_INTERVAL_NS (200 * KERF_NS_PER_MS)
#define MAX_CHECKPOINT_INTERVAL_NS (5 * KERF_NS_PER_SECOND)
/* The statistics of fast transactions are nowhere else, so they are saved more often. */
#define DIGEST_INTERVAL_NS KERF_NS_PER_SECOND
#define ACTIVE_SLEEP_NS (KERF_NS_PER_MS / 2)
#define TRACING_SLEEP_NS (2 * KERF_NS_PER_MS)
/* Each look at a ring costs its thread a few cache misses, which show in its tail. */
#define ROOMY_SLEEP_NS (8 * KERF_NS_PER_MS)
#define SAMPLING_SLEEP_NS (20 * KERF_NS_PER_MS)
/* How long processes may outlive the program before the user is told what Kerf waits for. */
#define QUIET_WAIT_NS KERF_NS_PER_SECOND
/* Of a budget, for ending the program and for the report. */
#define WIND_UP_NS (200 * KERF_NS_PER_MS)

/* Times on the monotonic clock. */
typedef struct {
	uint64_t started;
	uint64_t opens, closes; /* UINT64_MAX until they are known */
	uint64_t next_flush, next_checkpoint;
	uint64_t program_ended;
	uint64_t deadline; /* of the budget */
	bool is_measuring; /* in this run of the program */
	KerfServerPhase server;
	bool has_warned_of_sites, has_warned_of_waiting;
} Schedule;

static void check_writes(KerfRun *run)
{
	if (!run->write_error)
		kerf_writer_check_streams(run->collector.writer, &run->write_error);
}

static void flush(KerfRun *run, bool is_last)
{
	KerfCollector *collector = &run->collector;

	kerf_threads_store(collector->threads, collector->writer->symbols, is_last);
	kerf_streams_flush(collector->writer->streams);
	check_writes(run);
}

void kerf_run_checkpoint(KerfRun *run, bool is_last)
{
	KerfWriter *writer = run->collector.writer;
	GError **error;

	kerf_clock_calibrate(&run->collector.clock, writer->manifest);
	flush(run, is_last);
	kerf_limits_note_refusals(&run->collector);
	if (run->sieve && !is_last && !run->write_error)
		kerf_sieve_checkpoint(run->sieve, &run->write_error);
	writer->manifest->lost_events = kerf_streams_count_lost(writer->streams);
	if (run->rings) {
		writer->manifest->lost_events += kerf_rings_count_unplaced(run->rings);
		writer->manifest->reading_cost_ps = kerf_clock_to_picoseconds(
			&run->collector.clock,
			(uint32_t)run->collector.link->session->shared->reading_time);
		writer->manifest->probe_cost_ps =
			kerf_clock_to_picoseconds(
				&run->collector.clock,
				(uint32_t)run->collector.link->session->shared->probe_cycles) /
			KERF_TIMED_PROBES;
	}
	error = run->write_error ? NULL : &run->write_error;
	if (is_last)
		kerf_writer_finish(writer, error);
	else
		kerf_writer_checkpoint(writer, error);
}

static void open_window(KerfRun *run, Schedule *schedule)
{
	KerfCollector *collector = &run->collector;

	schedule->is_measuring = true;
	if (collector->conductor)
		collector->conductor->begin_run(collector->conductor, collector);
	if (collector->clock.opens != UINT64_MAX)
		return;
	collector->clock.opens = kerf_clock_now(&collector->clock);
	if (run->options->duration_ns)
		collector->clock.closes =
			kerf_clock_from_monotonic(&collector->clock, schedule->closes);
	if (run->rings && kerf_record_starts_late(run->options))
		kerf_rings_start_timing(run->rings, run->process->pid);
	if (collector->link)
		kerf_session_set_state(collector->link->session, KERF_SESSION_RECORDING);
	if (run->perf && kerf_record_starts_late(run->options))
		kerf_perf_start(run->perf);
	if (run->options->pid)
		kerf_run_say_attached(run);
}

static void follow_server(KerfRun *run, Schedule *schedule, uint64_t now)
{
	const KerfRecordOptions *options = run->options;

	schedule->server = kerf_driver_step(run->driver);
	if (schedule->server != KERF_SERVER_READY)
		return;
	schedule->opens = now + options->delay_ns;
	if (run->was_ready)
		return;
	run->was_ready = true;
	if (options->duration_ns)
		schedule->closes = schedule->opens + options->duration_ns;
	run->collector.writer->manifest->delay_ns = schedule->opens - schedule->started;
}

static void keep_schedule(KerfRun *run, Schedule *schedule, uint64_t now)
{
	KerfCollector *collector = &run->collector;

	follow_server(run, schedule, now);
	if (now >= schedule->opens && !schedule->is_measuring)
		open_window(run, schedule);
	if (collector->link && collector->link->ready_count && !schedule->has_warned_of_sites) {
		schedule->has_warned_of_sites = true;
		kerf_verdict_warn_early(collector);
	}
	if (run->options->queueing)
		*run->options->queueing = kerf_threads_read_queueing(collector->threads);
	if (now < schedule->next_flush)
		return;
	schedule->next_flush = now + FLUSH_INTERVAL_NS;
	if (!run->process->has_ended)
		kerf_affinity_look(&run->affinity, run->process->pid);
	if (run->rings && now >= schedule->opens)
		kerf_rings_refresh_threads(run->rings);
	if (now < schedule->next_checkpoint) {
		flush(run, false);
		return;
	}
	/* Replacing a file can stall on a busy disk, and the packets stand without the manifest. */
	schedule->next_checkpoint =
		now + MIN(now - schedule->started,
			  run->sieve ? DIGEST_INTERVAL_NS : MAX_CHECKPOINT_INTERVAL_NS);
	collector->writer->manifest->wall_ns = now - schedule->started;
	kerf_run_checkpoint(run, false);
}

static bool has_descendants(KerfRun *run)
{
	return (run->perf && kerf_perf_has_processes(run->perf)) ||
	       (run->collector.link && kerf_link_is_in_use(run->collector.link));
}

static bool is_over(KerfRun *run, Schedule *schedule, uint64_t now)
{
	check_writes(run);
	if (run->write_error || now >= schedule->closes || schedule->server == KERF_SERVER_DONE)
		return true;
	if (run->options->pid && schedule->server != KERF_SERVER_STARTING)
		return kerf_run_is_attachment_over(run);
	if (schedule->server == KERF_SERVER_STARTING || run->options->server->load ||
	    !kerf_process_reap(run->process, false))
		return false;
	if (!schedule->program_ended)
		schedule->program_ended = now;
	if (run->options->leaves_daemons || kerf_process_count_interruptions() ||
	    kerf_limit_is_due() || !has_descendants(run))
		return true;
	if (!schedule->has_warned_of_waiting && now - schedule->program_ended > QUIET_WAIT_NS) {
		schedule->has_warned_of_waiting = true;
		run->options->warn(
			"the program has ended, but processes that it started run on and "
			"are still being recorded" KERF_FIX
			"press Ctrl-C to finish the recording, or use --no-wait");
	}
	return false;
}

/* Returns whether there may be more to take at once. */
static bool collect_rest(KerfRun *run)
{
	uint64_t horizon;

	if (!run->rings || !(run->sieve || run->options->max_size))
		return run->samples && kerf_samples_drain(run->samples);
	/* Where events age out or are merged, perf_event's go in step with those of the rings. */
	horizon = kerf_rings_get_horizon(run->rings);
	if (run->samples)
		horizon = kerf_samples_catch_up(run->samples, horizon);
	if (run->sieve)
		kerf_sieve_advance(run->sieve, horizon);
	return false;
}

/* Returns how long there is nothing more to do. */
static uint64_t collect(KerfRun *run)
{
	uint64_t sleep_ns =
		kerf_record_has_hooks(run->options) ? TRACING_SLEEP_NS : SAMPLING_SLEEP_NS;
	KerfRingsLoad load = KERF_RINGS_IDLE;

	if (run->rings) {
		kerf_link_serve(run->collector.link);
		if (!run->collector.conductor &&
		    !kerf_rings_learn_hooks(run->rings, &run->write_error))
			return 0;
		if (run->attachment)
			kerf_session_find_ended_threads(run->collector.link->session);
		load = kerf_rings_drain(run->rings);
		if (run->collector.heap)
			kerf_heap_step(run->collector.heap, run->process->pid);
	}
	if (collect_rest(run) || load == KERF_RINGS_BEHIND)
		return 0;
	if (run->collector.conductor)
		return SAMPLING_SLEEP_NS;
	if (load == KERF_RINGS_ROOMY)
		return ROOMY_SLEEP_NS;
	return load == KERF_RINGS_ACTIVE && kerf_record_has_hooks(run->options) ? ACTIVE_SLEEP_NS
										: sleep_ns;
}

static void begin_run(KerfRun *run, Schedule *schedule, uint64_t now)
{
	schedule->opens = UINT64_MAX;
	schedule->program_ended = 0;
	schedule->is_measuring = false;
	schedule->server = KERF_SERVER_STARTING;
	kerf_affinity_look(&run->affinity, run->process->pid);
	kerf_driver_take(run->driver, run->process);
	if (!run->options->server->ready)
		keep_schedule(run, schedule, now);
}

static Schedule start(KerfRun *run)
{
	KerfManifest *manifest = run->collector.writer->manifest;
	uint64_t budget_ns = run->options->budget_ns;
	Schedule schedule = { .started = kerf_monotonic_ns(), .closes = UINT64_MAX };

	manifest->start_time = kerf_clock_now(&run->collector.clock);
	manifest->start_unix_ns = kerf_clock_ns(CLOCK_REALTIME);
	schedule.next_flush = schedule.started + FLUSH_INTERVAL_NS / 4;
	schedule.deadline = budget_ns
				    ? schedule.started + budget_ns - MIN(budget_ns / 20, WIND_UP_NS)
				    : UINT64_MAX;
	/* A request that began before measuring did must be counted, or its end would not add up.
	 */
	if (run->collector.conductor)
		kerf_session_set_state(run->collector.link->session, KERF_SESSION_RECORDING);
	begin_run(run, &schedule, schedule.started);
	return schedule;
}

static bool is_budget_over(const KerfRun *run, const Schedule *schedule)
{
	return run->options->budget_ns &&
	       (kerf_monotonic_ns() >= schedule->deadline || run->collector.conductor->has_enough);
}

/* Ends this run of the program for the conductor. Returns whether another has begun. */
static bool go_on(KerfRun *run, Schedule *schedule, bool is_cut)
{
	KerfConductor *conductor = run->collector.conductor;
	bool is_whole = !is_cut && !run->write_error && !kerf_process_count_interruptions() &&
			kerf_monotonic_ns() < schedule->closes;

	if (schedule->is_measuring)
		conductor->end_run(conductor, is_whole && run->process->status == 0);
	if (is_whole && run->options->budget_ns && kerf_run_end_one(run) &&
	    !is_budget_over(run, schedule) && kerf_run_again(run)) {
		begin_run(run, schedule, kerf_monotonic_ns());
		return kerf_process_release(run->process, &run->failure);
	}
	if (!is_whole && run->options->budget_ns)
		kerf_driver_cut_short(run->driver);
	return false;
}

static void stop(KerfRun *run, const Schedule *schedule)
{
	KerfCollector *collector = &run->collector;
	uint64_t now = kerf_monotonic_ns();

	collector->writer->manifest->wall_ns = MIN(now, schedule->closes) - schedule->started;
	if (!run->was_ready)
		collector->writer->manifest->delay_ns = now - schedule->started;
	collector->clock.closes = MIN(collector->clock.closes, kerf_clock_now(&collector->clock));
	if (collector->link)
		kerf_session_set_state(collector->link->session, KERF_SESSION_OVER);
	if (run->rings)
		kerf_rings_finish(run->rings);
	if (collector->heap)
		kerf_heap_finish(collector->heap, run->process->pid);
	if (run->perf)
		kerf_perf_stop(run->perf);
	if (run->options->pid)
		kerf_run_detach(run);
	if (run->samples)
		kerf_samples_finish(run->samples);
	if (run->sieve) {
		kerf_sieve_finish(run->sieve, collector->clock.closes);
		kerf_run_checkpoint(run, false);
	}
}

bool kerf_run_measure(KerfRun *run, GError **error)
{
	KerfConductor *conductor = run->collector.conductor;
	Schedule schedule = start(run);

	if (!kerf_process_release(run->process, error))
		return false;
	for (;;) {
		uint32_t rung = *run->doorbell;
		uint64_t sleep_ns = collect(run), now = kerf_monotonic_ns();
		bool has_ended;

		keep_schedule(run, &schedule, now);
		has_ended = is_over(run, &schedule, now);
		if (has_ended || is_budget_over(run, &schedule)) {
			if (conductor && go_on(run, &schedule, !has_ended))
				continue;
			break;
		}
		if (conductor && schedule.is_measuring) {
			uint64_t idle_ns = conductor->step(conductor);

			sleep_ns = MIN(sleep_ns, idle_ns);
		}
		sleep_ns = MIN(sleep_ns,
			       (now < schedule.opens ? schedule.opens : schedule.closes) - now);
		if (sleep_ns && schedule.server != KERF_SERVER_READY)
			kerf_futex_wait(run->doorbell, rung, sleep_ns);
	}
	stop(run, &schedule);
	return true;
}
