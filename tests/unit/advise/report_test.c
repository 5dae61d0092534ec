/* How leads become a ranked list. */
#include "advise/steps.h"
#include "profile/cells.h"
#include "unit.h"

static const KerfAdviseOptions options = { .command = (char *[]){ "./app", NULL },
					   .dir = "advice",
					   .server = &(KerfServerOptions){ 0 } };

static KerfProfile *sample_two_threads(void)
{
	static const KerfColumn columns[] = { { "cpu_ns", .type = KERF_INTEGER } };
	KerfProfile *samples = kerf_profile_new("record");
	KerfTable *threads =
		kerf_profile_add_table(samples, &(KerfSchema){ "threads", KERF_COLUMNS(columns) });

	kerf_table_add(threads, kerf_uint(500000000));
	kerf_table_add(threads, kerf_uint(500000000));
	kerf_profile_set_summary(samples, "samples", kerf_uint(1000));
	return samples;
}

static int set_up(void **state)
{
	KerfInquiry inquiry = { &options,
				kerf_advise_new_profile(),
				.samples = sample_two_threads(),
				.rows = g_hash_table_new(g_str_hash, g_str_equal),
				.busy_share = 1,
				.leads = g_ptr_array_new_with_free_func(
					(GDestroyNotify)kerf_lead_free) };

	*state = g_memdup2(&inquiry, sizeof(inquiry));
	return 0;
}

static int tear_down(void **state)
{
	KerfInquiry *inquiry = *state;

	kerf_profile_free(inquiry->profile);
	kerf_profile_free(inquiry->samples);
	g_hash_table_unref(inquiry->rows);
	g_ptr_array_unref(inquiry->leads);
	g_free(inquiry);
	return 0;
}

static KerfLead *add(KerfInquiry *inquiry, const char *name, double cpu_pct, double gain_pct,
		     double margin_pct)
{
	return kerf_inquiry_add_lead(
		inquiry, name, cpu_pct,
		(KerfGain){ gain_pct, gain_pct - margin_pct, gain_pct + margin_pct });
}

static KerfLead *tune(KerfLead *lead, double predicted_pct)
{
	lead->flags = g_strdup("-O3");
	lead->source = g_strdup("/src/a.c");
	lead->tuned = g_strdup("tuned.json");
	lead->predicted.pct = predicted_pct;
	return lead;
}

static void assert_advice(KerfInquiry *inquiry, const char *expected)
{
	const KerfTable *advice = kerf_profile_get_table(inquiry->profile, "advice");
	g_autoptr(GString) text = g_string_new(NULL);

	kerf_advise_conclude(inquiry);
	for (size_t row = 0; row < kerf_table_count_rows(advice); row++)
		g_string_append_printf(text, "%s %s %g; ",
				       kerf_cells_get_text(advice, row, "action"),
				       kerf_cells_get_text(advice, row, "name"),
				       kerf_cells_get_number(advice, row, "predicted_gain_pct"));
	assert_string_equal(text->str, expected);
}

static void what_is_hot_and_surely_idle_comes_last(void **state)
{
	add(*state, "hot", 50, 0, 3);
	add(*state, "unsure", 40, 1, 20);
	add(*state, "cold", 3, 0, 1);
	add(*state, "locked", 20, 18, 3);
	assert_advice(*state, "optimise locked 18; leave hot 0; ");
}

static void a_rebuild_counts_with_its_own_gain_if_that_is_larger(void **state)
{
	KerfInquiry *inquiry = *state;

	add(inquiry, "by_hand", 50, 25, 3);
	tune(add(inquiry, "by_flags", 40, 20, 3), 36);
	tune(add(inquiry, "partly", 30, 15, 3), 6);
	assert_advice(inquiry, "rebuild by_flags 36; optimise by_hand 25; rebuild partly 6; ");
	assert_string_equal(
		inquiry->profile->headline,
		"rebuild a.c with -O3: a faster by_flags should cut the program's time by 36%");
}

static void flags_that_do_little_or_are_refuted_are_not_advised(void **state)
{
	tune(add(*state, "little", 60, 30, 3), 3);
	tune(add(*state, "refuted", 40, 20, 3), 36)->is_refuted = true;
	assert_advice(*state, "optimise little 30; optimise refuted 20; ");
}

static void no_lead_is_an_answer_too(void **state)
{
	assert_advice(*state, "");
	assert_non_null(strstr(((KerfInquiry *)*state)->profile->headline, "no one function"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(what_is_hot_and_surely_idle_comes_last, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(
			a_rebuild_counts_with_its_own_gain_if_that_is_larger, set_up, tear_down),
		cmocka_unit_test_setup_teardown(flags_that_do_little_or_are_refuted_are_not_advised,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(no_lead_is_an_answer_too, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
