#include "causal/strategy.h"

#include "unit.h"

#define MAX_CANDIDATES 200
#define RANKING 1

static const unsigned speedups_pct[] = { 25, 50, 75, 0 };

/* Candidates whose true gains are known, and whose noise falls with the root of their slices. */
typedef struct {
	KerfStandings standings;
	KerfCell cells[MAX_CANDIDATES][3];
	double gains_pct[MAX_CANDIDATES];
} World;

static void world_free(World *world)
{
	g_array_unref(world->standings.candidates);
	g_free(world);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(World, world_free)

static World *world_new(void)
{
	World *world = g_new0(World, 1);

	world->standings = (KerfStandings){ g_array_new(FALSE, FALSE, sizeof(KerfCandidate)),
					    speedups_pct, RANKING, false, false };
	return world;
}

static void add(World *world, double time_share, double gain_pct)
{
	KerfCandidate candidate = { .time_share = time_share, .is_running = true };

	world->gains_pct[world->standings.candidates->len] = gain_pct;
	g_array_append_val(world->standings.candidates, candidate);
}

static KerfCandidate *get(const World *world, guint index)
{
	return &g_array_index(world->standings.candidates, KerfCandidate, index);
}

static void run_block(World *world)
{
	g_autoptr(GArray) choices = g_array_new(FALSE, FALSE, sizeof(KerfChoice));

	kerf_strategy_choose(&world->standings, 3, choices);
	assert_in_range(choices->len, 1, 3);
	for (guint i = 0; i < choices->len; i++) {
		KerfChoice choice = g_array_index(choices, KerfChoice, i);
		size_t index = choice.candidate - get(world, 0);
		KerfCell *cell = &world->cells[index][choice.speedup];

		cell->estimate.experiments = ++choice.candidate->slices[choice.speedup];
		cell->estimate.gain_pct = world->gains_pct[index];
		cell->noise_pct = 4 / sqrt(cell->estimate.experiments);
		choice.candidate->cells[choice.speedup] = cell;
	}
}

static unsigned run_until_clear(World *world)
{
	unsigned blocks = 0;

	for (; !kerf_strategy_is_clear(&world->standings); blocks++) {
		assert_true(blocks < 1000);
		run_block(world);
	}
	return blocks;
}

static void time_goes_to_the_leader_and_not_to_the_hottest(void **state G_GNUC_UNUSED)
{
	g_autoptr(World) world = world_new();

	add(world, 0.9, 0);
	add(world, 0.5, 25);
	assert_in_range(run_until_clear(world), 1, 12);
	assert_true(get(world, 1)->slices[RANKING] > get(world, 0)->slices[RANKING]);
	assert_true(get(world, 1)->slices[0] > get(world, 0)->slices[0]);
}

static void what_cannot_lead_is_never_tried(void **state G_GNUC_UNUSED)
{
	g_autoptr(World) world = world_new();

	add(world, 0.2, 10);
	for (int i = 1; i < MAX_CANDIDATES; i++)
		add(world, 0.01, 0.5);
	run_until_clear(world);
	for (int i = 20; i < MAX_CANDIDATES; i++)
		assert_int_equal(get(world, i)->slices[RANKING], 0);
}

static void a_leader_is_found_below_many_hotter_ones(void **state G_GNUC_UNUSED)
{
	g_autoptr(World) world = world_new();

	for (int i = 0; i < 40; i++)
		add(world, 0.4, 0);
	add(world, 0.3, 15);
	run_until_clear(world);
	assert_true(get(world, 40)->slices[RANKING] >= 8);
}

static void a_tie_ends_too(void **state G_GNUC_UNUSED)
{
	g_autoptr(World) world = world_new();

	add(world, 0.5, 25);
	add(world, 0.5, 25);
	assert_in_range(run_until_clear(world), 1, 20);
}

static void given_targets_are_measured_alike(void **state G_GNUC_UNUSED)
{
	g_autoptr(World) world = world_new();

	world->standings.is_given = true;
	add(world, 0.9, 40);
	add(world, 0.001, 0);
	run_until_clear(world);
	for (int speedup = 0; speedup < 3; speedup++)
		assert_int_equal(get(world, 0)->slices[speedup], get(world, 1)->slices[speedup]);
}

static void nothing_is_clear_without_candidates(void **state G_GNUC_UNUSED)
{
	g_autoptr(World) world = world_new();

	assert_false(kerf_strategy_is_clear(&world->standings));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(time_goes_to_the_leader_and_not_to_the_hottest),
		cmocka_unit_test(what_cannot_lead_is_never_tried),
		cmocka_unit_test(a_leader_is_found_below_many_hotter_ones),
		cmocka_unit_test(a_tie_ends_too),
		cmocka_unit_test(given_targets_are_measured_alike),
		cmocka_unit_test(nothing_is_clear_without_candidates),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
