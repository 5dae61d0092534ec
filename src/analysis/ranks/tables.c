#include <inttypes.h>

#include "analysis/ranks/ranks.h"
#include "base/units.h"
#include "profile/cells.h"

#define MOST_LISTED_RANGES 12

#define TIME .type = KERF_INTEGER, .unit = "ns", .better = KERF_LOWER

static const KerfColumn function_columns[] = {
	KERF_FUNCTION_COLUMNS,
	{ "min_ns", TIME },
	{ "mean_ns", TIME },
	{ "max_ns", TIME, .role = KERF_AS_MAIN },
	{ "slowest_rank", .type = KERF_INTEGER, .heading = "slowest", .show = KERF_SHOW_BARE },
	{ "excess_ns", TIME, .show = KERF_SHOW_NEVER },
	{ "traced", .type = KERF_BOOLEAN, .show = KERF_SHOW_NEVER },
	{ "inside_mpi", .type = KERF_BOOLEAN, .show = KERF_SHOW_NEVER },
};
static const KerfColumn rank_columns[] = {
	{ "rank", .type = KERF_INTEGER, .key = true, .show = KERF_SHOW_BARE },
	{ "work_ns", TIME, .heading = "outside MPI", .show = KERF_SHOW_IF_ANY },
	{ "mpi_ns", TIME, .heading = "in MPI", .show = KERF_SHOW_IF_ANY },
	{ "cpu_ns", TIME },
	{ "wall_ns", TIME },
	{ "exit_status", .type = KERF_INTEGER, .show = KERF_SHOW_IF_ANY },
	{ "host", .type = KERF_STRING },
};
static const KerfSchema function_schema = {
	"ranks", KERF_COLUMNS(function_columns),
	.title = "Functions with their callees across ranks, the most uneven first",
	.compare = KERF_COMPARE_ON_REQUEST
};
static const KerfSchema rank_schema = { "rank_times", KERF_COLUMNS(rank_columns), .title = "Ranks",
					.compare = KERF_COMPARE_ON_REQUEST };

static void report_functions(const KerfRanks *ranks, KerfTable *table)
{
	for (guint number = 1; number < ranks->functions->len; number++) {
		const KerfRankFunction *function =
			&g_array_index(ranks->functions, KerfRankFunction, number);
		const KerfCatalogEntry *entry = kerf_catalog_get(ranks->catalog, number);
		bool is_traced = function->traced.total.count;
		const KerfSpread *spread =
			is_traced ? &function->traced.total : &function->sampled.total;
		double mean = kerf_spread_get_mean(spread, ranks);

		if (spread->count && entry->is_in_focus)
			kerf_table_add(
				table, KERF_FUNCTION_VALUES(entry),
				kerf_uint(spread->count == ranks->rows->len ? spread->min_ns : 0),
				kerf_rounded(mean), kerf_uint(spread->max_ns),
				kerf_uint(spread->slowest),
				kerf_rounded((double)spread->max_ns - mean), kerf_bool(is_traced),
				kerf_bool(!function->is_seen_outside_mpi));
	}
	kerf_table_sort(table, "name", KERF_ASCENDING);
	kerf_table_sort(table, "excess_ns", KERF_DESCENDING);
	kerf_table_sort(table, "inside_mpi", KERF_ASCENDING);
}

static void report_rows(const KerfRanks *ranks, KerfTable *table)
{
	for (guint i = 0; i < ranks->rows->len; i++) {
		const KerfRankRow *row = &g_array_index(ranks->rows, KerfRankRow, i);
		KerfRankSplit split = ranks->sample_period_ns ? row->sampled : row->traced;
		/* Traced functions include their waits, unless those are traced too. */
		bool is_split = ranks->sample_period_ns || split.mpi_ns;

		kerf_table_add(
			table, kerf_uint(row->number), kerf_if(is_split, kerf_uint(split.work_ns)),
			kerf_if(is_split, kerf_uint(split.mpi_ns)),
			kerf_if(row->cpu_ns, kerf_uint(row->cpu_ns)), kerf_uint(row->wall_ns),
			kerf_if(row->exit_status >= 0, kerf_int(row->exit_status)),
			kerf_string(row->host));
	}
	kerf_table_sort(table, "rank", KERF_ASCENDING);
}

/* As "1, 4-7". @by_rank is in order. Returns how many there are. */
static uint64_t list_missing(const KerfTable *by_rank, uint64_t job_size, GString *list)
{
	size_t rows = kerf_table_count_rows(by_rank);
	uint64_t next = 0, missing = 0;
	unsigned ranges = 0;

	for (size_t row = 0; row <= rows; row++) {
		uint64_t end = row < rows ? kerf_cells_get(by_rank, row, "rank").uint : job_size;

		if (end > next && ++ranges <= MOST_LISTED_RANGES) {
			g_string_append_printf(list, "%s%" PRIu64, list->len ? ", " : "", next);
			if (end > next + 1)
				g_string_append_printf(list, "-%" PRIu64, end - 1);
		}
		missing += end - MIN(next, end);
		next = end + 1;
	}
	if (ranges > MOST_LISTED_RANGES)
		g_string_append(list, " and more");
	return missing;
}

void kerf_ranks_report(const KerfRanks *ranks, KerfProfile *profile)
{
	g_autoptr(GString) list = g_string_new(NULL);
	KerfTable *by_rank;
	uint64_t missing;

	report_functions(ranks, kerf_profile_add_table(profile, &function_schema));
	by_rank = kerf_profile_add_table(profile, &rank_schema);
	report_rows(ranks, by_rank);
	missing = list_missing(by_rank, ranks->job_size, list);
	kerf_table_sort(by_rank, "work_ns", KERF_DESCENDING);
	kerf_profile_set_meta(profile, "job",
			      ranks->job ? json_object_new_string(ranks->job) : NULL);
	kerf_profile_set_summary(profile, "ranks", kerf_uint(ranks->rows->len));
	kerf_profile_set_summary(profile, "missing_ranks", kerf_uint(missing));
	if (missing)
		kerf_profile_add_note(
			profile, "%s %s %s missing, so this covers %s of %s ranks%s",
			missing == 1 ? "rank" : "ranks", list->str, missing == 1 ? "is" : "are",
			kerf_format_count(ranks->rows->len).text,
			kerf_format_count(ranks->rows->len + missing).text,
			ranks->is_whole_folder ? "; do all nodes share the folder?" : "");
	if (ranks->job && !*ranks->job)
		kerf_profile_add_note(
			profile, "the launcher gave the job no name, so only its size tells it "
				 "from an earlier one in this folder");
}
