#include "extract/clusters.h"
#include "unit.h"

static const KerfCluster *get(const GArray *clusters, guint index)
{
	return &g_array_index(clusters, KerfCluster, index);
}

static void like_calls_are_one_cluster_with_a_warm_member(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfCallTimes) times = kerf_call_times_new();
	g_autoptr(GArray) clusters = NULL;

	for (uint64_t call = 1; call <= 100; call++)
		kerf_call_times_add(times, call, 10000 + call);
	clusters = kerf_call_times_cluster(times);
	assert_int_equal(clusters->len, 1);
	assert_int_equal(get(clusters, 0)->total_ns, 1005050);
	assert_in_range(get(clusters, 0)->members[0].call, 3, 100);
	assert_int_equal(get(clusters, 0)->members[0].ns,
			 10000 + get(clusters, 0)->members[0].call);
}

static void sizes_part_and_a_rare_outlier_does_not(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfCallTimes) times = kerf_call_times_new();
	g_autoptr(GArray) clusters = NULL;

	for (uint64_t call = 1; call <= 1000; call++)
		kerf_call_times_add(times, call, call == 500 ? 90000 : call % 2 ? 2000 : 8000);
	clusters = kerf_call_times_cluster(times);
	assert_int_equal(clusters->len, 2);
	assert_int_equal(get(clusters, 0)->calls, 500);
	assert_int_equal(get(clusters, 1)->high_ns, 90000);
	assert_int_equal(get(clusters, 1)->members[0].ns, 8000);
	assert_true(kerf_clusters_weigh(clusters, 0) == 500);
}

static void only_a_small_cluster_may_be_stood_in_for(void **state G_GNUC_UNUSED)
{
	g_autoptr(GArray) clusters = g_array_new(FALSE, FALSE, sizeof(KerfCluster));
	const KerfCluster all[] = {
		{ .total_ns = 500, .members = { { 1, 10 } }, .fits = true },
		{ .total_ns = 100, .members = { { 2, 20 } } },
		{ .total_ns = 400, .members = { { 3, 40 } } },
	};

	g_array_append_vals(clusters, all, G_N_ELEMENTS(all));
	assert_true(kerf_clusters_weigh(clusters, 0) == 60);
	assert_true(kerf_clusters_weigh(clusters, 1) == 0);
	assert_true(kerf_clusters_weigh(clusters, 2) == 10);
}

static void clusters_share_out_all_calls(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) chance = g_rand_new_with_seed(6);

	for (int round = 0; round < 200; round++) {
		g_autoptr(KerfCallTimes) times = kerf_call_times_new();
		g_autoptr(GArray) clusters = NULL;
		uint64_t calls = g_rand_int_range(chance, 1, 300), total_ns = 0, last_ns = 0;

		for (uint64_t call = 1; call <= calls; call++) {
			uint64_t ns = 1 + (g_rand_int(chance) >>
					   g_rand_int_range(chance, 0, 1 + round % 32));

			kerf_call_times_add(times, call, ns);
			total_ns += ns;
		}
		clusters = kerf_call_times_cluster(times);
		assert_in_range(clusters->len, 1, KERF_MAX_CLUSTERS);
		for (guint i = 0; i < clusters->len; i++) {
			const KerfCluster *cluster = get(clusters, i);

			assert_true(cluster->low_ns > last_ns);
			assert_in_range(cluster->members[0].ns, cluster->low_ns, cluster->high_ns);
			last_ns = cluster->high_ns;
			calls -= cluster->calls;
			total_ns -= cluster->total_ns;
		}
		assert_true(!calls && !total_ns);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(like_calls_are_one_cluster_with_a_warm_member),
		cmocka_unit_test(sizes_part_and_a_rare_outlier_does_not),
		cmocka_unit_test(only_a_small_cluster_may_be_stood_in_for),
		cmocka_unit_test(clusters_share_out_all_calls),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
