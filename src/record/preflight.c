#include "record/preflight.h"

#include "base/error.h"
#include "base/system/install.h"
#include "target/attach/checks.h"
#include "target/perf/counters.h"
#include "target/perf/reader.h"
#include "target/run/program.h"

void kerf_preflight_clear(KerfPreflight *preflight)
{
	g_free(preflight->program);
	kerf_remote_free(preflight->remote);
	g_free(preflight->runtime);
	g_free(preflight->perf_refusal);
}

static bool check_program(const KerfRecordOptions *options, const KerfPreflight *preflight,
			  GError **error)
{
	KerfProgramKind kind = kerf_program_classify(preflight->program);
	const char *name = options->command[0], *what = kerf_program_describe(kind);

	if (kind == KERF_PROGRAM_PRIVILEGED)
		return kerf_fail(error,
				 "cannot record %s" KERF_CAUSE "it is %s" KERF_FIX
				 "record a plain copy of it, or run Kerf as its owner",
				 name, what);
	if (kind != KERF_PROGRAM_ORDINARY && options->conductor)
		return kerf_fail(error,
				 "cannot experiment on %s" KERF_CAUSE "it is %s" KERF_FIX
				 "link it dynamically against glibc",
				 name, what);
	if (kind != KERF_PROGRAM_ORDINARY && options->heap)
		return kerf_fail(error,
				 "cannot profile the heap of %s" KERF_CAUSE "it is %s" KERF_FIX
				 "link it dynamically against glibc",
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

bool kerf_preflight_run(const KerfRecordOptions *options, KerfPreflight *preflight, GError **error)
{
	if (options->pid ? !kerf_attach_check_process(options->pid, error)
			 : !(preflight->program = kerf_program_find(options->command[0], error)))
		return false;
	if (options->counters &&
	    !kerf_counters_resolve(options->counters, &preflight->settings, error))
		return false;
	if (options->sample_hz || (kerf_record_is_for_latency(options) && !options->reads_usage)) {
		preflight->perf_refusal = kerf_perf_probe();
		/* For causal experiments each thread samples itself, even with perf_event. */
		preflight->uses_perf = !preflight->perf_refusal && !options->conductor;
		preflight->uses_timers = !preflight->uses_perf && options->sample_hz;
	}
	if (!options->pid && !check_program(options, preflight, error))
		return false;
	if (!kerf_record_has_hooks(options) && !options->heap && !preflight->uses_timers)
		return true;
	if (options->pid) {
		preflight->remote =
			kerf_attach_check_runtime(options->pid, options->trusts_seccomp, error);
		if (!preflight->remote)
			return false;
		preflight->runtime = g_strdup(preflight->remote->runtime_path);
	}
	if (!preflight->runtime)
		preflight->runtime = kerf_install_find_runtime(error);
	return preflight->runtime != NULL;
}
