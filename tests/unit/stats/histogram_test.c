#include "stats/histogram.h"

#include <glib.h>
#include <stdlib.h>

#include "unit.h"

static int compare(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

static void assert_matches(const KerfHistogram *histogram, const uint64_t *sorted, size_t count)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += sorted[i];
	assert_int_equal(histogram->count, count);
	assert_int_equal(histogram->sum, sum);
	assert_int_equal(histogram->min, sorted[0]);
	assert_int_equal(histogram->max, sorted[count - 1]);
	for (size_t permille = 1; permille <= 1000; permille++) {
		uint64_t exact = sorted[(permille * count + 999) / 1000 - 1];
		uint64_t estimate = kerf_histogram_quantile(histogram, permille / 1000.0);

		assert_in_range(MAX(exact, estimate) - MIN(exact, estimate), 0,
				exact < 128 ? 0 : exact / 100);
	}
}

static void agrees_with_sorting(void **state G_GNUC_UNUSED)
{
	for (guint32 seed = 0; seed < 128; seed++) {
		g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
		size_t count = seed % 3 ? g_rand_int_range(rand, 1, 3000) : 100;
		int least_shift = seed % 64;
		g_autofree uint64_t *values = g_new(uint64_t, count);
		KerfHistogram whole = { 0 }, parts[3] = { 0 }, merged = { 0 };

		for (size_t i = 0; i < count; i++) {
			uint64_t bits = (uint64_t)g_rand_int(rand) << 32 | g_rand_int(rand);

			values[i] = bits >> (seed < 64 ? least_shift
						       : g_rand_int_range(rand, least_shift, 64));
			kerf_histogram_add(&whole, values[i]);
			kerf_histogram_add(&parts[i % 2], values[i]);
		}
		for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
			kerf_histogram_merge(&merged, &parts[i]);
			kerf_histogram_clear(&parts[i]);
		}
		qsort(values, count, sizeof(*values), compare);
		assert_matches(&whole, values, count);
		assert_matches(&merged, values, count);
		kerf_histogram_clear(&whole);
		kerf_histogram_clear(&merged);
	}
}

static void extremes(void **state G_GNUC_UNUSED)
{
	const uint64_t values[] = { 0, 63, 64, 127, 128, UINT64_MAX - 1, UINT64_MAX };
	KerfHistogram histogram = { 0 };

	assert_int_equal(kerf_histogram_quantile(&histogram, 0.5), 0);
	for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
		kerf_histogram_add(&histogram, values[i]);
	assert_matches(&histogram, values, G_N_ELEMENTS(values));
	kerf_histogram_clear(&histogram);
}

static void allocates_only_the_octaves_in_use(void **state G_GNUC_UNUSED)
{
	KerfHistogram histogram = { 0 };
	int used = 0;

	for (uint64_t value = 1024; value < 2048; value++)
		kerf_histogram_add(&histogram, value);
	for (int i = 0; i < KERF_HISTOGRAM_OCTAVES; i++)
		used += histogram.octaves[i] != NULL;
	assert_int_equal(used, 1);
	assert_int_equal(histogram.count, 1024);
	kerf_histogram_clear(&histogram);
	assert_int_equal(histogram.count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_sorting),
		cmocka_unit_test(extremes),
		cmocka_unit_test(allocates_only_the_octaves_in_use),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
