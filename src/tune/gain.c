#include "tune/gain.h"

#include <gsl/gsl_statistics_double.h>

#include "analysis/report.h"
#include "profile/cells.h"
#include "profile/json_value.h"
#include "stats/ratio.h"
#include "target/machine.h"
#include "tune/hybrid.h"

#define CLEARLY_SLOWER 0.9

static const KerfColumn gain_columns[] = {
	{ "predicted_gain_pct", KERF_NUMBER, "%", .heading = "predicted" },
	{ "measured_gain_pct", KERF_NUMBER, "%", KERF_HIGHER, .heading = "measured" },
	{ "low_pct", KERF_NUMBER, "%", .show = KERF_SHOW_NORMAL },
	{ "high_pct", KERF_NUMBER, "%", .show = KERF_SHOW_NORMAL },
	{ "plain_ns", KERF_INTEGER, "ns", .show = KERF_SHOW_NORMAL },
	{ "hybrid_ns", KERF_INTEGER, "ns", KERF_LOWER, .show = KERF_SHOW_NORMAL },
	{ "pairs", KERF_INTEGER, .show = KERF_SHOW_NORMAL },
};
static const KerfSchema gain_schema = { "gain", KERF_COLUMNS(gain_columns),
					.title = "Cut in the program's time" };

static const KerfColumn change_columns[] = {
	{ "name", KERF_STRING, .key = true, .heading = "function" },
	{ "file", KERF_STRING, .show = KERF_SHOW_NEVER },
	{ "compiler", KERF_STRING, .show = KERF_SHOW_IF_ANY },
	{ "flags", KERF_STRING, .show = KERF_SHOW_NORMAL },
	{ "speedup_ratio", KERF_NUMBER, .heading = "speed-up" },
	{ "coverage_pct", KERF_NUMBER, "%", .show = KERF_SHOW_NORMAL },
};
static const KerfSchema change_schema = { "changes", KERF_COLUMNS(change_columns),
					  .title = "Variants" };

KerfProfile *kerf_hybrid_new_profile(void)
{
	KerfProfile *profile = kerf_profile_new("hybrid");

	kerf_profile_add_table(profile, &gain_schema);
	kerf_profile_add_table(profile, &change_schema);
	return profile;
}

const char *kerf_winner_get_text(json_object *winner, const char *name)
{
	return json_object_get_string(json_object_object_get(winner, name)) ?: "";
}

double kerf_winner_get_number(json_object *winner, const char *name)
{
	return kerf_value_to_double(kerf_value_from_json(json_object_object_get(winner, name)));
}

double kerf_winners_predict_gain(json_object *winners)
{
	double gain_pct = json_object_array_length(winners) ? 0 : NAN;

	for (size_t i = 0; i < json_object_array_length(winners); i++) {
		json_object *winner = json_object_array_get_idx(winners, i);

		gain_pct += kerf_winner_get_number(winner, "coverage_pct") *
			    (1 - 1 / kerf_winner_get_number(winner, "speedup_ratio"));
	}
	return gain_pct;
}

bool kerf_winners_lack_coverage(json_object *winners)
{
	return isnan(kerf_winners_predict_gain(winners));
}

bool kerf_winners_take_coverage(json_object *winners, const char *dir, GError **error)
{
	g_autoptr(KerfProfile) report = kerf_report_make(
		(const char *[]){ dir, NULL }, &(KerfReportOptions){ .skips_stacks = true }, error);
	const KerfTable *functions = report ? kerf_profile_get_table(report, "functions") : NULL;

	for (size_t i = 0; report && i < json_object_array_length(winners); i++) {
		json_object *winner = json_object_array_get_idx(winners, i);
		double pct = 0;

		for (size_t row = 0; row < kerf_cells_count_rows(functions); row++)
			if (g_str_equal(kerf_cells_get_text(functions, row, "name"),
					kerf_winner_get_text(winner, "name")))
				pct = fmax(pct, kerf_cells_get_number(functions, row, "total_pct"));
		if (isnan(kerf_winner_get_number(winner, "coverage_pct")))
			json_object_object_add(winner, "coverage_pct", json_object_new_double(pct));
	}
	return report;
}

/* As the target of a rule. */
static char *escape_for_make(const char *name, size_t length)
{
	GString *text = g_string_new(NULL);

	for (const char *at = name; at < name + length; at++)
		g_string_append_printf(text, "%s%c",
				       *at == '$'            ? "$"
				       : strchr(" #:%", *at) ? "\\"
							     : "",
				       *at);
	return g_string_free(text, FALSE);
}

static void add_change(json_object *winner, KerfProfile *profile)
{
	const char *source = kerf_winner_get_text(winner, "source"),
		   *flags = kerf_winner_get_text(winner, "flags");
	const char *compiler = kerf_winner_get_text(winner, "compiler"),
		   *dot = strrchr(source, '.');
	const char *variable = !dot || g_str_equal(dot, ".c") ? "CFLAGS"
			       : strcasestr(dot, ".f")        ? "FFLAGS"
							      : "CXXFLAGS";
	g_autofree char *name = g_path_get_basename(source),
			*stem = escape_for_make(name,
						strlen(name) - strlen(strrchr(name, '.') ?: ""));

	kerf_table_add(kerf_profile_get_table(profile, change_schema.name),
		       kerf_string(kerf_winner_get_text(winner, "name")), kerf_string(source),
		       kerf_if(*compiler, kerf_string(compiler)), kerf_string(flags),
		       kerf_real(kerf_winner_get_number(winner, "speedup_ratio")),
		       kerf_real(kerf_winner_get_number(winner, "coverage_pct")));
	if (kerf_winner_get_number(winner, "speedup_ratio") < CLEARLY_SLOWER)
		return;
	if (*compiler)
		kerf_profile_add_note(profile, "to keep it, compile %s with %s", name, compiler);
	if (!*flags)
		return;
	kerf_profile_add_note(profile,
			      "to keep it in CMake: set_source_files_properties(\"%s\" PROPERTIES "
			      "COMPILE_FLAGS \"%s\")",
			      source, flags);
	kerf_profile_add_note(profile, "or in a Makefile: %s.o: %s += %s", stem, variable, flags);
}

static bool agree_on(json_object *first, json_object *second, const char *name)
{
	return g_str_equal(kerf_winner_get_text(first, name), kerf_winner_get_text(second, name));
}

static void note_clashes(json_object *winners, size_t index, KerfProfile *profile)
{
	json_object *winner = json_object_array_get_idx(winners, index);

	for (size_t i = 0; i < index; i++) {
		json_object *other = json_object_array_get_idx(winners, i);

		if (agree_on(winner, other, "source") && !agree_on(winner, other, "label"))
			kerf_profile_add_note(profile,
					      "functions of %s won with different variants; to "
					      "keep them all, split the file",
					      kerf_winner_get_text(winner, "source"));
	}
}

static double to_gain(double log_ratio)
{
	return -100 * expm1(log_ratio);
}

static void add_gain(const GArray *pairs, double predicted_pct, const char *caveat,
		     KerfProfile *profile)
{
	size_t count = pairs->len;
	g_autofree double *logs = g_new(double, count), *plain_ns = g_new(double, count),
			  *hybrid_ns = g_new(double, count);
	KerfTable *table = kerf_profile_get_table(profile, gain_schema.name);
	double mean, half, gain_pct;

	for (size_t i = 0; i < count; i++) {
		plain_ns[i] = g_array_index(pairs, KerfPair, i).plain_ns;
		hybrid_ns[i] = g_array_index(pairs, KerfPair, i).hybrid_ns;
		logs[i] = log(hybrid_ns[i] / plain_ns[i]);
	}
	mean = gsl_stats_mean(logs, 1, count);
	gain_pct = to_gain(mean);
	half = count > 1 ? kerf_student_factor((double)count - 1) * gsl_stats_sd(logs, 1, count) /
				   sqrt((double)count)
			 : NAN;
	kerf_table_add(table, kerf_real(predicted_pct), kerf_real(gain_pct),
		       kerf_real(to_gain(mean + half)), kerf_real(to_gain(mean - half)),
		       kerf_rounded(gsl_stats_median(plain_ns, 1, count)),
		       kerf_rounded(gsl_stats_median(hybrid_ns, 1, count)), kerf_uint(count));
	for (size_t i = 0; i < gain_schema.n_columns; i++)
		kerf_profile_set_summary(profile, gain_columns[i].name,
					 kerf_table_get(table, 0, i));
	if (to_gain(mean + half) > 0)
		kerf_profile_set_headline(profile,
					  "the variants cut the program's time by %.0f%%%s",
					  gain_pct, caveat);
	else if (to_gain(mean - half) < 0)
		kerf_profile_set_headline(profile,
					  "the variants add %.0f%% to the program's time%s",
					  -gain_pct, caveat);
	else
		kerf_profile_set_headline(
			profile, "the variants make no clear difference to the program's time%s",
			caveat);
	if (isfinite(predicted_pct))
		kerf_profile_set_subtitle(profile, "the codelets predicted %.0f%%", predicted_pct);
}

void kerf_gain_report(char *const *command, json_object *winners, const GArray *pairs,
		      bool has_other_output, KerfProfile *profile)
{
	json_object_put(profile->meta);
	profile->meta = kerf_machine_describe_run(command);
	if (!pairs->len) {
		kerf_profile_set_headline(profile,
					  kerf_profile_get_summary(profile, "has_failed").uint
						  ? "the program fails with the variants"
						  : "Kerf was interrupted before a pair had run");
		return;
	}
	for (size_t i = 0; i < json_object_array_length(winners); i++) {
		add_change(json_object_array_get_idx(winners, i), profile);
		note_clashes(winners, i, profile);
	}
	add_gain(pairs, kerf_winners_predict_gain(winners),
		 has_other_output ? ", but it prints something else" : "", profile);
}
