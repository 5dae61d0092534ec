#include "analysis/causal/experiments.h"

static void clear_name(gpointer named)
{
	g_free(*(char **)named);
}

static GArray *array_of_named(size_t size)
{
	GArray *array = g_array_new(FALSE, FALSE, size);

	g_array_set_clear_func(array, clear_name);
	return array;
}

KerfExperiments *kerf_experiments_new(void)
{
	KerfExperiments *experiments = g_new(KerfExperiments, 1);

	*experiments = (KerfExperiments){
		.targets = array_of_named(sizeof(KerfTarget)),
		.points = array_of_named(sizeof(KerfPoint)),
		.trials = g_array_new(FALSE, FALSE, sizeof(KerfTrial)),
		.estimates = g_array_new(FALSE, FALSE, sizeof(KerfEstimate)),
		.target_numbers = g_hash_table_new(g_str_hash, g_str_equal),
		.point_numbers = { g_hash_table_new(g_str_hash, g_str_equal),
				   g_hash_table_new(g_str_hash, g_str_equal) },
	};
	return experiments;
}

void kerf_experiments_free(KerfExperiments *experiments)
{
	if (!experiments)
		return;
	g_hash_table_unref(experiments->target_numbers);
	g_hash_table_unref(experiments->point_numbers[0]);
	g_hash_table_unref(experiments->point_numbers[1]);
	g_array_unref(experiments->targets);
	g_array_unref(experiments->points);
	g_array_unref(experiments->trials);
	g_array_unref(experiments->estimates);
	g_free(experiments);
}

uint32_t kerf_experiments_intern_target(KerfExperiments *experiments, const char *name)
{
	KerfTarget target = { .cpu_pct = NAN };
	gpointer index;

	if (g_hash_table_lookup_extended(experiments->target_numbers, name, NULL, &index))
		return GPOINTER_TO_UINT(index);
	target.name = g_strdup(name);
	g_hash_table_insert(experiments->target_numbers, target.name,
			    GUINT_TO_POINTER(experiments->targets->len));
	return g_array_append_val(experiments->targets, target)->len - 1;
}

uint32_t kerf_experiments_intern_point(KerfExperiments *experiments, const char *name,
				       bool is_latency)
{
	GHashTable *numbers = experiments->point_numbers[is_latency];
	KerfPoint point = { .is_latency = is_latency };
	gpointer index;

	if (g_hash_table_lookup_extended(numbers, name, NULL, &index))
		return GPOINTER_TO_UINT(index);
	point.name = g_strdup(name);
	g_hash_table_insert(numbers, point.name, GUINT_TO_POINTER(experiments->points->len));
	return g_array_append_val(experiments->points, point)->len - 1;
}
