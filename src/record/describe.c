/* What the manifest says of a run before it begins. */
#include <sys/stat.h>

#include "base/system/git.h"
#include "base/time.h"
#include "record/run.h"
#include "target/machine.h"
#include "target/proc.h"

static void describe_sampling(KerfRun *run, const KerfPreflight *preflight)
{
	KerfManifest *manifest = run->collector.writer->manifest;
	struct timespec tick;

	manifest->sampler =
		g_strdup(preflight->perf_refusal ? KERF_SAMPLER_TIMERS : KERF_SAMPLER_PERF);
	manifest->sample_period_ns = KERF_NS_PER_SECOND / run->options->sample_hz;
	if (!preflight->perf_refusal || run->options->conductor)
		return;
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	manifest->sample_period_ns = MAX(manifest->sample_period_ns, kerf_timespec_to_ns(tick));
	kerf_notes_add(&run->collector.notes,
		       "sampled with timers, at %.0f Hz, because perf_event is refused: %s",
		       (double)KERF_NS_PER_SECOND / (double)manifest->sample_period_ns,
		       preflight->perf_refusal);
}

void kerf_run_describe(KerfRun *run, const KerfPreflight *preflight)
{
	const KerfRecordOptions *options = run->options;
	KerfCollector *collector = &run->collector;
	KerfManifest *manifest = collector->writer->manifest;
	g_auto(GStrv) running = options->pid ? kerf_proc_read_command(options->pid) : NULL;
	struct stat status;

	for (char *const *word = running ? running : options->command; *word; word++)
		g_ptr_array_add(manifest->command, g_strdup(*word));
	for (const char *const *site = options->sites; site && *site; site++)
		g_ptr_array_add(manifest->sites, g_strdup(*site));
	for (const char *const *text = options->transactions; text && *text; text++)
		g_ptr_array_add(manifest->sites, g_strdup(*text));
	for (const char *const *name = options->counters; name && *name; name++)
		g_ptr_array_add(manifest->counters, g_strdup(*name));
	for (const char *const *site = options->wrappers; site && *site; site++)
		g_ptr_array_add(manifest->wrappers, g_strdup(*site));
	manifest->heap = g_strdup(kerf_heap_name_mode(options->heap));
	manifest->attached_pid = options->pid;
	if (options->rank) {
		manifest->rank = *options->rank;
		manifest->rank.job = g_strdup(options->rank->job);
	}
	manifest->is_causal = options->conductor;
	manifest->commit = running ? NULL : kerf_git_find_head();
	manifest->machine = kerf_machine_describe();
	manifest->clock = g_strdup(collector->clock.is_tsc ? "tsc" : "monotonic");
	manifest->start_time = kerf_clock_now(&collector->clock);
	manifest->start_unix_ns = kerf_clock_ns(CLOCK_REALTIME);
	manifest->delay_ns = options->delay_ns;
	if (options->sample_hz)
		describe_sampling(run, preflight);
	if (kerf_record_is_for_latency(options)) {
		kerf_clock_refresh(&collector->clock);
		manifest->has_stalls = preflight->uses_perf && !options->reads_usage;
		manifest->fault_cost_ns = options->reads_usage ? kerf_machine_time_fault() : 0;
		manifest->clock_step_ps = kerf_clock_to_picoseconds(
			&collector->clock, kerf_clock_measure_step(&collector->clock));
	}
	if (!running && stat(preflight->program, &status) == 0 && status.st_mode & S_ISUID)
		kerf_notes_add(
			&collector->notes,
			"%s is set-uid, and could be recorded only because that has no effect "
			"for this user",
			options->command[0]);
}
