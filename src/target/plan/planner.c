#include "target/plan/planner.h"

#include "arch/stubs.h"
#include "target/plan/allocators.h"
#include "target/plan/hookable.h"
#include "target/plan/probes.h"
#include "target/plan/services.h"
#include "target/plan/system_calls.h"
#include "wire/ring.h"

struct KerfPlanner {
	KerfNotes *notes;
	bool uses_timers, wraps_allocators, hooks_exec;
	GArray *scores;
	KerfHooks *hooks;
	GHashTable *plans; /* by module and the sites that apply to it */
};

/* What is wanted of one function. */
typedef struct {
	const KerfFunction *function;
	const KerfService *service;
	GPtrArray *scores; /* of the sites that match it */
	const KerfFunction *named;
} Wish;

KerfPlanner *kerf_planner_new(const char *const *sites, const char *const *transactions,
			      KerfNotes *notes, GError **error)
{
	GArray *scores = kerf_scores_new(sites, transactions, error);
	KerfPlanner *planner;

	if (!scores)
		return NULL;
	planner = g_new0(KerfPlanner, 1);
	planner->notes = notes;
	planner->scores = scores;
	planner->hooks = kerf_hooks_new();
	planner->plans = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
					       (GDestroyNotify)g_bytes_unref);
	return planner;
}

void kerf_planner_free(KerfPlanner *planner)
{
	if (!planner)
		return;
	g_array_unref(planner->scores);
	kerf_hooks_free(planner->hooks);
	g_hash_table_unref(planner->plans);
	g_free(planner);
}

void kerf_planner_use_timers(KerfPlanner *planner)
{
	planner->uses_timers = true;
}

void kerf_planner_flag_bounds(KerfPlanner *planner)
{
	planner->hooks->bound_flag = KERF_TAG_BOUND;
}

void kerf_planner_wrap_allocators(KerfPlanner *planner)
{
	planner->wraps_allocators = true;
}

void kerf_planner_make_causal(KerfPlanner *planner)
{
	planner->hooks->is_causal = true;
}

bool kerf_planner_hooks_exec(const KerfPlanner *planner)
{
	return planner->hooks_exec;
}

const KerfHooks *kerf_planner_get_hooks(const KerfPlanner *planner)
{
	return planner->hooks;
}

const GArray *kerf_planner_get_scores(const KerfPlanner *planner)
{
	return planner->scores;
}

/* A glob that names no module looks beyond the main program only if it finds nothing there. */
static bool applies(const KerfSiteScore *score, const KerfModule *module, const KerfModule *program)
{
	return module == program || !kerf_site_is_glob(score->site) ||
	       kerf_site_names_module(score->site) ||
	       !g_hash_table_contains(score->modules, program);
}

static void wish_free(gpointer data)
{
	Wish *wish = data;

	g_ptr_array_unref(wish->scores);
	g_free(wish);
}

static Wish *get_wish(GHashTable *wishes, const KerfFunction *function)
{
	Wish *wish = g_hash_table_lookup(wishes, function);

	if (!wish) {
		wish = g_new0(Wish, 1);
		wish->function = function;
		wish->scores = g_ptr_array_new();
		g_hash_table_insert(wishes, (gpointer)function, wish);
	}
	return wish;
}

static void wish_for_site(GHashTable *wishes, KerfSiteScore *score, KerfModule *module,
			  const char *loaded_as)
{
	g_autoptr(GPtrArray) matches = kerf_site_match(score->site, module->binary, loaded_as);

	if (matches->len)
		g_hash_table_add(score->modules, module);
	for (guint i = 0; i < matches->len; i++) {
		const KerfFunction *named = matches->pdata[i];
		g_autoptr(GPtrArray) bodies = kerf_hookable_find_bodies(module->binary, named);

		for (guint j = 0; j < bodies->len; j++) {
			Wish *wish = get_wish(wishes, bodies->pdata[j]);

			if (!wish->named || named != wish->function)
				wish->named = named;
			g_ptr_array_add(wish->scores, score);
		}
	}
}

static uint32_t get_hook_id(KerfPlanner *planner, KerfModule *module, const Wish *wish)
{
	KerfHook hook = { .module = module,
			  .function = wish->function,
			  .named = wish->named,
			  .name = kerf_binary_get_function_name(module->binary, wish->named) };

	return kerf_hooks_intern(planner->hooks, hook, wish->scores);
}

static void add_argument(KerfPlanner *planner, KerfModule *module, const Wish *wish,
			 struct kerf_wire_hook *hook)
{
	for (guint i = 0; i < wish->scores->len; i++) {
		const KerfSite *site = ((KerfSiteScore *)wish->scores->pdata[i])->site;
		g_autoptr(GError) error = NULL;
		KerfArgument argument;

		if (!kerf_site_has_argument(site))
			continue;
		if (!kerf_site_find_argument(site, module->binary, wish->function, &argument,
					     &error)) {
			kerf_notes_warn(planner->notes, "%s", error->message);
			continue;
		}
		if (hook->tag & KERF_TAG_ARGUMENT) {
			if (argument.slot != hook->argument_slot)
				kerf_notes_warn(
					planner->notes,
					"only one argument of a function can be kept, so %s "
					"gets the one that was asked for first",
					kerf_site_get_text(site));
			continue;
		}
		hook->tag |= KERF_TAG_ARGUMENT;
		hook->argument_slot = argument.slot;
		hook->argument_bytes = argument.bytes;
		hook->argument_is_signed = argument.is_signed;
		hook->argument_by_reference = argument.by_reference;
	}
}

static void add_tracing(KerfPlanner *planner, KerfStubs *stubs, KerfModule *module,
			const Wish *wish, bool is_entry_only)
{
	struct kerf_wire_hook hook = { .tag = KERF_TAG_ENTER | get_hook_id(planner, module, wish) };
	bool is_marked = kerf_hooks_get(planner->hooks, hook.tag & KERF_TAG_NUMBER)->marks;

	if (is_entry_only || (planner->hooks->is_causal && !is_marked))
		hook.tag |= KERF_TAG_NO_EXIT;
	if (is_marked)
		hook.tag |= planner->hooks->bound_flag;
	add_argument(planner, module, wish, &hook);
	kerf_hooks_get(planner->hooks, hook.tag & KERF_TAG_NUMBER)->argument_is_signed |=
		hook.argument_is_signed;
	kerf_stubs_add_hook(stubs,
			    hook.tag & (KERF_TAG_NO_EXIT | KERF_TAG_ARGUMENT)
				    ? KERF_SERVICE_ENTER_GENERAL
				    : KERF_SERVICE_ENTER,
			    hook);
}

static void add_stub(KerfPlanner *planner, KerfStubs *stubs, KerfModule *module, const Wish *wish,
		     const KerfHookPlace *place)
{
	const KerfService *service = wish->service;

	kerf_stubs_begin(stubs, place->displacement.moved);
	if (wish->scores->len)
		add_tracing(planner, stubs, module, wish, place->is_entry_only);
	if (service && !service->notice) {
		planner->hooks_exec |= service->service == KERF_SERVICE_EXECVE;
		kerf_stubs_replace(stubs, service->service);
		return;
	}
	if (service)
		kerf_stubs_add_hook(stubs, service->service,
				    (struct kerf_wire_hook){ .tag = service->notice });
	kerf_stubs_resume(stubs, &place->displacement);
}

static void keep_score(KerfPlanner *planner, KerfModule *module, const Wish *wish,
		       const KerfHookPlace *place)
{
	const char *refusal = place->refusal;
	const char *name =
		refusal ? kerf_binary_get_function_name(module->binary, wish->function) : NULL;

	if (refusal && wish->service && wish->service->loss)
		kerf_notes_warn(planner->notes, "%s, because %s:%s cannot be hooked: %s",
				wish->service->loss, module->name, wish->service->symbol, refusal);
	for (guint i = 0; i < wish->scores->len; i++) {
		KerfSiteScore *score = wish->scores->pdata[i];
		bool is_glob = kerf_site_is_glob(score->site);

		if (!(place->is_fragment && is_glob) &&
		    kerf_score_count(score, wish->function, name, refusal) && refusal && !is_glob)
			kerf_notes_warn(planner->notes, "cannot trace %s in %s: %s", name,
					module->name, refusal);
	}
}

static int compare_places(const void *a, const void *b)
{
	const KerfFunction *first = ((const KerfHookPlace *)a)->function;
	const KerfFunction *second = ((const KerfHookPlace *)b)->function;

	return (first > second) - (first < second);
}

/* The loader waits for nobody, and the runtime makes its calls for itself. */
static GArray *find_system_calls(KerfPlanner *planner, KerfModule *module, KerfHookPlace *places,
				 size_t count)
{
	unsigned missed = 0;
	GArray *windows = planner->hooks->is_causal && !module->is_runtime &&
					  !g_str_has_prefix(module->name, "ld-linux")
				  ? kerf_system_calls_find(module->binary, places, count, &missed)
				  : g_array_new(FALSE, FALSE, sizeof(KerfCode));

	if (missed)
		kerf_notes_add(planner->notes,
			       "%u of the system calls in %s cannot be patched, so a wait in one "
			       "of them would not be understood",
			       missed, module->name);
	return windows;
}

/* Those from *@next on that lie before @end. */
static void wrap_system_calls(KerfStubs *stubs, const GArray *windows, guint *next, uint64_t end)
{
	for (; *next < windows->len && g_array_index(windows, KerfCode, *next).address < end;
	     ++*next) {
		KerfCode window = g_array_index(windows, KerfCode, *next);

		kerf_stubs_begin(stubs, window);
		kerf_stubs_resume(stubs,
				  &(KerfDisplacement){ .entry = window.address, .moved = window });
	}
}

static GBytes *grant(KerfPlanner *planner, KerfModule *module, GHashTable *wishes)
{
	guint count, next_window = 0;
	g_autofree gpointer *functions = g_hash_table_get_keys_as_array(wishes, &count);
	g_autofree KerfHookPlace *places = g_new0(KerfHookPlace, count + 1);
	g_autoptr(GArray) probes =
		kerf_probes_plan(module, planner->scores, planner->hooks, planner->notes);
	g_autoptr(KerfStubs) stubs = kerf_stubs_new(probes, planner->hooks->is_causal);
	g_autoptr(GArray) windows = NULL;

	for (guint i = 0; i < count; i++)
		places[i].function = functions[i];
	qsort(places, count, sizeof(*places), compare_places);
	if (count)
		kerf_hookable_check(module->binary, places, count);
	windows = find_system_calls(planner, module, places, count);
	for (const KerfHookPlace *place = places; place < places + count; place++) {
		const Wish *wish = g_hash_table_lookup(wishes, place->function);

		keep_score(planner, module, wish, place);
		wrap_system_calls(stubs, windows, &next_window, place->function->address);
		if (!place->refusal)
			add_stub(planner, stubs, module, wish, place);
	}
	wrap_system_calls(stubs, windows, &next_window, UINT64_MAX);
	return kerf_stubs_finish(stubs);
}

GBytes *kerf_planner_plan(KerfPlanner *planner, KerfModule *module, const char *loaded_as,
			  KerfModule *program)
{
	g_autoptr(GHashTable) wishes = g_hash_table_new_full(NULL, NULL, NULL, wish_free);
	g_autoptr(GString) key = g_string_new(NULL);
	g_autoptr(GArray) services = NULL;
	KerfSiteScore *scores = (KerfSiteScore *)planner->scores->data;
	gpointer plan;

	for (guint i = 0; i < planner->scores->len; i++)
		g_string_append_c(key, applies(&scores[i], module, program) ? '+' : '-');
	g_string_append_printf(key, "%u/%s", module->index, loaded_as);
	if (g_hash_table_lookup_extended(planner->plans, key->str, NULL, &plan))
		return plan;

	for (guint i = 0; i < planner->scores->len; i++)
		if (key->str[i] == '+')
			wish_for_site(wishes, &scores[i], module, loaded_as);
	services = kerf_services_find(module->binary, planner->scores->len, planner->uses_timers);
	if (planner->wraps_allocators)
		kerf_allocators_find(module->binary, module == program, services);
	for (guint i = 0; i < services->len; i++) {
		const KerfServiceUse *use = &g_array_index(services, KerfServiceUse, i);

		get_wish(wishes, use->function)->service = use->service;
	}
	plan = grant(planner, module, wishes);
	g_hash_table_insert(planner->plans, g_strdup(key->str), plan);
	return plan;
}
