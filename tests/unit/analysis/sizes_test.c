/* Calls by argument, against the sorted list of all the calls. */
#include "analysis/sizes.h"

#include <stdlib.h>

#include "unit.h"

#define MAX_ROWS 4096

enum {
	SIZE = 1,
	CALLS,
	MEAN_NS,
	STEADY_NS,
};

typedef struct {
	__int128 size;
	uint64_t duration_ns;
	bool returned;
} Call;

static int compare_sizes(const void *a, const void *b)
{
	__int128 x = ((const Call *)a)->size, y = ((const Call *)b)->size;

	return (x > y) - (x < y);
}

/* A row must stand for exactly @calls, so the rows' weighted means are those of all calls. */
static void assert_row(const KerfTable *table, size_t row, const Call *calls, size_t count)
{
	KerfValue size = kerf_table_get(table, row, SIZE);
	KerfValue mean_ns = kerf_table_get(table, row, MEAN_NS);
	__int128 mean = size.kind == KERF_VALUE_NEGATIVE ? (__int128)size.sint : size.uint;
	__int128 excess = 0;
	uint64_t returned = 0, returned_ns = 0;

	for (size_t i = 0; i < count; i++) {
		excess += calls[i].size - mean;
		returned += calls[i].returned;
		returned_ns += calls[i].returned ? calls[i].duration_ns : 0;
	}
	assert_true(ABS(excess) < (__int128)count);
	assert_int_equal(mean_ns.kind, returned ? KERF_VALUE_REAL : KERF_VALUE_NULL);
	if (returned)
		assert_true(fabs(mean_ns.real * returned - returned_ns) < 0.01);
}

/* Returns the number of rows. */
static size_t assert_summarizes(GRand *rand, const uint64_t *arguments, size_t count,
				bool is_signed)
{
	g_autoptr(KerfTable) table = kerf_table_new(&kerf_sizes_schema);
	g_autofree Call *calls = g_new(Call, count);
	KerfSizes *sizes = kerf_sizes_new();
	size_t distinct = 1, done = 0, rows;
	bool is_coarse;

	for (size_t i = 0; i < count; i++) {
		KerfCall call = { .how = g_rand_int(rand) % 8 ? KERF_CALL_RETURNED : KERF_CALL_LEFT,
				  .has_argument = true,
				  .duration_ns = g_rand_int_range(rand, 0, 1000000),
				  .argument = arguments[i] };

		kerf_sizes_add(sizes, &call, is_signed);
		calls[i] = (Call){ is_signed ? (__int128)(int64_t)arguments[i] : arguments[i],
				   call.duration_ns, call.how == KERF_CALL_RETURNED };
	}
	is_coarse = kerf_sizes_report(sizes, "work", table);
	kerf_sizes_free(sizes);
	kerf_table_sort(table, "size", KERF_ASCENDING);
	rows = kerf_table_count_rows(table);
	qsort(calls, count, sizeof(*calls), compare_sizes);
	for (size_t i = 1; i < count; i++)
		distinct += calls[i].size != calls[i - 1].size;
	assert_int_equal(is_coarse, distinct > MAX_ROWS);
	if (is_coarse)
		assert_in_range(rows, MAX_ROWS / 2, MAX_ROWS);
	else
		assert_int_equal(rows, distinct);
	for (size_t row = 0; row < rows; row++) {
		uint64_t share = kerf_table_get(table, row, CALLS).uint;

		assert_in_range(share, 1, count - done);
		assert_row(table, row, calls + done, share);
		done += share;
	}
	assert_int_equal(done, count);
	return rows;
}

static void keeps_totals_and_means(void **state G_GNUC_UNUSED)
{
	static const int widths[] = { 8, 13, 20, 64 };
	const size_t count = 10000;

	for (guint32 seed = 0; seed < 12; seed++) {
		g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
		g_autofree uint64_t *arguments = g_new(uint64_t, count);
		bool is_signed = seed / 4 == 1, is_spread = seed >= 4;

		for (size_t i = 0; i < count; i++) {
			uint64_t bits = (uint64_t)g_rand_int(rand) << 32;

			bits = (bits | g_rand_int(rand)) >> (64 - widths[seed % 4]);
			if (is_spread)
				bits >>= g_rand_int_range(rand, 0, widths[seed % 4] / 2);
			arguments[i] = is_signed && g_rand_boolean(rand) ? -bits : bits;
		}
		/* The ends of both ranges. */
		arguments[0] = 0;
		arguments[1] = UINT64_MAX;
		arguments[2] = INT64_MAX;
		arguments[3] = (uint64_t)INT64_MIN;
		assert_summarizes(rand, arguments, count, is_signed);
	}
}

static void is_exact_up_to_the_limit(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);
	g_autofree uint64_t *arguments = g_new(uint64_t, MAX_ROWS + 1);

	for (size_t i = 0; i <= MAX_ROWS; i++)
		arguments[i] = i;
	assert_int_equal(assert_summarizes(rand, arguments, MAX_ROWS, false), MAX_ROWS);
	assert_true(assert_summarizes(rand, arguments, MAX_ROWS + 1, false) < MAX_ROWS);
}

static double get_steady_ns(const uint64_t *durations, size_t count)
{
	g_autoptr(KerfTable) table = kerf_table_new(&kerf_sizes_schema);
	KerfSizes *sizes = kerf_sizes_new();

	for (size_t i = 0; i < count; i++)
		kerf_sizes_add(
			sizes,
			&(KerfCall){ .how = KERF_CALL_RETURNED, .duration_ns = durations[i] },
			false);
	kerf_sizes_report(sizes, "f", table);
	kerf_sizes_free(sizes);
	return kerf_table_get(table, 0, STEADY_NS).real;
}

static void leaves_disturbed_calls_out_of_the_steady_time(void **state G_GNUC_UNUSED)
{
	uint64_t often_slow[20];

	assert_true(get_steady_ns((uint64_t[]){ 5000 }, 1) == 5000);
	assert_true(get_steady_ns((uint64_t[]){ 90, 110, 100, 140 }, 4) == 110);
	assert_true(get_steady_ns((uint64_t[]){ 9000, 90, 4000000, 110, 100 }, 5) == 100);
	/* Slow calls that are many are the function's own. */
	for (size_t i = 0; i < G_N_ELEMENTS(often_slow); i++)
		often_slow[i] = i % 4 ? 300 : 100;
	assert_true(get_steady_ns(often_slow, G_N_ELEMENTS(often_slow)) == 250);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keeps_totals_and_means),
		cmocka_unit_test(leaves_disturbed_calls_out_of_the_steady_time),
		cmocka_unit_test(is_exact_up_to_the_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
