#include "analysis/causal/experiments.h"
#include "analysis/causal/narrow.h"
#include "profile/cells.h"
#include "unit.h"

typedef struct {
	const char *target; /* NULL ends the list */
	double speedup_pct, gain_pct, margin_pct;
} Gain;

static KerfProfile *report(bool is_latency, const Gain *gains)
{
	g_autoptr(KerfExperiments) experiments = kerf_experiments_new();
	KerfProfile *profile = kerf_profile_new(KERF_CAUSAL_KIND);

	for (const Gain *gain = gains; gain->target; gain++) {
		guint known = experiments->targets->len;
		KerfEstimate estimate = {
			.target = kerf_experiments_intern_target(experiments, gain->target),
			.point = kerf_experiments_intern_point(experiments, "done", is_latency),
		};

		if (estimate.target == known)
			g_array_append_val(experiments->estimates, estimate);
		estimate.speedup_pct = gain->speedup_pct;
		estimate.gain_pct = gain->gain_pct;
		estimate.low_pct = gain->gain_pct - gain->margin_pct;
		estimate.high_pct = gain->gain_pct + gain->margin_pct;
		g_array_append_val(experiments->estimates, estimate);
	}
	kerf_experiments_report(experiments, profile);
	kerf_experiments_conclude(profile);
	return profile;
}

#define REPORT(is_latency, ...) report(is_latency, (Gain[]){ __VA_ARGS__, { NULL } })

static void interpolates_at_half_and_averages_the_curve(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfProfile) profile = REPORT(false, { "a", 100, 50, 6 }, { "a", 25, 20, 3 });
	const KerfTable *targets = kerf_profile_get_table(profile, "targets");

	assert_true(kerf_cells_get_number(targets, 0, "gain_pct") == 30);
	assert_true(kerf_cells_get_number(targets, 0, "low_pct") == 26);
	assert_true(kerf_cells_get_number(targets, 0, "high_pct") == 34);
	assert_true(kerf_cells_get_number(targets, 0, "impact_pct") == (25 * 10 + 75 * 35) / 100.0);
	assert_int_equal(kerf_table_count_rows(kerf_profile_get_table(profile, "curves")), 3);
}

static void ranks_by_gain_and_then_by_impact(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfProfile) profile =
		REPORT(false, { "short", 25, 24, 1 }, { "loss", 50, -2, 1 }, { "flat", 50, 10, 1 },
		       { "early", 50, 10, 1 }, { "early", 25, 10, 1 }, { "best", 50, 11, 1 });
	const KerfTable *targets = kerf_profile_get_table(profile, "targets");
	const char *order[] = { "best", "early", "flat", "loss", "short" };

	for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
		assert_string_equal(kerf_cells_get_text(targets, i, "name"), order[i]);
	assert_true(isnan(kerf_cells_get_number(targets, 4, "gain_pct")));
}

static void assert_headline(KerfProfile *profile, const char *expected)
{
	assert_string_equal(profile->headline, expected);
	kerf_profile_free(profile);
}

static void the_headline_says_how_sure_it_is(void **state G_GNUC_UNUSED)
{
	assert_headline(REPORT(false, { "a", 50, 30, 2 }),
			"a twice as fast would cut the time per done by 30%");
	assert_headline(REPORT(true, { "a", 50, 30, NAN }),
			"a twice as fast would cut the latency of done by 30%, on too few "
			"experiments to be sure");
	assert_headline(REPORT(false, { "a", 50, 3, 4 }),
			"no target clearly cuts the time per done; a leads");
	assert_headline(REPORT(false, { "a", 25, 9, 1 }),
			"a has the most impact on the time per done");
	assert_headline(REPORT(false, { NULL }), "there are too few experiments to rank anything");
}

static void notes_only_clear_contention_among_the_shown(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfProfile) profile = REPORT(false, { "spin", 50, -10, 2 },
						{ "noisy", 50, -10, 12 }, { "slight", 50, -2, 1 });
	KerfNarrowing narrowing = { .targets = (const char *[]){ "noisy", NULL } };

	assert_int_equal(profile->notes->len, 1);
	assert_true(
		g_str_has_prefix(profile->notes->pdata[0], "making spin faster would slow done"));
	assert_true(kerf_curves_narrow(profile, &narrowing, NULL));
	assert_int_equal(profile->notes->len, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(interpolates_at_half_and_averages_the_curve),
		cmocka_unit_test(ranks_by_gain_and_then_by_impact),
		cmocka_unit_test(the_headline_says_how_sure_it_is),
		cmocka_unit_test(notes_only_clear_contention_among_the_shown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
