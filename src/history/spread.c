/*
 * kerf history run --slurm. Nodes may differ, so what a task measures is its commit's ratio to a
 * baseline. The series holds that ratio times the baseline's own stored figure.
 */
#include "base/error.h"
#include "history/run.h"
#include "history/store/entry.h"
#include "history/task.h"
#include "profile/file.h"

typedef struct {
	KerfWorkshop *workshop;
	KerfProfile *result;
	KerfVersion *baseline;
	char *machine;       /* the series' */
	GHashTable *stored;  /* from kerf_history_index_stored() */
	GHashTable *anchors; /* the baseline's KerfFigures, by its key */
	unsigned skipped;
	const char *first_failure;
} Spread;

static void spread_clear(Spread *spread)
{
	kerf_version_free(spread->baseline);
	g_free(spread->machine);
	g_clear_pointer(&spread->stored, g_hash_table_unref);
	g_hash_table_unref(spread->anchors);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Spread, spread_clear)

/* That of the last such run, so that its series goes on; or else the newest commit. */
static bool choose_baseline(Spread *spread, const GArray *entries, const char *const *commits,
			    const char *given, GError **error)
{
	const KerfRepository *repository = spread->workshop->repository;
	const char *cluster = g_getenv("KERF_MACHINE");
	g_autofree char *prefix =
		g_strconcat(cluster && *cluster ? cluster : "Slurm", ", against ", NULL);
	const char *earlier = NULL;

	for (guint i = 0; !given && i < entries->len; i++)
		if (g_str_has_prefix(g_array_index(entries, KerfEntry, i).machine, prefix))
			earlier = g_array_index(entries, KerfEntry, i).machine + strlen(prefix);
	if (earlier)
		spread->baseline = kerf_version_resolve(repository, earlier, NULL);
	if (!spread->baseline)
		spread->baseline = kerf_version_resolve(
			repository, given ?: commits[g_strv_length((GStrv)commits) - 1], error);
	if (spread->baseline)
		spread->machine = g_strconcat(prefix, spread->baseline->label, NULL);
	return spread->baseline;
}

static void add_task(const Spread *spread, const char *commit, bool repeats, KerfArray *array)
{
	const KerfWorkshop *workshop = spread->workshop;
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autofree char *label = g_strdup_printf("commit %.10s", commit);

	for (guint i = 0; i < workshop->config->jobs->len; i++) {
		const KerfConfigJob *job = workshop->config->jobs->pdata[i];
		g_autofree char *settings = kerf_history_describe_settings(workshop, job);
		g_autofree char *key = kerf_history_make_key(commit, job->name, settings);

		if (repeats || !g_hash_table_contains(spread->stored, key))
			g_ptr_array_add(names, job->name);
	}
	if (!names->len)
		return;
	g_ptr_array_add(names, NULL);
	kerf_array_add(array, commit, label,
		       kerf_history_task_pack(spread->baseline->commit, commit,
					      (const char *const *)names->pdata,
					      &workshop->options->measuring));
}

static char *describe_run(const Spread *spread, const KerfHistoryOptions *options)
{
	const KerfWorkshop *workshop = spread->workshop;
	GString *identity = g_string_new(NULL);

	g_string_printf(identity, "%s %s %s %d", workshop->repository->common, spread->machine,
			*options->operands ?: "", options->is_forced);
	for (guint i = 0; i < workshop->config->jobs->len; i++) {
		const KerfConfigJob *job = workshop->config->jobs->pdata[i];
		g_autofree char *settings = kerf_history_describe_settings(workshop, job);

		g_string_append_printf(identity, "\n%s\n%s", job->name, settings);
	}
	return g_string_free(identity, FALSE);
}

static void rescale(KerfFigures *figures, const KerfFigures *baseline, const KerfFigures *anchor)
{
	for (guint i = 0; i < figures->all->len; i++) {
		KerfFigure *figure = figures->all->pdata[i];
		const KerfFigure *there = kerf_figures_find(baseline, figure->name, figure->metric);
		const KerfFigure *fixed = kerf_figures_find(anchor, figure->name, figure->metric);
		double scale = there && fixed ? kerf_figure_get_median(fixed) /
							kerf_figure_get_median(there)
					      : NAN;

		for (guint k = 0; isnormal(scale) && k < figure->values->len; k++)
			g_array_index(figure->values, double, k) *= scale;
	}
}

/* The first profile of the baseline that is ever stored is the anchor. */
static const KerfFigures *find_anchor(Spread *spread, KerfEntryPlace place,
				      const KerfProfile *baseline, GArray *changes)
{
	char *key = kerf_history_make_key(spread->baseline->commit, place.job, place.settings);
	const KerfEntry *entry = g_hash_table_lookup(spread->stored, key);
	KerfFigures *anchor = g_hash_table_lookup(spread->anchors, key);

	if (anchor) {
		g_free(key);
		return anchor;
	}
	anchor = entry ? kerf_entry_get_figures(entry) : kerf_figures_read(baseline);
	g_hash_table_insert(spread->anchors, key, anchor);
	place.version = spread->baseline;
	if (!entry)
		kerf_entry_prepare_figures(changes, baseline, anchor, place);
	return anchor;
}

static bool prepare_job(Spread *spread, KerfEntryPlace place, const char *baseline_json,
			const char *own_json, GArray *changes, GError **error)
{
	g_autoptr(KerfProfile) baseline =
		kerf_profile_parse(baseline_json, strlen(baseline_json), error);
	g_autoptr(KerfProfile) own =
		baseline ? kerf_profile_parse(own_json, strlen(own_json), error) : NULL;
	g_autoptr(KerfFigures) there = own ? kerf_figures_read(baseline) : NULL;
	g_autoptr(KerfFigures) figures = own ? kerf_figures_read(own) : NULL;
	guint before = changes->len;

	if (!own)
		return false;
	rescale(figures, there, find_anchor(spread, place, baseline, changes));
	if (changes->len > before && g_str_equal(place.version->commit, spread->baseline->commit))
		return true;
	kerf_profile_add_note(
		own,
		"these are one node's figures; kerf history log scales them by how %s "
		"ran there",
		spread->baseline->label);
	kerf_entry_prepare_figures(changes, own, figures, place);
	return true;
}

static bool prepare_task(Spread *spread, const KerfTask *task, GArray *changes, GError **error)
{
	g_autoptr(KerfVersion) version =
		kerf_version_resolve(spread->workshop->repository, task->name, error);
	KerfEntryPlace place = { .version = version, .machine = spread->machine };
	const char *baseline, *own, *failure;
	GVariantIter outcomes;
	bool has_failure = false;

	if (!version)
		return false;
	g_variant_iter_init(&outcomes, task->result);
	while (g_variant_iter_next(&outcomes, "(^&ay^&ay^&ay^&ay^&ay)", &place.job, &place.settings,
				   &baseline, &own, &failure)) {
		has_failure |= *failure != 0;
		if (*failure && !spread->first_failure)
			spread->first_failure = failure;
		if (*failure)
			kerf_profile_add_note(spread->result, "skipped: %.*s",
					      (int)strcspn(failure, "\n"), failure);
		else if (!prepare_job(spread, place, baseline, own, changes, error))
			return false;
	}
	spread->skipped += has_failure;
	return true;
}

bool kerf_history_spread(KerfWorkshop *workshop, const char *const *commits,
			 const KerfHistoryOptions *options, KerfProfile *result, GError **error)
{
	g_autoptr(GArray) entries = kerf_entries_read(workshop->repository, result, error);
	g_auto(Spread) spread = { workshop, result,
				  .anchors = g_hash_table_new_full(
					  g_str_hash, g_str_equal, g_free,
					  (GDestroyNotify)kerf_figures_free) };
	g_autoptr(KerfArray) array =
		kerf_array_new(kerf_history_task.kind, KERF_HISTORY_RESULT_TYPE);
	g_autoptr(GArray) changes = kerf_store_changes_new();
	g_autofree char *identity = NULL;
	bool repeats = options->is_forced || !strstr(*options->operands ?: "", "..");

	if (!entries || !choose_baseline(&spread, entries, commits, options->baseline, error))
		return false;
	spread.stored = kerf_history_index_stored(entries, spread.machine);
	/* First, so that it is stored once, as the anchor. */
	if (g_strv_contains(commits, spread.baseline->commit))
		add_task(&spread, spread.baseline->commit, repeats, array);
	for (const char *const *commit = commits; *commit; commit++)
		if (!g_str_equal(*commit, spread.baseline->commit))
			add_task(&spread, *commit, repeats, array);
	identity = describe_run(&spread, options);
	if (!kerf_array_run(array, identity, options->slurm, error))
		return false;
	for (guint i = 0; i < array->tasks->len; i++)
		if (((KerfTask *)array->tasks->pdata[i])->result &&
		    !prepare_task(&spread, array->tasks->pdata[i], changes, error))
			return false;
	if (!kerf_store_apply(workshop->repository, changes, error))
		return false;
	kerf_history_list_stored(changes, result);
	kerf_profile_set_summary(result, "skipped", kerf_uint(spread.skipped));
	kerf_profile_set_summary(result, "baseline", kerf_string(spread.baseline->commit));
	kerf_array_conclude(array, result);
	if (!array->tasks->len)
		kerf_profile_add_note(result, KERF_ALL_STORED_NOTE);
	return !spread.first_failure || changes->len || g_hash_table_size(spread.stored) ||
	       kerf_profile_get_summary(result, "failed_tasks").uint ||
	       kerf_fail(error, "%s", spread.first_failure);
}
