#include "analysis/sampled.h"

#include "base/hash.h"
#include "base/units.h"
#include "stats/share.h"

/* A module's missing symbols are worth a note from this share of the time on. */
#define NOTEWORTHY_PCT 1.0

typedef struct {
	KerfWeight self, total;
	uint64_t last_stack; /* the one that last counted it, so that recursion counts once */
} Function;

typedef struct {
	uint32_t function, line;
	const char *file;
	KerfWeight weight;
} Line;

#define SHARE .type = KERF_NUMBER, .unit = "%", .better = KERF_LOWER

static const KerfColumn function_columns[] = {
	KERF_FUNCTION_COLUMNS,
	{ "samples", .type = KERF_INTEGER, .show = KERF_SHOW_NEVER, .additive = true },
	{ "self_pct", SHARE, .additive = true },
	{ "margin_pct", .type = KERF_NUMBER, .unit = "%", .heading = "±95%",
	  .show = KERF_SHOW_BARE },
	{ "total_pct", SHARE },
	{ "self_ns", .type = KERF_INTEGER, .unit = "ns", .better = KERF_LOWER,
	  .show = KERF_SHOW_NEVER, .additive = true, .role = KERF_AS_MAIN },
	{ "total_ns", .type = KERF_INTEGER, .unit = "ns", .better = KERF_LOWER,
	  .show = KERF_SHOW_NEVER, .role = KERF_AS_MAIN },
	{ "inlined", .type = KERF_BOOLEAN, .show = KERF_SHOW_NEVER },
};
static const KerfColumn line_columns[] = {
	{ "file", .type = KERF_STRING, .key = true, .show = KERF_SHOW_WHERE_FILE },
	{ "line", .type = KERF_INTEGER, .key = true, .show = KERF_SHOW_WHERE_LINE,
	  .role = KERF_AS_EXACT },
	{ "function", .type = KERF_STRING, .key = true },
	{ "samples", .type = KERF_INTEGER, .additive = true, .role = KERF_AS_MAIN },
	{ "self_pct", SHARE, .additive = true },
};
static const KerfColumn stack_columns[] = {
	{ "stack", .type = KERF_STRING, .key = true },
	{ "weight", .type = KERF_INTEGER, .heading = "samples", .additive = true },
};
static const KerfSchema function_schema = { "functions", KERF_COLUMNS(function_columns),
					    .title = "Sampled functions" };
static const KerfSchema line_schema = { "lines", KERF_COLUMNS(line_columns),
					.title = "Source lines", .on_request = true,
					.compare = KERF_COMPARE_ON_REQUEST };
static const KerfSchema stack_schema = {
	.name = "stacks",
	KERF_COLUMNS(stack_columns),
	.view = KERF_VIEW_FLAME,
	.title = "Stacks",
	.on_request = true,
	.compare = KERF_COMPARE_ON_REQUEST,
};

static guint hash_line(gconstpointer key)
{
	const Line *line = key;

	return kerf_hash_number(kerf_hash_pair(line->function, line->line));
}

static gboolean are_same_line(gconstpointer a, gconstpointer b)
{
	const Line *first = a, *second = b;

	return first->function == second->function && first->line == second->line &&
	       first->file == second->file;
}

KerfSampled *kerf_sampled_new(KerfCatalog *catalog, bool wants_stacks)
{
	KerfSampled *sampled = g_new0(KerfSampled, 1);

	sampled->catalog = catalog;
	sampled->functions = g_array_new(FALSE, TRUE, sizeof(Function));
	sampled->lines = g_hash_table_new_full(hash_line, are_same_line, g_free, NULL);
	if (wants_stacks)
		sampled->stacks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return sampled;
}

void kerf_sampled_free(KerfSampled *sampled)
{
	if (!sampled)
		return;
	g_array_unref(sampled->functions);
	g_hash_table_unref(sampled->lines);
	g_clear_pointer(&sampled->stacks, g_hash_table_unref);
	g_free(sampled);
}

static void add_weight(KerfWeight *sum, KerfWeight weight)
{
	sum->samples += weight.samples;
	sum->ns += weight.ns;
}

static void add_line(KerfSampled *sampled, uint32_t function, const KerfStoredFrame *frame,
		     KerfWeight weight)
{
	Line key = {
		function, frame->line, kerf_catalog_intern(sampled->catalog, frame->file), { 0 }
	};
	Line *line = g_hash_table_lookup(sampled->lines, &key);

	if (!line) {
		line = g_memdup2(&key, sizeof(key));
		g_hash_table_add(sampled->lines, line);
	}
	add_weight(&line->weight, weight);
}

static void add_folded(KerfSampled *sampled, const GArray *path, KerfWeight weight)
{
	GString *text = g_string_new(NULL);
	size_t so_far;

	for (guint i = path->len; i--;)
		kerf_catalog_fold(sampled->catalog, g_array_index(path, uint32_t, i), text);
	so_far = GPOINTER_TO_SIZE(g_hash_table_lookup(sampled->stacks, text->str));
	g_hash_table_insert(sampled->stacks, g_string_free(text, FALSE),
			    GSIZE_TO_POINTER(so_far + weight.samples));
}

/* @path holds function numbers, innermost first. */
static void add_path(KerfSampled *sampled, const GArray *path, KerfWeight weight)
{
	const uint32_t *numbers = (const uint32_t *)path->data;
	const KerfCatalogEntry *outermost =
		kerf_catalog_get(sampled->catalog, numbers[path->len - 1]);
	uint64_t stack = ++sampled->stack_count;
	bool is_in_focus = false;

	add_weight(&sampled->all, weight);
	add_weight(&g_array_index(sampled->functions, Function, numbers[0]).self, weight);
	if (g_str_equal(outermost->name, KERF_FRAME_CUT))
		add_weight(&sampled->cut, weight);
	for (guint i = 0; i < path->len; i++) {
		Function *function = &g_array_index(sampled->functions, Function, numbers[i]);
		KerfEdge *edge =
			i ? kerf_catalog_get_edge(sampled->catalog, numbers[i], numbers[i - 1])
			  : NULL;

		if (function->last_stack != stack)
			add_weight(&function->total, weight);
		function->last_stack = stack;
		is_in_focus |= kerf_catalog_get(sampled->catalog, numbers[i])->is_in_focus;
		if (edge && edge->last_stack != stack) {
			edge->last_stack = stack;
			edge->samples += weight.samples;
			edge->sampled_ns += weight.ns;
		}
	}
	if (sampled->stacks && is_in_focus)
		add_folded(sampled, path, weight);
}

void kerf_sampled_add(KerfSampled *sampled, const KerfSymbols *symbols, const uint32_t *numbers,
		      const uint64_t *weights, uint64_t period_ns)
{
	const KerfStoredStack *stacks = (const KerfStoredStack *)symbols->stacks->data;
	g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	g_array_set_size(sampled->functions, sampled->catalog->entries->len);
	for (uint32_t id = 1; id < symbols->stacks->len; id++) {
		KerfWeight weight = { weights[id], weights[id] * period_ns };

		if (!weight.samples)
			continue;
		g_array_set_size(path, 0);
		for (uint32_t at = id; at; at = stacks[at].caller) {
			uint32_t count;
			const KerfStoredFrame *frames =
				kerf_symbols_get_frames(symbols, stacks[at].location, &count);

			if (at == id && frames->file && frames->line &&
			    kerf_catalog_get(sampled->catalog, numbers[frames->function])
				    ->is_in_focus)
				add_line(sampled, numbers[frames->function], frames, weight);
			for (uint32_t i = 0; i < count; i++)
				g_array_append_val(path, numbers[frames[i].function]);
		}
		add_path(sampled, path, weight);
	}
}

static double share(const KerfSampled *sampled, KerfWeight weight)
{
	return 100.0 * (double)weight.ns / (double)sampled->all.ns;
}

static double margin(const KerfSampled *sampled, KerfWeight weight)
{
	double samples = (double)sampled->all.samples;
	double effective = samples * samples / sampled->squared_weights;

	return kerf_share_margin_pct(llround(effective * share(sampled, weight) / 100),
				     llround(effective));
}

static void report_functions(const KerfSampled *sampled, KerfTable *table)
{
	for (guint number = 1; number < sampled->functions->len; number++) {
		const Function *function = &g_array_index(sampled->functions, Function, number);
		const KerfCatalogEntry *entry = kerf_catalog_get(sampled->catalog, number);

		if (function->total.samples && entry->is_in_focus)
			kerf_table_add(table, KERF_FUNCTION_VALUES(entry),
				       kerf_uint(function->self.samples),
				       kerf_real(share(sampled, function->self)),
				       kerf_real(margin(sampled, function->self)),
				       kerf_real(share(sampled, function->total)),
				       kerf_uint(function->self.ns), kerf_uint(function->total.ns),
				       kerf_bool(!entry->has_own_code));
	}
	kerf_table_sort(table, "name", KERF_ASCENDING);
	kerf_table_sort(table, "total_ns", KERF_DESCENDING);
	kerf_table_sort(table, "self_ns", KERF_DESCENDING);
}

static void report_lines(const KerfSampled *sampled, KerfTable *table)
{
	GHashTableIter lines;
	gpointer key;

	g_hash_table_iter_init(&lines, sampled->lines);
	while (g_hash_table_iter_next(&lines, &key, NULL)) {
		const Line *line = key;

		kerf_table_add(
			table, kerf_string(line->file), kerf_uint(line->line),
			kerf_string(kerf_catalog_get(sampled->catalog, line->function)->name),
			kerf_uint(line->weight.samples), kerf_real(share(sampled, line->weight)));
	}
	kerf_table_sort(table, "line", KERF_ASCENDING);
	kerf_table_sort(table, "file", KERF_ASCENDING);
	kerf_table_sort(table, "self_pct", KERF_DESCENDING);
}

static void report_stacks(const KerfSampled *sampled, KerfTable *table)
{
	GHashTableIter stacks;
	gpointer text, weight;

	g_hash_table_iter_init(&stacks, sampled->stacks);
	while (g_hash_table_iter_next(&stacks, &text, &weight))
		kerf_table_add(table, kerf_string(text), kerf_uint(GPOINTER_TO_SIZE(weight)));
	kerf_table_sort(table, "stack", KERF_ASCENDING);
	kerf_table_sort(table, "weight", KERF_DESCENDING);
}

static void note_missing_symbols(const KerfSampled *sampled, KerfProfile *profile)
{
	g_autoptr(GHashTable) unnamed_ns = g_hash_table_new(NULL, NULL);

	for (guint number = 1; number < sampled->functions->len; number++) {
		const KerfCatalogEntry *entry = kerf_catalog_get(sampled->catalog, number);
		KerfWeight weight = g_array_index(sampled->functions, Function, number).self;

		if (!entry->lacks_symbols ||
		    (!strstr(entry->name, "+0x") && !g_str_equal(entry->name, KERF_FRAME_UNKNOWN)))
			continue;
		weight.ns += GPOINTER_TO_SIZE(g_hash_table_lookup(unnamed_ns, entry->module));
		g_hash_table_insert(unnamed_ns, (gpointer)entry->module,
				    GSIZE_TO_POINTER(weight.ns));
		if (share(sampled, weight) >= NOTEWORTHY_PCT)
			kerf_profile_add_note(profile,
					      "%s has no symbols; record with --debug-dir or "
					      "DEBUGINFOD_URLS to name its functions",
					      entry->module);
	}
}

void kerf_sampled_report(const KerfSampled *sampled, KerfProfile *profile)
{
	report_functions(sampled, kerf_profile_add_table(profile, &function_schema));
	report_lines(sampled, kerf_profile_add_table(profile, &line_schema));
	if (sampled->stacks)
		report_stacks(sampled, kerf_profile_add_table(profile, &stack_schema));
	note_missing_symbols(sampled, profile);
	if (share(sampled, sampled->cut) >= NOTEWORTHY_PCT)
		kerf_profile_add_note(profile,
				      "%s of the stacks start at " KERF_FRAME_CUT
				      ": they were too deep, "
				      "or ran through code with no unwind table, so outer callers' "
				      "totals are low",
				      kerf_format_percent(share(sampled, sampled->cut)).text);
}
