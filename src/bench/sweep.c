#include "bench/sweep.h"

#include "base/error.h"

#define MAX_PARAMETERS 100
#define FORMS "write a list (1,2,4) or a range (1..9, 0..500+100, 1000..64000*2)"
/* Sums of fractions miss their end by about this share. */
#define SLACK 1e-9

KerfSweep *kerf_sweep_new(void)
{
	KerfSweep *sweep = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);

	g_ptr_array_add(sweep, g_new0(char *, 1));
	return sweep;
}

static GStrv expand_range(const char *text, GError **error)
{
	g_autoptr(GStrvBuilder) values = g_strv_builder_new();
	g_auto(GStrv) parts =
		g_regex_split_simple("^\\s*(-?\\d+(?:\\.\\d+)?)\\s*\\.\\.\\s*(-?\\d+(?:\\.\\d+)?)"
				     "\\s*([*+]?)\\s*((?<=[*+ ])\\d+(?:\\.\\d+)?|)\\s*$",
				     text, 0, 0);
	bool is_range = g_strv_length(parts) >= 3,
	     multiplies = is_range && parts[3] && *parts[3] == '*';
	double first = is_range ? g_ascii_strtod(parts[1], NULL) : 0,
	       last = is_range ? g_ascii_strtod(parts[2], NULL) : 0;
	double step = is_range && parts[3] && *parts[3] ? g_ascii_strtod(parts[4] ?: "", NULL) : 1;
	bool is_whole = first == floor(first) && last == floor(last) && first >= 1 && multiplies;
	double previous = NAN;

	if (!is_range || first > last || step <= multiplies || (multiplies && first <= 0)) {
		(void)kerf_fail(error, "\"%s\" %s" KERF_FIX FORMS, text,
				is_range ? "never gets to its end" : "is not a range");
		return NULL;
	}
	for (unsigned i = 0; i <= KERF_SWEEP_MAX_POINTS; i++) {
		double value = multiplies ? first * pow(step, i) : first + step * i;
		char buffer[G_ASCII_DTOSTR_BUF_SIZE];

		value = is_whole ? round(value) : value;
		if (value > last + SLACK * fmin(fabs(last), step))
			break;
		if (value != previous)
			g_strv_builder_add(values,
					   g_ascii_formatd(buffer, sizeof(buffer),
							   value == floor(value) ? "%.0f" : "%.12g",
							   value));
		previous = value;
	}
	return g_strv_builder_end(values);
}

static GStrv expand(const char *text, GError **error)
{
	g_auto(GStrv) values = NULL;

	if (strstr(text, "..") && !strpbrk(text, ",;/"))
		return expand_range(text, error);
	/* One value too many is enough for the caller to refuse. */
	values = g_strsplit_set(*text ? text : " ", ",;", KERF_SWEEP_MAX_POINTS + 1);
	for (char **value = values; *value; value++) {
		bool is_repeated = false;

		g_strstrip(*value);
		for (char **earlier = values; earlier < value; earlier++)
			is_repeated |= g_str_equal(*earlier, *value);
		if (g_regex_match_simple("^-?[\\d.]+\\s*\\.\\.\\s*-?\\d", *value, 0, 0)) {
			(void)kerf_fail(error, "\"%s\" has a range within a list" KERF_FIX FORMS,
					text);
			return NULL;
		}
		if (!**value || is_repeated) {
			(void)kerf_fail(error, "\"%s\" has %s value" KERF_FIX FORMS, text,
					is_repeated ? "a repeated" : "an empty");
			return NULL;
		}
	}
	return g_steal_pointer(&values);
}

static bool check_name(const KerfSweep *sweep, const char *name, GError **error)
{
	if (!g_regex_match_simple("^[A-Za-z_][A-Za-z0-9_-]*$", name, 0, 0) ||
	    kerf_runs_reserves(name))
		return kerf_fail(
			error,
			"a parameter cannot be called \"%s\"" KERF_FIX
			"use letters, digits and _, and no name of a column such as \"run\"",
			name);
	if (g_strv_length(sweep->pdata[0]) / 2 == MAX_PARAMETERS)
		return kerf_fail(error,
				 "there are over %d parameters" KERF_FIX
				 "write those with one value into the command",
				 MAX_PARAMETERS);
	for (KerfParameters pair = sweep->pdata[0]; *pair; pair += 2)
		if (g_str_equal(*pair, name))
			return kerf_fail(error,
					 "the parameter %s is given twice" KERF_FIX
					 "give all its values in one list",
					 name);
	return true;
}

bool kerf_sweep_add(KerfSweep *sweep, const char *name, const char *text, GError **error)
{
	g_auto(GStrv) values = check_name(sweep, name, error) ? expand(text, error) : NULL;
	guint count = sweep->len;

	if (!values)
		return false;
	if ((uint64_t)count * g_strv_length(values) > KERF_SWEEP_MAX_POINTS)
		return kerf_fail(error,
				 "the parameters make over %d combinations" KERF_FIX
				 "take larger steps, as in 1000..64000*2",
				 KERF_SWEEP_MAX_POINTS);
	for (guint i = 0; i < count; i++) {
		for (char **value = values; *value; value++) {
			g_autoptr(GStrvBuilder) point = g_strv_builder_new();

			g_strv_builder_addv(point, sweep->pdata[i]);
			g_strv_builder_add_many(point, name, *value, NULL);
			g_ptr_array_add(sweep, g_strv_builder_end(point));
		}
	}
	g_ptr_array_remove_range(sweep, 0, count);
	return true;
}

bool kerf_sweep_is_used_in(const char *name, const char *text)
{
	g_autofree char *place = g_strdup_printf("{%s}", name);

	return text && strstr(text, place);
}
