#include "record/record.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/install.h"
#include "base/time.h"
#include "base/units.h"
#include "record/machine.h"
#include "record/run.h"
#include "record/verdict.h"
#include "target/program.h"

/* A thread that waits needs little room. One that drops must ride out stalls of the disk. */
#define WAITING_RING_BYTES (UINT64_C(4) << 20)
#define DROPPING_RING_BYTES (UINT64_C(32) << 20)
#define SAMPLING_RING_BYTES (UINT64_C(512) << 10)

/* What is known before anything is created. */
typedef struct {
	char *program;
	char *runtime;      /* NULL if the run needs none */
	char *perf_refusal; /* set if it is wanted and refused */
	bool uses_perf, uses_timers;
} Preflight;

static void preflight_clear(Preflight *preflight)
{
	g_free(preflight->program);
	g_free(preflight->runtime);
	g_free(preflight->perf_refusal);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Preflight, preflight_clear)

bool kerf_record_is_for_latency(const KerfRecordOptions *options)
{
	for (const char *const *text = options->sites; text && *text; text++) {
		g_autoptr(KerfSite) site = kerf_site_parse(*text, NULL);

		if (site && kerf_site_names_probe(site))
			return true;
	}
	return options->transactions;
}

static bool check_program(const KerfRecordOptions *options, const Preflight *preflight,
			  GError **error)
{
	KerfProgramKind kind = kerf_program_classify(preflight->program);
	const char *name = options->command[0], *what = kerf_program_describe(kind);

	if (kind == KERF_PROGRAM_PRIVILEGED)
		return kerf_fail(error,
				 "cannot record %s" KERF_CAUSE "it is %s" KERF_FIX
				 "record a plain copy of it, or run Kerf as its owner",
				 name, what);
	if (kind != KERF_PROGRAM_ORDINARY && kerf_record_has_hooks(options))
		return kerf_fail(error,
				 "cannot trace %s" KERF_CAUSE "it is %s" KERF_FIX
				 "link it dynamically against glibc, or use --sample",
				 name, what);
	if (kind != KERF_PROGRAM_ORDINARY && preflight->uses_timers)
		return kerf_fail(error,
				 "cannot sample %s" KERF_CAUSE
				 "it is %s, and perf_event is refused: %s" KERF_FIX
				 "allow perf_event, or link it dynamically against glibc",
				 name, what, preflight->perf_refusal);
	return true;
}

static bool run_preflight(const KerfRecordOptions *options, Preflight *preflight, GError **error)
{
	preflight->program = kerf_program_find(options->command[0], error);
	if (!preflight->program)
		return false;
	if (options->sample_hz || kerf_record_is_for_latency(options)) {
		preflight->perf_refusal = kerf_perf_probe();
		preflight->uses_perf = !preflight->perf_refusal;
		preflight->uses_timers = preflight->perf_refusal && options->sample_hz;
	}
	if (!check_program(options, preflight, error))
		return false;
	if (!kerf_record_has_hooks(options) && !preflight->uses_timers)
		return true;
	preflight->runtime = kerf_install_find_runtime(error);
	return preflight->runtime != NULL;
}

static void describe_sampling(KerfRun *run, const Preflight *preflight)
{
	KerfManifest *manifest = run->collector.writer->manifest;
	struct timespec tick;

	manifest->sampler =
		g_strdup(preflight->perf_refusal ? KERF_SAMPLER_TIMERS : KERF_SAMPLER_PERF);
	manifest->sample_period_ns = KERF_NS_PER_SECOND / run->options->sample_hz;
	if (!preflight->perf_refusal)
		return;
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	manifest->sample_period_ns = MAX(manifest->sample_period_ns, kerf_timespec_to_ns(tick));
	kerf_notes_add(&run->collector.notes,
		       "sampled with timers, at %.0f Hz, because perf_event is refused: %s",
		       (double)KERF_NS_PER_SECOND / (double)manifest->sample_period_ns,
		       preflight->perf_refusal);
}

static void describe_run(KerfRun *run, const Preflight *preflight)
{
	const KerfRecordOptions *options = run->options;
	KerfCollector *collector = &run->collector;
	KerfManifest *manifest = collector->writer->manifest;
	struct stat status;

	for (char *const *word = options->command; *word; word++)
		g_ptr_array_add(manifest->command, g_strdup(*word));
	for (const char *const *site = options->sites; site && *site; site++)
		g_ptr_array_add(manifest->sites, g_strdup(*site));
	for (const char *const *text = options->transactions; text && *text; text++)
		g_ptr_array_add(manifest->sites, g_strdup(*text));
	manifest->machine = kerf_machine_describe();
	manifest->clock = g_strdup(collector->clock.is_tsc ? "tsc" : "monotonic");
	manifest->start_time = kerf_clock_now(&collector->clock);
	manifest->start_unix_ns = kerf_clock_ns(CLOCK_REALTIME);
	manifest->delay_ns = options->delay_ns;
	if (options->sample_hz)
		describe_sampling(run, preflight);
	if (kerf_record_is_for_latency(options)) {
		kerf_clock_refresh(&collector->clock);
		manifest->has_stalls = preflight->uses_perf;
		manifest->clock_step_ps = kerf_clock_to_picoseconds(
			&collector->clock, kerf_clock_measure_step(&collector->clock));
	}
	if (stat(preflight->program, &status) == 0 && status.st_mode & S_ISUID)
		kerf_notes_add(
			&collector->notes,
			"%s is set-uid, and could be recorded only because that has no effect "
			"for this user",
			options->command[0]);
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
	if (!kerf_record_has_hooks(options))
		return SAMPLING_RING_BYTES;
	return options->drop_when_full ? DROPPING_RING_BYTES : WAITING_RING_BYTES;
}

static bool link_runtime(KerfRun *run, const Preflight *preflight, GError **error)
{
	const KerfRecordOptions *options = run->options;
	KerfCollector *collector = &run->collector;
	struct kerf_wire_settings settings = {
		.wait_when_full = !options->drop_when_full,
		.announce_thunks = preflight->uses_perf && options->sample_hz,
		.sample_period_ns =
			preflight->uses_timers ? collector->writer->manifest->sample_period_ns : 0,
	};

	if (!collector->clock.is_tsc && !find_vdso_clock(collector, &settings.vdso_clock, error))
		return false;
	collector->link = kerf_link_new(settings, choose_ring_bytes(options), collector->modules,
					collector->planner, &collector->notes, error);
	if (!collector->link)
		return false;
	run->rings = kerf_rings_new(collector);
	run->doorbell = &collector->link->session->shared->doorbell;
	return true;
}

static bool prepare(KerfRun *run, const Preflight *preflight, GError **error)
{
	static _Atomic uint32_t private_doorbell;
	const KerfRecordOptions *options = run->options;
	KerfCollector *collector = &run->collector;
	g_auto(GStrv) environment = NULL;

	collector->notes.kept = collector->writer->manifest->notes;
	collector->modules = kerf_modules_new(options->debug_dirs, preflight->runtime);
	collector->namer = kerf_namer_new(collector->writer->symbols);
	collector->perf_times_threads = preflight->uses_perf;
	run->doorbell = &private_doorbell;
	describe_run(run, preflight);
	kerf_run_checkpoint(run, false);
	if (run->write_error)
		return kerf_fail(error,
				 "%s" KERF_FIX "free some space, or name another place with -o",
				 run->write_error->message);
	if (preflight->runtime && !link_runtime(run, preflight, error))
		return false;
	environment =
		collector->link ? kerf_link_make_environment(collector->link) : g_get_environ();
	run->process = kerf_process_prepare(preflight->program, options->command, environment,
					    run->doorbell, error);
	if (!run->process || !collector->perf_times_threads)
		return run->process != NULL;
	run->perf = kerf_perf_open(
		(KerfPerfTarget){ .pid = run->process->pid,
				  .period_ns = collector->writer->manifest->sample_period_ns,
				  .watches_faults = collector->writer->manifest->has_stalls,
				  .starts_late = options->delay_ns != 0 },
		error);
	if (run->perf)
		run->samples = kerf_samples_new(collector, run->perf);
	return run->perf != NULL;
}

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
		kerf_notes_add(
			&collector->notes,
			"the program ended before --delay was over, so nothing was measured");
	if (unsampled)
		kerf_notes_add(&collector->notes,
			       "%u threads were not sampled: there were more than %d at once, or "
			       "ulimit -i allowed no more timers",
			       unsampled, KERF_RING_COUNT);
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

static bool finish(KerfRun *run, GError **error)
{
	KerfCollector *collector = &run->collector;
	KerfManifest *manifest = collector->writer->manifest;
	unsigned interruptions = kerf_process_count_interruptions();
	bool is_fine = check_runtime_ran(run, error);

	note_shortfalls(run);
	if (!run->write_error &&
	    !kerf_namer_add_sources(collector->namer, was_interrupted, &interruptions))
		kerf_notes_add(
			&collector->notes,
			"reading debug information was interrupted, so some lines are missing");
	is_fine = is_fine && kerf_verdict_give(collector, error);
	if (!run->process->has_ended) {
		/* The recording can be read while the program runs on. */
		kerf_run_checkpoint(run, true);
		kerf_process_reap(run->process, true);
	}
	manifest->exit_status = run->process->status;
	manifest->user_ns = to_ns(run->process->usage.ru_utime);
	manifest->system_ns = to_ns(run->process->usage.ru_stime);
	kerf_run_checkpoint(run, true);
	if (!run->write_error)
		return is_fine;
	g_clear_error(error);
	return kerf_fail(error,
			 "the recording is incomplete" KERF_CAUSE "%s" KERF_FIX
			 "free some space, name another place with -o, or trace fewer functions",
			 run->write_error->message);
}

static void run_clear(KerfRun *run)
{
	KerfCollector *collector = &run->collector;

	kerf_process_free(run->process);
	kerf_samples_free(run->samples);
	kerf_perf_free(run->perf);
	kerf_rings_free(run->rings);
	kerf_link_free(collector->link);
	kerf_namer_free(collector->namer);
	kerf_planner_free(collector->planner);
	kerf_modules_free(collector->modules);
	kerf_writer_free(collector->writer);
	g_hash_table_unref(collector->threads);
	g_hash_table_unref(collector->thunks_by_pid);
	g_hash_table_unref(collector->thunks_by_image);
	g_clear_error(&run->write_error);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KerfRun, run_clear)

bool kerf_record(const KerfRecordOptions *options, int *exit_status, GError **error)
{
	g_auto(Preflight) preflight = { 0 };
	g_auto(KerfRun) run = {
		.options = options,
		.collector = { .notes.warn = options->warn,
			       .threads = kerf_threads_new(),
			       .thunks_by_pid = kerf_hash_table_new(NULL),
			       .thunks_by_image = kerf_hash_table_new(NULL) },
	};
	KerfCollector *collector = &run.collector;
	bool is_fine;

	kerf_process_save_inheritance();
	kerf_clock_init(&collector->clock);
	collector->planner =
		kerf_planner_new(options->sites, options->transactions, &collector->notes, error);
	if (!collector->planner || !run_preflight(options, &preflight, error))
		return false;
	collector->hooks = kerf_planner_get_hooks(collector->planner);
	collector->writer = kerf_writer_create(options->output, error);
	if (!collector->writer)
		return false;
	if (!prepare(&run, &preflight, error) || !kerf_run_measure(&run, error)) {
		kerf_writer_discard(collector->writer);
		return false;
	}
	is_fine = finish(&run, error);
	*exit_status = run.process->status;
	return is_fine;
}
