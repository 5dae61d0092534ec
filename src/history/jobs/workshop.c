#include "history/jobs/workshop.h"

#include <unistd.h>

#include "analysis/report.h"
#include "base/error.h"
#include "base/system/words.h"
#include "base/text.h"
#include "base/time.h"
#include "history/jobs/results.h"
#include "history/jobs/workloads.h"

static bool select_jobs(KerfConfig *config, const char *const *names, GError **error)
{
	g_autoptr(GString) all = g_string_new(NULL);

	for (guint i = 0; i < config->jobs->len; i++)
		g_string_append_printf(all, "%s%s", i ? ", " : "",
				       ((KerfConfigJob *)config->jobs->pdata[i])->name);
	for (const char *const *name = names; name && *name; name++)
		if (!kerf_config_find_job(config, *name))
			return kerf_fail(error,
					 KERF_CONFIG_FILE " has no job \"%s\"" KERF_FIX
							  "choose from %s",
					 *name, all->str);
	for (guint i = config->jobs->len; names && i--;)
		if (!g_strv_contains(names, ((KerfConfigJob *)config->jobs->pdata[i])->name))
			g_ptr_array_remove_index(config->jobs, i);
	return true;
}

KerfWorkshop *kerf_workshop_new(const KerfRepository *repository, const KerfVersion *version,
				const KerfJobOptions *options, GError **error)
{
	g_autoptr(KerfWorkshop) workshop = g_new0(KerfWorkshop, 1);

	workshop->repository = repository;
	workshop->options = options;
	workshop->workloads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	workshop->config = kerf_config_load(
		repository, version && kerf_config_is_in(repository, version) ? version : NULL,
		error);
	if (!workshop->config || !select_jobs(workshop->config, options->jobs, error) ||
	    !(workshop->scratch = kerf_scratch_new(NULL, error)) ||
	    !(workshop->launcher =
		      kerf_launcher_new(false, options->measuring.shows_output, error)))
		return NULL;
	workshop->recording = g_build_filename(workshop->scratch->dir, "job.kerf", NULL);
	return g_steal_pointer(&workshop);
}

void kerf_workshop_free(KerfWorkshop *workshop)
{
	if (!workshop)
		return;
	kerf_launcher_free(workshop->launcher);
	kerf_scratch_free(workshop->scratch);
	kerf_config_free(workshop->config);
	g_hash_table_unref(workshop->workloads);
	g_free(workshop->recording);
	g_free(workshop);
}

KerfBuild *kerf_workshop_build(KerfWorkshop *workshop, const KerfVersion *version, GError **error)
{
	uint64_t began = kerf_monotonic_ns();
	KerfBuild *build = kerf_build_get(workshop->repository, version, workshop->config->build,
					  workshop->launcher, error);

	/* The budget is for measuring. */
	if (workshop->deadline)
		workshop->deadline += kerf_monotonic_ns() - began;
	return build;
}

static void append_word(GString *line, const char *before, const char *word)
{
	g_autofree char *quoted = kerf_text_quote(word);

	g_string_append_printf(line, "%s%s", before, quoted);
}

static GString *begin_recording(const KerfWorkshop *workshop, const char *source)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	GString *line = g_string_new(NULL);

	append_word(line, "", self ?: "kerf");
	append_word(line, " record -q --no-wait --on-full=wait -o ", workshop->recording);
	g_string_append_printf(line, " %s --", source);
	return line;
}

static void append_command(GString *line, const char *command)
{
	g_auto(GStrv) words = kerf_words_split(command, NULL);

	for (char **word = words; word && *word; word++)
		append_word(line, " ", *word);
}

static char *wrap(const KerfJobTrial *context, const char *command)
{
	const char *sites =
		context->collector == KERF_COLLECT_TRACE ? context->job->trace : context->job->txn;
	g_autoptr(GString) source = g_string_new(context->collector == KERF_COLLECT_HEAP ? "--heap"
						 : sites                                 ? ""
							 : "--probes");
	g_auto(GStrv) listed = g_strsplit(source->len ? "" : sites, ";", -1);
	GString *line;

	for (char **site = listed; *site; site++)
		if (*g_strstrip(*site))
			append_word(source,
				    context->collector == KERF_COLLECT_TRACE ? " --trace "
									     : " --txn ",
				    *site);
	line = begin_recording(context->workshop, source->str);
	append_command(line, command);
	return g_string_free(line, FALSE);
}

static KerfProfile *read_recording(const KerfWorkshop *workshop, bool skips_stacks, GError **error)
{
	return kerf_report_make((const char *[]){ workshop->recording, NULL },
				&(KerfReportOptions){ .skips_stacks = skips_stacks }, error);
}

KerfProfile *kerf_workshop_record(const KerfTrial *trial, guint index, const char *source,
				  const char *variable, unsigned times, GError **error)
{
	const KerfJobTrial *context = trial->data;
	const KerfWorkshop *workshop = context->workshop;
	const KerfArm *arm = kerf_trial_get_arm(trial, index);
	g_autoptr(GString) line = begin_recording(workshop, source);

	if (variable)
		append_word(line, " env ", variable);
	if (times > 1 && !arm->prepare)
		g_string_append_printf(
			line,
			" sh -c 'n=%u; while [ $((n -= 1)) -ge 0 ]; do \"$@\" || exit; done' sh",
			times);
	append_command(line, context->commands->pdata[index]);
	return (!arm->prepare ||
		kerf_launcher_do(workshop->launcher, arm->prepare, arm->directory, error)) &&
			       kerf_launcher_do(workshop->launcher, line->str, arm->directory,
						error)
		       ? read_recording(workshop, false, error)
		       : NULL;
}

/* The times of the whole run include Kerf's own. */
static KerfFigures *collect_recorded(KerfTrial *trial, KerfArm *arm,
				     KerfLauncher *launcher G_GNUC_UNUSED, GError **error)
{
	KerfJobTrial *context = trial->data;
	KerfProfile *report = read_recording(context->workshop, true, error);
	KerfFigures *figures;

	if (!report)
		return NULL;
	kerf_profile_set_summary(report, KERF_METRIC_WALL, kerf_null());
	kerf_profile_set_summary(report, KERF_METRIC_CPU, kerf_null());
	g_hash_table_insert(context->reports, arm, report);
	figures = kerf_figures_read(report);
	if (figures->all->len)
		return figures;
	kerf_figures_free(figures);
	(void)kerf_fail(error, "no traced function or transaction ran" KERF_FIX
			       "check its trace or txn in " KERF_CONFIG_FILE);
	return NULL;
}

/* A file is removed once read, so that a run which writes none is not given the last one's. */
static KerfFigures *collect_results(KerfTrial *trial, KerfArm *arm, KerfLauncher *launcher,
				    GError **error)
{
	const KerfConfigJob *job = ((KerfJobTrial *)trial->data)->job;
	g_autofree char *name = kerf_parameters_fill(trial->parameters, job->results);
	g_autofree char *path = g_canonicalize_filename(name, arm->directory);
	g_autoptr(KerfFigures) figures =
		kerf_results_read(trial->has_results ? kerf_launcher_get_results(launcher) : path,
				  job->directions, error);

	if (!figures && !trial->has_results)
		g_prefix_error(error, "%s: ", name);
	if (figures && !trial->has_results)
		unlink(path);
	for (guint i = 0; figures && i < figures->all->len; i++)
		for (guint side = 0; side < trial->arms->len; side++)
			if (!kerf_results_check_unit(kerf_trial_get_arm(trial, side)->figures,
						     figures->all->pdata[i], error))
				return NULL;
	return g_steal_pointer(&figures);
}

/* The parameters, and then the workloads. */
static GStrv make_places(KerfWorkshop *workshop, const KerfConfigJob *job,
			 KerfParameters parameters, const char *directory, GError **error)
{
	g_autoptr(GStrvBuilder) places = g_strv_builder_new();

	g_strv_builder_addv(places, (const char **)parameters);
	for (guint i = 0; i < job->workloads->len; i += 2) {
		const char *recipe = job->workloads->pdata[i + 1];
		g_autofree char *key = kerf_parameters_fill(parameters, recipe);
		g_autofree char *path = g_strdup_printf("%s/workload-%u", workshop->scratch->dir,
							g_hash_table_size(workshop->workloads));
		char *made = g_hash_table_lookup(workshop->workloads, key);

		if (!made && (made = kerf_workload_make(recipe, parameters, path,
							workshop->launcher, directory, error)))
			g_hash_table_insert(workshop->workloads, g_steal_pointer(&key), made);
		if (!made) {
			g_prefix_error(error, "job %s, workload %s: ", job->name,
				       (char *)job->workloads->pdata[i]);
			return NULL;
		}
		g_strv_builder_add_many(places, job->workloads->pdata[i], made, NULL);
	}
	return g_strv_builder_end(places);
}

static KerfRules choose_rules(const KerfConfigJob *job, const KerfMeasuring *given)
{
	KerfRules rules = job->rules;

	if (given->has_threshold)
		rules.threshold_pct = given->rules.threshold_pct;
	if (given->has_warmups)
		rules.warmups = given->rules.warmups;
	if (given->has_pin) {
		rules.pin = given->rules.pin;
		rules.cpus = given->rules.cpus;
	}
	rules.most_rounds = given->rules.most_rounds ?: rules.most_rounds;
	rules.usual_ns = given->budget_ns ? 0 : MAX(rules.usual_ns / job->sweep->len, 1);
	return rules;
}

static void job_trial_free(gpointer data)
{
	KerfJobTrial *context = data;

	g_ptr_array_unref(context->commands);
	g_hash_table_unref(context->reports);
	g_free(context);
}

static KerfTrial *make_trial(KerfJobTrial like, KerfParameters parameters, KerfParameters places,
			     KerfBuild *const *builds, unsigned count)
{
	const KerfConfigJob *job = like.job;
	KerfTrial *trial = kerf_trial_new(job->name, parameters,
					  choose_rules(job, &like.workshop->options->measuring));
	KerfJobTrial *context = trial->data = g_memdup2(&like, sizeof(like));

	context->commands = g_ptr_array_new_with_free_func(g_free);
	context->reports =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)kerf_profile_free);
	trial->free_data = job_trial_free;
	trial->collect = like.collector == KERF_COLLECT_TIME      ? NULL
			 : like.collector == KERF_COLLECT_RESULTS ? collect_results
								  : collect_recorded;
	trial->has_results = like.collector == KERF_COLLECT_RESULTS &&
			     !g_ascii_strcasecmp(job->results, KERF_RESULTS_ON_STDOUT);
	for (unsigned i = 0; i < count; i++) {
		KerfArm *arm = kerf_trial_add_arm(trial, job->name, places, job->command,
						  job->prepare, job->setup);

		arm->version = g_strdup(builds[i]->version->label);
		arm->directory = g_strdup(builds[i]->top);
		g_ptr_array_add(context->commands, arm->command);
		arm->command = trial->collect == collect_recorded ? wrap(context, arm->command)
								  : g_strdup(arm->command);
	}
	return trial;
}

GPtrArray *kerf_workshop_plan(KerfWorkshop *workshop, const KerfConfigJob *only,
			      KerfBuild *const *builds, unsigned count, GError **error)
{
	g_autoptr(GPtrArray) trials =
		g_ptr_array_new_with_free_func((GDestroyNotify)kerf_trial_free);

	for (guint j = 0; j < workshop->config->jobs->len; j++) {
		const KerfConfigJob *job = workshop->config->jobs->pdata[j];

		for (guint point = 0; (!only || job == only) && point < job->sweep->len; point++) {
			g_auto(GStrv) places = make_places(workshop, job, job->sweep->pdata[point],
							   builds[count - 1]->top, error);

			if (!places)
				return NULL;
			for (KerfCollect collector = 0; collector < KERF_COLLECT_COUNT; collector++)
				if (job->collects >> collector & 1 &&
				    collector != KERF_COLLECT_SAMPLE)
					g_ptr_array_add(
						trials,
						make_trial((KerfJobTrial){ .workshop = workshop,
									   .job = job,
									   .collector = collector },
							   job->sweep->pdata[point],
							   (KerfParameters)places, builds, count));
		}
	}
	return g_steal_pointer(&trials);
}

bool kerf_workshop_run(KerfWorkshop *workshop, const GPtrArray *trials, unsigned shares,
		       GError **error)
{
	const KerfMeasuring *measuring = &workshop->options->measuring;
	uint64_t now = kerf_monotonic_ns();

	workshop->deadline = workshop->deadline ?: now + measuring->budget_ns;
	return kerf_trials_run(trials, workshop->launcher,
			       measuring->budget_ns
				       ? now + (MAX(workshop->deadline, now) - now) / shares
				       : UINT64_MAX,
			       measuring->seed, "runs", error);
}
