#include "analysis/latency/tables.h"

#include "base/units.h"

#define MAX_SHOWN_ROUTES 100
#define MAX_BINS 16
#define LEAST_SHARE 0.0005 /* of the tail's extra time, for a cause to be listed */
/* With fewer transactions in it, a tail is a few accidents. */
#define FEW_IN_TAIL 10

static const KerfColumn transaction_columns[] = {
	{ "name", .type = KERF_STRING, .key = true, .heading = "transaction" },
	{ "category", .type = KERF_INTEGER, .key = true, .show = KERF_SHOW_BARE_IF_KNOWN },
	{ "count", .type = KERF_INTEGER, .additive = true, .role = KERF_AS_WEIGHT },
	{ "incomplete", .type = KERF_INTEGER, .show = KERF_SHOW_IF_ANY, .additive = true },
	KERF_PERCENTILE_COLUMNS,
};
static const KerfSchema transaction_schema = { "transactions", KERF_COLUMNS(transaction_columns),
					       .title = "Transactions",
					       .compare = KERF_COMPARE_IN_FULL };

static const KerfColumn bin_columns[] = {
	KERF_TXN_COLUMN,
	{ "from_ns", .type = KERF_INTEGER, .unit = "ns", .key = true },
	{ "to_ns", .type = KERF_INTEGER, .unit = "ns", .key = true },
	{ "count", .type = KERF_INTEGER, .show = KERF_SHOW_BAR, .additive = true },
};
static const KerfSchema bin_schema = { "latency", KERF_COLUMNS(bin_columns),
				       .view = KERF_VIEW_HISTOGRAM, .title = "Latency",
				       .compare = KERF_COMPARE_NEVER };

static const KerfColumn percentile_columns[] = {
	KERF_TXN_COLUMN,
	{ "percentile", .type = KERF_NUMBER, .key = true, .show = KERF_SHOW_IN_FULL },
	{ "latency_ns", KERF_TIME_COLUMN },
};
static const KerfSchema percentile_schema = {
	"percentiles",           KERF_COLUMNS(percentile_columns),
	.view = KERF_VIEW_CURVE, .title = "Latency by percentile",
	.on_request = true,      .compare = KERF_COMPARE_ON_REQUEST
};

static const KerfColumn tail_columns[] = {
	KERF_TXN_COLUMN,
	{ "cause", .type = KERF_STRING, .key = true },
	{ "excess_ns", .type = KERF_NUMBER, .unit = "ns", .better = KERF_LOWER },
	{ "share_pct", .type = KERF_NUMBER, .unit = "%" },
	{ "typical_ns", .type = KERF_NUMBER, .unit = "ns", .better = KERF_LOWER },
	{ "tail_ns", .type = KERF_NUMBER, .unit = "ns", .better = KERF_LOWER,
	  .heading = "in tail" },
};

static const KerfColumn route_columns[] = {
	KERF_TXN_COLUMN,
	{ "route", .type = KERF_STRING, .key = true },
	{ "count", .type = KERF_INTEGER, .additive = true, .role = KERF_AS_WEIGHT },
	KERF_PERCENTILE_COLUMNS,
};
static const KerfSchema route_schema = { "routes", KERF_COLUMNS(route_columns), .title = "Routes",
					 .on_request = true };

static const KerfColumn segment_columns[] = {
	{ "txn", .type = KERF_STRING, .key = true, .show = KERF_SHOW_NEVER },
	{ "from", .type = KERF_STRING, .key = true },
	{ "to", .type = KERF_STRING, .key = true },
	{ "route", .type = KERF_STRING, .key = true },
	{ "count", .type = KERF_INTEGER, .role = KERF_AS_WEIGHT },
	KERF_PERCENTILE_COLUMNS,
};
static const KerfSchema segment_schema = { "segments", KERF_COLUMNS(segment_columns),
					   .title = "Segments", .on_request = true };

typedef struct {
	const KerfDigest *digest;
	double tail_pct;
	KerfProfile *profile;
	KerfTable *transactions, *bins, *percentiles, *tail, *routes, *segments;
	const char *name; /* of the family at hand */
} Tables;

static void add_category(const Tables *tables, const KerfCategoryTotals *totals)
{
	kerf_table_add(tables->transactions, kerf_string(tables->name),
		       kerf_category_value(totals->category), kerf_uint(totals->durations.count),
		       kerf_uint(totals->incomplete), KERF_PERCENTILE_VALUES(&totals->durations));
}

static void add_categories(const Tables *tables, const KerfFamily *family)
{
	const KerfCategoryTotals *rest = &family->uncategorized;
	GHashTableIter all;
	gpointer totals;

	g_hash_table_iter_init(&all, family->categories);
	while (g_hash_table_iter_next(&all, NULL, &totals))
		add_category(tables, totals);
	if (rest->durations.count || rest->incomplete || !g_hash_table_size(family->categories))
		add_category(tables, rest);
}

/* The bounds of bins, numbered in quarters of an octave: 4, 5, 6, 7, 8, 10, 12, ... */
static uint64_t get_bound(unsigned number)
{
	if (number < 8)
		return number;
	return number / 4 - 1 > 61 ? UINT64_MAX : (uint64_t)(4 + number % 4) << (number / 4 - 1);
}

static unsigned find_bound(uint64_t ns)
{
	unsigned number = 0;

	while (get_bound(number + 1) <= ns && get_bound(number + 1) != UINT64_MAX)
		number++;
	return number;
}

static void add_bins(const Tables *tables, const KerfHistogram *durations)
{
	unsigned first = find_bound(durations->min), last = find_bound(durations->max), width = 1;
	uint64_t below = 0;

	while (last / width - first / width >= MAX_BINS)
		width *= 2;
	for (unsigned bound = first - first % width; bound <= last; bound += width) {
		uint64_t count = kerf_histogram_count_below(durations, get_bound(bound + width));

		kerf_table_add(tables->bins, kerf_string(tables->name), kerf_uint(get_bound(bound)),
			       kerf_uint(get_bound(bound + width)), kerf_uint(count - below));
		below = count;
	}
}

/* Up to the last that some transaction lies beyond. */
static void add_percentiles(const Tables *tables, const KerfHistogram *durations)
{
	static const double percentiles[] = { 0,      10,     25,     50,      60,     70,
					      80,     85,     90,     93,      95,     97,
					      98,     99,     99.3,   99.5,    99.7,   99.8,
					      99.9,   99.93,  99.95,  99.97,   99.98,  99.99,
					      99.995, 99.998, 99.999, 99.9995, 99.9999 };

	for (size_t i = 0; i < G_N_ELEMENTS(percentiles) &&
			   (100 - percentiles[i]) * (double)durations->count > 99.999;
	     i++)
		kerf_table_add(tables->percentiles, kerf_string(tables->name),
			       kerf_real(percentiles[i]),
			       kerf_quantile_value(durations, percentiles[i] / 100));
}

/* The typical transaction is the mean of the middle half, or of what is left of it. */
static void add_tail(const Tables *tables, const KerfTail *tail, double count)
{
	double in_tail = MAX(count * (1 - tables->tail_pct / 100), 1), rest = count - in_tail;
	g_autofree double *slow = kerf_tail_average(tail, rest, count);
	g_autofree double *typical =
		kerf_tail_average(tail, MIN(count / 4, rest / 2), MIN(count * 3 / 4, rest));
	double all_excess = 0;

	for (uint32_t i = 0; i < tail->causes.count; i++)
		all_excess += MAX(slow[i] - typical[i], 0);
	for (uint32_t i = 0; i < tail->causes.count; i++) {
		g_autofree char *cause =
			kerf_cause_format(tail->causes.all[i].key, tables->digest->labels);
		double excess = slow[i] - typical[i];

		if (excess >= MAX(all_excess * LEAST_SHARE, 0.5))
			kerf_table_add(tables->tail, kerf_string(tables->name), kerf_string(cause),
				       kerf_real(excess), kerf_real(100 * excess / all_excess),
				       kerf_real(typical[i]), kerf_real(slow[i]));
	}
	if (in_tail < FEW_IN_TAIL)
		kerf_profile_add_note(
			tables->profile,
			"a tail of fewer than %d transactions says little; record for "
			"longer, or lower --tail",
			FEW_IN_TAIL);
}

static void add_route(const Tables *tables, const KerfRoute *route, const KerfHistogram *durations)
{
	const KerfLabels *labels = tables->digest->labels;
	g_autofree char *text = kerf_route_format(route, labels);

	kerf_table_add(tables->routes, kerf_string(tables->name), kerf_string(text),
		       kerf_uint(durations->count), KERF_PERCENTILE_VALUES(durations));
	for (guint i = 0; route->length && i < route->segments->len; i++) {
		const KerfHistogram *segment = route->segments->pdata[i];
		uint64_t edge = route->edges.all[i].key;
		g_autofree char *from = kerf_point_format((KerfPoint)edge, labels);
		g_autofree char *to = kerf_point_format(edge >> 32, labels);

		kerf_table_add(tables->segments, kerf_string(tables->name), kerf_string(from),
			       kerf_string(to), kerf_string(text), kerf_uint(segment->count),
			       KERF_PERCENTILE_VALUES(segment));
	}
}

static int compare_routes(const void *a, const void *b)
{
	const KerfRoute *first = *(KerfRoute *const *)a, *second = *(KerfRoute *const *)b;

	if (first->durations.count != second->durations.count)
		return first->durations.count < second->durations.count ? 1 : -1;
	return (first->length > second->length) - (first->length < second->length);
}

static void add_routes(const Tables *tables, const KerfFamily *family)
{
	guint count;
	g_autofree gpointer *routes = g_hash_table_get_keys_as_array(family->routes, &count);
	KerfHistogram others = { 0 };

	qsort(routes, count, sizeof(*routes), compare_routes);
	for (guint i = 0, shown = 0; i < count; i++) {
		const KerfRoute *route = routes[i];

		if (!route->length || shown++ >= MAX_SHOWN_ROUTES)
			kerf_histogram_merge(&others, &route->durations);
		else if (route->durations.count)
			add_route(tables, route, &route->durations);
	}
	if (others.count)
		add_route(tables, &(KerfRoute){ 0 }, &others);
	kerf_histogram_clear(&others);
}

typedef struct {
	const KerfFamily *family;
	KerfHistogram durations;
} Merged;

static int compare_merged(const void *a, const void *b)
{
	uint64_t first = ((const Merged *)a)->durations.count;
	uint64_t second = ((const Merged *)b)->durations.count;

	return (first < second) - (first > second);
}

/* The commonest first. */
static GArray *merge_families(const KerfDigest *digest)
{
	GArray *all = g_array_new(FALSE, FALSE, sizeof(Merged));

	for (guint i = 0; i < digest->families->len; i++) {
		Merged merged = { .family = digest->families->pdata[i] };

		if (!merged.family)
			continue;
		merged.durations = kerf_family_merge_durations(merged.family);
		g_array_append_val(all, merged);
	}
	g_array_sort(all, compare_merged);
	return all;
}

static void sum_up(const Merged *commonest, const char *name, KerfProfile *profile)
{
	kerf_profile_set_summary(profile, "txn", kerf_string(name));
	kerf_profile_set_summary(profile, "txn_p50_ns",
				 kerf_quantile_value(&commonest->durations, 0.5));
	kerf_profile_set_summary(profile, "txn_p99_ns",
				 kerf_quantile_value(&commonest->durations, 0.99));
}

void kerf_latency_add_tables(const KerfDigest *digest, double tail_pct, KerfProfile *profile)
{
	g_autofree char *title = g_strdup_printf("Why the slowest %s%% are slow",
						 kerf_format_short(100 - tail_pct).text);
	g_autoptr(GArray) families = merge_families(digest);
	Tables tables = { .digest = digest, .tail_pct = tail_pct, .profile = profile };

	tables.transactions = kerf_profile_add_table(profile, &transaction_schema);
	tables.tail = kerf_profile_add_table(
		profile, &(KerfSchema){ "tail", KERF_COLUMNS(tail_columns), .title = title });
	tables.bins = kerf_profile_add_table(profile, &bin_schema);
	tables.percentiles = kerf_profile_add_table(profile, &percentile_schema);
	tables.routes = kerf_profile_add_table(profile, &route_schema);
	tables.segments = kerf_profile_add_table(profile, &segment_schema);
	for (guint i = 0; i < families->len; i++) {
		Merged *merged = &g_array_index(families, Merged, i);

		tables.name = kerf_labels_get(digest->labels, merged->family->name);
		if (!i)
			sum_up(merged, tables.name, profile);
		add_categories(&tables, merged->family);
		add_routes(&tables, merged->family);
		if (merged->durations.count)
			add_bins(&tables, &merged->durations);
		add_percentiles(&tables, &merged->durations);
		if (merged->durations.count > 1)
			add_tail(&tables, &merged->family->tail, (double)merged->durations.count);
		kerf_histogram_clear(&merged->durations);
	}
	kerf_table_sort(tables.transactions, "category", KERF_ASCENDING);
	kerf_table_sort(tables.transactions, "count", KERF_DESCENDING);
	kerf_table_sort(tables.tail, "excess_ns", KERF_DESCENDING);
	if (digest->has_dropped_categories)
		kerf_profile_add_note(profile,
				      "there are too many categories, so the later ones share the "
				      "row that has none");
	if (digest->has_dropped_segments)
		kerf_profile_add_note(profile,
				      "there are too many segments, so those of later routes "
				      "are missing; trace fewer functions, or use --conflate");
}
