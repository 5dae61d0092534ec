/* Random experiments give the same tables after a trip through each format. */
#include <unistd.h>

#include "exchange/causal/files.h"
#include "exchange/causal/formats.h"
#include "profile/cells.h"
#include "unit.h"

static const char *const names[] = {
	"parse",
	"src/a.c:12",
	"a.c:012",
	":0",
	"12",
	"",
	" padded ",
	"operator==",
	"a\tb",
	"a\r\nb",
	"\"q\" \\",
	"größe",
	"x\tstartup\ttime=1",
	"{\"type\":\"startup\"",
};

static const char *pick_name(GRand *rand)
{
	return names[g_rand_int_range(rand, 0, G_N_ELEMENTS(names))];
}

static KerfProfile *make_up(GRand *rand)
{
	g_autoptr(KerfPool) pool = kerf_pool_new();
	const char *targets[] = { pick_name(rand), pick_name(rand), pick_name(rand) };
	const char *throughput = pick_name(rand), *latency = pick_name(rand);

	for (int i = 0; i < 60; i++) {
		double speedup_pct = i % 4 ? g_rand_int_range(rand, 1, 41) * 2.5 : 0;

		kerf_pool_add_experiment(pool, targets[i % 3], speedup_pct,
					 kerf_uint(g_rand_int(rand)));
		kerf_pool_add_point(pool, throughput, g_rand_int_range(rand, 0, 20), NAN);
		if (i < 3 || g_rand_boolean(rand))
			kerf_pool_add_point(pool, latency, g_rand_int_range(rand, 0, 20),
					    i % 2 ? i % 5 : g_rand_double(rand));
		kerf_pool_add_samples(pool, targets[i % 3], i);
	}
	pool->total_samples = g_rand_int_range(rand, 2000, 9000);
	return kerf_pool_finish(pool);
}

static void assert_same_table(const KerfProfile *a, const KerfProfile *b, const char *name)
{
	const KerfTable *before = kerf_profile_get_table(a, name);
	const KerfTable *after = kerf_profile_get_table(b, name);

	assert_true(kerf_table_count_rows(before) > 0);
	assert_int_equal(kerf_table_count_rows(after), kerf_table_count_rows(before));
	for (size_t row = 0; row < kerf_table_count_rows(before); row++)
		for (size_t i = 0; i < kerf_table_get_schema(before)->n_columns; i++)
			assert_int_equal(kerf_value_compare(kerf_table_get(before, row, i),
							    kerf_table_get(after, row, i)),
					 0);
}

static KerfProfile *pass_through(const KerfProfile *profile,
				 void (*writer)(const KerfPool *, FILE *))
{
	g_autoptr(KerfPool) pool = kerf_pool_new();
	g_autofree char *path = NULL;
	FILE *out = fdopen(g_file_open_tmp(NULL, &path, NULL), "w");
	g_autoptr(GError) error = NULL;
	KerfProfile *copy;

	assert_true(kerf_pool_add_profile(pool, profile, NULL));
	writer(pool, out);
	fclose(out);
	copy = kerf_causal_files_load((const char *[]){ path, NULL }, &error);
	unlink(path);
	assert_string_equal(error ? error->message : "", "");
	return copy;
}

static void survives_both_formats(void **state G_GNUC_UNUSED)
{
	const char *tables[] = { "experiments", "points", "curves", "targets" };
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);

	for (int round = 0; round < 200; round++) {
		g_autoptr(KerfProfile) profile = make_up(rand);
		g_autoptr(KerfProfile) copy =
			pass_through(profile, round % 2 ? kerf_coz_write : kerf_omnitrace_write);

		for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
			assert_same_table(profile, copy, tables[i]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(survives_both_formats) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
