/*
 * The machine's speed drifts between two profiles, but functions' shares do not. So each share is
 * multiplied by what the paired runs measured for its side.
 */
#include "history/culprits.h"

#include "base/time.h"
#include "profile/cells.h"
#include "recording/recording.h"
#include "target/run/process.h"

#define SAMPLING "--sample=4999"
#define RECORDING_NS (KERF_NS_PER_SECOND * 4 / 10)
/* For a change of a tenth. A larger one needs fewer. */
#define MOST_SAMPLES 4000
#define LEAST_SAMPLES 200
#define PATIENCE_NS (10 * KERF_NS_PER_SECOND)
#define LEAST_SHARE_PCT 2
#define MAX_ROWS 10

typedef struct {
	char *file;
	uint32_t line;
	double amounts[2]; /* by arm */
} Suspect;

typedef struct {
	const KerfComparison *comparison;
	const KerfTrial *trial;
	GHashTable *suspects; /* by name */
	double totals[2];
} Inquiry;

static const KerfColumn columns[] = {
	{ "job", .type = KERF_STRING, .key = true },
	{ "name", .type = KERF_STRING, .key = true, .heading = "function" },
	{ "metric", .type = KERF_STRING, .key = true, .show = KERF_SHOW_NEVER },
	{ "change_ns", .type = KERF_NUMBER, .unit = "ns", .heading = "time",
	  .show = KERF_SHOW_IF_ANY },
	{ "change_bytes", .type = KERF_INTEGER, .unit = "bytes", .heading = "memory",
	  .show = KERF_SHOW_IF_ANY },
	{ "share_pct", .type = KERF_NUMBER, .unit = "%" },
	{ "file", .type = KERF_STRING, .show = KERF_SHOW_WHERE_FILE },
	{ "line", .type = KERF_INTEGER, .show = KERF_SHOW_WHERE_LINE },
};
static const KerfSchema schema = { "culprits", KERF_COLUMNS(columns),
				   .title = "Where the increase is",
				   .compare = KERF_COMPARE_NEVER };

static void suspect_free(gpointer suspect)
{
	g_free(((Suspect *)suspect)->file);
	g_free(suspect);
}

static double get_mean_wall(const KerfArm *arm)
{
	double sum = 0;

	for (guint i = 0; i < arm->outcomes->len; i++)
		sum += (double)g_array_index(arm->outcomes, KerfOutcome, i).wall_ns;
	return fmax(sum / arm->outcomes->len, KERF_NS_PER_MS);
}

KerfProfile *kerf_culprits_sample(const KerfTrial *trial, guint arm, const char *variable,
				  GError **error)
{
	return kerf_workshop_record(
		trial, arm, SAMPLING, variable,
		(unsigned)ceil(RECORDING_NS / get_mean_wall(kerf_trial_get_arm(trial, arm))),
		error);
}

/* The project's functions, by name: a slower memcpy or a longer vector is their caller's doing. */
static GHashTable *list_own(const KerfSymbols *symbols, const char *top)
{
	GHashTable *own = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (guint i = 1; i < symbols->functions->len; i++) {
		const KerfStoredFunction *function =
			&g_array_index(symbols->functions, KerfStoredFunction, i);
		const char *module =
			g_array_index(symbols->modules, KerfStoredModule, function->module).path;
		const char *file = function->file ?: "";

		if (module && g_str_has_prefix(module, top) && !g_str_has_prefix(file, "/usr/") &&
		    !g_str_has_prefix(file, "/rustc/") && !strstr(function->name, "@plt") &&
		    (*file || !g_hash_table_contains(own, function->name)))
			g_hash_table_insert(own, g_strdelimit(g_strdup(function->name), ";", ','),
					    (gpointer)function);
	}
	return own;
}

static void charge(Inquiry *inquiry, guint arm, GHashTable *own, const char *stack, double amount)
{
	g_auto(GStrv) frames = g_strsplit(*stack ? stack : KERF_FRAME_UNKNOWN, ";", -1);
	const char *top = kerf_trial_get_arm(inquiry->trial, arm)->directory;
	guint count = g_strv_length(frames), at = count;
	const KerfStoredFunction *function = NULL;
	Suspect *suspect;

	while (at && !function)
		function = g_hash_table_lookup(own, frames[--at]);
	at = function ? at : count - 1;
	suspect = g_hash_table_lookup(inquiry->suspects, frames[at]);
	if (!suspect)
		g_hash_table_insert(inquiry->suspects, g_strdup(frames[at]),
				    suspect = g_new0(Suspect, 1));
	if (arm && function && function->file && !suspect->file) {
		suspect->file =
			g_strdup(function->file +
				 (g_str_has_prefix(function->file, top) ? strlen(top) + 1 : 0));
		suspect->line = function->line;
	}
	suspect->amounts[arm] += amount;
	inquiry->totals[arm] += amount;
}

static bool take_stacks(Inquiry *inquiry, guint arm, const KerfProfile *report, const char *name,
			const char *column, GError **error)
{
	const KerfJobTrial *context = inquiry->trial->data;
	g_autoptr(KerfRecording) recording =
		report ? kerf_recording_open(context->workshop->recording, error) : NULL;
	g_autoptr(GHashTable) own =
		recording ? list_own(recording->symbols,
				     kerf_trial_get_arm(inquiry->trial, arm)->directory)
			  : NULL;
	const KerfTable *table = own ? kerf_profile_get_table(report, name) : NULL;

	for (size_t row = 0; row < kerf_cells_count_rows(table); row++)
		charge(inquiry, arm, own, kerf_cells_get_text(table, row, "stack"),
		       kerf_cells_get_number(table, row, column));
	return own;
}

/* A harness runs each benchmark for a fixed time, so only shares within the slow one mean anything.
 */
static char *narrow(const Inquiry *inquiry)
{
	const KerfJobTrial *context = inquiry->trial->data;
	g_autofree char *escaped = g_regex_escape_string(inquiry->comparison->figure->name, -1);

	return context->collector == KERF_COLLECT_RESULTS
		       ? g_strdup_printf("BENCHMARK_FILTER=^%s$", escaped)
		       : NULL;
}

static bool weigh_time(Inquiry *inquiry, double scales[2], GError **error)
{
	const KerfComparison *one = inquiry->comparison;
	double wanted = CLAMP(MOST_SAMPLES * pow(0.1 / one->shift.estimate, 2), LEAST_SAMPLES,
			      MOST_SAMPLES);
	uint64_t deadline = kerf_monotonic_ns() + PATIENCE_NS;
	g_autofree char *variable = narrow(inquiry);
	double before = g_strcmp0(one->figure->unit, "ns")
				? get_mean_wall(kerf_trial_get_arm(inquiry->trial, 0))
				: one->old;

	do {
		for (guint arm = 0; arm < 2; arm++) {
			g_autoptr(KerfProfile) report =
				kerf_culprits_sample(inquiry->trial, arm, variable, error);

			if (!take_stacks(inquiry, arm, report, "stacks", "weight", error))
				return false;
		}
	} while (fmin(inquiry->totals[0], inquiry->totals[1]) < wanted &&
		 kerf_monotonic_ns() < deadline);
	scales[0] = before / inquiry->totals[0];
	scales[1] = before * exp(fabs(one->shift.estimate)) / inquiry->totals[1];
	return true;
}

static bool weigh_memory(Inquiry *inquiry, GError **error)
{
	const char *metric = inquiry->comparison->figure->metric;
	const char *column = g_str_has_prefix(metric, "alloc")  ? "allocated_bytes"
			     : g_str_has_prefix(metric, "leak") ? metric
								: "peak_bytes";

	for (guint arm = 0; arm < 2; arm++) {
		g_autoptr(KerfProfile) report =
			kerf_workshop_record(inquiry->trial, arm, "--heap", NULL, 1, error);

		if (!take_stacks(inquiry, arm, report, "heap_stacks", column, error))
			return false;
	}
	return true;
}

static double get_change(const Suspect *suspect, const double scales[2])
{
	return suspect->amounts[1] * scales[1] - suspect->amounts[0] * scales[0];
}

/* Returns whether there was any. */
static bool add_rows(Inquiry *inquiry, const double scales[2], bool is_memory, KerfTable *table)
{
	double increase = 0;
	const char *name = "";
	GHashTableIter all;
	gpointer key, value;

	for (g_hash_table_iter_init(&all, inquiry->suspects);
	     g_hash_table_iter_next(&all, NULL, &value);)
		increase += fmax(get_change(value, scales), 0);
	for (unsigned row = 0; name && row < MAX_ROWS; row++) {
		double change = increase * LEAST_SHARE_PCT / 100;
		const Suspect *suspect = NULL;

		name = NULL;
		for (g_hash_table_iter_init(&all, inquiry->suspects);
		     g_hash_table_iter_next(&all, &key, &value);) {
			if (get_change(value, scales) > change) {
				change = get_change(suspect = value, scales);
				name = key;
			}
		}
		if (!name)
			break;
		kerf_table_add(table, kerf_string(inquiry->trial->job), kerf_string(name),
			       kerf_string(inquiry->comparison->figure->metric),
			       kerf_if(!is_memory, kerf_real(change)),
			       kerf_if(is_memory, kerf_rounded(change)),
			       kerf_real(100 * change / increase), kerf_string(suspect->file),
			       kerf_if(suspect->line, kerf_uint(suspect->line)));
		g_hash_table_remove(inquiry->suspects, name);
	}
	return increase > 0;
}

static bool is_about_memory(const KerfComparison *one)
{
	return ((const KerfJobTrial *)((const KerfTrial *)one->source)->data)->collector ==
		       KERF_COLLECT_HEAP ||
	       g_str_equal(one->figure->metric, KERF_METRIC_MEMORY);
}

/* Samples see only the time on a CPU. */
static bool is_waiting(const KerfComparison *one, const GArray *comparisons)
{
	for (guint i = 0;
	     i < comparisons->len && g_str_equal(one->figure->metric, KERF_METRIC_WALL); i++) {
		const KerfComparison *other = &g_array_index(comparisons, KerfComparison, i);

		if (other->source == one->source &&
		    g_str_equal(other->figure->metric, KERF_METRIC_CPU) &&
		    g_str_equal(other->name, one->name))
			return other->verdict != KERF_VERDICT_WORSE &&
			       other->old * expm1(other->shift.high) <
				       one->old * expm1(one->shift.low) / 2;
	}
	return false;
}

static void inquire(const KerfComparison *one, const GArray *comparisons, KerfTable *table,
		    KerfProfile *profile)
{
	g_autoptr(GHashTable) suspects =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, suspect_free);
	Inquiry inquiry = { .comparison = one, .trial = one->source, .suspects = suspects };
	const KerfWorkshop *workshop = ((const KerfJobTrial *)inquiry.trial->data)->workshop;
	bool is_memory = is_about_memory(one), is_fine = true;
	g_autoptr(GError) error = NULL;
	double scales[2] = { 1, 1 };

	/* A count that a job reports need have nothing to do with where its time goes. */
	if (!is_memory && one->shift.low == one->shift.high)
		return;
	if (is_waiting(one, comparisons)) {
		kerf_profile_add_note(profile,
				      "the new time of %s is spent waiting, not computing; kerf "
				      "record --trace shows where",
				      one->name);
		return;
	}
	for (guint i = 0; i < 2 && is_fine; i++) {
		const KerfArm *arm = kerf_trial_get_arm(inquiry.trial, i);

		is_fine = !arm->setup ||
			  kerf_launcher_do(workshop->launcher, arm->setup, arm->directory, &error);
	}
	is_fine = is_fine && (is_memory ? weigh_memory(&inquiry, &error)
					: weigh_time(&inquiry, scales, &error));
	if (kerf_process_count_interruptions())
		return;
	if (!is_fine)
		kerf_profile_add_note(profile, "job %s could not be profiled: %s", one->job,
				      g_strdelimit(error->message, "\n", ' '));
	else if (!add_rows(&inquiry, scales, is_memory, table))
		kerf_profile_add_note(profile,
				      is_memory ? "the new memory of %s is not on the heap"
						: "%s is too short to be sampled",
				      one->name);
}

void kerf_culprits_report(const GArray *comparisons, KerfProfile *profile)
{
	KerfTable *table = kerf_profile_add_table(profile, &schema);
	g_autoptr(GHashTable) done = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (guint i = 0; i < comparisons->len && !kerf_process_count_interruptions(); i++) {
		const KerfComparison *one = &g_array_index(comparisons, KerfComparison, i);

		if (one->verdict == KERF_VERDICT_WORSE && one->source &&
		    g_hash_table_add(done, g_strdup_printf("%d%s", is_about_memory(one), one->job)))
			inquire(one, comparisons, table, profile);
	}
}
