/* The first run, which shows what is hot and how long the program takes. */
#include "advise/steps.h"
#include "analysis/report.h"
#include "base/error.h"
#include "base/units.h"
#include "profile/cells.h"
#include "target/limit.h"
#include "target/process.h"

#define STEP "sampling"
#define BUDGET_SHARE 0.125
#define ONE_THREAD_SHARE 0.95
#define FEW_SAMPLES 100

bool kerf_advise_sample(KerfInquiry *inquiry, GError **error)
{
	g_autofree char *dir = kerf_inquiry_locate(inquiry, KERF_SAMPLES_DIR);
	KerfRecordOptions record = kerf_inquiry_describe_run(inquiry, dir);
	const char *name = record.command[0];
	KerfLimit limit;
	bool is_recorded;
	int status = 0;

	record.sample_hz = KERF_SAMPLE_HZ;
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
	if (inquiry->is_cut)
		kerf_profile_add_note(inquiry->profile,
				      "%s was ended after %s, so any later phase of it was not "
				      "seen; give it less work, or a larger --budget",
				      name, kerf_format_duration((double)inquiry->run_ns).text);
	if (kerf_profile_get_summary(inquiry->samples, "samples").uint < FEW_SAMPLES)
		kerf_profile_add_note(inquiry->profile,
				      "%s used the CPU too little for a sure answer; give it a "
				      "second of work or more",
				      name);
	kerf_step_end(inquiry, STEP, NULL, NULL);
	return true;
}

gssize kerf_advise_find_function(const KerfInquiry *inquiry, const char *name)
{
	const KerfTable *functions = kerf_profile_get_table(inquiry->samples, "functions");
	gssize found = -1;

	for (size_t row = 0; row < kerf_cells_count_rows(functions); row++)
		if (g_str_equal(kerf_cells_get_text(functions, row, "name"), name) &&
		    (found < 0 || kerf_cells_get_number(functions, row, "total_pct") >
					  kerf_cells_get_number(functions, found, "total_pct")))
			found = (gssize)row;
	return found;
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
