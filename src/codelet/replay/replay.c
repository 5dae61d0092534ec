#include "codelet/replay/replay.h"

#include <gsl/gsl_statistics_double.h>
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/progress.h"
#include "base/time.h"
#include "codelet/replay/job.h"
#include "target/run/process.h"

#define PROCESSES KERF_REPLAY_PROCESSES
#define USUAL_BUDGET_NS (200 * KERF_NS_PER_MS)
#define LONGEST_BUDGET_NS (10 * KERF_NS_PER_SECOND)
#define MOST_IN_PROCESS 301
#define PROCESS_COST_NS (2 * KERF_NS_PER_MS)
#define PAGE_COST_NS 6000

/* A short call takes a few repetitions to warm up, and a long one does not notice. */
#define SHORT_CALL_NS KERF_NS_PER_MS
#define LONG_CALL_NS (20 * KERF_NS_PER_MS)
#define SHORT_REPETITIONS 6

#define TRIAL_ROUNDS 24
#define TRIAL_BUDGET_NS (60 * KERF_NS_PER_MS)
/* What a trial's warm repetition follows has left the predictors cold. */
#define TRIAL_WARM_RUN 5

void kerf_replay_clear(KerfReplay *replay)
{
	g_clear_pointer(&replay->reason, g_free);
}

double kerf_replay_get_error_pct(double first, double second)
{
	return 100 * fabs(first - second) / fmax(first, second);
}

static double take_median(GArray *values)
{
	return values->len ? gsl_stats_median((double *)values->data, 1, values->len) : NAN;
}

static unsigned count_untimed(const KerfCodelet *codelet)
{
	return codelet->replay_ns < LONG_CALL_NS || codelet->threads;
}

static unsigned count_least(const KerfCodelet *codelet)
{
	return codelet->replay_ns < SHORT_CALL_NS ? SHORT_REPETITIONS : 1 + count_untimed(codelet);
}

uint64_t kerf_replay_estimate_cost(const KerfCodelet *codelet)
{
	return PROCESS_COST_NS + count_least(codelet) * MIN(codelet->replay_ns, UINT64_C(1) << 50) +
	       (uint64_t)codelet->pages.list->len * PAGE_COST_NS;
}

static uint64_t choose_budget(const KerfCodelet *codelet)
{
	return MIN(USUAL_BUDGET_NS + kerf_replay_estimate_cost(codelet) * 2 * PROCESSES,
		   LONGEST_BUDGET_NS);
}

static void set_team(struct kerf_wire_job *wire, const KerfReplayOptions *options)
{
	wire->team.threads = options->threads ?: wire->team.threads;
	wire->tolerance = options->tolerance;
	for (unsigned cpu = 0;
	     options->cpus && cpu < KERF_MAX_CPU && wire->team.cpu_count < KERF_MAX_TEAM; cpu++)
		if (CPU_ISSET(cpu, options->cpus))
			wire->team.cpus[wire->team.cpu_count++] = cpu;
}

static KerfJob *make_job(const KerfCodelet *codelet, const KerfReplayOptions *options,
			 enum kerf_wire_warmup warmup, GError **error)
{
	unsigned room = options->repeat ? 2 + options->repeat / PROCESSES : MOST_IN_PROCESS;
	KerfJob *job = kerf_job_new(codelet, room, error);

	for (unsigned i = 0; job && i < room; i++)
		job->repetitions[i].warmup = warmup;
	if (job && codelet->threads)
		set_team(job->wire, options);
	if (job && options->counters) {
		job->wire->counter_count = options->counters->counter_count;
		memcpy(job->wire->counters, options->counters->counters,
		       sizeof(job->wire->counters));
	}
	return job;
}

static void take_process(const KerfJob *job, KerfReplay *replay)
{
	g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(double));
	unsigned done = job->wire->result.repetitions;

	for (unsigned i = MIN(count_untimed(job->codelet), done - 1); i < done; i++) {
		g_array_append_val(times, (double){ kerf_job_get_ns(job, i) });
		replay->repetitions++;
		for (unsigned k = 0; k < job->wire->counter_count; k++)
			replay->counts[k] +=
				((double)job->repetitions[i].counts[k] - replay->counts[k]) /
				replay->repetitions;
	}
	replay->threads = job->wire->team.threads;
	replay->difference = fmax(replay->difference, job->wire->result.difference);
	replay->medians_ns[replay->processes++] = take_median(times);
	replay->median_ns = gsl_stats_median(replay->medians_ns, 1, replay->processes);
	if (replay->processes == PROCESSES)
		gsl_stats_minmax(&replay->low_ns, &replay->high_ns, replay->medians_ns, 1,
				 PROCESSES);
}

bool kerf_replay_is_due(const KerfReplayOptions *options, const KerfReplay *replay)
{
	unsigned done = replay->processes;

	if (replay->reason ||
	    done == (options->repeat ? MIN(options->repeat, PROCESSES) : PROCESSES))
		return false;
	/* The next process would take as long as the others. */
	return !done ||
	       (!kerf_process_count_interruptions() &&
		(options->repeat || replay->spent_ns / done * (done + 1) <= replay->budget_ns));
}

static bool run_process(const KerfCodelet *codelet, const KerfReplayOptions *options,
			KerfReplay *replay, GError **error)
{
	g_autoptr(KerfJob) job = make_job(codelet, options, replay->warmup, error);

	if (!job)
		return false;
	job->wire->least_repetitions =
		options->repeat ? count_untimed(codelet) +
					  MAX((options->repeat + replay->processes) / PROCESSES, 1)
				: count_least(codelet);
	job->wire->budget_ns = options->repeat ? 0 : replay->budget_ns / PROCESSES * 2 / 3;
	if (!kerf_job_run(job, options->timeout_ns ?: kerf_job_choose_timeout(codelet->replay_ns),
			  &replay->reason, error))
		return false;
	if (!replay->reason)
		take_process(job, replay);
	else if (replay->processes && g_str_equal(replay->reason, KERF_INTERRUPTED_REASON))
		kerf_replay_clear(replay);
	return true;
}

bool kerf_replay_step(const KerfCodelet *codelet, const KerfReplayOptions *options,
		      KerfReplay *replay, GError **error)
{
	uint64_t began = kerf_monotonic_ns();

	if (!codelet->threads && !codelet->reason && (options->threads > 1 || options->cpus))
		return kerf_fail(error,
				 "call %" PRIu64 " of %s holds no OpenMP region of libgomp" KERF_FIX
				 "leave out --threads and --affinity",
				 codelet->call, codelet->name);
	if (!replay->processes) {
		replay->reason = g_strdup(codelet->reason);
		replay->warmup = options->warmup == KERF_WARMUP_AUTO ? codelet->warmup
								     : (unsigned)options->warmup;
		replay->budget_ns = options->budget_ns ?: choose_budget(codelet);
		replay->low_ns = replay->high_ns = NAN;
	}
	if (!replay->reason && !run_process(codelet, options, replay, error))
		return false;
	if (replay->reason)
		replay->median_ns = replay->low_ns = replay->high_ns = NAN;
	replay->spent_ns += kerf_monotonic_ns() - began;
	return true;
}

bool kerf_replay(const KerfCodelet *codelet, const KerfReplayOptions *options, KerfReplay *replay,
		 GError **error)
{
	g_autoptr(KerfProgress) progress = kerf_progress_new("replaying", PROCESSES);

	while (kerf_replay_is_due(options, replay)) {
		if (!kerf_replay_step(codelet, options, replay, error))
			return false;
		kerf_progress_update(progress, replay->processes);
	}
	return true;
}

bool kerf_replay_try_warmups(const KerfCodelet *codelet, uint64_t timeout_ns, double *median_ns,
			     char **reason, GError **error)
{
	unsigned warm_run = codelet->replay_ns < SHORT_CALL_NS ? TRIAL_WARM_RUN : 1;
	unsigned round = warm_run + KERF_WARMUP_COUNT, untimed = count_untimed(codelet);
	g_autoptr(KerfJob) job = kerf_job_new(codelet, untimed + TRIAL_ROUNDS * round, error);

	if (!job)
		return false;
	for (unsigned i = 0; i < TRIAL_ROUNDS * round; i++) {
		struct kerf_wire_repetition *repetition = &job->repetitions[untimed + i];
		unsigned state = i % round < warm_run ? KERF_WARMUP_WARM : i % round - warm_run + 1;

		repetition->is_distant = state == KERF_WARMUP_COUNT;
		repetition->warmup = repetition->is_distant ? KERF_WARMUP_TRACE : state;
	}
	job->wire->least_repetitions =
		untimed + (codelet->replay_ns < LONG_CALL_NS ? 3 : 1) * round;
	job->wire->budget_ns = TRIAL_BUDGET_NS;
	if (!kerf_job_run(job, timeout_ns, reason, error))
		return false;
	for (unsigned warmup = 0; !*reason && warmup <= KERF_WARMUP_COUNT; warmup++) {
		g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(double));

		for (unsigned i = untimed + warm_run - 1 + warmup;
		     i < job->wire->result.repetitions; i += round)
			g_array_append_val(times, (double){ kerf_job_get_ns(job, i) });
		median_ns[warmup] = take_median(times);
	}
	return true;
}
