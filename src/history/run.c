/* Measures commits one at a time, and stores a profile for each job. */
#include "history/run.h"

#include "base/error.h"
#include "history/culprits.h"
#include "history/store/entry.h"
#include "target/machine.h"
#include "target/run/process.h"

/* With no other version beside it, more runs would not remove the machine's drift. */
#define PATIENCE_DIVISOR 10

typedef struct {
	KerfWorkshop *workshop;
	GHashTable *stored; /* "commit job settings" of this machine's profiles, which need no
			       repeating */
	KerfProfile *result;
	unsigned left;  /* jobs, over all commits */
	unsigned found; /* those of them that were stored already */
} Run;

char *kerf_history_describe_settings(const KerfWorkshop *workshop, const KerfConfigJob *job)
{
	const KerfMeasuring *given = &workshop->options->measuring;
	g_autofree char *build = kerf_builds_describe(workshop->config->build);

	return g_strdup_printf("%s\n%s\n%d", build, job->settings->str,
			       given->has_pin ? given->rules.pin : job->rules.pin);
}

char *kerf_history_make_key(const char *commit, const char *job, const char *settings)
{
	g_autofree char *digest = kerf_entry_digest(settings);

	return g_strjoin(" ", commit, job, digest, NULL);
}

GHashTable *kerf_history_index_stored(const GArray *entries, const char *machine)
{
	GHashTable *stored = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (guint i = entries ? entries->len : 0; i--;) {
		KerfEntry *entry = &g_array_index(entries, KerfEntry, i);

		if (g_str_equal(entry->machine, machine))
			g_hash_table_insert(
				stored,
				g_strjoin(" ", entry->commit, entry->job, entry->settings, NULL),
				entry);
	}
	return stored;
}

/* Takes over the tables of @report that say where the cost is. */
static void keep_tables(KerfProfile *profile, KerfProfile *report)
{
	static const char *const names[] = { "functions",    "calls", "sizes",
					     "transactions", "heap",  NULL };

	for (guint i = 0; report && i < report->tables->len; i++) {
		const char *name = kerf_table_get_schema(report->tables->pdata[i])->name;

		if (kerf_table_count_rows(report->tables->pdata[i]) &&
		    g_strv_contains(names, name) && !kerf_profile_get_table(profile, name))
			g_ptr_array_add(profile->tables,
					g_ptr_array_steal_index(report->tables, i--));
	}
}

static KerfProfile *report_arm(const GPtrArray *trials, const KerfConfigJob *job, unsigned arm,
			       const KerfVersion *version, GError **error)
{
	g_autoptr(KerfProfile) profile = kerf_profile_new("bench"), sampled = NULL;

	if (job->collects >> KERF_COLLECT_SAMPLE & 1 &&
	    !(sampled = kerf_culprits_sample(trials->pdata[trials->len - 1], arm, NULL, error)))
		return NULL;
	json_object_put(profile->meta);
	profile->meta = kerf_machine_describe_run((char *[]){ job->command, NULL });
	kerf_profile_set_meta(profile, "commit", json_object_new_string(version->commit));
	kerf_profile_set_headline(profile, "job %s at %s: %s", job->name, version->label,
				  version->subject);
	kerf_trials_report(trials, (int)arm, profile);
	kerf_runs_summarize(profile);
	keep_tables(profile, sampled);
	for (guint i = trials->len; i--;) {
		const KerfTrial *trial = trials->pdata[i];

		keep_tables(profile, g_hash_table_lookup(((KerfJobTrial *)trial->data)->reports,
							 trial->arms->pdata[arm]));
	}
	return g_steal_pointer(&profile);
}

GPtrArray *kerf_history_measure(KerfWorkshop *workshop, const KerfConfigJob *job,
				KerfBuild *const *builds, unsigned count, unsigned shares,
				GError **error)
{
	g_autoptr(GPtrArray) trials = kerf_workshop_plan(workshop, job, builds, count, error);
	g_autoptr(GPtrArray) profiles =
		g_ptr_array_new_with_free_func((GDestroyNotify)kerf_profile_free);

	for (guint i = 0; trials && count == 1 && i < trials->len; i++) {
		KerfRules *rules = &((KerfTrial *)trials->pdata[i])->rules;

		rules->usual_ns = (rules->usual_ns + PATIENCE_DIVISOR - 1) / PATIENCE_DIVISOR;
	}
	if (!trials || !kerf_workshop_run(workshop, trials, shares, error))
		return NULL;
	for (guint i = 0; i < trials->len; i++) {
		if (!((KerfTrial *)trials->pdata[i])->rounds ||
		    kerf_process_count_interruptions()) {
			(void)kerf_fail(error,
					"there was no time to measure job %s at %s" KERF_FIX
					"run it again, to go on",
					job->name, builds[count - 1]->version->label);
			return NULL;
		}
	}
	for (unsigned arm = 0; arm < count; arm++) {
		g_ptr_array_add(profiles,
				report_arm(trials, job, arm, builds[arm]->version, error));
		if (!profiles->pdata[arm])
			return NULL;
	}
	return g_steal_pointer(&profiles);
}

/* A commit or a job that fails sets @failure, and leaves the others to go on. */
static bool take_commit(Run *run, const char *commit, GError **failure, GError **error)
{
	const GPtrArray *jobs = run->workshop->config->jobs;
	g_autoptr(KerfVersion) version =
		kerf_version_resolve(run->workshop->repository, commit, error);
	g_autoptr(KerfBuild) build = NULL;

	for (guint i = 0; version && i < jobs->len && !kerf_process_count_interruptions();
	     i++, run->left--) {
		const KerfConfigJob *job = jobs->pdata[i];
		g_autoptr(GArray) changes = kerf_store_changes_new();
		g_autofree char *settings = kerf_history_describe_settings(run->workshop, job);
		g_autofree char *key = kerf_history_make_key(commit, job->name, settings);
		g_autoptr(GPtrArray) profiles = NULL;

		if (g_hash_table_contains(run->stored, key)) {
			run->found++;
			continue;
		}
		if (!build && !(build = kerf_workshop_build(run->workshop, version, failure)))
			return true;
		profiles = kerf_history_measure(run->workshop, job, &build, 1, MAX(run->left, 1),
						*failure ? NULL : failure);
		if (profiles)
			kerf_entry_prepare(changes, profiles->pdata[0], version, job->name,
					   settings);
		if (profiles && !kerf_store_apply(run->workshop->repository, changes, error))
			return false;
		kerf_history_list_stored(changes, run->result);
	}
	return version;
}

KerfProfile *kerf_history_run(const KerfRepository *repository, const KerfHistoryOptions *options,
			      GError **error)
{
	const char *revisions = *options->operands ?: "HEAD";
	g_auto(GStrv) commits = kerf_repository_list(repository, revisions, false, error);
	g_autoptr(KerfWorkshop) workshop =
		commits ? kerf_workshop_new(repository, NULL, &options->jobs, error) : NULL;
	g_autofree char *machine = kerf_entry_name_machine(NULL);
	g_autoptr(GArray) entries = NULL;
	g_autoptr(GHashTable) stored = NULL;
	g_autoptr(KerfProfile) result = kerf_profile_new("history");
	g_autoptr(GArray) none = kerf_store_changes_new();
	g_autoptr(GError) failure = NULL;
	Run run = { .workshop = workshop, .result = result };
	unsigned failures = 0;

	if (workshop && options->slurm)
		return kerf_history_spread(workshop, (const char *const *)commits, options, result,
					   error)
			       ? g_steal_pointer(&result)
			       : NULL;
	if (!workshop || (strstr(revisions, "..") && !options->is_forced &&
			  !(entries = kerf_entries_read(repository, result, error))))
		return NULL;
	run.stored = stored = kerf_history_index_stored(entries, machine);
	kerf_history_list_stored(none, result);
	/* In random order, so that a slow spell of the machine is noise and not a step. */
	for (guint left = g_strv_length(commits); left && !kerf_process_count_interruptions();
	     left--) {
		char **next = &commits[g_random_int_range(0, (gint32)left)];
		g_autofree char *commit = *next;
		g_autoptr(GError) own = NULL;

		*next = commits[left - 1];
		commits[left - 1] = NULL;
		run.left = left * workshop->config->jobs->len;
		if (!take_commit(&run, commit, &own, error))
			return NULL;
		if (own) {
			kerf_profile_add_note(result, "skipped: %.*s",
					      (int)strcspn(own->message, "\n"), own->message);
			g_propagate_error(failures++ ? NULL : &failure, g_steal_pointer(&own));
		}
	}
	kerf_profile_set_summary(result, "skipped", kerf_uint(failures));
	/* Only a range may have commits that do not work, and not only such. */
	if (failure && (!(run.found + kerf_profile_get_summary(result, "stored").uint) ||
			(!strstr(revisions, "..") && !kerf_process_count_interruptions()))) {
		g_propagate_error(error, g_steal_pointer(&failure));
		return NULL;
	}
	if (kerf_process_count_interruptions())
		kerf_profile_add_note(result,
				      "Kerf was interrupted; the same command goes on from here");
	else if (!failure && !kerf_profile_get_summary(result, "stored").uint)
		kerf_profile_add_note(result, KERF_ALL_STORED_NOTE);
	return g_steal_pointer(&result);
}
