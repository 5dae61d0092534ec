/*
 * Each commit is paired with the good one, and is bad if it has moved over halfway to the bad one.
 * That needs fewer pairs than a verdict, and a commit that only moves code about stays good.
 */
#include "base/error.h"
#include "history/check.h"
#include "target/run/process.h"

#define PROGRESS_FIX "run it again from where it got: kerf bisect %s %s"

typedef struct {
	KerfWorkshop *workshop;
	KerfVersion *start;      /* the good one that was given */
	KerfVersion *good, *bad; /* the latest of each */
	GPtrArray *goods;        /* their hashes */
	GHashTable *skipped;     /* likewise */
	const KerfComparison *regression;
	guint trial; /* its place among its job's */
	KerfProfile *profile;
	KerfTable *steps;
} Search;

static const KerfColumn columns[] = {
	{ "verdict", .type = KERF_STRING },
	{ "commit", .type = KERF_STRING, .key = true, .show = KERF_SHOW_HASH },
	{ "subject", .type = KERF_STRING },
	{ "change_pct", .type = KERF_NUMBER, .unit = "%", .show = KERF_SHOW_SIGNED },
	{ "pairs", .type = KERF_INTEGER },
};
static const KerfSchema schema = { "steps", KERF_COLUMNS(columns),
				   .title = "Commits tried, beside the good one",
				   .compare = KERF_COMPARE_NEVER };

static void search_clear(Search *search)
{
	kerf_version_free(search->start);
	kerf_version_free(search->good);
	kerf_version_free(search->bad);
	g_ptr_array_unref(search->goods);
	g_hash_table_unref(search->skipped);
	kerf_profile_free(search->profile);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

/* The commits that may be the first bad one, those that halve them best first. */
static GStrv list_candidates(const Search *search, GError **error)
{
	g_autoptr(GString) input = g_string_new(NULL);
	KerfGitCall call = kerf_repository_call(search->workshop->repository);
	g_autofree char *text = NULL;
	GStrv lines;

	g_string_printf(input, "%s\n", search->bad->commit);
	for (guint i = 0; i < search->goods->len; i++)
		g_string_append_printf(input, "^%s\n", (char *)search->goods->pdata[i]);
	call.input = input;
	text = kerf_git_ask(call, KERF_WORDS("rev-list", "--bisect-all", "--stdin"), error);
	lines = text ? g_strsplit(text, "\n", -1) : NULL;
	for (char **line = lines; line && *line; line++)
		(*line)[strcspn(*line, " ")] = 0;
	return lines;
}

static const KerfConfigJob *get_job(const Search *search)
{
	return ((const KerfJobTrial *)((const KerfTrial *)search->regression->source)->data)->job;
}

/* Leaves only the trial that showed the regression. */
static bool measure(Search *search, KerfDuel *duel, const KerfVersion *old, const KerfVersion *new,
		    bool is_halving, unsigned shares, GError **error)
{
	KerfTrial *trial;

	if (!kerf_duel_prepare(duel, search->workshop, get_job(search), old, new, error))
		return false;
	g_ptr_array_remove_range(duel->trials, 0, search->trial);
	g_ptr_array_set_size(duel->trials, 1);
	trial = duel->trials->pdata[0];
	trial->focus = is_halving ? search->regression->figure : NULL;
	trial->line = search->regression->shift.estimate / 2;
	return kerf_duel_run(duel, search->workshop, shares, error);
}

static const KerfComparison *find_same(const KerfDuel *duel, const KerfFigure *figure)
{
	for (guint i = 0; duel->comparisons && i < duel->comparisons->len; i++) {
		const KerfComparison *one = &g_array_index(duel->comparisons, KerfComparison, i);

		if (g_str_equal(one->figure->name, figure->name) &&
		    g_str_equal(one->figure->metric, figure->metric) && one->pairs)
			return one;
	}
	return NULL;
}

static bool try_commit(Search *search, const char *commit, unsigned shares, GError **error)
{
	g_autoptr(KerfVersion) version =
		kerf_version_resolve(search->workshop->repository, commit, error);
	g_autoptr(GError) failure = NULL;
	g_auto(KerfDuel) duel = { 0 };
	const KerfComparison *one;
	bool is_bad;

	if (!version)
		return false;
	measure(search, &duel, search->start, version, true, shares, &failure);
	if (kerf_process_count_interruptions())
		return kerf_fail(error, "Kerf was interrupted" KERF_FIX PROGRESS_FIX,
				 search->good->label, search->bad->label);
	if (duel.comparisons && !duel.comparisons->len)
		return kerf_fail(error, "the budget is over" KERF_FIX PROGRESS_FIX,
				 search->good->label, search->bad->label);
	one = find_same(&duel, search->regression->figure);
	is_bad = one && one->shift.estimate / search->regression->shift.estimate > 0.5;
	kerf_table_add(search->steps,
		       kerf_string(!one     ? "skipped"
				   : is_bad ? "bad"
					    : "good"),
		       kerf_string(commit), kerf_string(version->subject),
		       one ? kerf_change_pct(one->shift.estimate) : kerf_null(),
		       kerf_if(one, kerf_uint(one ? one->pairs : 0)));
	if (!one) {
		kerf_profile_add_note(search->profile, "%s was skipped: %.*s", version->label,
				      failure ? (int)strcspn(failure->message, "\n") : -1,
				      failure ? failure->message : "it lacks that figure");
		return g_hash_table_add(search->skipped, g_strdup(commit));
	}
	if (!kerf_trial_is_clear(duel.trials->pdata[0], 1))
		kerf_profile_add_note(search->profile,
				      "%s lies between good and bad, or was not measured for long "
				      "enough, so the answer may be off",
				      version->label);
	if (!is_bad)
		g_ptr_array_add(search->goods, g_strdup(commit));
	kerf_duel_clear(&duel);
	kerf_version_free(is_bad ? search->bad : search->good);
	*(is_bad ? &search->bad : &search->good) = g_steal_pointer(&version);
	return true;
}

/* Returns how many skipped commits may be the first bad one instead, or -1. */
static int halve(Search *search, GError **error)
{
	for (;;) {
		g_auto(GStrv) candidates = list_candidates(search, error);
		char **next = candidates;

		if (!candidates)
			return -1;
		while (*next && (g_str_equal(*next, search->bad->commit) ||
				 g_hash_table_contains(search->skipped, *next)))
			next++;
		if (!*next)
			return MAX((int)g_strv_length(candidates) - 1, 0);
		if (!try_commit(search, *next, g_bit_storage(g_strv_length(candidates)) + 1, error))
			return -1;
	}
}

/* The clearest of the regressions, which takes the fewest pairs to follow. */
static bool choose_regression(Search *search, const KerfDuel *duel, GError **error)
{
	g_autofree char *words =
		kerf_comparison_describe((const KerfComparison *)duel->comparisons->data);

	for (guint i = duel->comparisons->len; i--;) {
		const KerfComparison *one = &g_array_index(duel->comparisons, KerfComparison, i);

		if (one->verdict == KERF_VERDICT_WORSE && one->source &&
		    (!search->regression ||
		     fabs(one->shift.estimate) >
			     fabs(search->regression->shift.estimate) *
				     (kerf_figure_is_minor(one->figure) ? 1 : 0.8)))
			search->regression = one;
	}
	if (!search->regression)
		return kerf_fail(error,
				 "%s is not clearly worse than %s" KERF_CAUSE "%s" KERF_FIX
				 "check the order of the two, or give a larger --budget",
				 search->bad->label, search->start->label, words);
	for (guint i = 0; duel->trials->pdata[i] != search->regression->source; i++)
		search->trial +=
			((const KerfTrial *)duel->trials->pdata[i])->job == search->regression->job;
	return true;
}

static void conclude(Search *search, const KerfDuel *whole, int doubtful)
{
	KerfProfile *profile = search->profile;
	g_auto(KerfDuel) last = { 0 };
	g_autofree char *words = NULL;
	bool is_confirmed =
		g_str_equal(search->good->commit, search->start->commit) &&
				!kerf_table_count_rows(search->steps)
			? false
			: measure(search, &last, search->good, search->bad, false, 1, NULL);

	words = kerf_duel_report(is_confirmed ? &last : whole, profile);
	kerf_profile_set_summary(profile, "first_bad", kerf_string(search->bad->commit));
	kerf_profile_set_summary(profile, "last_good", kerf_string(search->good->commit));
	kerf_profile_set_summary(profile, "untested_before", kerf_uint(doubtful));
	kerf_profile_set_headline(profile, "%s is the first bad commit%s: %s", search->bad->label,
				  doubtful ? " that could be measured" : "", search->bad->subject);
	kerf_profile_set_subtitle(profile, "%s", words);
	kerf_profile_set_next(profile, "git show %s", search->bad->label);
	if (doubtful)
		kerf_profile_add_note(profile,
				      "%d skipped %s just before it may be the cause instead",
				      doubtful, doubtful == 1 ? "commit" : "commits");
	if (is_confirmed && !kerf_profile_get_summary(profile, "worse").uint)
		kerf_profile_add_note(profile,
				      "beside %s alone it is not clearly worse, so the regression "
				      "may be spread over several commits",
				      search->good->label);
}

static bool begin(Search *search, const KerfRepository *repository, const char *good,
		  const char *bad, GError **error)
{
	g_autofree char *is_ancestor = NULL;

	if (!(search->start = kerf_version_resolve(repository, good, error)) ||
	    !(search->good = kerf_version_resolve(repository, good, error)) ||
	    !(search->bad = kerf_version_resolve(repository, bad, error)))
		return false;
	g_ptr_array_add(search->goods, g_strdup(search->start->commit));
	is_ancestor = kerf_repository_ask(repository, NULL, "merge-base", "--is-ancestor",
					  search->good->commit, search->bad->commit);
	if (!is_ancestor)
		return kerf_fail(error, "%s is not an ancestor of %s" KERF_FIX "%s", good, bad,
				 repository->is_shallow ? kerf_repository_advise(repository)
							: "give the older, good commit first");
	return !g_str_equal(search->good->tree, search->bad->tree) ||
	       kerf_fail(error,
			 "%s and %s have identical trees" KERF_FIX "name an older good commit",
			 good, bad);
}

KerfProfile *kerf_bisect(const char *good, const char *bad, const KerfJobOptions *options,
			 GError **error)
{
	g_autoptr(KerfRepository) repository = kerf_repository_open(error);
	g_auto(Search) search = { .goods = g_ptr_array_new_with_free_func(g_free),
				  .skipped = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
								   NULL),
				  .profile = kerf_profile_new("bisect") };
	g_autoptr(KerfVersion) end = NULL;
	g_autoptr(KerfWorkshop) workshop = NULL;
	g_auto(KerfDuel) whole = { 0 };
	int doubtful;

	search.steps = kerf_profile_add_table(search.profile, &schema);
	if (!repository || !begin(&search, repository, good, bad, error) ||
	    !(end = kerf_version_resolve(repository, bad, error)) ||
	    !(search.workshop = workshop = kerf_workshop_new(repository, end, options, error)) ||
	    !kerf_duel_prepare(&whole, workshop, NULL, search.start, end, error) ||
	    !kerf_duel_run(&whole, workshop, 3, error) ||
	    !choose_regression(&search, &whole, error) || (doubtful = halve(&search, error)) < 0)
		return NULL;
	conclude(&search, &whole, doubtful);
	return g_steal_pointer(&search.profile);
}
