#include "analysis/causal/expectation.h"

#include "analysis/causal/target_name.h"
#include "base/error.h"
#include "base/units.h"
#include "profile/cells.h"

#define DEFAULT_SPEEDUP "50"
#define FORM KERF_FIX "write it as 'target=SITE;point=NAME;speedup=50;gain=35..45'"

enum {
	TARGET,
	POINT,
	SPEEDUP,
	GAIN,
	KEY_COUNT
};
static const char *const keys[KEY_COUNT] = { "target", "point", "speedup", "gain" };

struct KerfExpectation {
	char *text;
	char *values[KEY_COUNT]; /* NULL where one was left out */
	double speedup_pct, min_pct, max_pct;
};

static const KerfColumn columns[] = {
	{ "expectation", .type = KERF_STRING, .key = true, .show = KERF_SHOW_NEVER },
	{ "name", .type = KERF_STRING, .key = true, .heading = "target" },
	{ "point", .type = KERF_STRING, .key = true },
	{ "speedup_pct", .type = KERF_NUMBER, .unit = "%", .heading = "speed-up" },
	{ "gain_pct", .type = KERF_NUMBER, .unit = "%" },
	{ "min_pct", .type = KERF_NUMBER, .unit = "%" },
	{ "max_pct", .type = KERF_NUMBER, .unit = "%" },
	{ "verdict", .type = KERF_STRING },
};
static const KerfSchema schema = { "expectations", KERF_COLUMNS(columns), .title = "Expected gains",
				   .compare = KERF_COMPARE_NEVER };

void kerf_expectation_free(KerfExpectation *expectation)
{
	if (!expectation)
		return;
	for (size_t key = 0; key < KEY_COUNT; key++)
		g_free(expectation->values[key]);
	g_free(expectation->text);
	g_free(expectation);
}

static bool parse_part(KerfExpectation *expectation, char *part, GError **error)
{
	char *value = strchr(part, '=');

	if (!value)
		return kerf_fail(error, "\"%s\" is not KEY=VALUE", part);
	*value++ = '\0';
	g_strchomp(part);
	for (size_t key = 0; key < KEY_COUNT; key++) {
		if (!g_str_equal(part, keys[key]))
			continue;
		if (expectation->values[key])
			return kerf_fail(error, "it gives %s twice", part);
		expectation->values[key] = g_strdup(g_strstrip(value));
		return *value || kerf_fail(error, "its %s is empty", part);
	}
	return kerf_fail(error, "it has the unknown key \"%s\"", part);
}

static bool parse_range(KerfExpectation *expectation, GError **error)
{
	const char *text = expectation->values[GAIN];
	g_auto(GStrv) bounds = g_strsplit(text, "..", 2);

	/* 0...5 could end at 5 or at .5. */
	if (!bounds[1] || strstr(text, "...") ||
	    !kerf_parse_signed_percent(bounds[0], &expectation->min_pct, NULL) ||
	    !kerf_parse_signed_percent(bounds[1], &expectation->max_pct, NULL))
		return kerf_fail(error, "the gain %s is not a range of two numbers", text);
	return expectation->min_pct <= expectation->max_pct ||
	       kerf_fail(error, "the gain %s has its larger bound first", text);
}

static bool parse(KerfExpectation *expectation, GError **error)
{
	/* A semicolon in brackets belongs to a name, as in Rust's [u8; 4]. */
	g_auto(GStrv) parts =
		g_regex_split_simple(";(?![^[]*])", expectation->text, G_REGEX_RAW, 0);
	const char *speedup;

	for (char **part = parts; *part; part++)
		if (*g_strstrip(*part) && !parse_part(expectation, *part, error))
			return false;
	if (!expectation->values[TARGET] || !expectation->values[GAIN])
		return kerf_fail(error, "it has no %s",
				 keys[expectation->values[TARGET] ? GAIN : TARGET]);
	speedup = expectation->values[SPEEDUP] ?: DEFAULT_SPEEDUP;
	if (!kerf_parse_signed_percent(speedup, &expectation->speedup_pct, NULL) ||
	    expectation->speedup_pct < 0 || expectation->speedup_pct > 100)
		return kerf_fail(error, "the speedup %s is not a number from 0 to 100", speedup);
	return parse_range(expectation, error);
}

KerfExpectation *kerf_expectation_parse(const char *text, GError **error)
{
	g_autoptr(KerfExpectation) expectation = g_new0(KerfExpectation, 1);
	g_autoptr(GError) cause = NULL;

	expectation->text = g_strdup(text);
	if (parse(expectation, &cause))
		return g_steal_pointer(&expectation);
	(void)kerf_fail(error, "cannot understand --expect '%s'" KERF_CAUSE "%s" FORM, text,
			cause->message);
	return NULL;
}

static void add_row(KerfTable *table, const KerfExpectation *expectation, const char *name,
		    const char *point, double gain_pct, const char *verdict)
{
	kerf_table_add(table, kerf_string(expectation->text), kerf_string(name), kerf_string(point),
		       kerf_real(expectation->speedup_pct), kerf_real(gain_pct),
		       kerf_real(expectation->min_pct), kerf_real(expectation->max_pct),
		       kerf_string(verdict));
}

/* Returns why @expectation is unmet, or NULL. */
static char *check(const KerfExpectation *expectation, const KerfTable *curves, KerfTable *table)
{
	const char *target = expectation->values[TARGET], *only_point = expectation->values[POINT];
	bool has_target = false, has_point = false, has_match = false;
	char *cause = NULL;

	for (size_t row = 0; row < kerf_cells_count_rows(curves); row++) {
		const char *name = kerf_cells_get_text(curves, row, "name");
		const char *point = kerf_cells_get_text(curves, row, "point");
		double gain_pct = kerf_cells_get_number(curves, row, "gain_pct");
		/* 100 * (1 - 0.9) is not quite 10, and must still meet 10..20. */
		double rounded = round(gain_pct * 1e9) / 1e9;
		bool holds = rounded >= expectation->min_pct && rounded <= expectation->max_pct;

		if (!kerf_target_name_matches(target, name))
			continue;
		has_target = true;
		if (only_point && !g_str_equal(point, only_point))
			continue;
		has_point = true;
		if (kerf_cells_get_number(curves, row, "speedup_pct") != expectation->speedup_pct)
			continue;
		has_match = true;
		add_row(table, expectation, name, point, gain_pct, holds ? "met" : "unmet");
		if (!holds && !cause)
			cause = g_strdup_printf("%s gains %s%% at %s", name,
						kerf_format_short(gain_pct).text, point);
	}
	if (has_match)
		return cause;
	add_row(table, expectation, target, only_point, NAN, "unmatched");
	if (!has_target)
		return g_strdup("no curve has such a target");
	if (!has_point)
		return g_strdup("that target has no curve at that point");
	return g_strdup_printf("no experiment gave that target a speed-up of %s%%",
			       kerf_format_short(expectation->speedup_pct).text);
}

GPtrArray *kerf_expectations_check(const GPtrArray *expectations, KerfProfile *profile)
{
	GPtrArray *unmet = g_ptr_array_new_with_free_func(g_free);
	KerfTable *table;

	/* A saved profile may hold the outcome of earlier ones. */
	g_ptr_array_remove(profile->tables, kerf_profile_get_table(profile, schema.name));
	table = kerf_profile_add_table(profile, &schema);
	for (guint i = 0; i < expectations->len; i++) {
		const KerfExpectation *expectation = expectations->pdata[i];
		g_autofree char *cause =
			check(expectation, kerf_profile_get_table(profile, "curves"), table);

		if (cause)
			g_ptr_array_add(unmet,
					g_strdup_printf("unmet expectation '%s'" KERF_CAUSE "%s",
							expectation->text, cause));
	}
	kerf_profile_set_summary(profile, "unmet_expectations", kerf_uint(unmet->len));
	return unmet;
}
