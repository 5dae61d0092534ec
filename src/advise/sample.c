/* The first run, which shows what is hot and how long the program takes. */
#include "advise/steps.h"
#include "analysis/report.h"
#include "base/error.h"
#include "base/units.h"
#include "causal/rules.h"
#include "profile/cells.h"
#include "recording/recording.h"
#include "target/run/limit.h"
#include "target/run/process.h"

#define STEP "sampling"
#define BUDGET_SHARE 0.125
#define ONE_THREAD_SHARE 0.95
/* Time waiting for a CPU, over time on one. */
#define CROWDED_RATIO 0.25

static void index_functions(KerfInquiry *inquiry)
{
	inquiry->functions = kerf_profile_get_table(inquiry->samples, "functions");
	inquiry->rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	if (inquiry->functions)
		kerf_table_sort(inquiry->functions, "total_pct", KERF_DESCENDING);
	for (size_t row = kerf_cells_count_rows(inquiry->functions); row--;)
		g_hash_table_insert(inquiry->rows,
				    g_strdup(kerf_cells_get_text(inquiry->functions, row, "name")),
				    GSIZE_TO_POINTER(row + 1));
}

static void judge_crowding(KerfInquiry *inquiry, KerfQueueing queueing)
{
	double ratio = queueing.ran_ns ? (double)queueing.queued_ns / (double)queueing.ran_ns : 0;
	double cpu_ns = (double)kerf_profile_get_summary(inquiry->samples, "cpu_ns").uint;

	inquiry->busy_share =
		cpu_ns ? cpu_ns / fmax(cpu_ns, (double)inquiry->run_ns - ratio * cpu_ns) : 0;
	inquiry->is_crowded = ratio > CROWDED_RATIO;
}

bool kerf_advise_sample(KerfInquiry *inquiry, GError **error)
{
	g_autofree char *dir = kerf_inquiry_locate(inquiry, KERF_SAMPLES_DIR);
	KerfRecordOptions record = kerf_inquiry_describe_run(inquiry, dir);
	const char *name = record.command[0];
	KerfQueueing queueing = { 0 };
	KerfLimit limit;
	bool is_recorded;
	int status = 0;

	record.sample_hz = KERF_SAMPLE_HZ;
	record.queueing = &queueing;
	if (!kerf_step_begin(inquiry, STEP, NULL))
		return kerf_fail(error,
				 "Kerf was interrupted before %s had run" KERF_FIX "run it again",
				 name);
	kerf_limit_start(&limit, KERF_LIMIT_PROGRAM, kerf_inquiry_allot(inquiry, BUDGET_SHARE));
	is_recorded = kerf_record(&record, &status, error);
	inquiry->is_cut = kerf_limit_end(&limit);
	if (!is_recorded ||
	    !kerf_reruns_check(inquiry->reruns, name,
			       inquiry->is_cut || kerf_process_count_interruptions() ? 0 : status,
			       error) ||
	    !(inquiry->samples = kerf_report_make((const char *[]){ dir, NULL },
						  &(KerfReportOptions){ 0 }, error)))
		return false;
	inquiry->run_ns = kerf_profile_get_summary(inquiry->samples, "wall_ns").uint;
	index_functions(inquiry);
	judge_crowding(inquiry, queueing);
	if (inquiry->is_cut)
		kerf_profile_add_note(inquiry->profile,
				      "%s was ended after %s, so any later phase of it was not "
				      "seen; give it less work, or a larger --budget",
				      name, kerf_format_duration((double)inquiry->run_ns).text);
	if (kerf_profile_get_summary(inquiry->samples, "samples").uint < KERF_FEW_SAMPLES)
		kerf_profile_add_note(inquiry->profile,
				      "%s used the CPU too little for a sure answer; give it a "
				      "second of work or more",
				      name);
	kerf_step_end(inquiry, STEP, NULL, NULL);
	return true;
}

gssize kerf_advise_find_function(const KerfInquiry *inquiry, const char *name)
{
	return (gssize)GPOINTER_TO_SIZE(g_hash_table_lookup(inquiry->rows, name)) - 1;
}

GPtrArray *kerf_advise_open_modules(const KerfInquiry *inquiry, const char *module)
{
	g_autofree char *dir = kerf_inquiry_locate(inquiry, KERF_SAMPLES_DIR);
	g_autoptr(KerfRecording) samples = kerf_recording_open(dir, NULL);
	GPtrArray *all = g_ptr_array_new_with_free_func((GDestroyNotify)kerf_binary_free);

	for (guint i = 1; samples && i < samples->symbols->modules->len; i++) {
		const KerfStoredModule *stored =
			&g_array_index(samples->symbols->modules, KerfStoredModule, i);
		KerfBinary *binary;

		if (!stored->path || (module ? g_strcmp0(stored->name, module) != 0
					     : kerf_is_system_function("", stored->name, NULL)))
			continue;
		binary = kerf_binary_open(stored->path, NULL, inquiry->options->debug_dirs, NULL);
		if (binary)
			g_ptr_array_add(all, binary);
	}
	return all;
}

bool kerf_advise_is_one_thread(const KerfInquiry *inquiry)
{
	const KerfTable *threads = kerf_profile_get_table(inquiry->samples, "threads");
	double most_ns = 0, all_ns = 0;

	for (size_t row = 0; row < kerf_cells_count_rows(threads); row++) {
		double ns = fmax(kerf_cells_get_number(threads, row, "cpu_ns"), 0);

		most_ns = fmax(most_ns, ns);
		all_ns += ns;
	}
	return most_ns >= ONE_THREAD_SHARE * all_ns;
}
