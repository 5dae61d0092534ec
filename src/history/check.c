#include "history/check.h"

#include "base/error.h"
#include "target/run/process.h"

typedef struct {
	KerfVersion *base, *target;
} Versions;

static void versions_clear(Versions *versions)
{
	kerf_version_free(versions->base);
	kerf_version_free(versions->target);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Versions, versions_clear)

static bool choose_range(const KerfRepository *repository, const char *range, Versions *versions,
			 GError **error)
{
	bool from_merge_base = strstr(range, "...");
	g_auto(GStrv) ends = g_strsplit(range, from_merge_base ? "..." : "..", 2);
	g_autofree char *shared = NULL;

	if (!(versions->base =
		      kerf_version_resolve(repository, *ends[0] ? ends[0] : "HEAD", error)) ||
	    !(versions->target =
		      kerf_version_resolve(repository, *ends[1] ? ends[1] : "HEAD", error)))
		return false;
	if (!from_merge_base)
		return true;
	shared = kerf_repository_ask(repository, NULL, "merge-base", versions->base->commit,
				     versions->target->commit);
	g_clear_pointer(&versions->base, kerf_version_free);
	return shared ? (versions->base = kerf_version_resolve(repository, shared, error)) != NULL
		      : kerf_fail(error, "the ends of %s have no commit in common" KERF_FIX "%s",
				  range, kerf_repository_advise(repository));
}

static bool choose(const KerfRepository *repository, const char *base, const char *target,
		   Versions *versions, GError **error)
{
	if (base && !target && strstr(base, ".."))
		return choose_range(repository, base, versions, error);
	versions->target = target ? kerf_version_resolve(repository, target, error)
				  : kerf_version_of_work_tree(repository, error);
	return versions->target && (versions->base = kerf_version_resolve(
					    repository,
					    base
						    ?: versions->target->is_work_tree ? "HEAD"
										      : "HEAD~1",
					    error));
}

/* Reading the work tree takes a temporary file, which Ctrl-C must not leave behind. */
static bool choose_unless_interrupted(const KerfRepository *repository, const char *base,
				      const char *target, Versions *versions, GError **error)
{
	bool is_chosen;

	kerf_process_catch_interruptions();
	is_chosen = choose(repository, base, target, versions, error);
	if (!kerf_process_count_interruptions())
		return is_chosen;
	g_clear_error(error);
	return kerf_fail(error, "Kerf was interrupted" KERF_FIX "run it again");
}

static void conclude(const KerfRepository *repository, const KerfDuel *duel,
		     const Versions *versions, KerfProfile *profile)
{
	g_autofree char *words = kerf_duel_report(duel, profile);
	g_autofree char *between = kerf_repository_ask(repository, NULL, "rev-list", "--count",
						       versions->target->commit, "--not",
						       versions->base->commit, "--");
	bool is_worse = kerf_profile_get_summary(profile, "worse").uint;

	kerf_profile_set_headline(profile, "%s: %s",
				  is_worse ? "regression"
				  : ((const KerfComparison *)duel->comparisons->data)->verdict ==
						  KERF_VERDICT_INCONCLUSIVE
					  ? "inconclusive"
					  : "no regression",
				  words);
	kerf_profile_set_subtitle(profile, "%s beside %s, in random pairs", versions->target->label,
				  versions->base->label);
	if (is_worse && !versions->target->is_work_tree && between &&
	    g_ascii_strtoull(between, NULL, 10) > 1)
		kerf_profile_set_next(profile, "kerf bisect %s %s   (which commit?)",
				      versions->base->label, versions->target->label);
}

KerfProfile *kerf_check(const char *base, const char *target, const KerfJobOptions *options,
			GError **error)
{
	g_autoptr(KerfRepository) repository = kerf_repository_open(error);
	g_auto(Versions) versions = { 0 };
	g_autoptr(KerfWorkshop) workshop = NULL;
	g_auto(KerfDuel) duel = { 0 };
	KerfProfile *profile;

	if (!repository || !choose_unless_interrupted(repository, base, target, &versions, error) ||
	    !(workshop = kerf_workshop_new(repository, versions.target, options, error)))
		return NULL;
	if (g_str_equal(versions.base->tree, versions.target->tree)) {
		(void)kerf_fail(error,
				"there is nothing to compare" KERF_CAUSE
				"%s and %s have identical trees" KERF_FIX
				"name another base, as in: kerf check main",
				versions.base->label, versions.target->label);
		return NULL;
	}
	if (!kerf_duel_prepare(&duel, workshop, NULL, versions.base, versions.target, error) ||
	    !kerf_duel_run(&duel, workshop, 1, error))
		return NULL;
	profile = kerf_profile_new("check");
	conclude(repository, &duel, &versions, profile);
	if (!kerf_config_is_in(repository, versions.target))
		kerf_profile_add_note(profile,
				      "git has no " KERF_CONFIG_FILE
				      " for %s, so the one in your checkout was used",
				      versions.target->label);
	return profile;
}
