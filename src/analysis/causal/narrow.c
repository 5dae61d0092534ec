#include "analysis/causal/narrow.h"

#include <inttypes.h>

#include "analysis/causal/experiments.h"
#include "analysis/causal/target_name.h"
#include "base/error.h"
#include "profile/cells.h"

bool kerf_curves_require(const KerfProfile *profile, const char *what, GError **error)
{
	if (kerf_profile_get_table(profile, "curves"))
		return true;
	if (g_str_equal(profile->kind, KERF_CAUSAL_KIND))
		return kerf_fail(error,
				 "%s needs the table curves, which this profile lacks" KERF_FIX
				 "save it again without --table",
				 what);
	return kerf_fail(error,
			 "%s is for causal profiles, and this is not one" KERF_FIX
			 "name the result of kerf causal, or a profile of Coz or Omnitrace",
			 what);
}

static char *name_curve(const KerfTable *table, size_t row)
{
	const char *name = kerf_cells_get_text(table, row, "name");

	return g_strdup_printf("%zu %s%s", strlen(name), name,
			       kerf_cells_get_text(table, row, "point"));
}

static bool is_on_kept_curve(const KerfTable *table, size_t row, void *kept)
{
	g_autofree char *curve = name_curve(table, row);

	return g_hash_table_contains(kept, curve);
}

static bool is_the_point(const KerfTable *table, size_t row, void *point)
{
	return g_str_equal(kerf_cells_get_text(table, row, "name"), point);
}

/* Counts the speed-ups of each curve that has @target and @point, either of which may be NULL. */
static GHashTable *count_speedups(const KerfTable *curves, const char *target, const char *point)
{
	GHashTable *counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (size_t row = 0; row < kerf_table_count_rows(curves); row++) {
		char *curve;

		if ((point && !g_str_equal(point, kerf_cells_get_text(curves, row, "point"))) ||
		    (target &&
		     !kerf_target_name_matches(target, kerf_cells_get_text(curves, row, "name"))))
			continue;
		curve = name_curve(curves, row);
		g_hash_table_insert(
			counts, curve,
			GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(counts, curve)) + 1));
	}
	return counts;
}

static bool check_point(const KerfTable *curves, const char *point, GError **error)
{
	g_autoptr(GHashTable) counts = count_speedups(curves, NULL, point);

	return !point || g_hash_table_size(counts) ||
	       kerf_fail(error,
			 "no curve has the point %s" KERF_FIX "--table points lists the points",
			 point);
}

/* Adds the curves of @target, or all if it is NULL, to @kept. Raises @most to their longest. */
static bool keep_target(const KerfTable *curves, const char *target, const KerfNarrowing *narrowing,
			GHashTable *kept, unsigned *most, GError **error)
{
	g_autoptr(GHashTable) counts = count_speedups(curves, target, narrowing->point);
	GHashTableIter iter;
	gpointer curve, count;

	if (target && !g_hash_table_size(counts))
		return kerf_fail(error,
				 "no curve has a target that matches %s" KERF_FIX
				 "--table targets --all lists the targets",
				 target);
	g_hash_table_iter_init(&iter, counts);
	while (g_hash_table_iter_next(&iter, &curve, &count)) {
		*most = MAX(*most, GPOINTER_TO_UINT(count));
		if (GPOINTER_TO_UINT(count) >= narrowing->min_points)
			g_hash_table_add(kept, g_strdup(curve));
	}
	return true;
}

static bool choose_curves(const KerfTable *curves, const KerfNarrowing *narrowing, GHashTable *kept,
			  GError **error)
{
	unsigned most = 0;

	if (!check_point(curves, narrowing->point, error) ||
	    (!narrowing->targets && !keep_target(curves, NULL, narrowing, kept, &most, error)))
		return false;
	for (const char **target = narrowing->targets; target && *target; target++)
		if (!keep_target(curves, *target, narrowing, kept, &most, error))
			return false;
	return g_hash_table_size(kept) || kerf_fail(error,
						    "no curve has %" PRId64 " speed-ups" KERF_CAUSE
						    "the longest has %u" KERF_FIX
						    "lower --min-points, or run more experiments",
						    narrowing->min_points, most);
}

bool kerf_curves_narrow(KerfProfile *profile, const KerfNarrowing *narrowing, GError **error)
{
	static const char *const by_curve[] = { "targets", "curves", "experiments" };
	g_autoptr(GHashTable) kept = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	KerfTable *points = kerf_profile_get_table(profile, "points");
	const char *option = narrowing->targets      ? "--target"
			     : narrowing->point      ? "--point"
			     : narrowing->min_points ? "--min-points"
						     : NULL;

	if (!option)
		return true;
	if (!kerf_curves_require(profile, option, error) ||
	    !choose_curves(kerf_profile_get_table(profile, "curves"), narrowing, kept, error))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(by_curve); i++) {
		KerfTable *table = kerf_profile_get_table(profile, by_curve[i]);

		if (table)
			kerf_table_filter(table, is_on_kept_curve, kept);
	}
	if (points && narrowing->point)
		kerf_table_filter(points, is_the_point, (void *)narrowing->point);
	if (kerf_profile_get_table(profile, "targets"))
		kerf_experiments_conclude(profile);
	return true;
}
