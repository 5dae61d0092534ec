#include "analysis/ranks/ranks.h"

#include <inttypes.h>

#include "base/error.h"

/* What is kept of a function while one rank is added. */
typedef struct {
	bool is_mpi;
	uint64_t total_ns, own_ns; /* sampled, in this rank */
	uint32_t last_stack;       /* so that recursion counts once */
	KerfTracedTimes before;    /* over the earlier ranks */
} Tally;

KerfRanks *kerf_ranks_new(KerfCatalog *catalog)
{
	KerfRanks *ranks = g_new0(KerfRanks, 1);

	ranks->catalog = catalog;
	ranks->functions = g_array_new(FALSE, TRUE, sizeof(KerfRankFunction));
	ranks->rows = g_array_new(FALSE, TRUE, sizeof(KerfRankRow));
	ranks->tallies = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(Tally)), 1);
	ranks->seen = g_hash_table_new(NULL, NULL);
	return ranks;
}

void kerf_ranks_free(KerfRanks *ranks)
{
	if (!ranks)
		return;
	g_array_unref(ranks->functions);
	g_array_unref(ranks->rows);
	g_array_unref(ranks->tallies);
	g_hash_table_unref(ranks->seen);
	g_free(ranks);
}

static bool has_any_prefix(const char *text, const char *const *prefixes)
{
	for (; text && *prefixes; prefixes++)
		if (g_str_has_prefix(text, *prefixes))
			return true;
	return false;
}

/* Modules count too, for progress threads and for stacks that were cut. */
static bool is_mpi(const KerfCatalogEntry *entry)
{
	static const char *const names[] = { "MPI_", "PMPI_", "pmpi_", NULL };
	static const char *const modules[] = { "libmpi.", "libmpi_", "libmpich",  "libmpifort",
					       "mca_",    "libmca_", "libopen-",  "libpmi",
					       "libucp.", "libuct.", "libfabric", "libpsm",
					       NULL };

	return has_any_prefix(entry->name, names) || has_any_prefix(entry->module, modules);
}

static Tally *get_tally(const KerfRanks *ranks, uint32_t number)
{
	return &g_array_index(ranks->tallies, Tally, number);
}

static KerfRankFunction *get_function(const KerfRanks *ranks, uint32_t number)
{
	return &g_array_index(ranks->functions, KerfRankFunction, number);
}

static void make_room(KerfRanks *ranks)
{
	g_array_set_size(ranks->functions, ranks->catalog->entries->len);
	while (ranks->tallies->len < ranks->catalog->entries->len) {
		Tally tally = { .is_mpi = is_mpi(
					kerf_catalog_get(ranks->catalog, ranks->tallies->len)) };

		g_array_append_val(ranks->tallies, tally);
	}
}

static void widen(KerfSpread *spread, uint64_t ns, uint64_t rank)
{
	if (!spread->count || ns < spread->min_ns)
		spread->min_ns = ns;
	if (!spread->count || ns > spread->max_ns) {
		spread->max_ns = ns;
		spread->slowest = rank;
	}
	spread->sum_ns += ns;
	spread->count++;
}

/* Innermost first. */
static void list_functions(const KerfRankReading *reading, uint32_t stack, GArray *path)
{
	const KerfSymbols *symbols = reading->recording->symbols;
	const KerfStoredStack *stacks = (const KerfStoredStack *)symbols->stacks->data;

	g_array_set_size(path, 0);
	for (uint32_t at = stack; at; at = stacks[at].caller) {
		uint32_t count;
		const KerfStoredFrame *frames =
			kerf_symbols_get_frames(symbols, stacks[at].location, &count);

		for (uint32_t i = 0; i < count; i++)
			g_array_append_val(path, reading->numbers[frames[i].function]);
	}
}

static void add_stack(KerfRanks *ranks, const GArray *path, uint32_t stack, uint64_t ns,
		      KerfRankSplit *split)
{
	const uint32_t *numbers = (const uint32_t *)path->data;
	bool is_in_mpi = false;

	for (guint i = path->len; i--;) {
		Tally *tally = get_tally(ranks, numbers[i]);

		get_function(ranks, numbers[i])->is_seen_outside_mpi |= !is_in_mpi;
		is_in_mpi |= tally->is_mpi;
		tally->total_ns += tally->last_stack == stack ? 0 : ns;
		tally->last_stack = stack;
	}
	if (is_in_mpi) {
		split->mpi_ns += ns;
	} else if (!g_str_equal(kerf_catalog_get(ranks->catalog, numbers[path->len - 1])->name,
				KERF_FRAME_KERNEL)) {
		split->work_ns += ns;
		get_tally(ranks, numbers[0])->own_ns += ns;
	}
}

static void add_samples(KerfRanks *ranks, const KerfRankReading *reading, KerfRankRow *row)
{
	const KerfSymbols *symbols = reading->recording->symbols;
	uint64_t period_ns = reading->recording->manifest->sample_period_ns;
	g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	ranks->sample_period_ns = MAX(ranks->sample_period_ns, period_ns);
	for (uint32_t stack = 1; stack < symbols->stacks->len; stack++) {
		if (!reading->weights[stack])
			continue;
		list_functions(reading, stack, path);
		add_stack(ranks, path, stack, reading->weights[stack] * period_ns, &row->sampled);
	}
	for (guint id = 1; id < symbols->functions->len; id++) {
		Tally *tally = get_tally(ranks, reading->numbers[id]);
		KerfRankTimes *times = &get_function(ranks, reading->numbers[id])->sampled;

		if (tally->total_ns) {
			widen(&times->total, tally->total_ns, row->number);
			widen(&times->own, tally->own_ns, row->number);
		}
		tally->total_ns = tally->own_ns = tally->last_stack = 0;
	}
}

static void add_calls(KerfRanks *ranks, const KerfRankReading *reading, KerfRankRow *row)
{
	for (guint id = 1; id < reading->recording->symbols->functions->len; id++) {
		uint32_t number = reading->numbers[id];
		KerfRankFunction *function = get_function(ranks, number);
		Tally *tally = get_tally(ranks, number);
		KerfTracedTimes now = kerf_traced_get_times(reading->traced, number);
		uint64_t self_ns = now.self_ns - tally->before.self_ns;

		if (now.total_ns == tally->before.total_ns)
			continue;
		widen(&function->traced.total, now.total_ns - tally->before.total_ns, row->number);
		widen(&function->traced.own, tally->is_mpi ? 0 : self_ns, row->number);
		*(tally->is_mpi ? &row->traced.mpi_ns : &row->traced.work_ns) += self_ns;
		function->is_seen_outside_mpi = true;
		tally->before = now;
	}
}

static bool check_job(KerfRanks *ranks, const KerfRankReading *reading, GError **error)
{
	const KerfRank *stamp = &reading->recording->manifest->rank;
	const char *job = kerf_catalog_intern(ranks->catalog, stamp->job);

	if (!ranks->rows->len) {
		ranks->job = job;
		ranks->job_size = stamp->count;
	}
	if (job != ranks->job || stamp->count != ranks->job_size)
		return kerf_fail(error,
				 "cannot merge ranks of different jobs" KERF_CAUSE
				 "%s is from another job than %s" KERF_FIX
				 "report on each job by itself, or compare them with kerf diff",
				 reading->recording->dir,
				 g_array_index(ranks->rows, KerfRankRow, 0).path);
	if (!g_hash_table_add(ranks->seen, GSIZE_TO_POINTER(reading->number)))
		return kerf_fail(error,
				 "rank %" PRIu64 " comes a second time, in %s" KERF_FIX
				 "name only the job's folder",
				 reading->number, reading->recording->dir);
	return true;
}

bool kerf_ranks_add(KerfRanks *ranks, KerfRankReading reading, GError **error)
{
	const KerfManifest *manifest = reading.recording->manifest;
	const char *host =
		json_object_get_string(json_object_object_get(manifest->machine, "hostname"));
	KerfRankRow row = {
		.number = reading.number,
		.host = kerf_catalog_intern(ranks->catalog, host),
		.path = kerf_catalog_intern(ranks->catalog, reading.recording->dir),
		.wall_ns = manifest->wall_ns - MIN(manifest->delay_ns, manifest->wall_ns),
		.cpu_ns = manifest->user_ns + manifest->system_ns,
		.exit_status = manifest->exit_status,
		.is_finished = manifest->is_finished,
	};

	if (!check_job(ranks, &reading, error))
		return false;
	make_room(ranks);
	add_samples(ranks, &reading, &row);
	add_calls(ranks, &reading, &row);
	g_array_append_val(ranks->rows, row);
	return true;
}
