#include "extract/candidates.h"

#include <inttypes.h>

#include "base/error.h"
#include "target/module.h"
#include "target/plan/hookable.h"
#include "timeline/calls.h"

#define LEAST_COVERAGE_PCT 1.0
/* Two regions may share this much of the smaller one's time, and still both be selected. */
#define OVERLAP_SHARE 0.1

typedef struct {
	KerfModule *module;
	const KerfFunction *function;
	uint64_t samples;
	uint32_t last_stack;
	int region; /* or -1 */
} Candidate;

typedef struct {
	const KerfSymbols *symbols;
	KerfModules *modules;
	GHashTable *by_function;
	GPtrArray *by_location; /* lends them; NULL where there is none */
	uint64_t *weights;      /* by stack */
	uint64_t total;
	KerfTimeline *timeline;
} Survey;

static void add_sample(uint32_t stack, uint32_t weight, void *data)
{
	Survey *survey = data;

	survey->weights[stack] += weight;
	survey->total += weight;
}

static void skip_calls(const KerfCall *calls G_GNUC_UNUSED, size_t count G_GNUC_UNUSED,
		       void *data G_GNUC_UNUSED)
{
}

static bool feed(const KerfPacket *packet, void *data)
{
	return kerf_timeline_feed(((Survey *)data)->timeline, packet, &(KerfEventCounts){ 0 });
}

static bool weigh_stacks(Survey *survey, const KerfRecording *recording, GError **error)
{
	g_autofree uint32_t *functions = g_new0(uint32_t, recording->symbols->hooks->len + 1);
	bool is_read;

	survey->timeline = kerf_timeline_new(recording, (KerfTimelineOptions){
								.functions = functions,
								.function_count = 1,
								.until_ns = UINT64_MAX,
								.visit_calls = skip_calls,
								.visit_sample = add_sample,
								.sample_data = survey,
							});
	is_read = kerf_recording_read(recording, feed, survey, NULL, error);
	kerf_timeline_finish(survey->timeline);
	return is_read;
}

/* NULL unless it has a file that can be read. */
static KerfModule *open_module(const Survey *survey, uint32_t id)
{
	const char *path =
		id ? g_array_index(survey->symbols->modules, KerfStoredModule, id).path : NULL;
	KerfModule *module =
		path && *path == '/' ? kerf_modules_open(survey->modules, path, 0, 0) : NULL;

	return module && module->binary ? module : NULL;
}

static Candidate *get_candidate(Survey *survey, KerfModule *module, const KerfFunction *function)
{
	Candidate *candidate = g_hash_table_lookup(survey->by_function, function);

	if (!candidate) {
		candidate = g_memdup2(
			&(Candidate){ .module = module, .function = function, .region = -1 },
			sizeof(Candidate));
		g_hash_table_insert(survey->by_function, (gpointer)function, candidate);
	}
	return candidate;
}

static void resolve_locations(Survey *survey)
{
	const KerfSymbols *symbols = survey->symbols;

	g_ptr_array_set_size(survey->by_location, (int)symbols->locations->len);
	for (uint32_t i = 1, count; i < symbols->locations->len; i++) {
		const KerfStoredFrame *frames = kerf_symbols_get_frames(symbols, i, &count);
		KerfModule *module =
			open_module(survey, g_array_index(symbols->functions, KerfStoredFunction,
							  frames[count - 1].function)
						    .module);
		const KerfFunction *function =
			module ? kerf_binary_find_function(
					 module->binary,
					 g_array_index(symbols->locations, KerfStoredLocation, i)
						 .address)
			       : NULL;

		if (function && !(function->flags & (KERF_FUNCTION_COLD | KERF_FUNCTION_PLT)))
			survey->by_location->pdata[i] = get_candidate(survey, module, function);
	}
}

/* Innermost first, and each once. */
static GPtrArray *list_stack(Survey *survey, uint32_t stack)
{
	GPtrArray *on_stack = g_ptr_array_new();
	uint32_t mark = stack;

	for (uint32_t at = survey->weights[stack] ? stack : 0; at;
	     at = g_array_index(survey->symbols->stacks, KerfStoredStack, at).caller) {
		Candidate *candidate =
			survey->by_location
				->pdata[g_array_index(survey->symbols->stacks, KerfStoredStack, at)
						.location];

		if (candidate && candidate->last_stack != mark) {
			candidate->last_stack = mark;
			g_ptr_array_add(on_stack, candidate);
		}
	}
	for (guint i = 0; i < on_stack->len; i++)
		((Candidate *)on_stack->pdata[i])->last_stack = 0;
	return on_stack;
}

static int compare_candidates(const void *a, const void *b)
{
	const Candidate *first = *(Candidate *const *)a, *second = *(Candidate *const *)b;

	return (first->samples < second->samples) - (first->samples > second->samples)
		       ?: (first->function->address > second->function->address) -
				  (first->function->address < second->function->address);
}

static bool add_named(Survey *survey, const char *text, GPtrArray *chosen, GError **error)
{
	g_autoptr(KerfSite) site = kerf_site_parse(text, error);
	g_autofree char *hint = NULL;
	bool has_matched = false;

	for (uint32_t i = 1; site && i < survey->symbols->modules->len; i++) {
		KerfModule *module = open_module(survey, i);
		g_autoptr(GPtrArray) functions =
			module ? kerf_site_match(site, module->binary, NULL) : g_ptr_array_new();

		for (guint k = 0; k < functions->len; k++) {
			Candidate *candidate = get_candidate(survey, module, functions->pdata[k]);

			has_matched = true;
			if ((candidate->samples || !kerf_site_is_glob(site)) &&
			    !g_ptr_array_find(chosen, candidate, NULL))
				g_ptr_array_add(chosen, candidate);
		}
	}
	if (!site || has_matched)
		return site;
	hint = kerf_modules_explain_miss(survey->modules, site);
	return kerf_fail(error,
			 "--region %s matches no function in the modules that ran%s%s" KERF_FIX
			 "see the functions with: kerf list PROGRAM",
			 text, hint ? KERF_CAUSE : "", hint ?: "");
}

static bool choose(Survey *survey, const char *const *named, GPtrArray *chosen, GError **error)
{
	GHashTableIter all;
	gpointer value;

	for (uint32_t stack = 1; stack < survey->symbols->stacks->len; stack++) {
		g_autoptr(GPtrArray) on_stack = list_stack(survey, stack);

		for (guint i = 0; i < on_stack->len; i++)
			((Candidate *)on_stack->pdata[i])->samples += survey->weights[stack];
	}
	for (const char *const *text = named; text && *text; text++)
		if (!add_named(survey, *text, chosen, error))
			return false;
	g_hash_table_iter_init(&all, survey->by_function);
	while (!named && g_hash_table_iter_next(&all, NULL, &value))
		if (((Candidate *)value)->samples &&
		    100.0 * (double)((Candidate *)value)->samples >=
			    LEAST_COVERAGE_PCT * (double)survey->total)
			g_ptr_array_add(chosen, value);
	g_ptr_array_sort(chosen, compare_candidates);
	if (chosen->len > KERF_MAX_REGIONS)
		g_ptr_array_set_size(chosen, KERF_MAX_REGIONS);
	return true;
}

static void note_branch(const KerfBranch *branch, void *data)
{
	KerfCode *code = data;
	bool goes_forward = branch->to > branch->from && branch->to < code->address + code->size;

	if (branch->kind == KERF_BRANCH_CALL ||
	    (branch->kind != KERF_BRANCH_ADDRESS_TAKEN && !goes_forward))
		code->bytes = NULL;
}

/* With no loop and no call it is over in nanoseconds, and tracing it would slow all else. */
static bool is_straight(const Candidate *candidate, uint64_t own_samples)
{
	KerfCode code = kerf_hookable_read(candidate->module->binary, candidate->function),
		 seen = code;

	kerf_arch_visit_branches(code, note_branch, &seen);
	return seen.bytes && own_samples == candidate->samples;
}

static void add_region(KerfPlan *plan, Candidate *candidate, uint64_t total)
{
	KerfBinary *binary = candidate->module->binary;
	g_autofree char *site = g_strdup_printf("%s+0x%" PRIx64, candidate->module->name,
						candidate->function->address);
	KerfRegion *region = kerf_plan_add_region(
		plan, kerf_binary_get_function_name(binary, candidate->function),
		candidate->module->name, site);
	KerfHookPlace place = { .function = candidate->function };

	candidate->region = (int)plan->regions->len - 1;
	region->coverage_pct = total ? 100.0 * (double)candidate->samples / (double)total : 0;
	kerf_hookable_check(binary, &place, 1);
	if (place.refusal || place.is_entry_only) {
		region->standing = KERF_REGION_PASSED_OVER;
		kerf_region_set_reason(region, "its calls cannot be timed: %s",
				       place.refusal ?: "it reads its return address");
	}
}

static GArray *relate(Survey *survey, const GPtrArray *chosen, KerfPlan *plan, bool keeps_all)
{
	GArray *sightings = g_array_new(FALSE, FALSE, sizeof(KerfSighting));
	uint64_t shared[KERF_MAX_REGIONS][KERF_MAX_REGIONS] = { 0 }, own[KERF_MAX_REGIONS] = { 0 };

	for (uint32_t stack = 1; stack < survey->symbols->stacks->len; stack++) {
		g_autoptr(GPtrArray) on_stack = list_stack(survey, stack);
		uint64_t inside = 0;

		for (guint i = 0; i < on_stack->len; i++) {
			int region = ((Candidate *)on_stack->pdata[i])->region;

			if (region < 0)
				continue;
			g_array_append_val(sightings, ((KerfSighting){ region, inside,
								       survey->weights[stack] }));
			own[region] += i ? 0 : survey->weights[stack];
			for (uint64_t left = inside; left; left &= left - 1)
				shared[region][__builtin_ctzll(left)] += survey->weights[stack];
			inside |= UINT64_C(1) << region;
		}
	}
	for (guint i = 0; i < chosen->len; i++) {
		const Candidate *candidate = chosen->pdata[i];
		KerfRegion *region = kerf_plan_get_region(plan, i);

		for (guint k = 0; k < chosen->len; k++)
			if ((double)(shared[i][k] + shared[k][i]) >
			    OVERLAP_SHARE * (double)MIN(candidate->samples,
							((Candidate *)chosen->pdata[k])->samples))
				region->overlaps |= UINT64_C(1) << k;
		if (!keeps_all && !region->reason && is_straight(candidate, own[i])) {
			region->standing = KERF_REGION_PASSED_OVER;
			kerf_region_set_reason(region,
					       "its calls are too short to time: it has no loop");
		}
	}
	return sightings;
}

GArray *kerf_candidates_find(const KerfRecording *samples, const KerfExtractOptions *options,
			     KerfPlan *plan, GError **error)
{
	g_autoptr(KerfModules) modules = kerf_modules_new(options->debug_dirs, NULL);
	g_autoptr(GHashTable) by_function = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GPtrArray) by_location = g_ptr_array_new();
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();
	g_autofree uint64_t *weights = g_new0(uint64_t, samples->symbols->stacks->len + 1);
	Survey survey = { .symbols = samples->symbols,
			  .modules = modules,
			  .by_function = by_function,
			  .by_location = by_location,
			  .weights = weights };

	if (!weigh_stacks(&survey, samples, error))
		return NULL;
	resolve_locations(&survey);
	if (!choose(&survey, options->regions, chosen, error))
		return NULL;
	for (guint i = 0; i < chosen->len; i++)
		add_region(plan, chosen->pdata[i], survey.total);
	return relate(&survey, chosen, plan, options->regions);
}
