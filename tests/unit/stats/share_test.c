#include "stats/share.h"

#include <glib.h>
#include <math.h>

#include "unit.h"

static void known_margins(void **state G_GNUC_UNUSED)
{
	/* The Wilson intervals are 40.38% to 59.62%, and 0% to 27.75%. */
	assert_true(fabs(kerf_share_margin_pct(50, 100) - 9.617) < 0.001);
	assert_true(fabs(kerf_share_margin_pct(0, 10) - 13.877) < 0.001);
	assert_true(isnan(kerf_share_margin_pct(0, 0)));
}

static void covers_the_true_share(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);
	int covered = 0;

	for (int trial = 0; trial < 2000; trial++) {
		uint64_t hits = 0;

		for (int i = 0; i < 1000; i++)
			hits += g_rand_double(rand) < 0.3;
		covered += fabs(hits / 10.0 - 30) <= kerf_share_margin_pct(hits, 1000);
	}
	assert_in_range(covered, 1860, 1940);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(known_margins),
		cmocka_unit_test(covers_the_true_share),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
