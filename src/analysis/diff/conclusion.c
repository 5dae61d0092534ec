#include "analysis/diff/conclusion.h"

#include "base/text.h"
#include "base/units.h"
#include "profile/label.h"

#define MAX_NOTES_OF_INPUT 10

/* A profile puts its answer first. A cost that changed goes before a count that did. */
static const KerfJoin *find_leader(const GPtrArray *joins)
{
	const KerfJoin *counted = NULL;

	for (guint i = 0; i < joins->len; i++) {
		const KerfJoin *join = joins->pdata[i];

		if (!(kerf_join_get_item(join, 0)->impact > 0))
			continue;
		if (join->schema->columns[join->lead].better)
			return join;
		counted = counted ?: join;
	}
	return counted;
}

static void append_owned(GString *line, const char *before, char *text)
{
	g_string_append_printf(line, "%s%s", before, text);
	g_free(text);
}

static void append_values(GString *line, const KerfJoin *join, const KerfJoined *item)
{
	const KerfColumn *lead = &join->schema->columns[join->lead];
	KerfValue old = kerf_join_get(join, item, item->baseline, join->lead);
	KerfValue new = kerf_join_get(join, item, join->n_baselines, join->lead);
	KerfValue change = kerf_join_get_change(join, item, item->baseline, join->lead);

	if (old.kind == KERF_VALUE_NULL) {
		append_owned(line, " is ", kerf_label_number(lead->unit, new));
	} else if (new.kind == KERF_VALUE_NULL) {
		append_owned(line, " was ", kerf_label_number(lead->unit, old));
	} else {
		append_owned(line, kerf_value_compare(new, old) > 0 ? " rose from " : " fell from ",
			     kerf_label_number(lead->unit, old));
		append_owned(line, " to ", kerf_label_number(lead->unit, new));
	}
	if (change.kind != KERF_VALUE_NULL) {
		append_owned(line, " (", kerf_label_change("%", change));
		g_string_append_c(line, ')');
	}
}

static void set_headline(KerfProfile *profile, const KerfJoin *join, const KerfDiffInput *inputs)
{
	const KerfJoined *item = kerf_join_get_item(join, 0);
	const KerfColumn *lead = &join->schema->columns[join->lead];
	const char *status = kerf_join_get_status(join, item, item->baseline);
	g_autoptr(GString) line = g_string_new(NULL);

	append_owned(line, "", kerf_join_format_name(join, item));
	if (status)
		g_string_append_printf(line, " is %s", status);
	append_owned(line, ": ", kerf_label_column(lead));
	if (g_strcmp0(lead->unit, "ns") == 0 && !g_str_has_suffix(line->str, "time"))
		g_string_append(line, " time");
	append_values(line, join, item);
	if (join->n_baselines > 1)
		g_string_append_printf(line, ", against %s", inputs[item->baseline].path);
	kerf_profile_set_headline(profile, "%s", line->str);
}

static void set_next(KerfProfile *profile, const KerfJoin *join, const KerfDiffInput *inputs)
{
	const KerfJoined *item = kerf_join_get_item(join, 0);
	const KerfDiffInput *input = &inputs[item->input];
	/* What lies in a module, and has only a name besides, is a site. */
	bool is_site =
		join->module >= 0 && join->keys->len == 2U + (join->file >= 0) + (join->line >= 0);
	bool is_focused = is_site && input->has_focus;
	g_autofree char *name = kerf_join_format_name(join, item);
	g_autofree char *quoted = kerf_text_quote(name);

	if (is_focused)
		kerf_profile_set_next(profile, "%s --function %s   (who calls it?)", input->report,
				      quoted);
	else
		kerf_profile_set_next(profile, "%s   (where does its time go?)", input->report);
}

static void set_subtitle(KerfProfile *profile, const KerfDiffInput *inputs, size_t n_baselines)
{
	g_autoptr(GString) line = g_string_new(NULL);

	for (size_t i = 0; i <= n_baselines; i++) {
		double wall_ns = kerf_value_to_double(
			kerf_profile_get_summary(inputs[i].profile, "wall_ns"));

		g_string_append_printf(line, "%s%s", i ? "   " : "",
				       i < n_baselines ? "old" : "new");
		if (i < n_baselines && n_baselines > 1)
			g_string_append_printf(line, "%zu", i + 1);
		g_string_append_printf(line, ": %s", inputs[i].path);
		if (wall_ns > 0)
			g_string_append_printf(line, ", %s wall",
					       kerf_format_duration(wall_ns).text);
	}
	kerf_profile_set_subtitle(profile, "%s", line->str);
}

static void set_meta(KerfProfile *profile, const KerfDiffInput *inputs, size_t n_baselines)
{
	json_object *list = json_object_new_array();

	for (size_t i = 0; i <= n_baselines; i++) {
		json_object *entry = json_object_new_object();

		json_object_object_add(entry, "path", json_object_new_string(inputs[i].path));
		json_object_object_add(entry, "meta", json_object_get(inputs[i].profile->meta));
		json_object_object_add(entry, "summary",
				       json_object_get(inputs[i].profile->summary));
		json_object_array_add(list, entry);
	}
	kerf_profile_set_meta(profile, "inputs", list);
	kerf_profile_set_summary(profile, "baselines", kerf_uint(n_baselines));
}

/* Null unless @object is one, and has it. */
static json_object *get_member(json_object *object, const char *name)
{
	json_object *member = NULL;

	json_object_object_get_ex(object, name, &member);
	return member;
}

static bool differ(json_object *old, json_object *new)
{
	return old && new && !json_object_equal(old, new);
}

static void note_machines(KerfProfile *profile, const KerfDiffInput *old, const KerfDiffInput *new)
{
	static const char *const traits[] = { "cpu", "cpus", "kernel", "hostname" };

	for (size_t i = 0; i < G_N_ELEMENTS(traits); i++) {
		json_object *was = get_member(get_member(old->profile->meta, "machine"), traits[i]);
		json_object *is = get_member(get_member(new->profile->meta, "machine"), traits[i]);

		if (differ(was, is)) {
			kerf_profile_add_note(profile,
					      "%s and %s come from different machines (%s %s "
					      "and %s), which may explain a change",
					      old->path, new->path, traits[i],
					      json_object_get_string(was),
					      json_object_get_string(is));
			return;
		}
	}
}

static void note_sampling(KerfProfile *profile, const KerfDiffInput *old, const KerfDiffInput *new)
{
	double was =
		kerf_value_to_double(kerf_profile_get_summary(old->profile, "sample_period_ns"));
	double is =
		kerf_value_to_double(kerf_profile_get_summary(new->profile, "sample_period_ns"));

	if (was > 0 && is > 0 && was != is)
		kerf_profile_add_note(profile,
				      "%s was sampled each %s and %s each %s, so their times "
				      "compare, but not their numbers of samples",
				      old->path, kerf_format_duration(was).text, new->path,
				      kerf_format_duration(is).text);
}

static bool all_say(const KerfDiffInput *inputs, size_t n_baselines, const char *note)
{
	for (size_t i = 0; i <= n_baselines; i++)
		if (!g_ptr_array_find_with_equal_func(inputs[i].profile->notes, note, g_str_equal,
						      NULL))
			return false;
	return true;
}

/* What makes an input doubtful, such as dropped events, does the same to the comparison. */
static void pass_on_notes(KerfProfile *profile, const KerfDiffInput *inputs, size_t n_baselines,
			  const KerfDiffInput *input)
{
	const GPtrArray *notes = input->profile->notes;
	double status =
		kerf_value_to_double(kerf_profile_get_summary(input->profile, "exit_status"));

	if (status > 0)
		kerf_profile_add_note(profile,
				      "%s: the program's exit status was %.0f, so it may not have "
				      "done all its work",
				      input->path, status);
	for (guint i = 0; i < MIN(notes->len, MAX_NOTES_OF_INPUT); i++) {
		const char *note = notes->pdata[i];

		kerf_profile_add_note(
			profile, "%s: %s",
			all_say(inputs, n_baselines, note) ? "every input" : input->path, note);
	}
	if (notes->len > MAX_NOTES_OF_INPUT)
		kerf_profile_add_note(profile, "%s has more notes; see %s", input->path,
				      input->report);
}

static void note_doubts(KerfProfile *profile, const KerfJoin *join)
{
	if (join->doubts.repeated)
		kerf_profile_add_note(profile,
				      "some rows of %s have the same key, and were paired in order",
				      join->schema->name);
	if (join->doubts.renamed)
		kerf_profile_add_note(profile,
				      "some rows of %s were paired by name alone, as their source "
				      "file seems to have been renamed",
				      join->schema->name);
}

void kerf_diff_conclude(KerfProfile *profile, const GPtrArray *joins, const KerfDiffInput *inputs,
			size_t n_baselines)
{
	const KerfJoin *leader = find_leader(joins);

	if (leader) {
		set_headline(profile, leader, inputs);
		set_next(profile, leader, inputs);
	} else {
		kerf_profile_set_headline(profile, "no main metric changed");
		kerf_profile_set_next(profile, "%s", inputs[n_baselines].report);
	}
	set_subtitle(profile, inputs, n_baselines);
	set_meta(profile, inputs, n_baselines);
	for (guint i = 0; i < joins->len; i++)
		note_doubts(profile, joins->pdata[i]);
	for (size_t i = 0; i < n_baselines; i++) {
		note_machines(profile, &inputs[i], &inputs[n_baselines]);
		note_sampling(profile, &inputs[i], &inputs[n_baselines]);
	}
	for (size_t i = 0; i <= n_baselines; i++)
		pass_on_notes(profile, inputs, n_baselines, &inputs[i]);
	if (joins->len)
		kerf_profile_add_note(profile,
				      "single runs carry no interval, so a change may be noise; "
				      "compare two runs of one build to see how much there is");
}
