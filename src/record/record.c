#include "record/record.h"

#include <math.h>
#include <unistd.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/time.h"
#include "record/limits.h"
#include "record/run.h"
#include "target/perf/events.h"

/* A thread that waits needs little room. One that drops must ride out stalls of the disk. */
#define WAITING_RING_BYTES (UINT64_C(4) << 20)
#define DROPPING_RING_BYTES (UINT64_C(32) << 20)
#define SAMPLING_RING_BYTES (UINT64_C(512) << 10)

bool kerf_record_is_for_latency(const KerfRecordOptions *options)
{
	if (options->conductor)
		return false;
	for (const char *const *text = options->sites; text && *text; text++) {
		g_autoptr(KerfSite) site = kerf_site_parse(*text, NULL);

		if (site && kerf_site_names_probe(site))
			return true;
	}
	return options->transactions;
}

static bool find_vdso_clock(KerfCollector *collector, uint64_t *offset, GError **error)
{
	const KerfModule *vdso = kerf_modules_get_vdso(collector->modules);
	KerfFunction function;

	if (!vdso->binary ||
	    !kerf_binary_find_export(vdso->binary, KERF_ARCH_VDSO_CLOCK, &function))
		return kerf_fail(error,
				 "cannot time events" KERF_CAUSE
				 "the TSC is not the kernel's clock, and there is no vdso" KERF_FIX
				 "boot without vdso=0");
	*offset = function.address - kerf_binary_get_info(vdso->binary)->start;
	return true;
}

static uint64_t choose_ring_bytes(const KerfRecordOptions *options)
{
	if (options->buffer_bytes)
		return options->buffer_bytes;
	if (!kerf_record_has_hooks(options) || options->conductor)
		return SAMPLING_RING_BYTES;
	return options->drop_when_full ? DROPPING_RING_BYTES : WAITING_RING_BYTES;
}

static bool link_runtime(KerfRun *run, const KerfPreflight *preflight, GError **error)
{
	const KerfRecordOptions *options = run->options;
	KerfCollector *collector = &run->collector;
	struct kerf_wire_settings settings = preflight->settings;

	settings.wait_when_full = !options->drop_when_full;
	settings.reads_usage = options->reads_usage;
	settings.announce_thunks = preflight->uses_perf && options->sample_hz;
	if (preflight->uses_timers)
		settings.sample_period_ns = collector->writer->manifest->sample_period_ns;
	settings.heap_mode = options->heap;
	settings.is_causal = options->conductor != NULL;
	if (settings.is_causal && !preflight->perf_refusal)
		settings.sampling = kerf_perf_describe_own_ticks(settings.sample_period_ns);
	if (!collector->clock.is_tsc && !find_vdso_clock(collector, &settings.vdso_clock, error))
		return false;
	collector->link = kerf_link_new(settings, choose_ring_bytes(options), collector->modules,
					collector->planner, &collector->notes, error);
	if (!collector->link)
		return false;
	if (settings.is_causal)
		collector->link->session->shared->causal.tick_ns = (uint64_t)ldexp(
			(double)KERF_NS_PER_SECOND / (double)collector->clock.hz, KERF_TICK_SHIFT);
	if (options->heap)
		collector->heap = kerf_heap_new(collector);
	run->rings = kerf_rings_new(collector);
	run->doorbell = &collector->link->session->shared->doorbell;
	return true;
}

static bool get_process(KerfRun *run, KerfPreflight *preflight, GError **error)
{
	if (!run->options->pid)
		return kerf_run_launch(run, error);
	run->process = kerf_process_adopt((pid_t)run->options->pid, run->doorbell);
	return !run->collector.link ||
	       kerf_run_attach(run, g_steal_pointer(&preflight->remote), error);
}

static bool prepare(KerfRun *run, KerfPreflight *preflight, GError **error)
{
	static _Atomic uint32_t private_doorbell;
	const KerfRecordOptions *options = run->options;
	KerfCollector *collector = &run->collector;

	collector->notes.kept = collector->writer->manifest->notes;
	collector->modules = kerf_modules_new(options->debug_dirs, preflight->runtime);
	collector->namer = kerf_namer_new(collector->writer->symbols);
	collector->perf_times_threads = preflight->uses_perf;
	collector->conductor = options->conductor;
	run->program = preflight->program;
	run->doorbell = &private_doorbell;
	kerf_run_describe(run, preflight);
	kerf_clock_calibrate(&collector->clock, collector->writer->manifest);
	if (options->max_size)
		kerf_writer_limit(collector->writer, options->max_size);
	if (options->keep_slower_than_ns)
		run->sieve = kerf_sieve_new(collector->writer, options->keep_slower_than_ns);
	kerf_run_checkpoint(run, false);
	if (run->write_error)
		return kerf_fail(
			error, "%s" KERF_FIX "%s", run->write_error->message,
			kerf_limits_choose_fix(collector,
					       "free some space, or name another place with -o"));
	if (preflight->runtime && !link_runtime(run, preflight, error))
		return false;
	if (!get_process(run, preflight, error))
		return false;
	if (!collector->perf_times_threads)
		return true;
	run->perf = kerf_perf_open(
		(KerfPerfTarget){ .pid = run->process->pid,
				  .period_ns = collector->writer->manifest->sample_period_ns,
				  .watches_faults = collector->writer->manifest->has_stalls,
				  .starts_late = kerf_record_starts_late(options),
				  .is_running = options->pid != 0 },
		error);
	if (run->perf)
		run->samples = kerf_samples_new(collector, run->perf);
	return run->perf != NULL;
}

static KerfWriter *create_writer(KerfRun *run, GError **error)
{
	const KerfRecordOptions *options = run->options;
	g_autofree char *own = NULL;

	if (!options->rank)
		return kerf_writer_create(options->output, error);
	run->job_lock = kerf_ranks_join(options->output, options->rank, error);
	own = kerf_ranks_locate(options->output, options->rank->number);
	return run->job_lock < 0 ? NULL : kerf_writer_create(own, error);
}

void kerf_run_clear(KerfRun *run)
{
	KerfCollector *collector = &run->collector;

	kerf_attachment_free(run->attachment);
	kerf_driver_free(run->driver);
	kerf_process_free(run->process);
	kerf_samples_free(run->samples);
	kerf_perf_free(run->perf);
	kerf_rings_free(run->rings);
	kerf_heap_free(collector->heap);
	kerf_sieve_free(run->sieve);
	kerf_link_free(collector->link);
	kerf_namer_free(collector->namer);
	kerf_planner_free(collector->planner);
	kerf_modules_free(collector->modules);
	kerf_writer_free(collector->writer);
	if (run->job_lock >= 0)
		close(run->job_lock);
	g_hash_table_unref(collector->threads);
	g_hash_table_unref(collector->thunks_by_pid);
	g_hash_table_unref(collector->thunks_by_image);
	g_clear_error(&run->write_error);
	g_clear_error(&run->failure);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KerfRun, kerf_run_clear)

bool kerf_record(const KerfRecordOptions *options, int *exit_status, GError **error)
{
	g_auto(KerfPreflight) preflight = { 0 };
	g_auto(KerfRun) run = {
		.options = options,
		.job_lock = -1,
		.collector = { .notes.warn = options->warn,
			       .threads = kerf_threads_new(),
			       .thunks_by_pid = kerf_hash_table_new(NULL),
			       .thunks_by_image = kerf_hash_table_new(NULL) },
	};
	KerfCollector *collector = &run.collector;
	bool is_fine;

	kerf_process_save_inheritance();
	if (options->collector_cpus &&
	    !kerf_affinity_confine(&run.affinity, options->collector_cpus, error))
		return false;
	kerf_clock_init(&collector->clock);
	collector->planner =
		kerf_planner_new(options->sites, options->transactions, &collector->notes, error);
	if (!collector->planner || !kerf_preflight_run(options, &preflight, error))
		return false;
	run.driver = kerf_driver_new(options->server, &collector->notes, error);
	if (!run.driver)
		return false;
	collector->hooks = kerf_planner_get_hooks(collector->planner);
	collector->writer = create_writer(&run, error);
	if (!collector->writer)
		return false;
	if (!prepare(&run, &preflight, error) || !kerf_run_measure(&run, error)) {
		kerf_writer_discard(collector->writer);
		return false;
	}
	is_fine = kerf_run_finish(&run, error);
	*exit_status = MAX(run.process->status, 0);
	return is_fine;
}
