#include "history/task.h"

#include <unistd.h>

#include "base/error.h"
#include "history/run.h"
#include "history/store/entry.h"
#include "target/run/process.h"

/* Where to run, the baseline, the commit, the jobs, and the bytes of a KerfMeasuring. */
#define INPUT_TYPE "(ayayayaayay)"

GVariant *kerf_history_task_pack(const char *baseline, const char *commit, const char *const *jobs,
				 const KerfMeasuring *measuring)
{
	g_autofree char *here = g_get_current_dir();

	return g_variant_new(
		"(^ay^ay^ay^aay@ay)", here, baseline, commit, jobs,
		g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, measuring, sizeof(*measuring), 1));
}

static void add_outcome(GVariantBuilder *outcomes, const KerfWorkshop *workshop,
			const KerfConfigJob *job, const GPtrArray *profiles, const GError *failure)
{
	g_autofree char *settings = kerf_history_describe_settings(workshop, job);
	g_autoptr(GString) baseline = profiles ? kerf_entry_serialize(profiles->pdata[0]) : NULL;
	g_autoptr(GString) own =
		profiles ? kerf_entry_serialize(profiles->pdata[profiles->len - 1]) : NULL;

	g_variant_builder_add(outcomes, "(^ay^ay^ay^ay^ay)", job->name, settings,
			      profiles ? baseline->str : "", profiles ? own->str : "",
			      profiles ? "" : failure->message);
}

/* A commit that fails is an outcome, as it would be without Slurm. A baseline that fails is not. */
static GVariant *measure_jobs(KerfWorkshop *workshop, const KerfVersion *baseline,
			      const KerfVersion *version, GError **error)
{
	const GPtrArray *jobs = workshop->config->jobs;
	g_auto(GVariantBuilder) outcomes =
		G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE(KERF_HISTORY_RESULT_TYPE));
	bool is_baseline = g_str_equal(baseline->commit, version->commit);
	g_autoptr(GError) unbuilt = NULL;
	g_autoptr(KerfBuild) first = kerf_workshop_build(workshop, baseline, error);
	g_autoptr(KerfBuild) second =
		first && !is_baseline ? kerf_workshop_build(workshop, version, &unbuilt) : NULL;

	if (!first) {
		g_prefix_error(error, "the baseline, which --baseline chooses, failed: ");
		return NULL;
	}
	for (guint i = 0; i < jobs->len && !kerf_process_count_interruptions(); i++) {
		g_autoptr(GError) failure = NULL;
		g_autoptr(GPtrArray) profiles =
			unbuilt ? NULL
				: kerf_history_measure(workshop, jobs->pdata[i],
						       (KerfBuild *[]){ first, second },
						       is_baseline ? 1 : 2, jobs->len - i,
						       &failure);

		add_outcome(&outcomes, workshop, jobs->pdata[i], profiles, unbuilt ?: failure);
	}
	return g_variant_builder_end(&outcomes);
}

static GVariant *work(GVariant *input, GError **error)
{
	g_autoptr(KerfRepository) repository = NULL;
	g_autoptr(KerfVersion) baseline = NULL, version = NULL;
	g_autoptr(GVariant) rules = NULL;
	g_autofree const char **jobs = NULL;
	g_autoptr(KerfWorkshop) workshop = NULL;
	const char *place, *baseline_commit, *commit;
	KerfJobOptions options = { 0 };

	g_variant_get(input, "(^&ay^&ay^&ay^a&ay@ay)", &place, &baseline_commit, &commit, &jobs,
		      &rules);
	if (g_variant_get_size(rules) != sizeof(options.measuring)) {
		(void)kerf_fail(error, "the task is from another build of Kerf");
		return NULL;
	}
	if (chdir(place) < 0) {
		(void)kerf_fail(error, "this node cannot enter the repository %s", place);
		return NULL;
	}
	g_variant_store(rules, &options.measuring);
	options.jobs = jobs;
	kerf_builds_keep_on_this_machine();
	if (!(repository = kerf_repository_open(error)) ||
	    !(baseline = kerf_version_resolve(repository, baseline_commit, error)) ||
	    !(version = kerf_version_resolve(repository, commit, error)) ||
	    !(workshop = kerf_workshop_new(repository, NULL, &options, error)))
		return NULL;
	return measure_jobs(workshop, baseline, version, error);
}

const KerfTaskKind kerf_history_task = { "history", INPUT_TYPE, work };
