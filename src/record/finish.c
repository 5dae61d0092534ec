/* What remains once measuring is over: notes, source lines, verdicts and the program's status. */
#include "base/error.h"
#include "base/time.h"
#include "record/limits.h"
#include "record/run.h"
#include "record/verdict.h"

static bool was_interrupted(void *count_before)
{
	return kerf_process_count_interruptions() != *(unsigned *)count_before;
}

static bool check_runtime_ran(const KerfRun *run, GError **error)
{
	const KerfLink *link = run->collector.link;
	uint32_t version = link ? link->session->shared->foreign_version : 0;

	if (!link || link->ready_count || !run->process->has_ended ||
	    kerf_process_count_interruptions())
		return true;
	if (version)
		return kerf_fail(error,
				 "the runtime speaks version %u, and this Kerf version %d" KERF_FIX
				 "install both from the same build",
				 version, KERF_WIRE_VERSION);
	if (run->options->server->load && !run->process->status && !run->options->budget_ns)
		return kerf_fail(error,
				 "the load ended before %s had started" KERF_FIX
				 "add --ready 'CMD', or give a load that lasts longer",
				 run->options->command[0]);
	if (run->options->budget_ns && !run->process->status)
		return kerf_fail(error,
				 "the budget was over before %s had started" KERF_FIX
				 "give a larger --budget",
				 run->options->command[0]);
	return kerf_fail(error,
			 "Kerf's runtime never started in %s, so nothing was measured" KERF_CAUSE
			 "it ended with status %d before its libraries were loaded, or cannot "
			 "share memory with Kerf" KERF_FIX "check that it runs without Kerf",
			 run->options->command[0], run->process->status);
}

static void note_shortfalls(KerfRun *run)
{
	KerfCollector *collector = &run->collector;
	uint32_t unsampled =
		collector->link ? collector->link->session->shared->unsampled_threads : 0;

	if (collector->clock.opens == UINT64_MAX)
		kerf_notes_add(&collector->notes, "%s, so nothing was measured",
			       !run->was_ready ? "the server never got ready"
			       : run->options->server->load
				       ? "the load ended before --delay was over"
				       : "the program ended before --delay was over");
	if (run->sieve && !kerf_sieve_has_transactions(run->sieve))
		kerf_notes_add(&collector->notes,
			       "the program has no transaction, so --keep-slower-than kept no call "
			       "or probe; add --txn, or KERF_TXN_BEGIN to the program");
	if (kerf_affinity_is_shared(&run->affinity))
		kerf_notes_add(&collector->notes,
			       "the program may run on the collector's CPUs (%s) too, so Kerf may "
			       "have disturbed it; keep it to others, as with taskset",
			       run->affinity.list);
	if (unsampled)
		kerf_notes_add(&collector->notes,
			       "%u threads were not sampled: there were more than %d at once, or "
			       "ulimit -i allowed no more timers",
			       unsampled, KERF_RING_COUNT);
	if (collector->link && collector->link->session->shared->uncounted_threads)
		kerf_notes_add(&collector->notes,
			       "%u threads lack counters for some or all of the run: the program "
			       "closed their descriptors, or ulimit -n left no room for them",
			       collector->link->session->shared->uncounted_threads);
	if (collector->link && collector->link->session->shared->is_hampered)
		kerf_notes_add(
			&collector->notes,
			"the program confined itself with seccomp, so from then on samples, "
			"CPU times, new libraries and the programs that it ran may be missing");
	collector->writer->manifest->was_cut_short = run->write_error != NULL;
	if (run->write_error)
		kerf_notes_warn(&collector->notes,
				"recording stopped early, and the program ran on: %s",
				run->write_error->message);
}

static uint64_t to_ns(struct timeval time)
{
	return time.tv_sec * KERF_NS_PER_SECOND + time.tv_usec * UINT64_C(1000);
}

void kerf_run_add_usage(KerfRun *run, const KerfProcess *process)
{
	KerfManifest *manifest = run->collector.writer->manifest;

	manifest->user_ns += to_ns(process->usage.ru_utime);
	manifest->system_ns += to_ns(process->usage.ru_stime);
}

static bool check_reruns(KerfRun *run, GError **error)
{
	if (!run->failure)
		return true;
	g_propagate_error(error, g_steal_pointer(&run->failure));
	return false;
}

bool kerf_run_finish(KerfRun *run, GError **error)
{
	KerfCollector *collector = &run->collector;
	KerfManifest *manifest = collector->writer->manifest;
	bool is_fine = kerf_driver_finish(run->driver, error) && check_reruns(run, error) &&
		       check_runtime_ran(run, error);
	unsigned interruptions = kerf_process_count_interruptions();

	note_shortfalls(run);
	if (!run->write_error &&
	    !kerf_namer_add_sources(collector->namer, was_interrupted, &interruptions))
		kerf_notes_add(
			&collector->notes,
			"reading debug information was interrupted, so some lines are missing");
	is_fine = is_fine && kerf_verdict_give(collector, error);
	if (collector->conductor)
		is_fine &= collector->conductor->finish(collector->conductor, collector,
							is_fine ? error : NULL);
	if (!run->process->has_ended && !run->process->is_adopted) {
		/* The recording can be read while the program runs on. */
		kerf_run_checkpoint(run, true);
		kerf_process_reap(run->process, true);
	}
	manifest->exit_status = run->process->status;
	kerf_run_add_usage(run, run->process);
	kerf_run_checkpoint(run, true);
	if (!run->write_error)
		return is_fine;
	g_clear_error(error);
	return kerf_fail(
		error, "the recording is incomplete" KERF_CAUSE "%s" KERF_FIX "%s",
		run->write_error->message,
		kerf_limits_choose_fix(
			collector,
			"free some space, name another place with -o, or trace fewer functions"));
}
