#include "analysis/edges.h"

#define EDGE_COLUMNS(other)                                                                        \
	{ "name", .type = KERF_STRING, .key = true, .heading = "function" },                       \
		{ "module", .type = KERF_STRING, .key = true, .show = KERF_SHOW_NEVER,             \
		  .role = KERF_AS_MODULE },                                                        \
		{ other, .type = KERF_STRING, .key = true },                                       \
		{ other "_module", .type = KERF_STRING, .key = true,                               \
		  .show = KERF_SHOW_WHERE_MODULE },                                                \
		{ other "_file", .type = KERF_STRING, .key = true, .show = KERF_SHOW_WHERE_FILE }, \
		{ other "_line", .type = KERF_INTEGER, .key = true,                                \
		  .show = KERF_SHOW_WHERE_LINE },                                                  \
		{ "samples", .type = KERF_INTEGER, .show = KERF_SHOW_NEVER },                      \
		{ "total_pct", .type = KERF_NUMBER, .unit = "%", .heading = "share",               \
		  .show = KERF_SHOW_IF_ANY },                                                      \
		{ "calls", .type = KERF_INTEGER, .show = KERF_SHOW_IF_ANY, .additive = true },     \
	{                                                                                          \
		"total_ns", .type = KERF_INTEGER, .unit = "ns", .show = KERF_SHOW_IF_ANY,          \
			    .role = KERF_AS_MAIN                                                   \
	}

static const KerfColumn caller_columns[] = { EDGE_COLUMNS("caller") };
static const KerfColumn callee_columns[] = { EDGE_COLUMNS("callee") };
static const KerfSchema caller_schema = { "callers", KERF_COLUMNS(caller_columns),
					  .title = "Callers", .compare = KERF_COMPARE_ON_REQUEST };
static const KerfSchema callee_schema = { "callees", KERF_COLUMNS(callee_columns),
					  .title = "Callees", .compare = KERF_COMPARE_ON_REQUEST };

static void add_row(KerfTable *table, const KerfCatalogEntry *function,
		    const KerfCatalogEntry *other, const KerfEdge *edge, uint64_t sampled_ns)
{
	kerf_table_add(table, kerf_string(function->name), kerf_string(function->module),
		       KERF_FUNCTION_VALUES(other), kerf_if(sampled_ns, kerf_uint(edge->samples)),
		       kerf_real(100.0 * (double)edge->sampled_ns / (double)sampled_ns),
		       kerf_if(edge->calls, kerf_uint(edge->calls)),
		       kerf_if(edge->calls, kerf_uint(edge->total_ns)));
}

static void arrange(KerfTable *table, const char *other, bool has_focus)
{
	kerf_table_sort(table, other, KERF_ASCENDING);
	kerf_table_sort(table, "name", KERF_ASCENDING);
	kerf_table_sort(table, "total_ns", KERF_DESCENDING);
	kerf_table_sort(table, "total_pct", KERF_DESCENDING);
	kerf_table_set_on_request(table, !has_focus);
}

void kerf_edges_report(const KerfCatalog *catalog, uint64_t sampled_ns, KerfProfile *profile)
{
	KerfTable *callers = kerf_profile_add_table(profile, &caller_schema);
	KerfTable *callees = kerf_profile_add_table(profile, &callee_schema);
	GHashTableIter edges;
	gpointer value;

	g_hash_table_iter_init(&edges, catalog->edges);
	while (g_hash_table_iter_next(&edges, NULL, &value)) {
		const KerfEdge *edge = value;
		const KerfCatalogEntry *caller = kerf_catalog_get(catalog, edge->caller);
		const KerfCatalogEntry *callee = kerf_catalog_get(catalog, edge->callee);

		if (callee->is_in_focus)
			add_row(callers, callee, caller, edge, sampled_ns);
		if (caller->is_in_focus)
			add_row(callees, caller, callee, edge, sampled_ns);
	}
	arrange(callers, "caller", catalog->focus != NULL);
	arrange(callees, "callee", catalog->focus != NULL);
	if (catalog->focus && !sampled_ns && !kerf_table_count_rows(callers) &&
	    !kerf_table_count_rows(callees))
		kerf_profile_add_note(profile, "none of its callers or callees was traced; a "
					       "recording with --sample shows them");
}
