/* Chooses a progress point: a function that is called often, and evenly from start to end. */
#include "advise/steps.h"
#include "analysis/report.h"
#include "base/time.h"
#include "base/units.h"
#include "binary/probes.h"
#include "causal/rules.h"
#include "profile/cells.h"
#include "recording/directory.h"
#include "recording/manifest.h"
#include "target/run/limit.h"
#include "target/run/program.h"

#define STEP "choosing a progress point"
#define BUDGET_SHARE 0.1
#define MAX_CANDIDATES 24
#define LEAST_CPU_PCT 1
#define MAX_TRACE_BYTES (UINT64_C(64) << 20)
#define SAMPLE_HZ 1999
#define STRETCHES 12
/* Calls in a second. Above the most, counting them would slow the program. */
#define LEAST_RATE 20
#define AMPLE_RATE 200
#define MOST_RATE 300000
#define LEAST_EVENNESS 0.75
/* So many whole runs make an experiment of each worth while. */
#define END_TO_END_RUNS 60

typedef struct {
	const char *name;
	double calls[STRETCHES], rate;
	bool is_out;
} Candidate;

/* coz.h looks this function up by name. */
#define COZ_LOOKUP "_coz_get_counter"

static bool uses_coz(const KerfBinary *binary)
{
	size_t size = 0;
	const char *file = elf_rawfile(kerf_binary_get_elf(binary), &size);

	return file && memmem(file, size, COZ_LOOKUP, sizeof(COZ_LOOKUP));
}

/* The macro that the program marks its progress with, or NULL. */
static const char *find_own_points(const KerfInquiry *inquiry)
{
	g_autoptr(GPtrArray) binaries = kerf_advise_open_modules(inquiry, NULL);
	g_autofree char *path = kerf_program_find(inquiry->options->command[0], NULL);
	KerfBinary *program = path ? kerf_binary_open(path, NULL, NULL, NULL) : NULL;

	if (program)
		g_ptr_array_add(binaries, program);
	for (guint k = 0; k < binaries->len; k++) {
		size_t count = 0;
		const KerfProbe *probes = kerf_binary_get_probes(binaries->pdata[k], &count);

		for (size_t i = 0; i < count; i++)
			if (probes[i].kind == KERF_PROBE_PROGRESS)
				return "KERF_PROGRESS";
		if (uses_coz(binaries->pdata[k]))
			return "COZ_PROGRESS";
	}
	return NULL;
}

/* The hottest first. */
static GArray *list_candidates(const KerfInquiry *inquiry)
{
	const KerfTable *functions = inquiry->functions;
	GArray *all = g_array_new(FALSE, FALSE, sizeof(Candidate));

	for (size_t row = 0; row < kerf_cells_count_rows(functions) && all->len < MAX_CANDIDATES;
	     row++) {
		const char *name = kerf_cells_get_text(functions, row, "name"),
			   *module = kerf_cells_get_text(functions, row, "module");

		if (kerf_cells_get_number(functions, row, "total_pct") >= LEAST_CPU_PCT &&
		    *module && !kerf_cells_get(functions, row, "inlined").uint &&
		    !kerf_is_system_function(name, module, NULL) &&
		    kerf_advise_find_function(inquiry, name) == (gssize)row)
			g_array_append_val(all, ((Candidate){ .name = name }));
	}
	return all;
}

static double count_calls(const KerfProfile *report, const char *name)
{
	const KerfTable *calls = report ? kerf_profile_get_table(report, "calls") : NULL;
	double count = 0;

	for (size_t row = 0; row < kerf_cells_count_rows(calls); row++)
		if (g_str_equal(kerf_cells_get_text(calls, row, "name"), name))
			count += kerf_cells_get_number(calls, row, "calls");
	return count;
}

/* Returns whether the trace covers the whole run, and the calls in it did not slow that. */
static bool read_trace(const char *dir, GArray *candidates, double *samples)
{
	const char *dirs[] = { dir, NULL };
	g_autoptr(KerfProfile) whole =
		kerf_report_make(dirs, &(KerfReportOptions){ .skips_stacks = true }, NULL);
	g_autoptr(KerfManifest) manifest = kerf_manifest_load(dir, NULL);
	uint64_t began_ns = manifest ? manifest->delay_ns : 0;
	uint64_t wall_ns = whole ? kerf_profile_get_summary(whole, "wall_ns").uint : 0;
	double kept = whole ? (double)kerf_profile_get_summary(whole, "events").uint : 0;
	double aged = whole ? (double)kerf_profile_get_summary(whole, "aged_events").uint : 0;
	bool is_sound = true;

	for (guint i = 0; i < candidates->len; i++) {
		Candidate *one = &g_array_index(candidates, Candidate, i);

		one->rate = count_calls(whole, one->name) * (1 + aged / kept) * KERF_NS_PER_SECOND /
			    (double)wall_ns;
		is_sound &= !(one->rate > MOST_RATE);
		one->is_out |= one->rate > MOST_RATE;
	}
	for (unsigned k = 0; is_sound && wall_ns >= STRETCHES && k < STRETCHES; k++) {
		KerfReportOptions stretch = { .since_ns = began_ns + wall_ns * k / STRETCHES,
					      .until_ns = began_ns + wall_ns * (k + 1) / STRETCHES,
					      .skips_stacks = true };
		g_autoptr(KerfProfile) report = kerf_report_make(dirs, &stretch, NULL);

		for (guint i = 0; i < candidates->len; i++) {
			Candidate *one = &g_array_index(candidates, Candidate, i);

			one->calls[k] = count_calls(report, one->name);
		}
		samples[k] = report ? (double)kerf_profile_get_summary(report, "samples").uint : 0;
	}
	return is_sound;
}

/* Returns false if it has to be done again, without those that are now out. */
static bool trace(const KerfInquiry *inquiry, GArray *candidates, double *samples)
{
	g_autofree char *dir = kerf_inquiry_locate(inquiry, "calls.kerf");
	g_autoptr(GPtrArray) sites = g_ptr_array_new_null_terminated(1, NULL, TRUE);
	KerfRecordOptions record = kerf_inquiry_describe_run(inquiry, dir);
	KerfLimit limit;
	bool is_sound;
	int status;

	for (guint i = 0; i < candidates->len; i++)
		if (!g_array_index(candidates, Candidate, i).is_out)
			g_ptr_array_add(sites,
					(gpointer)g_array_index(candidates, Candidate, i).name);
	if (!sites->len)
		return true;
	record.sites = (const char *const *)sites->pdata;
	record.sample_hz = SAMPLE_HZ;
	record.max_size = MAX_TRACE_BYTES;
	kerf_reruns_begin(inquiry->reruns);
	kerf_limit_start(&limit, KERF_LIMIT_PROGRAM,
			 MIN(kerf_inquiry_allot(inquiry, BUDGET_SHARE),
			     inquiry->is_cut ? inquiry->run_ns / 2 : UINT64_MAX));
	/* One that cannot be hooked is an error only once the others have been recorded. */
	kerf_record(&record, &status, NULL);
	kerf_limit_end(&limit);
	if (!kerf_directory_is_recording(dir))
		return true;
	is_sound = read_trace(dir, candidates, samples);
	kerf_directory_discard(dir, false);
	return is_sound;
}

/* 1 if the calls keep in step with the clock or, as on a busy machine, with the program's CPU time;
 * 1/2 if they all come in half the run. */
static double get_evenness(const Candidate *candidate, const double *samples)
{
	double calls = 0, all_samples = 0, by_clock = 0, by_cpu = 0;

	for (unsigned k = 0; k < STRETCHES; k++) {
		calls += candidate->calls[k];
		all_samples += samples[k];
	}
	for (unsigned k = 0; calls && k < STRETCHES; k++) {
		by_clock += fmin(candidate->calls[k] / calls, 1.0 / STRETCHES);
		by_cpu += all_samples ? fmin(candidate->calls[k] / calls, samples[k] / all_samples)
				      : 0;
	}
	return fmax(by_clock, by_cpu);
}

static const Candidate *pick(const GArray *candidates, const double *samples)
{
	const Candidate *best = NULL;
	double best_score = 0;

	for (guint i = 0; i < candidates->len; i++) {
		const Candidate *one = &g_array_index(candidates, Candidate, i);
		double evenness = get_evenness(one, samples);
		/* In tenths, so that among near equals the hotter wins: it is surer to be real
		 * work. */
		double score = round(10 * evenness) + 2 * (one->rate >= AMPLE_RATE);

		if (!one->is_out && one->rate >= LEAST_RATE && evenness >= LEAST_EVENNESS &&
		    score > best_score) {
			best = one;
			best_score = score;
		}
	}
	return best;
}

void kerf_advise_choose_point(KerfInquiry *inquiry)
{
	g_autoptr(GArray) candidates = NULL;
	const char *own = inquiry->options->progress ? NULL : find_own_points(inquiry);
	double samples[STRETCHES] = { 0 };
	const Candidate *best;

	inquiry->point = g_strdup(inquiry->options->progress);
	inquiry->has_own_points = own;
	if (inquiry->has_own_points)
		kerf_profile_add_note(inquiry->profile,
				      "the progress point is the program's own %s", own);
	if (inquiry->point || inquiry->has_own_points || !kerf_step_begin(inquiry, STEP, NULL))
		return;
	candidates = list_candidates(inquiry);
	if (!trace(inquiry, candidates, samples) && !kerf_process_count_interruptions())
		trace(inquiry, candidates, samples);
	best = pick(candidates, samples);
	inquiry->point = best ? g_strdup(best->name) : NULL;
	inquiry->is_end_to_end = !best && !inquiry->is_cut && !inquiry->options->server->load &&
				 !kerf_advise_is_one_thread(inquiry) &&
				 END_TO_END_RUNS * inquiry->run_ns < kerf_inquiry_allot(inquiry, 1);
	inquiry->no_point =
		inquiry->is_cut ? "no function was called often and evenly enough to be a progress "
				  "point, in the part that was seen; name one with --progress, or "
				  "give a larger --budget"
				: "no function is called often and evenly enough to be a progress "
				  "point; name one with --progress";
	if (best)
		kerf_profile_add_note(
			inquiry->profile,
			"Kerf chose %s as the progress point, since it is called evenly through "
			"the run, %s times a second; --progress names another",
			best->name, kerf_format_count((uint64_t)best->rate).text);
	if (inquiry->is_end_to_end)
		kerf_profile_add_note(inquiry->profile,
				      "no function is called often and evenly, so Kerf chose the "
				      "end of each run as the progress point");
	kerf_step_end(inquiry, STEP, NULL, NULL);
}
