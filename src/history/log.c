/* Each series of the history, with its steps and its drift. It reads only the index. */
#include "base/units.h"
#include "history/history.h"
#include "history/store/entry.h"
#include "profile/cells.h"
#include "profile/json_value.h"
#include "profile/label.h"
#include "stats/steps.h"

#define SPARK_WIDTH 24
/* Of the threshold for a verdict. Steps under that add up too. */
#define LEAST_STEP_SHARE 0.25

typedef struct {
	const KerfEntry *entry; /* the first */
	KerfFigure figure;      /* borrows all but its values */
	GPtrArray *entries;
} Series;

#define SERIES_COLUMNS                                                                             \
	{ "job", .type = KERF_STRING, .key = true },                                               \
		{ "name", .type = KERF_STRING, .key = true, .show = KERF_SHOW_IF_ANY },            \
		{ "metric", .type = KERF_STRING, .key = true },                                    \
		{ "unit", .type = KERF_STRING, .show = KERF_SHOW_NEVER },                          \
		{ "machine", .type = KERF_STRING, .key = true, .show = KERF_SHOW_NEVER },          \
	{                                                                                          \
		"settings", .type = KERF_STRING, .key = true, .show = KERF_SHOW_NEVER              \
	}
#define SERIES_VALUES(series)                                                                      \
	kerf_string((series)->entry->job),                                                         \
		kerf_string(g_str_equal((series)->figure.name, (series)->entry->job)               \
				    ? NULL                                                         \
				    : (series)->figure.name),                                      \
		kerf_string((series)->figure.metric), kerf_string((series)->figure.unit),          \
		kerf_string((series)->entry->machine), kerf_string((series)->entry->settings)
#define IN_UNIT .type = KERF_NUMBER, .show = KERF_SHOW_ROW_UNIT
#define CHANGE .type = KERF_NUMBER, .unit = "%", .show = KERF_SHOW_SIGNED

static const KerfColumn point_columns[] = {
	{ "id", .type = KERF_STRING, .key = true },
	{ "commit", .type = KERF_STRING, .show = KERF_SHOW_HASH },
	SERIES_COLUMNS,
	{ "value", IN_UNIT },
	{ "change_point", .type = KERF_BOOLEAN },
};
static const KerfColumn trend_columns[] = {
	{ "trend", .type = KERF_STRING },
	SERIES_COLUMNS,
	{ "profiles", .type = KERF_INTEGER },
	{ "first", IN_UNIT },
	{ "last", IN_UNIT },
	{ "change_points", .type = KERF_INTEGER, .heading = "steps" },
	{ "drift_pct", CHANGE },
};
static const KerfColumn change_columns[] = {
	{ "verdict", .type = KERF_STRING },
	{ "commit", .type = KERF_STRING, .key = true, .show = KERF_SHOW_HASH },
	{ "previous", .type = KERF_STRING, .show = KERF_SHOW_NEVER },
	SERIES_COLUMNS,
	{ "change_pct", CHANGE },
	{ "commit_time", .type = KERF_INTEGER, .show = KERF_SHOW_NEVER },
};
static const KerfSchema point_schema = { "history",
					 KERF_COLUMNS(point_columns),
					 .view = KERF_VIEW_SERIES,
					 .title = "Each stored figure",
					 .on_request = true,
					 .compare = KERF_COMPARE_NEVER };
static const KerfSchema change_schema = { "changes", KERF_COLUMNS(change_columns),
					  .title = "Change points", .compare = KERF_COMPARE_NEVER };

static void series_free(gpointer data)
{
	Series *series = data;

	g_array_unref(series->figure.values);
	g_ptr_array_unref(series->entries);
	g_free(series);
}

static int compare_places(gconstpointer a, gconstpointer b, gpointer places)
{
	const KerfEntry *first = *(const KerfEntry *const *)a,
			*second = *(const KerfEntry *const *)b;
	int place = GPOINTER_TO_INT(g_hash_table_lookup(places, first->commit));

	return place - GPOINTER_TO_INT(g_hash_table_lookup(places, second->commit))
		       ?: place ? 0
				: (first->commit_time > second->commit_time) -
					  (first->commit_time < second->commit_time);
}

/* A shallow clone does not know its older commits, so there the unknown come first, by their dates.
 */
static GPtrArray *put_in_order(const KerfRepository *repository, const GArray *entries,
			       GStrv commits, const KerfHistoryOptions *options,
			       KerfProfile *profile)
{
	g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *ordered = g_ptr_array_new();
	unsigned elsewhere = 0;

	for (int i = 0; commits[i]; i++)
		g_hash_table_insert(places, commits[i], GINT_TO_POINTER(i + 1));
	for (guint i = 0; i < entries->len; i++) {
		KerfEntry *entry = &g_array_index(entries, KerfEntry, i);

		if (options->jobs.jobs && !g_strv_contains(options->jobs.jobs, entry->job))
			continue;
		if (g_hash_table_contains(places, entry->commit) ||
		    (repository->is_shallow && !*options->operands))
			g_ptr_array_add(ordered, entry);
		else
			elsewhere++;
	}
	g_ptr_array_sort_with_data(ordered, compare_places, places);
	if (elsewhere && !*options->operands)
		kerf_profile_add_note(profile,
				      "%u profiles are of commits that HEAD does not descend from; "
				      "name their branch to see them",
				      elsewhere);
	return ordered;
}

static char *get_text(json_object *figure, size_t index)
{
	return (char *)json_object_get_string(json_object_array_get_idx(figure, index));
}

static void add_figures(GPtrArray *all, GHashTable *by_key, const KerfEntry *entry)
{
	for (size_t i = 0; i < json_object_array_length(entry->figures); i++) {
		json_object *figure = json_object_array_get_idx(entry->figures, i);
		double value = json_object_is_type(figure, json_type_array) &&
					       get_text(figure, 0) && get_text(figure, 1)
				       ? kerf_value_to_double(kerf_value_from_json(
						 json_object_array_get_idx(figure, 4)))
				       : NAN;
		g_autofree char *key =
			isnan(value) ? NULL
				     : g_strjoin("\n", entry->job, entry->machine, entry->settings,
						 get_text(figure, 0), get_text(figure, 1),
						 get_text(figure, 2), NULL);
		Series *series = key ? g_hash_table_lookup(by_key, key) : NULL;

		if (!key)
			continue;
		if (!series) {
			series = g_new(Series, 1);
			*series = (Series){ entry,
					    { get_text(figure, 0), get_text(figure, 1),
					      get_text(figure, 2),
					      kerf_better_from_name(get_text(figure, 3)),
					      g_array_new(FALSE, FALSE, sizeof(double)) },
					    g_ptr_array_new() };
			g_ptr_array_add(all, series);
			g_hash_table_insert(by_key, g_steal_pointer(&key), series);
		}
		g_array_append_val(series->figure.values, value);
		g_ptr_array_add(series->entries, (gpointer)entry);
	}
}

/* A change under a tenth does not fill the height, or any noise would look like one. */
static char *draw(const double *logs, size_t count)
{
	size_t width = MIN(count, SPARK_WIDTH);
	double levels[SPARK_WIDTH], low = INFINITY, high = -INFINITY;
	GString *line = g_string_new(NULL);

	for (size_t i = 0; i < width; i++) {
		levels[i] = kerf_median(logs + i * count / width,
					(i + 1) * count / width - i * count / width)
				    .estimate;
		low = fmin(low, levels[i]);
		high = fmax(high, levels[i]);
	}
	for (size_t i = 0; i < width; i++)
		g_string_append_unichar(line, U'▁' + (gunichar)lround(7 * (levels[i] - low) /
								      fmax(high - low, 0.1)));
	return g_string_free(line, FALSE);
}

static void add_change(const Series *series, size_t at, double size, KerfProfile *profile)
{
	const KerfEntry *entry = series->entries->pdata[at],
			*previous = series->entries->pdata[at - 1];
	KerfVerdict verdict = (size > 0) == (series->figure.better == KERF_HIGHER)
				      ? KERF_VERDICT_BETTER
				      : KERF_VERDICT_WORSE;

	kerf_table_add(kerf_profile_get_table(profile, "changes"),
		       kerf_string(series->figure.better ? kerf_verdict_names[verdict] : NULL),
		       kerf_string(entry->commit), kerf_string(previous->commit),
		       SERIES_VALUES(series), kerf_change_pct(size), kerf_int(entry->commit_time));
}

static void report(const Series *series, KerfProfile *profile)
{
	g_autoptr(KerfFigures) none = kerf_figures_new();
	const double *values = (const double *)series->figure.values->data;
	size_t count = series->figure.values->len,
	       first = count - MIN(count, KERF_STEPS_MAX_VALUES), step = 0, changes = 0;
	double median = kerf_figure_get_median(&series->figure),
	       threshold = log1p(kerf_figure_get_threshold(&series->figure, none,
							   KERF_DEFAULT_THRESHOLD_PCT) /
				 100);
	KerfTable *points = kerf_profile_get_table(profile, "history");
	g_autofree double *logs = g_new(double, count);
	g_autofree char *spark = NULL;
	KerfSteps steps;

	for (size_t i = 0; i < count; i++)
		logs[i] = kerf_log_ratio(median, values[i]);
	steps = kerf_steps_find(logs + first, count - first);
	for (size_t i = 0; i < count; i++) {
		const KerfEntry *entry = series->entries->pdata[i];
		bool is_change = step < steps.count && first + steps.starts[step] == i &&
				 fabs(steps.sizes[step++]) >=
					 threshold * (kerf_figure_is_minor(&series->figure)
							      ? 1
							      : LEAST_STEP_SHARE);

		kerf_table_add(points, kerf_string(entry->id), kerf_string(entry->commit),
			       SERIES_VALUES(series), kerf_real(values[i]), kerf_bool(is_change));
		if (is_change)
			add_change(series, i, steps.sizes[step - 1], profile);
		changes += is_change;
	}
	spark = draw(logs, count);
	kerf_table_add(kerf_profile_get_table(profile, "trends"), kerf_string(spark),
		       SERIES_VALUES(series), kerf_uint(count), kerf_real(values[0]),
		       kerf_real(values[count - 1]), kerf_uint(changes),
		       kerf_if(fabs(steps.drift) >= threshold, kerf_change_pct(steps.drift)));
	kerf_steps_clear(&steps);
}

/* Where there are several machines or settings, they are all that tells two rows apart. */
static void add_trend_table(const GPtrArray *entries, KerfProfile *profile)
{
	g_autoptr(GHashTable) settings = g_hash_table_new(g_str_hash, g_str_equal);
	KerfColumn columns[G_N_ELEMENTS(trend_columns)];
	bool has_machines = false, has_settings = false;

	for (guint i = 0; i < entries->len; i++) {
		const KerfEntry *entry = entries->pdata[i];

		has_machines |=
			!g_str_equal(entry->machine, ((KerfEntry *)entries->pdata[0])->machine);
		has_settings |=
			!g_str_equal(g_hash_table_lookup(settings, entry->job) ?: entry->settings,
				     entry->settings);
		g_hash_table_insert(settings, (gpointer)entry->job, (gpointer)entry->settings);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
		columns[i] = trend_columns[i];
		if ((has_machines && g_str_equal(columns[i].name, "machine")) ||
		    (has_settings && g_str_equal(columns[i].name, "settings")))
			columns[i].show = KERF_SHOW_NORMAL;
	}
	kerf_profile_add_table(profile, &(KerfSchema){ "trends", KERF_COLUMNS(columns),
						       .title = "Trends, oldest first",
						       .compare = KERF_COMPARE_NEVER });
}

static void conclude(KerfProfile *profile, unsigned count)
{
	KerfTable *changes = kerf_profile_get_table(profile, "changes"),
		  *trends = kerf_profile_get_table(profile, "trends");
	size_t steps = kerf_table_count_rows(changes), drifting = 0;
	g_autofree char *size = NULL;

	kerf_table_sort(changes, "commit_time", KERF_DESCENDING);
	kerf_table_sort(trends, "drift_pct", KERF_DESCENDING);
	kerf_table_sort(trends, "change_points", KERF_DESCENDING);
	for (size_t row = 0; row < kerf_table_count_rows(trends); row++)
		drifting += kerf_cells_get(trends, row, "drift_pct").kind != KERF_VALUE_NULL;
	kerf_profile_set_summary(profile, "profiles", kerf_uint(count));
	kerf_profile_set_summary(profile, "change_points", kerf_uint(steps));
	kerf_profile_set_summary(profile, "drifting", kerf_uint(drifting));
	kerf_profile_set_subtitle(profile, "%s %s in %zu series", kerf_format_count(count).text,
				  count == 1 ? "profile" : "profiles",
				  kerf_table_count_rows(trends));
	if (!steps) {
		kerf_profile_set_headline(profile, !count ? "nothing is stored for these commits"
						   : drifting ? "no change point, but a slow drift"
							      : "no change point and no drift");
		if (!count)
			kerf_profile_set_next(profile, "kerf history run");
		return;
	}
	size = kerf_label_change("%", kerf_cells_get(changes, 0, "change_pct"));
	kerf_profile_set_headline(profile, "%s of %s last changed at %.10s, by %s",
				  kerf_cells_get_text(changes, 0, "metric"),
				  kerf_cells_get(changes, 0, "name").string
					  ?: kerf_cells_get_text(changes, 0, "job"),
				  kerf_cells_get_text(changes, 0, "commit"), size);
	kerf_profile_add_note(
		profile, "stored runs are unpaired, so a change point may be the machine's doing");
	if (!g_str_equal(kerf_cells_get_text(changes, 0, "previous"),
			 kerf_cells_get_text(changes, 0, "commit")))
		kerf_profile_set_next(profile, "kerf check %.10s %.10s   (is it real?)",
				      kerf_cells_get_text(changes, 0, "previous"),
				      kerf_cells_get_text(changes, 0, "commit"));
}

KerfProfile *kerf_history_log(const KerfRepository *repository, const KerfHistoryOptions *options,
			      GError **error)
{
	g_autoptr(KerfProfile) profile = kerf_profile_new("history");
	g_auto(GStrv) commits =
		kerf_repository_list(repository, *options->operands ?: "HEAD", true, error);
	g_autoptr(GArray) entries = commits ? kerf_entries_read(repository, profile, error) : NULL;
	g_autoptr(GPtrArray) ordered =
		entries ? put_in_order(repository, entries, commits, options, profile) : NULL;
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(series_free);
	g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	if (!ordered)
		return NULL;
	kerf_profile_add_table(profile, &point_schema);
	add_trend_table(ordered, profile);
	kerf_profile_add_table(profile, &change_schema);
	for (guint i = 0; i < ordered->len; i++)
		add_figures(all, by_key, ordered->pdata[i]);
	for (guint i = 0; i < all->len; i++)
		report(all->pdata[i], profile);
	conclude(profile, ordered->len);
	return g_steal_pointer(&profile);
}
