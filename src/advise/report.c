/* The ranked list, and the answer in one line. */
#include "advise/steps.h"
#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "profile/cells.h"
#include "recording/symbols.h"

#define REBUILD "rebuild"
#define OPTIMISE "optimise"
#define LEAVE "leave"

#define MAX_ADVICE 5
/* Flags that get less than this share of what halving would are not the advice. */
#define WORTHY_SHARE 0.2
/* A shorter run may be all start-up. */
#define LEAST_JUDGED_NS (200 * KERF_NS_PER_MS)
#define MOSTLY_KERNEL_PCT 50
#define MOSTLY_WAITING_SHARE 0.5

#define GAIN .type = KERF_NUMBER, .unit = "%"

static const KerfColumn advice_columns[] = {
	{ "name", KERF_STRING, .key = true, .heading = "function" },
	{ "action", .type = KERF_STRING },
	{ "flags", KERF_STRING, .show = KERF_SHOW_IF_ANY },
	{ "predicted_gain_pct", GAIN, .heading = "predicted" },
	{ "low_pct", GAIN, .show = KERF_SHOW_NEVER },
	{ "high_pct", GAIN, .show = KERF_SHOW_NEVER },
	{ "measured_gain_pct", GAIN, .heading = "measured", .show = KERF_SHOW_IF_ANY },
	{ "measured_low_pct", GAIN, .show = KERF_SHOW_NEVER },
	{ "measured_high_pct", GAIN, .show = KERF_SHOW_NEVER },
	{ "speedup_ratio", KERF_NUMBER, .heading = "speed-up" },
	{ "cpu_pct", GAIN, .heading = "CPU" },
	{ "file", KERF_STRING, .show = KERF_SHOW_WHERE_FILE },
	{ "line", KERF_INTEGER, .show = KERF_SHOW_WHERE_LINE },
	{ "module", KERF_STRING, .show = KERF_SHOW_WHERE_MODULE },
	{ "evidence", KERF_STRING, .show = KERF_SHOW_NEVER },
};
static const KerfSchema advice_schema = {
	"advice", KERF_COLUMNS(advice_columns),
	.title = "What to change, and the cut in the program's time"
};

static const KerfColumn finding_columns[] = {
	{ "name", KERF_STRING, .key = true, .heading = "function" },
	{ "finding", KERF_STRING, .key = true },
};
static const KerfSchema finding_schema = { "findings", KERF_COLUMNS(finding_columns),
					   .title = "Evidence", .compare = KERF_COMPARE_NEVER };

static const KerfColumn step_columns[] = {
	{ "step", KERF_STRING, .key = true },
	{ "name", KERF_STRING, .key = true, .heading = "function" },
	{ "done", .type = KERF_BOOLEAN },
	{ "wall_ns", KERF_INTEGER, .unit = "ns", .additive = true },
	{ "reason", .type = KERF_STRING },
};
static const KerfSchema step_schema = { "steps", KERF_COLUMNS(step_columns), .title = "Steps",
					.on_request = true, .compare = KERF_COMPARE_NEVER };

KerfProfile *kerf_advise_new_profile(void)
{
	KerfProfile *profile = kerf_profile_new("advise");

	kerf_profile_add_table(profile, &advice_schema);
	kerf_profile_add_table(profile, &finding_schema);
	kerf_profile_add_table(profile, &step_schema);
	return profile;
}

static bool is_rebuild(const KerfLead *lead)
{
	return lead->flags && !lead->is_refuted &&
	       lead->predicted.pct >= fmax(KERF_LEAST_GAIN_PCT, WORTHY_SHARE * lead->if_halved.pct);
}

/* The most that it has been shown to offer. */
static double get_worth(const KerfLead *lead)
{
	return is_rebuild(lead) ? fmax(lead->predicted.pct, lead->if_halved.pct)
				: lead->if_halved.pct;
}

static int compare_leads(gconstpointer a, gconstpointer b)
{
	double first = get_worth(*(KerfLead *const *)a), second = get_worth(*(KerfLead *const *)b);

	return (first < second) - (first > second);
}

static void add_advice(const KerfInquiry *inquiry, KerfLead *lead, const char *action)
{
	const KerfTable *functions = inquiry->functions;
	gssize row = kerf_advise_find_function(inquiry, lead->name);
	bool rebuilds = g_str_equal(action, REBUILD);
	KerfGain predicted = rebuilds ? lead->predicted : lead->if_halved;
	KerfGain measured = rebuilds ? lead->measured : KERF_UNKNOWN_GAIN;
	g_autoptr(GString) evidence = g_string_new(NULL);

	if (g_str_equal(action, OPTIMISE) && !lead->mostly_waits)
		kerf_advise_name_busiest_callee(inquiry, lead);
	for (guint i = 0; i < lead->evidence->len; i++) {
		g_string_append_printf(evidence, "%s%s", i ? "; " : "",
				       (char *)lead->evidence->pdata[i]);
		kerf_table_add(kerf_profile_get_table(inquiry->profile, finding_schema.name),
			       kerf_string(lead->name), kerf_string(lead->evidence->pdata[i]));
	}
	kerf_table_add(kerf_profile_get_table(inquiry->profile, advice_schema.name),
		       kerf_string(lead->name), kerf_string(action),
		       kerf_if(rebuilds, kerf_string(lead->flags)), kerf_real(predicted.pct),
		       kerf_real(predicted.low_pct), kerf_real(predicted.high_pct),
		       kerf_real(measured.pct), kerf_real(measured.low_pct),
		       kerf_real(measured.high_pct), kerf_real(rebuilds ? lead->speedup_ratio : 2),
		       kerf_real(lead->cpu_pct),
		       row < 0 ? kerf_null() : kerf_cells_get(functions, row, "file"),
		       row < 0 ? kerf_null() : kerf_cells_get(functions, row, "line"),
		       row < 0 ? kerf_null() : kerf_cells_get(functions, row, "module"),
		       kerf_string(evidence->str));
}

static bool has_enough_samples(const KerfInquiry *inquiry)
{
	return kerf_profile_get_summary(inquiry->samples, "samples").uint >= KERF_FEW_SAMPLES;
}

static void set_headline(const KerfInquiry *inquiry, const KerfLead *best)
{
	KerfProfile *profile = inquiry->profile;
	bool is_measured = best && !isnan(best->measured.pct);
	gssize kernel = kerf_advise_find_function(inquiry, KERF_FRAME_KERNEL);
	double kernel_pct =
		kernel < 0 ? 0 : kerf_cells_get_number(inquiry->functions, kernel, "self_pct");
	bool has_samples = has_enough_samples(inquiry);
	g_autofree char *file = best && is_rebuild(best) ? g_path_get_basename(best->source) : NULL;

	if (file)
		kerf_profile_set_headline(
			profile, "rebuild %s with %s: a faster %s %s the program's time by %.0f%%",
			file, best->flags, best->name, is_measured ? "cut" : "should cut",
			is_measured ? best->measured.pct : best->predicted.pct);
	else if (best)
		kerf_profile_set_headline(
			profile,
			"optimise %s: twice as fast, it %s cut the program's time by %.0f%%",
			best->name, best->if_halved.low_pct > 0 && has_samples ? "would" : "might",
			best->if_halved.pct);
	else if (inquiry->busy_share < MOSTLY_WAITING_SHARE && inquiry->run_ns > LEAST_JUDGED_NS)
		kerf_profile_set_headline(
			profile,
			"the program waits for %.0f%% of its time, so faster code "
			"would gain little",
			100 - 100 * inquiry->busy_share);
	else if (kernel_pct > MOSTLY_KERNEL_PCT && has_samples)
		kerf_profile_set_headline(
			profile,
			"%.0f%% of the CPU time is in the kernel: make fewer system "
			"calls, or touch less new memory",
			kernel_pct);
	else if (!has_samples)
		kerf_profile_set_headline(profile, "the program did too little work to advise on");
	else
		kerf_profile_set_headline(profile,
					  "no one function, made twice as fast, would gain %d%%",
					  KERF_LEAST_GAIN_PCT);
}

static void set_next(const KerfInquiry *inquiry, const KerfLead *best, const char *command)
{
	const KerfServerOptions *server = inquiry->options->server;
	KerfProfile *profile = inquiry->profile;
	gssize row = best ? kerf_advise_find_function(inquiry, best->name) : -1;
	bool waits = best && (row < 0 || best->mostly_waits), rebuilds = best && is_rebuild(best);
	g_autofree char *dir =
		kerf_inquiry_locate(inquiry, waits ? KERF_CAUSAL_DIR : KERF_SAMPLES_DIR);
	g_autofree char *path = kerf_text_quote(rebuilds ? best->tuned : dir),
			*name = kerf_text_quote(best ? best->name : "");

	if (!best)
		kerf_profile_set_next(profile, "kerf report %s   (where does its CPU time go?)",
				      path);
	else if (rebuilds && (server->ready || server->load || inquiry->is_cut))
		kerf_profile_set_next(profile, "kerf report %s   (all flags that were tried)",
				      path);
	else if (rebuilds)
		kerf_profile_set_next(
			profile,
			"kerf hybrid %s -- %s   (more runs, and the lines for CMake or Make)", path,
			command);
	else if (waits)
		kerf_profile_set_next(profile, "kerf report %s --target %s   (its whole curve)",
				      path, name);
	else if (*kerf_cells_get_text(inquiry->functions, row, "file") &&
		 2 * kerf_cells_get_number(inquiry->functions, row, "self_pct") > best->cpu_pct)
		kerf_profile_set_next(profile,
				      "kerf report %s --function %s --table lines   (where in it?)",
				      path, name);
	else
		kerf_profile_set_next(
			profile, "kerf report %s --function %s   (what does it call?)", path, name);
}

static void set_answer(const KerfInquiry *inquiry, const KerfLead *best)
{
	g_autofree char *command =
		kerf_text_join_quoted((const char *const *)inquiry->options->command);

	kerf_profile_set_subtitle(inquiry->profile, "%s   the recordings and codelets are in %s",
				  command, inquiry->options->dir);
	set_headline(inquiry, best);
	set_next(inquiry, best, command);
}

static void copy_table(const KerfProfile *from, const char *name, KerfProfile *to)
{
	const KerfTable *source = from ? kerf_profile_get_table(from, name) : NULL;
	const KerfSchema *schema = source ? kerf_table_get_schema(source) : NULL;
	g_autofree KerfValue *values = schema ? g_new(KerfValue, schema->n_columns) : NULL;
	KerfTable *copy = schema ? kerf_profile_add_table(to, schema) : NULL;

	for (size_t row = 0; copy && row < kerf_table_count_rows(source); row++) {
		for (size_t i = 0; i < schema->n_columns; i++)
			values[i] = kerf_table_get(source, row, i);
		kerf_table_add_row(copy, values, schema->n_columns);
	}
	if (copy)
		kerf_table_set_on_request(copy, true);
}

/* "Leave it" must not come from too few samples, from another phase, or from a lack of CPUs. */
static bool is_to_leave(const KerfInquiry *inquiry, const KerfLead *lead)
{
	const KerfLead *first = inquiry->leads->pdata[0];

	if (!kerf_lead_is_idle(lead) || !has_enough_samples(inquiry))
		return false;
	if (kerf_advise_is_one_thread(inquiry))
		return inquiry->busy_share < MOSTLY_WAITING_SHARE;
	return !inquiry->is_crowded || first->if_halved.low_pct > lead->if_halved.high_pct;
}

void kerf_advise_conclude(KerfInquiry *inquiry)
{
	KerfLead **leads = (KerfLead **)inquiry->leads->pdata;
	const KerfLead *best = NULL;

	g_ptr_array_sort(inquiry->leads, compare_leads);
	for (guint i = 0, count = 0; i < inquiry->leads->len && count < MAX_ADVICE; i++) {
		if (is_to_leave(inquiry, leads[i]) || get_worth(leads[i]) < KERF_LEAST_GAIN_PCT)
			continue;
		add_advice(inquiry, leads[i], is_rebuild(leads[i]) ? REBUILD : OPTIMISE);
		best = best ?: leads[i];
		count++;
	}
	for (guint i = 0; i < inquiry->leads->len; i++)
		if (is_to_leave(inquiry, leads[i]))
			add_advice(inquiry, leads[i], LEAVE);
	if (inquiry->options->server->load && inquiry->busy_share < MOSTLY_WAITING_SHARE)
		kerf_profile_add_note(
			inquiry->profile,
			"the load kept the server busy for only %.0f%% of the time; a "
			"heavier one shows what limits it",
			100 * inquiry->busy_share);
	set_answer(inquiry, best);
	copy_table(inquiry->causal, "curves", inquiry->profile);
	copy_table(inquiry->samples, "stacks", inquiry->profile);
	kerf_profile_set_summary(inquiry->profile, "progress", kerf_string(inquiry->point));
	kerf_profile_set_summary(inquiry->profile, "is_causal", kerf_bool(inquiry->causal));
	kerf_profile_set_summary(inquiry->profile, "run_ns",
				 kerf_if(!inquiry->is_cut, kerf_uint(inquiry->run_ns)));
	kerf_profile_set_summary(inquiry->profile, "wall_ns",
				 kerf_uint(kerf_monotonic_ns() + inquiry->options->budget_ns -
					   inquiry->deadline_ns));
	kerf_profile_set_summary(inquiry->profile, "dir", kerf_string(inquiry->options->dir));
}
