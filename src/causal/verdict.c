#include "record/verdict.h"
#include "base/error.h"
#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "causal/conduct.h"

#define TOO_QUEUED 0.15
#define PATIENCE_NS (3 * KERF_NS_PER_SECOND)

/* The first of @rules that names nothing in any module so far, or NULL. */
static KerfRule *find_unmatched(const KerfConduct *conduct, GArray *rules)
{
	const GPtrArray *modules = kerf_modules_get_all(conduct->collector->modules);

	for (guint i = 0; i < rules->len; i++) {
		KerfRule *rule = &g_array_index(rules, KerfRule, i);

		for (guint j = 0; j < modules->len && !rule->has_matched; j++)
			kerf_rule_matches_module(rule, modules->pdata[j]);
		if (!rule->has_matched)
			return rule;
	}
	return NULL;
}

static KerfRule *find_any_unmatched(const KerfConduct *conduct)
{
	const KerfAtlas *atlas = conduct->atlas;

	return find_unmatched(conduct, atlas->targets) ?: find_unmatched(conduct, atlas->scope)
		       ?: find_unmatched(conduct, atlas->idle);
}

/* A pace is known only once visits have been seen at two different moments. */
static char *explain_burst(const KerfConduct *conduct, const char *when)
{
	const KerfPoints *points = conduct->collector->link->points;
	const KerfRecordOptions *record = &conduct->options->record;

	for (unsigned i = 0; i < points->count; i++) {
		uint64_t visits = kerf_points_read(points, i, 0).visits;

		if (visits >= 2)
			return g_strdup_printf(
				"the progress point %s has no pace to measure%s" KERF_CAUSE
				"its %s visits came all at once, or as the run ended%s" KERF_FIX
				"give the program more work, or name a point that it passes "
				"throughout" KERF_OR "time whole runs, with --end-to-end",
				points->all[i].name, when, kerf_format_count(visits).text,
				record->delay_ns || record->server->ready
					? ", or before measuring began"
					: "");
	}
	return NULL;
}

/* What is wrong, its cause and the fixes. */
static char *explain_standstill(const KerfConduct *conduct, const char *when)
{
	const KerfPoints *points = conduct->collector->link->points;
	g_autoptr(GPtrArray) names = kerf_suggester_choose(conduct->suggester);
	char *burst = explain_burst(conduct, when);
	GString *text;

	if (burst)
		return burst;
	text = g_string_new(NULL);
	if (points->count)
		g_string_printf(text, "the progress point %s was not reached twice%s",
				points->all[0].name, when);
	else
		g_string_printf(
			text,
			"there is no progress point%s" KERF_CAUSE
			"neither --progress nor --latency was given, and the program has no "
			"KERF_PROGRESS, transaction or coz.h point",
			when);
	g_string_append(text, KERF_FIX "name a function that runs once for each unit of work");
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *name = kerf_text_quote(names->pdata[i]);

		g_string_append_printf(text, "%s%s", i ? ", or " : ", such as --progress ", name);
	}
	if (!names->len)
		g_string_append(text, ", with --progress");
	g_string_append(text, KERF_OR "time whole runs, with --end-to-end");
	return g_string_free(text, FALSE);
}

static bool stands_still(const KerfConduct *conduct)
{
	return !conduct->has_progress && !conduct->options->is_end_to_end;
}

void kerf_conduct_warn(KerfConduct *conduct, uint64_t elapsed_ns)
{
	g_autofree char *cause = NULL, *warning = NULL;
	const KerfRule *rule;

	if (!conduct->has_warned_of_sites && conduct->census->samples) {
		conduct->has_warned_of_sites = true;
		rule = find_any_unmatched(conduct);
		if (!rule)
			return;
		cause = kerf_verdict_explain_miss(conduct->collector, rule->site);
		warning = g_strdup_printf(
			"%s matches no function so far; a later dlopen or exec may bring it%s",
			kerf_site_get_text(rule->site), cause);
	} else if (!conduct->has_warned_of_progress && stands_still(conduct) &&
		   elapsed_ns > PATIENCE_NS) {
		conduct->has_warned_of_progress = true;
		warning = explain_standstill(conduct, " so far");
	}
	if (warning)
		conduct->collector->notes.warn(warning);
}

bool kerf_conduct_is_hopeless(KerfConduct *conduct)
{
	return stands_still(conduct) || find_any_unmatched(conduct);
}

static bool is_all_excluded(const KerfAtlas *atlas)
{
	bool has_sampled = false;

	for (guint i = 0; i < atlas->pieces->len; i++) {
		const KerfPiece *piece = atlas->pieces->pdata[i];

		if (piece->samples && !piece->is_excluded && !piece->is_dropped)
			return false;
		has_sampled |= piece->samples && piece->is_excluded;
	}
	return has_sampled;
}

static bool has_piece(const KerfConduct *conduct, const KerfRule *rule)
{
	for (guint i = 0; i < conduct->atlas->pieces->len; i++) {
		const KerfPiece *piece = conduct->atlas->pieces->pdata[i];

		if (piece->samples && (g_str_equal(piece->name, kerf_site_get_text(rule->site)) ||
				       kerf_site_matches_name(rule->site, piece->name, NULL) ||
				       (conduct->atlas->is_by_line && !rule->is_line)))
			return true;
	}
	return false;
}

static void note_gaps(KerfConduct *conduct)
{
	const KerfAtlas *atlas = conduct->atlas;
	KerfNotes *notes = &conduct->collector->notes;
	const KerfRule *excluded = find_unmatched(conduct, atlas->excluded);

	for (guint i = 0; i < atlas->targets->len && conduct->census->samples; i++) {
		const KerfRule *rule = &g_array_index(atlas->targets, KerfRule, i);

		if (!has_piece(conduct, rule))
			kerf_notes_add(
				notes, "%s was in no sample, so there is nothing to gain from it%s",
				kerf_site_get_text(rule->site),
				rule->is_line ? "; the compiler may have given its code to "
						"another line, and --by line finds the busy ones"
					      : "");
	}
	if (kerf_ratio_get(&conduct->queued) > TOO_QUEUED)
		kerf_notes_add(notes,
			       "the program's threads waited for a CPU %.0f%% of the time, so the "
			       "gains come out too low, whatever their intervals say; stop other "
			       "work on this machine, or use fewer threads",
			       100 * kerf_ratio_get(&conduct->queued));
	if (conduct->options->record.server->load)
		kerf_notes_add(notes,
			       "the load is not paused, so these gains hold only if it would "
			       "keep up with a faster server");
	if (excluded)
		kerf_notes_add(notes, "--exclude %s matched nothing",
			       kerf_site_get_text(excluded->site));
	if (atlas->lacks_lines)
		kerf_notes_add(notes, "code with no debug information is ranked by function; build "
				      "it with -g, or point --debug-dir at its debug files");
	if (conduct->options->is_end_to_end && !conduct->has_seen_whole_run)
		kerf_notes_add(notes, "--end-to-end needs several runs that succeed within the "
				      "budget, and there was none");
	if (is_all_excluded(atlas))
		kerf_notes_add(notes, "--exclude left nothing to experiment on");
	else if (conduct->census->samples && !atlas->targets->len &&
		 !conduct->ledger->standings.candidates->len)
		kerf_notes_add(notes, "no sample was in %s; widen it with --scope '*:*'",
			       atlas->scope->len ? "the --scope" : "the program's own code");
}

bool kerf_conduct_explain_no_start(const KerfConduct *conduct, GError **error)
{
	const KerfRecordOptions *record = &conduct->options->record;

	if (kerf_process_count_interruptions())
		return true;
	if (!record->server->ready)
		return kerf_fail(
			error,
			"the run ended before --delay was over, so nothing was measured" KERF_FIX
			"give a shorter --delay");
	return kerf_fail(
		error,
		"the run ended before the server was ready%s, so nothing was measured" KERF_FIX
		"check the --ready command, or give a larger --budget",
		record->delay_ns ? " and --delay was over" : "");
}

bool kerf_conduct_give_verdict(KerfConduct *conduct, GError **error)
{
	const KerfRule *rule = find_any_unmatched(conduct);
	g_autofree char *text = NULL;

	if (stands_still(conduct)) {
		text = explain_standstill(conduct, "");
		return kerf_fail(error, "%s", text);
	}
	if (rule) {
		text = kerf_verdict_explain_miss(conduct->collector, rule->site);
		return kerf_fail(error,
				 "%s matched no function in the program, its libraries or its "
				 "children%s" KERF_FIX "see what there is with: kerf list PROGRAM",
				 kerf_site_get_text(rule->site), text);
	}
	note_gaps(conduct);
	return true;
}
