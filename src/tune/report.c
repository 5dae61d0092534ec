#include "tune/report.h"

#include "base/units.h"
#include "codelet/replay/job.h"
#include "codelet/report.h"
#include "profile/cells.h"
#include "profile/json_value.h"
#include "target/machine.h"
#include "tune/gain.h"

#define PLACEMENT_RATIO 1.1

static const KerfColumn columns[] = {
	{ "name", KERF_STRING, .key = true, .heading = "function" },
	{ "compiler", KERF_STRING, .key = true },
	{ "flags", KERF_STRING, .key = true },
	{ "verified", KERF_BOOLEAN, .show = KERF_SHOW_NORMAL },
	{ "speedup_ratio", KERF_NUMBER, .better = KERF_HIGHER, .heading = "speed-up",
	  .show = KERF_SHOW_IF_ANY },
	{ "low_ratio", KERF_NUMBER, .heading = "low", .show = KERF_SHOW_IF_ANY },
	{ "high_ratio", KERF_NUMBER, .heading = "high", .show = KERF_SHOW_IF_ANY },
	{ "median_ns", KERF_INTEGER, "ns", KERF_LOWER, .show = KERF_SHOW_IF_ANY },
	{ "original_ns", KERF_INTEGER, "ns", .show = KERF_SHOW_NEVER },
	{ "rounds", KERF_INTEGER, .show = KERF_SHOW_NEVER },
	{ "float_difference", KERF_NUMBER, .heading = "differs by", .show = KERF_SHOW_IF_ANY },
	{ "same_as", KERF_STRING, .show = KERF_SHOW_NEVER },
	{ "reason", KERF_STRING, .show = KERF_SHOW_NEVER },
};
static const KerfSchema schema = { "variants", KERF_COLUMNS(columns) };

KerfProfile *kerf_tune_new_profile(const char *kind)
{
	KerfProfile *profile = kerf_profile_new(kind);

	kerf_profile_add_table(profile, &schema);
	kerf_profile_set_meta(profile, "winners", json_object_new_array());
	return profile;
}

static void add_notes(const KerfCodelet *codelet, const KerfVariant *variant, bool is_edit,
		      KerfProfile *profile)
{
	g_autofree char *with =
		is_edit ? g_strdup("the source as it is now") : kerf_variant_label(variant);
	KerfSpeedup speedup = kerf_variant_get_speedup(variant);

	if (variant->reason && !variant->is_untried &&
	    !g_str_equal(variant->reason, KERF_INTERRUPTED_REASON))
		kerf_profile_add_note(profile, "%s with %s is not verified: %s", codelet->name,
				      with, variant->reason);
	if (!variant->reason && variant->difference > 0)
		kerf_profile_add_note(
			profile, "%s with %s needs the tolerance: its results differ by up to %.2g",
			codelet->name, with, variant->difference);
	if (!is_edit && !*variant->flags && !variant->compiler &&
	    (speedup.low > PLACEMENT_RATIO || speedup.high < 1 / PLACEMENT_RATIO))
		kerf_profile_add_note(profile,
				      "the same command makes %s %s times as fast: its speed "
				      "depends on where its code lies, or its source has changed; "
				      "try -falign-functions=64 in the build",
				      codelet->name, kerf_format_number(speedup.ratio).text);
	if (!variant->reason && variant->keeps_addresses)
		kerf_profile_add_note(profile,
				      "%s stores addresses of code or constants, so any function "
				      "that it hands out is still the program's own",
				      codelet->name);
}

static void add_winner(const KerfContest *contest, const KerfVariant *variant, KerfProfile *profile)
{
	const KerfCodelet *codelet = kerf_contest_get_first(contest);
	g_autofree char *command = kerf_recipe_format(contest->recipe),
			*with = kerf_variant_label(variant);
	g_autofree char *source =
		g_canonicalize_filename(contest->recipe->source, contest->recipe->directory);
	KerfSpeedup speedup = kerf_variant_get_speedup(variant);
	json_object *winner = json_object_new_object();
	const struct {
		const char *name;
		KerfValue value;
	} members[] = {
		{ "name", kerf_string(codelet->name) },
		{ "command", kerf_string(command) },
		{ "directory", kerf_string(contest->recipe->directory) },
		{ "compiler", kerf_string(variant->compiler) },
		{ "flags", kerf_string(variant->flags) },
		{ "label", kerf_string(with) },
		{ "source", kerf_string(source) },
		{ "keeps_inline_functions", kerf_bool(variant->keeps_inline_functions) },
		{ "keeps_variables", kerf_bool(variant->keeps_variables) },
		{ "shrinks_variables", kerf_bool(variant->shrinks_variables) },
		{ "keeps_addresses", kerf_bool(variant->keeps_addresses) },
		{ "speedup_ratio", kerf_real(speedup.ratio) },
		{ "low_ratio", kerf_real(speedup.low) },
		{ "coverage_pct", kerf_real(contest->group->coverage_pct) },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
		json_object_object_add(winner, members[i].name,
				       kerf_value_to_json(members[i].value));
	json_object_object_add(winner, "origin",
			       json_object_get(json_object_object_get(codelet->meta, "origin")));
	json_object_array_add(json_object_object_get(profile->meta, "winners"), winner);
}

static void add_replay(const KerfContest *contest, const KerfVariant *variant, KerfProfile *profile)
{
	const KerfCodelet *codelet = kerf_contest_get_first(contest);
	KerfSpeedup speedup = kerf_variant_get_speedup(variant);
	KerfTable *table =
		kerf_profile_get_table(profile, "replays") ?: kerf_replays_add_table(profile);

	kerf_table_set_on_request(table, true);
	kerf_replays_add_row(table, codelet,
			     &(KerfReplay){
				     .reason = variant->reason,
				     .warmup = contest->warmup == KERF_WARMUP_AUTO
						       ? codelet->warmup
						       : (unsigned)contest->warmup,
				     .median_ns = speedup.original_ns / speedup.ratio,
				     .low_ns = speedup.original_ns / speedup.high,
				     .high_ns = speedup.original_ns / speedup.low,
				     .processes = variant->rounds,
			     },
			     (KerfStanding){ 0 });
}

void kerf_tune_report_contest(const KerfContest *contest, bool is_edit, KerfProfile *profile)
{
	const KerfCodelet *codelet = kerf_contest_get_first(contest);
	g_autofree char *own_compiler = g_strjoinv(" ", contest->recipe->compiler);
	const KerfVariant *best = NULL;

	kerf_profile_set_meta(profile, "command",
			      json_object_get(json_object_object_get(codelet->meta, "command")));
	for (guint i = 0; i < contest->variants->len; i++) {
		const KerfVariant *variant = contest->variants->pdata[i];
		g_autofree char *twin = variant->twin ? kerf_variant_label(variant->twin) : NULL;
		KerfSpeedup speedup = kerf_variant_get_speedup(variant);

		kerf_table_add(
			kerf_profile_get_table(profile, schema.name), kerf_string(codelet->name),
			kerf_string(variant->compiler ?: own_compiler), kerf_string(variant->flags),
			kerf_bool(!variant->reason), kerf_real(speedup.ratio),
			kerf_real(speedup.low), kerf_real(speedup.high),
			kerf_rounded(speedup.original_ns / speedup.ratio),
			kerf_rounded(speedup.original_ns),
			kerf_uint((variant->twin ?: variant)->rounds),
			kerf_if(!variant->reason, kerf_real(variant->difference)),
			kerf_string(twin), kerf_string(variant->reason));
		add_notes(codelet, variant, is_edit, profile);
		if (!variant->reason &&
		    (!best || speedup.ratio > kerf_variant_get_speedup(best).ratio))
			best = variant;
	}
	if (best)
		add_winner(contest, best, profile);
	if (is_edit && contest->codelets->len == 1)
		add_replay(contest, contest->variants->pdata[0], profile);
	if (contest->reused)
		kerf_profile_add_note(profile, "this resumed a run that was interrupted");
}

static bool is_clearly_faster(json_object *winner)
{
	return kerf_winner_get_number(winner, "low_ratio") > 1;
}

static void conclude_one(KerfProfile *profile, json_object *winner, bool is_edit)
{
	const char *name = kerf_winner_get_text(winner, "name");
	double ratio = kerf_winner_get_number(winner, "speedup_ratio");

	if (is_edit)
		kerf_profile_set_headline(
			profile, "%s as it is now is verified, and %s times as fast as it was",
			name, kerf_format_number(ratio).text);
	else if (is_clearly_faster(winner))
		kerf_profile_set_headline(profile, "%s is %s times as fast with %s", name,
					  kerf_format_number(ratio).text,
					  kerf_winner_get_text(winner, "label"));
	else
		kerf_profile_set_headline(profile, "no variant of %s is clearly faster", name);
}

static bool is_faster(json_object *winners, size_t index)
{
	return kerf_winner_get_number(json_object_array_get_idx(winners, index), "speedup_ratio") >
	       1;
}

/* Regions that no variant speeds up stay as they are, if there are others. Returns whether there
 * are. */
static bool keep_gains(json_object *winners, KerfProfile *profile)
{
	bool has_gain = false;

	for (size_t i = 0; i < json_object_array_length(winners); i++)
		has_gain |= is_faster(winners, i);
	for (size_t i = json_object_array_length(winners); has_gain && i--;) {
		if (is_faster(winners, i))
			continue;
		kerf_profile_add_note(
			profile, "%s stays as it is: no variant is faster",
			kerf_winner_get_text(json_object_array_get_idx(winners, i), "name"));
		json_object_array_del_idx(winners, i, 1);
	}
	return has_gain;
}

void kerf_tune_conclude(KerfProfile *profile, bool is_edit)
{
	KerfTable *table = kerf_profile_get_table(profile, schema.name);
	json_object *winners = json_object_object_get(profile->meta, "winners");
	bool has_gain = is_edit || keep_gains(winners, profile);
	size_t count = json_object_array_length(winners), unverified = 0;
	double gain_pct = kerf_winners_predict_gain(winners);

	for (size_t row = 0; row < kerf_table_count_rows(table); row++)
		unverified += !kerf_cells_get(table, row, "verified").uint;
	kerf_table_sort(table, "speedup_ratio", KERF_DESCENDING);
	kerf_profile_set_meta(profile, "machine", kerf_machine_describe());
	kerf_profile_set_meta(profile, "started", kerf_machine_describe_now());
	kerf_profile_set_summary(profile, "unverified", kerf_uint(unverified));
	kerf_profile_set_summary(profile, "predicted_gain_pct", kerf_real(gain_pct));
	if (!count)
		kerf_profile_set_headline(profile,
					  is_edit ? "the source as it is now is not verified"
						  : "no variant is verified");
	else if (isfinite(gain_pct) && !has_gain)
		kerf_profile_set_headline(profile, "no variant would make the program faster");
	else if (isfinite(gain_pct))
		kerf_profile_set_headline(profile,
					  "the best variant of each of %zu region%s would cut the "
					  "program's time by %.0f%%",
					  count, count == 1 ? "" : "s", gain_pct);
	else if (count == 1)
		conclude_one(profile, json_object_array_get_idx(winners, 0), is_edit);
	else
		kerf_profile_set_headline(profile, "%zu of %zu variants are verified",
					  kerf_table_count_rows(table) - unverified,
					  kerf_table_count_rows(table));
	if (has_gain && !is_edit &&
	    (count > 1 || isfinite(gain_pct) ||
	     is_clearly_faster(json_object_array_get_idx(winners, 0))))
		kerf_profile_set_next(profile, "kerf hybrid tuned.json -- PROGRAM   (after saving "
					       "this with -o tuned.json)");
}
