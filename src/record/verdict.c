#include "record/verdict.h"

#include "base/error.h"
#include "base/units.h"

/* Looking for inlined copies reads the function's whole unit. */
#define MAX_INLINE_CHECKS 20

static const KerfSiteScore *get_score(const KerfCollector *collector, guint index)
{
	const GArray *scores = kerf_planner_get_scores(collector->planner);

	return index < scores->len ? &g_array_index(scores, KerfSiteScore, index) : NULL;
}

char *kerf_verdict_explain_miss(const KerfCollector *collector, const KerfSite *site)
{
	g_autofree char *hint = kerf_modules_explain_miss(collector->modules, site);

	return g_strconcat(hint ? KERF_CAUSE : "", hint, NULL);
}

void kerf_verdict_warn_early(KerfCollector *collector)
{
	const KerfSiteScore *score;

	for (guint i = 0; (score = get_score(collector, i)); i++) {
		g_autofree char *cause = NULL, *warning = NULL;

		if (score->matched)
			continue;
		cause = kerf_verdict_explain_miss(collector, score->site);
		warning = g_strdup_printf(
			"%s matches no %s so far; a later dlopen or exec may bring it%s",
			kerf_site_get_text(score->site), kerf_site_describe_kind(score->site),
			cause);
		collector->notes.warn(warning);
	}
}

static void note_inlined_copies(KerfCollector *collector)
{
	const GArray *hooks = collector->hooks->all;
	unsigned checks_left = MAX_INLINE_CHECKS;

	for (guint i = 0; i < hooks->len && checks_left; i++) {
		const KerfHook *hook = &g_array_index(hooks, KerfHook, i);
		unsigned copies;

		if (!hook->was_named_exactly || hook->probe)
			continue;
		checks_left--;
		copies = kerf_source_count_inlined(hook->module->binary, hook->function);
		if (copies)
			kerf_notes_add(
				&collector->notes,
				"%s is also inlined in %u %s, where its calls are not counted",
				hook->name, copies, copies == 1 ? "place" : "places");
	}
}

static bool fail_unmatched(const KerfCollector *collector, const KerfSite *site, GError **error)
{
	const char *missed = collector->link->last_missed_exec;
	g_autofree char *cause = missed ? g_strconcat(KERF_CAUSE, missed, NULL)
					: kerf_verdict_explain_miss(collector, site);

	return kerf_fail(error,
			 "%s matched no %s in the program, its libraries or its children%s" KERF_FIX
			 "see what can be traced with: kerf list PROGRAM",
			 kerf_site_get_text(site), kerf_site_describe_kind(site), cause);
}

bool kerf_verdict_give(KerfCollector *collector, GError **error)
{
	const KerfSiteScore *score, *unmatched = NULL;
	unsigned hooked = 0;

	note_inlined_copies(collector);
	for (guint i = 0; (score = get_score(collector, i)); i++) {
		const char *text = kerf_site_get_text(score->site);

		hooked += score->hooked;
		if (!score->matched) {
			unmatched = unmatched ? unmatched : score;
			kerf_notes_add(&collector->notes, "%s matched no %s", text,
				       kerf_site_describe_kind(score->site));
		} else if (score->hooked < score->matched && kerf_site_is_glob(score->site) &&
			   !kerf_site_names_probe(score->site)) {
			kerf_notes_add(
				&collector->notes,
				"%s of the %s functions that match %s cannot be hooked and were "
				"passed over; kerf list says why",
				kerf_format_count(score->matched - score->hooked).text,
				kerf_format_count(score->matched).text, text);
		}
	}
	if (unmatched)
		return fail_unmatched(collector, unmatched->site, error);
	score = get_score(collector, 0);
	if (score && !hooked)
		return kerf_fail(
			error,
			"nothing that was asked for can be traced" KERF_CAUSE "%s" KERF_FIX "%s",
			score->first_refusal,
			collector->conductor ? "name its caller instead"
					     : "trace its caller instead, or use --sample");
	return true;
}
