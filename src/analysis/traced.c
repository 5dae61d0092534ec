#include "analysis/traced.h"

#include "analysis/sizes.h"
#include "base/units.h"
#include "stats/histogram.h"

#define RECENT_EDGES 4096

typedef struct {
	uint64_t untimed, left, resumed;
	uint64_t total_ns, self_ns;
	KerfSizes *sizes;
	bool argument_is_signed;
	KerfHistogram durations; /* of the calls that returned */
} Function;

struct KerfTraced {
	KerfCatalog *catalog;
	GPtrArray *functions; /* by number; NULL for those that are not traced */
	GHashTable *sizes;    /* by name, which overloads share */
	KerfEdge *recent_edges[RECENT_EDGES];
};

#define TIME .type = KERF_INTEGER, .unit = "ns", .better = KERF_LOWER

static const KerfColumn columns[] = {
	KERF_FUNCTION_COLUMNS,
	{ "calls", .type = KERF_INTEGER, .additive = true },
	{ "unfinished", .type = KERF_INTEGER, .show = KERF_SHOW_IF_ANY, .additive = true },
	{ "total_ns", TIME },
	{ "self_ns", TIME, .additive = true, .role = KERF_AS_MAIN },
	{ "mean_ns", .type = KERF_NUMBER, .unit = "ns", .better = KERF_LOWER },
	{ "p50_ns", TIME },
	{ "p99_ns", TIME },
	{ "p999_ns", TIME, .show = KERF_SHOW_NEVER },
	{ "max_ns", TIME },
};
static const KerfSchema schema = { "calls", KERF_COLUMNS(columns), .title = "Traced calls" };

static void function_free(gpointer data)
{
	Function *function = data;

	if (function)
		kerf_histogram_clear(&function->durations);
	g_free(function);
}

KerfTraced *kerf_traced_new(KerfCatalog *catalog)
{
	KerfTraced *traced = g_new0(KerfTraced, 1);

	traced->catalog = catalog;
	traced->functions = g_ptr_array_new_with_free_func(function_free);
	traced->sizes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)kerf_sizes_free);
	return traced;
}

void kerf_traced_free(KerfTraced *traced)
{
	if (!traced)
		return;
	g_ptr_array_unref(traced->functions);
	g_hash_table_unref(traced->sizes);
	g_free(traced);
}

void kerf_traced_prepare_function(KerfTraced *traced, uint32_t number)
{
	g_ptr_array_set_size(traced->functions, (int)traced->catalog->entries->len);
	if (!traced->functions->pdata[number])
		traced->functions->pdata[number] = g_new0(Function, 1);
}

uint32_t *kerf_traced_prepare(KerfTraced *traced, const KerfSymbols *symbols,
			      const uint32_t *numbers)
{
	uint32_t *by_hook = kerf_catalog_number_hooks(symbols, numbers);

	for (guint hook = 1; hook < symbols->hooks->len; hook++) {
		const KerfStoredHook *stored = &g_array_index(symbols->hooks, KerfStoredHook, hook);
		Function *function;

		kerf_traced_prepare_function(traced, by_hook[hook]);
		function = traced->functions->pdata[by_hook[hook]];
		function->argument_is_signed |= stored->argument_is_signed;
	}
	return by_hook;
}

static KerfEdge *get_edge(KerfTraced *traced, const KerfCall *call)
{
	KerfEdge **recent =
		&traced->recent_edges[(call->caller * 61 + call->function) % RECENT_EDGES];

	if (G_UNLIKELY(!*recent || (*recent)->caller != call->caller ||
		       (*recent)->callee != call->function))
		*recent = kerf_catalog_get_edge(traced->catalog, call->caller, call->function);
	return *recent;
}

static void add_size(KerfTraced *traced, Function *function, const KerfCall *call)
{
	if (!function->sizes) {
		const char *name = kerf_catalog_get(traced->catalog, call->function)->name;

		if (!g_hash_table_contains(traced->sizes, name))
			g_hash_table_insert(traced->sizes, (gpointer)name, kerf_sizes_new());
		function->sizes = g_hash_table_lookup(traced->sizes, name);
	}
	kerf_sizes_add(function->sizes, call, function->argument_is_signed);
}

static G_GNUC_NO_INLINE void add_unusual(KerfTraced *traced, Function *function,
					 const KerfCall *call)
{
	if (call->how == KERF_CALL_RESUMED)
		function->total_ns += call->is_recursive ? 0 : call->resumed_ns;
	function->untimed += call->how == KERF_CALL_UNTIMED;
	function->left += call->how == KERF_CALL_LEFT;
	function->resumed += call->how == KERF_CALL_RESUMED;
	if (call->has_argument && kerf_catalog_get(traced->catalog, call->function)->is_in_focus)
		add_size(traced, function, call);
}

void kerf_traced_add(const KerfCall *calls, size_t count, void *data)
{
	KerfTraced *traced = data;
	Function **functions = (Function **)traced->functions->pdata;

	for (const KerfCall *call = calls; call < calls + count; call++) {
		Function *function = functions[call->function];
		uint64_t total_ns = call->is_recursive ? 0 : call->duration_ns;

		if (G_UNLIKELY(call->how != KERF_CALL_RETURNED || call->has_argument))
			add_unusual(traced, function, call);
		if (G_LIKELY(call->how == KERF_CALL_RETURNED) || call->how == KERF_CALL_RESUMED)
			kerf_histogram_add(&function->durations, call->duration_ns);
		if (G_UNLIKELY(call->how == KERF_CALL_RESUMED))
			continue;
		function->total_ns += total_ns;
		function->self_ns += call->self_ns;
		if (call->caller) {
			KerfEdge *edge = get_edge(traced, call);

			edge->calls++;
			edge->total_ns += total_ns;
		}
	}
}

KerfTracedTimes kerf_traced_get_times(const KerfTraced *traced, uint32_t number)
{
	const Function *function =
		number < traced->functions->len ? traced->functions->pdata[number] : NULL;

	return function ? (KerfTracedTimes){ function->total_ns, function->self_ns }
			: (KerfTracedTimes){ 0 };
}

static KerfValue quantile(const KerfHistogram *durations, double fraction)
{
	return kerf_if(durations->count, kerf_uint(kerf_histogram_quantile(durations, fraction)));
}

static void report_sizes(const KerfTraced *traced, KerfProfile *profile)
{
	KerfTable *table = kerf_profile_add_table(profile, &kerf_sizes_schema);
	GHashTableIter all;
	gpointer name, sizes;

	g_hash_table_iter_init(&all, traced->sizes);
	while (g_hash_table_iter_next(&all, &name, &sizes))
		if (kerf_sizes_report(sizes, name, table))
			kerf_profile_add_note(profile,
					      "where a function has over 4,096 sizes, near "
					      "ones share a row that shows their mean");
	kerf_table_sort(table, "size", KERF_ASCENDING);
	kerf_table_sort(table, "name", KERF_ASCENDING);
}

uint64_t kerf_traced_report(const KerfTraced *traced, KerfProfile *profile)
{
	KerfTable *table = kerf_profile_add_table(profile, &schema);
	uint64_t calls = 0, untimed = 0, left = 0;

	for (guint number = 1; number < traced->functions->len; number++) {
		const Function *function = traced->functions->pdata[number];
		const KerfHistogram *durations;
		uint64_t entries, unfinished;

		if (!function)
			continue;
		durations = &function->durations;
		entries = durations->count - function->resumed + function->left + function->untimed;
		unfinished = entries - MIN(durations->count, entries);
		calls += entries;
		if (!kerf_catalog_get(traced->catalog, number)->is_in_focus)
			continue;
		untimed += function->untimed;
		left += unfinished - MIN(function->untimed, unfinished);
		kerf_table_add(table,
			       KERF_FUNCTION_VALUES(kerf_catalog_get(traced->catalog, number)),
			       kerf_uint(entries), kerf_uint(unfinished),
			       kerf_uint(function->total_ns), kerf_uint(function->self_ns),
			       kerf_real((double)durations->sum / (double)durations->count),
			       quantile(durations, 0.5), quantile(durations, 0.99),
			       quantile(durations, 0.999), quantile(durations, 1));
	}
	kerf_table_sort(table, "name", KERF_ASCENDING);
	kerf_table_sort(table, "calls", KERF_DESCENDING);
	kerf_table_sort(table, "self_ns", KERF_DESCENDING);
	report_sizes(traced, profile);
	if (left)
		kerf_profile_add_note(
			profile,
			"unfinished calls (%s) were cut off by an exit, an exception, a "
			"longjmp or a gap: their time so far is in total and self only",
			kerf_format_count(left).text);
	if (untimed)
		kerf_profile_add_note(
			profile,
			"calls whose return cannot be hooked (%s), as with setjmp and "
			"dlopen, are counted but not timed",
			kerf_format_count(untimed).text);
	return calls;
}
