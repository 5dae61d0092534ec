#include "analysis/causal/slices.h"

#include "unit.h"

#define assert_near(value, expected) assert_true(fabs((value) - (expected)) < 0.001)
#define MS INT64_C(1000000)

/* A made-up recording with one point and one target, whose times are summed as slices come. */
typedef struct {
	GArray *all;
	KerfStoredTarget targets[2];
	KerfStoredPoint points[2];
	KerfSlices *slices;
	GArray *cells;
} Fixture;

static int set_up(void **state)
{
	Fixture *fixture = *state = g_new(Fixture, 1);

	*fixture = (Fixture){ .all = g_array_new(FALSE, FALSE, sizeof(KerfSlice)),
			      .targets[1].name = "f",
			      .points[1].name = "done",
			      .slices = kerf_slices_new() };
	return 0;
}

static int tear_down(void **state)
{
	Fixture *fixture = *state;

	g_array_unref(fixture->all);
	g_clear_pointer(&fixture->cells, g_array_unref);
	kerf_slices_free(fixture->slices);
	g_free(fixture);
	return 0;
}

/* Times are in milliseconds. The target's time is credited in full. */
static void add(Fixture *fixture, KerfSlice slice)
{
	slice.number = fixture->all->len + 1;
	slice.target = slice.speedup_pct != 0;
	slice.point = 1;
	slice.stretch = slice.stretch ?: 1;
	slice.visits = slice.visits ?: 10;
	slice.span_ns = slice.real_ns *= MS;
	slice.target_ns *= MS;
	slice.paused_ns *= MS;
	slice.latency_ns *= MS;
	slice.work_ns = (slice.work_ns ?: 100) * MS;
	slice.virtual_ns = slice.real_ns - slice.target_ns * slice.speedup_pct / 100;
	g_array_append_val(fixture->all, slice);
	fixture->targets[0].slices++;
	fixture->targets[0].cpu_ns += slice.work_ns;
	fixture->targets[1].cpu_ns += slice.target_ns;
}

/* Each of @count treated slices stands between two baselines. */
static void add_blocks(Fixture *fixture, unsigned count, KerfSlice baseline, KerfSlice treated)
{
	add(fixture, baseline);
	while (count--) {
		add(fixture, treated);
		add(fixture, baseline);
	}
}

static bool add_recording(Fixture *fixture)
{
	g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(KerfStoredTarget));
	g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(KerfStoredPoint));

	return kerf_slices_add(fixture->slices, fixture->all,
			       g_array_append_vals(targets, fixture->targets, 2),
			       g_array_append_vals(points, fixture->points, 2));
}

static const KerfCell *estimate(Fixture *fixture, unsigned count)
{
	assert_true(add_recording(fixture));
	fixture->cells = kerf_slices_estimate(fixture->slices);
	assert_int_equal(fixture->cells->len, count);
	return (const KerfCell *)fixture->cells->data;
}

#define USUAL ((KerfSlice){ .real_ns = 100, .target_ns = 60 })
#define AT_HALF(...) ((KerfSlice){ .speedup_pct = 50, .target_ns = 60, __VA_ARGS__ })

static void a_critical_target_gains_its_credit(void **state)
{
	const KerfCell *cell;

	add_blocks(*state, 6, USUAL, AT_HALF(.real_ns = 100, .paused_ns = 30));
	cell = estimate(*state, 1);
	assert_near(cell->estimate.gain_pct, 30);
	assert_near(cell->estimate.high_pct, 33);
	assert_true(cell->estimate.low_pct < 27 && cell->estimate.low_pct > 26.9);
	assert_int_equal(cell->estimate.experiments, 6);
	assert_near(
		kerf_experiments_get_target(((Fixture *)*state)->slices->experiments, 0)->cpu_pct,
		60);
}

static void a_gain_ends_where_another_thread_takes_over(void **state)
{
	add_blocks(*state, 6, USUAL, AT_HALF(.real_ns = 110, .paused_ns = 30));
	assert_near(estimate(*state, 1)->estimate.gain_pct, 20);
}

static void a_target_off_the_critical_path_gains_nothing(void **state)
{
	add_blocks(*state, 6, USUAL, AT_HALF(.real_ns = 130, .paused_ns = 30));
	assert_near(estimate(*state, 1)->estimate.gain_pct, 0);
}

static void without_pauses_noise_changes_nothing(void **state)
{
	const KerfCell *cell;

	add_blocks(*state, 3, USUAL, AT_HALF(.real_ns = 100, .visits = 7));
	add_blocks(*state, 3, USUAL, AT_HALF(.real_ns = 100, .visits = 12));
	cell = estimate(*state, 1);
	assert_near(cell->estimate.gain_pct, 30);
	assert_near(cell->noise_pct, 0);
}

static void a_stall_of_the_machine_is_cut_down(void **state)
{
	add_blocks(*state, 9, USUAL, AT_HALF(.real_ns = 100, .paused_ns = 1));
	add_blocks(*state, 1, USUAL, AT_HALF(.real_ns = 100, .paused_ns = 1, .visits = 1));
	assert_true(estimate(*state, 1)->estimate.gain_pct > 29.5);
}

static void contention_shows_once_enough_slices_agree(void **state)
{
	const KerfCell *cell;

	add_blocks(*state, 6, USUAL, AT_HALF(.real_ns = 150, .paused_ns = 30));
	cell = estimate(*state, 1);
	assert_true(cell->estimate.high_pct < -10);
}

static void but_not_before(void **state)
{
	add_blocks(*state, 2, USUAL, AT_HALF(.real_ns = 150, .paused_ns = 30));
	assert_near(estimate(*state, 1)->estimate.gain_pct, 0);
}

static void drift_cancels_against_the_baselines_on_both_sides(void **state)
{
	for (int64_t ms = 100; ms <= 180; ms += 20) {
		add(*state, (KerfSlice){ .real_ns = ms, .target_ns = ms / 2 });
		if (ms < 180)
			add(*state, (KerfSlice){ .speedup_pct = 100,
						 .real_ns = (ms + 10) * 6 / 5,
						 .target_ns = (ms + 10) / 2,
						 .paused_ns = (ms + 10) / 2 });
	}
	assert_near(estimate(*state, 1)->estimate.gain_pct, 30);
}

static void a_target_gains_only_in_its_phase(void **state)
{
	add_blocks(*state, 2, USUAL, AT_HALF(.real_ns = 100));
	for (int i = 0; i < 10; i++)
		add(*state, (KerfSlice){ .real_ns = 100 });
	assert_near(estimate(*state, 1)->estimate.gain_pct, 10);
}

static void slices_after_the_last_whole_run_do_not_weigh(void **state)
{
	Fixture *fixture = *state;
	KerfStoredTarget whole[2];

	add_blocks(fixture, 2, USUAL, AT_HALF(.real_ns = 100));
	memcpy(whole, fixture->targets, sizeof(whole));
	add(fixture, (KerfSlice){ .real_ns = 500, .visits = 50, .run = 1 });
	memcpy(fixture->targets, whole, sizeof(whole));
	assert_near(estimate(fixture, 1)->estimate.gain_pct, 30);
}

static void a_slice_needs_a_baseline_in_its_own_run(void **state)
{
	add(*state, USUAL);
	add(*state, AT_HALF(.real_ns = 100, .run = 1));
	estimate(*state, 0);
}

static void a_shorter_latency_is_a_gain(void **state)
{
	((Fixture *)*state)->points[1].is_latency = true;
	add_blocks(*state, 4, (KerfSlice){ .real_ns = 100, .target_ns = 60, .latency_ns = 80 },
		   AT_HALF(.real_ns = 100, .latency_ns = 48));
	assert_near(estimate(*state, 1)->estimate.gain_pct, 40);
	assert_null(((Fixture *)*state)->slices->leaking_point);
}

static void less_work_for_a_visit_means_a_queue_is_emptying(void **state)
{
	add_blocks(*state, 4, USUAL, AT_HALF(.real_ns = 100, .paused_ns = 30, .work_ns = 80));
	assert_true(estimate(*state, 1)->is_unsettled);
}

static void longer_slices_replace_shorter_ones(void **state)
{
	const KerfCell *cell;

	add_blocks(*state, 4, USUAL, AT_HALF(.real_ns = 100, .paused_ns = 30, .work_ns = 80));
	add_blocks(*state, 3, USUAL, AT_HALF(.real_ns = 110, .paused_ns = 30, .stretch = 4));
	cell = estimate(*state, 1);
	assert_near(cell->estimate.gain_pct, 20);
	assert_false(cell->is_unsettled);
	assert_int_equal(cell->estimate.experiments, 3);
}

static void recordings_pool(void **state)
{
	const KerfCell *cell;

	add_blocks(*state, 3, USUAL, AT_HALF(.real_ns = 110, .paused_ns = 30));
	assert_true(add_recording(*state));
	cell = estimate(*state, 1);
	assert_near(cell->estimate.gain_pct, 20);
	assert_int_equal(cell->estimate.experiments, 6);
}

static void nonsense_is_refused(void **state)
{
	Fixture *fixture = *state;
	KerfSlice *slice;
	KerfSlice good;

	add(fixture, AT_HALF(.real_ns = 100));
	slice = (KerfSlice *)fixture->all->data;
	good = *slice;
	int64_t *fields[] = { &slice->target,   &slice->point,   &slice->speedup_pct,
			      &slice->visits,   &slice->real_ns, &slice->target_ns,
			      &slice->paused_ns };

	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
		*fields[i] = -1;
		assert_false(add_recording(fixture));
		*slice = good;
	}
}

/* The true gain is 20, and every slice's time is off by up to a tenth. */
static void intervals_hold_the_truth(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	unsigned held = 0;

	for (int trial = 0; trial < 200; trial++) {
		const KerfCell *cell;
		void *fixture;

		set_up(&fixture);
		for (int i = 0; i < 17; i++) {
			KerfSlice slice = i % 2 ? AT_HALF(.real_ns = 110, .paused_ns = 30) : USUAL;

			slice.real_ns += g_rand_int_range(random, -10, 11);
			add(fixture, slice);
		}
		cell = estimate(fixture, 1);
		held += fabs(cell->estimate.gain_pct - 20) <= cell->noise_pct;
		tear_down(&fixture);
	}
	assert_in_range(held, 180, 199);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_critical_target_gains_its_credit),
		TEST(a_gain_ends_where_another_thread_takes_over),
		TEST(a_target_off_the_critical_path_gains_nothing),
		TEST(without_pauses_noise_changes_nothing),
		TEST(a_stall_of_the_machine_is_cut_down),
		TEST(contention_shows_once_enough_slices_agree),
		TEST(but_not_before),
		TEST(drift_cancels_against_the_baselines_on_both_sides),
		TEST(a_target_gains_only_in_its_phase),
		TEST(slices_after_the_last_whole_run_do_not_weigh),
		TEST(a_slice_needs_a_baseline_in_its_own_run),
		TEST(a_shorter_latency_is_a_gain),
		TEST(less_work_for_a_visit_means_a_queue_is_emptying),
		TEST(longer_slices_replace_shorter_ones),
		TEST(recordings_pool),
		TEST(nonsense_is_refused),
		cmocka_unit_test(intervals_hold_the_truth),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
