#include <math.h>

#include "analysis/heap/allocated.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/cells.h"

/* A module's missing lines are worth a note from this share of the peak or the allocations on. */
#define NOTEWORTHY_SHARE 0.05
#define SYSTEM_MODULES "libc.so.6", "ld-linux-x86-64.so.2", "libstdc++.so.6"

#define COUNTED .type = KERF_INTEGER, .better = KERF_LOWER, .additive = true
#define BYTES COUNTED, .unit = "bytes"
#define TOTAL_COLUMNS                                                                              \
	{ "peak_bytes", BYTES, .heading = "at peak", .role = KERF_AS_MAIN },                       \
		{ "allocated_bytes", BYTES, .role = KERF_AS_MAIN },                                \
		{ "allocations", COUNTED, .role = KERF_AS_MAIN },                                  \
		{ "temporary_allocations", COUNTED, .heading = "temporary" },                      \
		{ "leaked_bytes", BYTES },                                                         \
	{                                                                                          \
		"leaked_allocations", COUNTED, .show = KERF_SHOW_NEVER                             \
	}
#define TOTAL_VALUES(total)                                                                        \
	kerf_uint((total)->peak_bytes), kerf_uint((total)->allocated_bytes),                       \
		kerf_uint((total)->allocations), kerf_uint((total)->temporary_allocations),        \
		kerf_uint((total)->leaked_bytes), kerf_uint((total)->leaked_allocations)

static const KerfColumn site_columns[] = {
	{ "function", .type = KERF_STRING, .key = true },
	{ "module", .type = KERF_STRING, .key = true, .show = KERF_SHOW_WHERE_MODULE },
	{ "file", .type = KERF_STRING, .key = true, .show = KERF_SHOW_WHERE_FILE },
	{ "line", .type = KERF_INTEGER, .key = true, .show = KERF_SHOW_WHERE_LINE },
	TOTAL_COLUMNS,
	{ "margin_pct", .type = KERF_NUMBER, .unit = "%", .heading = "±95%",
	  .show = KERF_SHOW_IF_ANY },
};
static const KerfColumn stack_columns[] = {
	{ "stack", .type = KERF_STRING, .key = true },
	TOTAL_COLUMNS,
};
static const KerfColumn size_columns[] = {
	{ "min_bytes", .type = KERF_INTEGER, .unit = "bytes", .key = true, .heading = "from" },
	{ "max_bytes", .type = KERF_INTEGER, .unit = "bytes", .key = true, .heading = "to" },
	{ "allocations", COUNTED, .show = KERF_SHOW_BAR },
	{ "allocated_bytes", BYTES },
};
static const KerfColumn point_columns[] = {
	{ "time_ns", .type = KERF_INTEGER, .unit = "ns", .key = true },
	{ "live_bytes", .type = KERF_INTEGER, .unit = "bytes" },
	{ "highest_bytes", .type = KERF_INTEGER, .unit = "bytes", .show = KERF_SHOW_BAR },
};
static const KerfSchema site_schema = { "heap", KERF_COLUMNS(site_columns),
					.title = "Allocations" };
static const KerfSchema stack_schema = {
	"heap_stacks",           KERF_COLUMNS(stack_columns),
	.view = KERF_VIEW_FLAME, .title = "Allocations by stack",
	.on_request = true,      .compare = KERF_COMPARE_ON_REQUEST
};
static const KerfSchema size_schema = { "heap_sizes",
					KERF_COLUMNS(size_columns),
					.view = KERF_VIEW_HISTOGRAM,
					.title = "Sizes of blocks",
					.on_request = true,
					.compare = KERF_COMPARE_ON_REQUEST };
static const KerfSchema point_schema = { "heap_over_time",         KERF_COLUMNS(point_columns),
					 .view = KERF_VIEW_SERIES, .title = "Live bytes over time",
					 .on_request = true,       .compare = KERF_COMPARE_NEVER };

static void sort(KerfTable *table, const char *name)
{
	kerf_table_sort(table, name, KERF_ASCENDING);
	kerf_table_sort(table, "allocated_bytes", KERF_DESCENDING);
	kerf_table_sort(table, "peak_bytes", KERF_DESCENDING);
}

/* As for a Poisson count of samples. Large blocks are all taken, so it errs on the wide side. */
static double get_margin_pct(const KerfHeapTotal *total)
{
	return 196 / sqrt(MAX((double)total->allocated_bytes / KERF_HEAP_SAMPLE_BYTES, 1));
}

static void note_missing_lines(const KerfAllocated *allocated, const KerfHeapSite *site,
			       KerfProfile *profile)
{
	const char *module = kerf_catalog_get(allocated->catalog, site->frame.function)->module;

	if (module && !site->frame.file &&
	    !g_strv_contains((const char *[]){ SYSTEM_MODULES, NULL }, module) &&
	    ((double)site->total.peak_bytes >
		     NOTEWORTHY_SHARE * (double)allocated->all.peak_bytes ||
	     (double)site->total.allocations >
		     NOTEWORTHY_SHARE * (double)allocated->all.allocations))
		kerf_profile_add_note(
			profile,
			"%s has no debug information, so its sites have no lines; build it with "
			"-g, or record with --debug-dir or DEBUGINFOD_URLS",
			module);
}

static void report_sites(const KerfAllocated *allocated, KerfProfile *profile)
{
	KerfTable *table = kerf_profile_add_table(profile, &site_schema);
	GHashTableIter sites;
	gpointer key;

	g_hash_table_iter_init(&sites, allocated->sites);
	while (g_hash_table_iter_next(&sites, &key, NULL)) {
		const KerfHeapSite *site = key;
		const KerfCatalogEntry *entry =
			kerf_catalog_get(allocated->catalog, site->frame.function);

		kerf_table_add(
			table, kerf_string(entry->name), kerf_string(entry->module),
			kerf_string(site->frame.file),
			kerf_if(site->frame.line, kerf_uint(site->frame.line)),
			TOTAL_VALUES(&site->total),
			kerf_if(allocated->is_sampled, kerf_real(get_margin_pct(&site->total))));
		note_missing_lines(allocated, site, profile);
	}
	kerf_table_sort(table, "line", KERF_ASCENDING);
	sort(table, "function");
}

static void add_stack(gpointer stack, gpointer total, gpointer table)
{
	kerf_table_add(table, kerf_string(stack), TOTAL_VALUES((KerfHeapTotal *)total));
}

static void report_sizes(const KerfAllocated *allocated, KerfTable *table)
{
	for (unsigned bits = 0; bits < KERF_HEAP_SIZE_CLASSES; bits++) {
		uint64_t most = UINT64_C(1) << bits;

		if (allocated->sizes[bits].allocations)
			kerf_table_add(table, kerf_uint(bits ? most / 2 + 1 : 0), kerf_uint(most),
				       kerf_uint(allocated->sizes[bits].allocations),
				       kerf_uint(allocated->sizes[bits].bytes));
	}
}

static void report_points(const KerfAllocated *allocated, KerfTable *table)
{
	for (guint i = 0; i < allocated->points->len; i++) {
		const KerfHeapPoint *point = &g_array_index(allocated->points, KerfHeapPoint, i);

		kerf_table_add(table, kerf_uint(point->ns), kerf_uint(point->live_bytes),
			       kerf_uint(point->highest_bytes));
	}
	kerf_table_sort(table, "time_ns", KERF_ASCENDING);
}

static void note_trust(const KerfAllocated *allocated, KerfProfile *profile)
{
	const KerfReportOptions *options = allocated->options;

	if (allocated->is_sampled)
		kerf_profile_add_note(
			profile,
			"the heap was sampled about once in %s, so its figures are estimates",
			kerf_format_bytes(KERF_HEAP_SAMPLE_BYTES).text);
	if (allocated->left_out.allocations && !options->function)
		kerf_profile_add_note(
			profile,
			"%s allocations of %s are left out, except from heap_sizes and "
			"heap_over_time",
			kerf_format_count(allocated->left_out.allocations).text,
			kerf_format_bytes((double)allocated->left_out.allocated_bytes).text);
	if (options->thread || options->since_ns || options->until_ns)
		kerf_profile_add_note(profile, "the heap's sums are of all threads and the whole "
					       "run; --heap=events and --events give a part");
	if (allocated->recordings > 1)
		kerf_profile_add_note(profile, "peak_bytes adds up the peaks of %u recordings",
				      allocated->recordings);
}

bool kerf_allocated_report(const KerfAllocated *allocated, KerfProfile *profile, GError **error)
{
	const char *unused = kerf_frame_rules_find_unused(allocated->rules);

	if (unused && !allocated->recordings)
		return kerf_fail(
			error,
			"--wrapper, --exclude and --exclude-file are for heap profiles" KERF_FIX
			"record with --heap");
	if (unused)
		kerf_profile_add_note(profile,
				      "%s matches nothing on any allocation's stack; --table "
				      "heap_stacks lists them",
				      unused);
	report_sites(allocated, profile);
	if (!allocated->options->skips_stacks) {
		KerfTable *stacks = kerf_profile_add_table(profile, &stack_schema);

		g_hash_table_foreach(allocated->stacks, add_stack, stacks);
		sort(stacks, "stack");
	}
	report_sizes(allocated, kerf_profile_add_table(profile, &size_schema));
	report_points(allocated, kerf_profile_add_table(profile, &point_schema));
	if (!allocated->recordings)
		return true;
#define SUMMARIZE(name) kerf_profile_set_summary(profile, #name, kerf_uint(allocated->all.name));
	KERF_HEAP_TOTAL_FIELDS(SUMMARIZE)
	note_trust(allocated, profile);
	return true;
}

void kerf_allocated_conclude(const KerfAllocated *allocated, const char *again,
			     KerfProfile *profile)
{
	const KerfTable *table = kerf_profile_get_table(profile, "heap");
	const KerfHeapTotal *all = &allocated->all;
	g_autofree char *name = NULL;

	if (!kerf_cells_count_rows(table)) {
		kerf_profile_set_headline(
			profile, allocated->left_out.allocations
					 ? "no allocation is within that selection"
				 : allocated->is_sampled ? "too little was allocated to be sampled"
							 : "nothing was allocated");
		kerf_profile_set_next(profile, "%s --table threads", again);
		return;
	}
	name = kerf_text_quote(kerf_cells_get_text(table, 0, "function"));
	kerf_profile_set_headline(
		profile, "%s holds %s of %s at the heap's peak; %s allocations, %s leaked",
		kerf_cells_get_text(table, 0, "function"),
		kerf_format_bytes(kerf_cells_get_number(table, 0, "peak_bytes")).text,
		kerf_format_bytes((double)all->peak_bytes).text,
		kerf_format_count(all->allocations).text,
		kerf_format_bytes((double)all->leaked_bytes).text);
	kerf_profile_set_next(profile, "%s --wrapper %s   (for whom?)", again, name);
}
