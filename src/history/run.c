/* Measures commits one at a time, and stores a profile for each job. */
#include "base/error.h"
#include "history/culprits.h"
#include "history/history.h"
#include "history/store/entry.h"
#include "target/machine.h"
#include "target/process.h"

/* With no other version beside it, more runs would not remove the machine's drift. */
#define PATIENCE_DIVISOR 10

typedef struct {
	KerfWorkshop *workshop;
	GHashTable *stored; /* "commit job settings" of this machine's profiles, which need no
			       repeating */
	KerfProfile *result;
	unsigned left; /* jobs, over all commits */
} Run;

static char *describe_settings(const Run *run, const KerfConfigJob *job)
{
	return g_strconcat(run->workshop->config->build ?: "", "\n", job->settings->str, NULL);
}

static bool is_stored(const Run *run, const char *commit, const KerfConfigJob *job)
{
	g_autofree char *settings = describe_settings(run, job),
			*digest = kerf_entry_digest(settings);
	g_autofree char *key = g_strjoin(" ", commit, job->name, digest, NULL);

	return g_hash_table_contains(run->stored, key);
}

static bool list_stored(Run *run, GError **error)
{
	g_autoptr(GArray) entries =
		kerf_entries_read(run->workshop->repository, run->result, error);
	g_autofree char *machine = kerf_entry_name_machine(NULL);

	for (guint i = 0; entries && i < entries->len; i++) {
		const KerfEntry *entry = &g_array_index(entries, KerfEntry, i);

		if (g_str_equal(entry->machine, machine))
			g_hash_table_add(run->stored, g_strjoin(" ", entry->commit, entry->job,
								entry->settings, NULL));
	}
	return entries;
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

static KerfProfile *measure(Run *run, const KerfConfigJob *job, KerfBuild *build, GError **error)
{
	g_autoptr(GPtrArray) trials = kerf_workshop_plan(run->workshop, job, &build, 1, error);
	g_autoptr(KerfProfile) profile = kerf_profile_new("bench"), sampled = NULL;

	for (guint i = 0; trials && i < trials->len; i++) {
		KerfRules *rules = &((KerfTrial *)trials->pdata[i])->rules;

		rules->usual_ns = (rules->usual_ns + PATIENCE_DIVISOR - 1) / PATIENCE_DIVISOR;
	}
	if (!trials || !kerf_workshop_run(run->workshop, trials, MAX(run->left, 1), error))
		return NULL;
	for (guint i = 0; i < trials->len; i++) {
		if (!((KerfTrial *)trials->pdata[i])->rounds ||
		    kerf_process_count_interruptions()) {
			(void)kerf_fail(error,
					"there was no time to measure job %s at %s" KERF_FIX
					"run it again, to go on",
					job->name, build->version->label);
			return NULL;
		}
	}
	if (job->collects >> KERF_COLLECT_SAMPLE & 1 &&
	    !(sampled = kerf_culprits_sample(trials->pdata[trials->len - 1], 0, NULL, error)))
		return NULL;
	json_object_put(profile->meta);
	profile->meta = kerf_machine_describe_run((char *[]){ job->command, NULL });
	kerf_profile_set_meta(profile, "commit", json_object_new_string(build->version->commit));
	kerf_profile_set_headline(profile, "job %s at %s: %s", job->name, build->version->label,
				  build->version->subject);
	kerf_trials_report(trials, 0, profile);
	kerf_runs_summarize(profile);
	keep_tables(profile, sampled);
	for (guint i = trials->len; i--;) {
		const KerfTrial *trial = trials->pdata[i];

		keep_tables(profile, g_hash_table_lookup(((KerfJobTrial *)trial->data)->reports,
							 trial->arms->pdata[0]));
	}
	return g_steal_pointer(&profile);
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
		g_autofree char *settings = describe_settings(run, job);
		g_autoptr(KerfProfile) profile = NULL;

		if (is_stored(run, commit, job))
			continue;
		if (!build && !(build = kerf_workshop_build(run->workshop, version, failure)))
			return true;
		profile = measure(run, job, build, *failure ? NULL : failure);
		if (profile)
			kerf_entry_prepare(changes, profile, version, job->name, settings);
		if (profile && !kerf_store_apply(run->workshop->repository, changes, error))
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
	g_autoptr(GHashTable) stored = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(KerfProfile) result = kerf_profile_new("history");
	g_autoptr(GArray) none = kerf_store_changes_new();
	g_autoptr(GError) failure = NULL;
	Run run = { workshop, stored, result, 0 };
	unsigned failures = 0;

	if (!workshop ||
	    (strstr(revisions, "..") && !options->is_forced && !list_stored(&run, error)))
		return NULL;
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
	if (failure && !g_hash_table_size(stored) &&
	    !kerf_profile_get_summary(result, "stored").uint) {
		g_propagate_error(error, g_steal_pointer(&failure));
		return NULL;
	}
	if (kerf_process_count_interruptions())
		kerf_profile_add_note(result,
				      "Kerf was interrupted; the same command goes on from here");
	else if (!failure && !kerf_profile_get_summary(result, "stored").uint)
		kerf_profile_add_note(
			result, "all of those were stored already; --force measures them again");
	return g_steal_pointer(&result);
}
