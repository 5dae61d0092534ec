#include "analysis/ranks/ranks.h"

#include "base/time.h"
#include "unit.h"

#define MS KERF_NS_PER_MS
#define WALL_NS (1000 * MS)

static int set_up(void **state)
{
	KerfRanks *ranks = *state = kerf_ranks_new(kerf_catalog_new(NULL));

	g_array_set_size(ranks->functions, 1);
	return 0;
}

static int tear_down(void **state)
{
	kerf_catalog_free(((KerfRanks *)*state)->catalog);
	kerf_ranks_free(*state);
	return 0;
}

static void add_rank(KerfRanks *ranks, KerfRankSplit sampled, KerfRankSplit traced)
{
	KerfRankRow row = { .number = ranks->rows->len,
			    .path = "rank",
			    .wall_ns = WALL_NS,
			    .sampled = sampled,
			    .traced = traced };

	g_array_append_val(ranks->rows, row);
}

static void add_sampled_rank(KerfRanks *ranks, uint64_t work_ms, uint64_t mpi_ms)
{
	ranks->sample_period_ns = MS;
	add_rank(ranks, (KerfRankSplit){ work_ms * MS, mpi_ms * MS }, (KerfRankSplit){ 0 });
}

static KerfSpread spread_over_two(uint64_t first_ns, uint64_t second_ns)
{
	return (KerfSpread){ MIN(first_ns, second_ns), MAX(first_ns, second_ns),
			     first_ns + second_ns, 2, second_ns > first_ns };
}

static void add_traced_function(KerfRanks *ranks, const char *name, KerfRankTimes times)
{
	kerf_catalog_add_entry(ranks->catalog, (KerfCatalogEntry){ .name = name });
	g_array_append_vals(ranks->functions, &(KerfRankFunction){ .traced = times }, 1);
}

static void assert_headline(const KerfRanks *ranks, const char *start)
{
	g_autoptr(KerfProfile) profile = kerf_profile_new("record");
	g_autofree char *actual = NULL;

	kerf_profile_set_headline(profile, "as usual");
	kerf_ranks_conclude(ranks, profile);
	actual = g_strndup(profile->headline, strlen(start));
	assert_string_equal(actual, start);
}

static void test_sampling_noise_blames_nobody(void **state)
{
	add_sampled_rank(*state, 20, 30);
	add_sampled_rank(*state, 30, 20);
	assert_headline(*state, "no rank is clearly slower; as usual");
}

static void test_a_rank_that_sleeps_shows_in_the_others_waits(void **state)
{
	add_sampled_rank(*state, 100, 900);
	add_sampled_rank(*state, 100, 10);
	add_sampled_rank(*state, 100, 900);
	assert_headline(*state, "rank 1 seems the slowest");
}

static void test_waits_in_a_traced_caller_are_not_blamed(void **state)
{
	KerfSpread work = spread_over_two(200 * MS, 900 * MS);

	add_rank(*state, (KerfRankSplit){ 0 }, (KerfRankSplit){ .work_ns = WALL_NS });
	add_rank(*state, (KerfRankSplit){ 0 }, (KerfRankSplit){ .work_ns = WALL_NS });
	add_traced_function(*state, "main",
			    (KerfRankTimes){ spread_over_two(WALL_NS, WALL_NS),
					     spread_over_two(800 * MS, 90 * MS) });
	add_traced_function(*state, "work", (KerfRankTimes){ work, work });
	assert_headline(*state, "rank 1 is the slowest: work takes 900 ms there, 200 ms on");
}

static void test_a_tiny_traced_function_blames_nobody(void **state)
{
	KerfSpread tiny = spread_over_two(300, 900);

	add_rank(*state, (KerfRankSplit){ 0 }, (KerfRankSplit){ .work_ns = 300 });
	add_rank(*state, (KerfRankSplit){ 0 }, (KerfRankSplit){ .work_ns = 900 });
	add_traced_function(*state, "tiny", (KerfRankTimes){ tiny, tiny });
	assert_headline(*state, "no rank is clearly slower");
}

static void test_without_times_nothing_is_claimed(void **state)
{
	add_rank(*state, (KerfRankSplit){ 0 }, (KerfRankSplit){ 0 });
	add_rank(*state, (KerfRankSplit){ 0 }, (KerfRankSplit){ 0 });
	assert_headline(*state, "as usual");
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_sampling_noise_blames_nobody),
		TEST(test_a_rank_that_sleeps_shows_in_the_others_waits),
		TEST(test_waits_in_a_traced_caller_are_not_blamed),
		TEST(test_a_tiny_traced_function_blames_nobody),
		TEST(test_without_times_nothing_is_claimed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
