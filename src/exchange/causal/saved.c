/* The experiments in the tables of a causal profile. */
#include "base/error.h"
#include "exchange/causal/formats.h"
#include "profile/cells.h"

static int compare_experiments(const KerfTable *table, size_t a, size_t b)
{
	static const char *const columns[] = { "number", "name", "speedup_pct", "duration_ns" };
	int order = 0;

	for (size_t i = 0; !order && i < G_N_ELEMENTS(columns); i++)
		order = kerf_value_compare(kerf_cells_get(table, a, columns[i]),
					   kerf_cells_get(table, b, columns[i]));
	return order;
}

static int compare_rows(const void *a, const void *b, void *table)
{
	return compare_experiments(table, *(const size_t *)a, *(const size_t *)b);
}

/* The first column of @row that no experiment could have given, or NULL. */
static const char *find_flaw(const KerfTable *table, size_t row)
{
	static const struct {
		const char *column;
		KerfValueKind kind;
	} needs[] = {
		{ "number", KERF_VALUE_UINT },  { "name", KERF_VALUE_STRING },
		{ "point", KERF_VALUE_STRING }, { "duration_ns", KERF_VALUE_UINT },
		{ "visits", KERF_VALUE_UINT },
	};
	double speedup_pct = kerf_cells_get_number(table, row, "speedup_pct");

	for (size_t i = 0; i < G_N_ELEMENTS(needs); i++)
		if (kerf_cells_get(table, row, needs[i].column).kind != needs[i].kind)
			return needs[i].column;
	if (kerf_pool_is_wrapped(kerf_cells_get(table, row, "in_flight")))
		return "in_flight";
	return speedup_pct >= 0 && speedup_pct <= 100 ? NULL : "speedup_pct";
}

static GHashTable *list_throughput_points(const KerfTable *points)
{
	GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);

	for (size_t row = 0; row < kerf_cells_count_rows(points); row++)
		if (g_str_equal(kerf_cells_get_text(points, row, "kind"), "throughput"))
			g_hash_table_add(names, (gpointer)kerf_cells_get_text(points, row, "name"));
	return names;
}

/* Takes off the mark that the tables gave a latency point, so that it pools under its own name. */
static void add_point(KerfPool *pool, const KerfTable *table, size_t row, GHashTable *throughputs)
{
	const char *name = kerf_cells_get_text(table, row, "point");
	double in_flight = kerf_cells_get_number(table, row, "in_flight");
	g_autofree char *bare = !isnan(in_flight) && g_str_has_suffix(name, KERF_LATENCY_MARK)
					? g_strndup(name, strlen(name) - strlen(KERF_LATENCY_MARK))
					: NULL;

	kerf_pool_add_point(pool, bare && g_hash_table_contains(throughputs, bare) ? bare : name,
			    kerf_cells_get(table, row, "visits").uint, in_flight);
}

static void add_samples(KerfPool *pool, const KerfTable *targets)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	double total = 0;

	for (size_t row = 0; row < kerf_cells_count_rows(targets); row++) {
		const char *name = kerf_cells_get_text(targets, row, "name");
		KerfValue samples = kerf_cells_get(targets, row, "samples");
		double implied =
			100 * (double)samples.uint / kerf_cells_get_number(targets, row, "cpu_pct");

		/* A target has a row for each point. */
		if (samples.kind != KERF_VALUE_UINT || !g_hash_table_add(seen, (gpointer)name))
			continue;
		kerf_pool_add_samples(pool, name, samples.uint);
		if (implied > total && !kerf_pool_is_wrapped(kerf_real(implied)) &&
		    isfinite(implied))
			total = implied;
	}
	pool->total_samples += (uint64_t)round(total);
}

bool kerf_pool_add_profile(KerfPool *pool, const KerfProfile *profile, GError **error)
{
	KerfTable *table = kerf_profile_get_table(profile, "experiments");
	KerfValue dropped = kerf_profile_get_summary(profile, "dropped_experiments");
	size_t count = kerf_cells_count_rows(table);
	g_autofree size_t *rows = g_new(size_t, count);
	g_autoptr(GHashTable) throughputs =
		list_throughput_points(kerf_profile_get_table(profile, "points"));

	if (!table)
		return kerf_fail(error, "it lacks the table experiments" KERF_FIX
					"save it again without --table");
	for (size_t row = 0; row < count; row++) {
		if (find_flaw(table, row))
			return kerf_fail(error,
					 "row %zu of the table experiments is damaged" KERF_CAUSE
					 "its %s is missing or out of range" KERF_FIX
					 "make it again with --format json",
					 row + 1, find_flaw(table, row));
		rows[row] = row;
	}
	g_qsort_with_data(rows, (int)count, sizeof(*rows), compare_rows, table);
	for (size_t i = 0; i < count; i++) {
		if (!i || compare_experiments(table, rows[i - 1], rows[i]))
			kerf_pool_add_experiment(
				pool, kerf_cells_get_text(table, rows[i], "name"),
				kerf_cells_get_number(table, rows[i], "speedup_pct"),
				kerf_cells_get(table, rows[i], "duration_ns"));
		add_point(pool, table, rows[i], throughputs);
	}
	if (dropped.kind == KERF_VALUE_UINT) {
		pool->count += dropped.uint;
		pool->dropped += dropped.uint;
	}
	add_samples(pool, kerf_profile_get_table(profile, "targets"));
	return true;
}
