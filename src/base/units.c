#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>

#include "base/error.h"

typedef struct {
	const char *suffix;
	uint64_t scale;
} Unit;

#define SECOND UINT64_C(1000000000)
#define KIB UINT64_C(1024)
#define MIB (KIB << 10)
#define GIB (KIB << 20)
#define TIB (KIB << 30)

/* clang-format off */
static const Unit typed_durations[] = {
	{ "ns", 1 },
	{ "us", 1000 }, { "\u00b5s", 1000 }, { "\u03bcs", 1000 }, /* micro sign, Greek mu */
	{ "ms", 1000000 },
	{ "", SECOND }, { "s", SECOND },
	{ "m", 60 * SECOND }, { "min", 60 * SECOND },
	{ "h", 3600 * SECOND },
	{ 0 },
};
static const Unit typed_sizes[] = {
	{ "", 1 }, { "B", 1 },
	{ "K", KIB }, { "KiB", KIB }, { "KB", 1000 },
	{ "M", MIB }, { "MiB", MIB }, { "MB", 1000000 },
	{ "G", GIB }, { "GiB", GIB }, { "GB", 1000000000 },
	{ "T", TIB }, { "TiB", TIB }, { "TB", 1000000000000 },
	{ 0 },
};
static const Unit shown_durations[] = {
	{ "ns", 1 }, { "µs", 1000 }, { "ms", 1000000 }, { "s", SECOND }, { "min", 60 * SECOND },
	{ "h", 3600 * SECOND }, { 0 },
};
static const Unit shown_sizes[] = {
	{ "B", 1 }, { "KiB", KIB }, { "MiB", MIB }, { "GiB", GIB }, { "TiB", TIB }, { 0 },
};
/* clang-format on */

/* Returns what is wrong with @text, or NULL. Integer arithmetic keeps "0.1" exact. */
static const char *parse_quantity(const char *text, const Unit *unit, uint64_t *result)
{
	const char *whole = text;
	size_t n_whole = strspn(whole, "0123456789");
	const char *fraction = whole + n_whole + (whole[n_whole] == '.');
	size_t n_fraction = strspn(fraction, "0123456789");
	const char *suffix = fraction + n_fraction + (fraction[n_fraction] == ' ');

	if (!n_whole && !n_fraction)
		return text[0] == '-' ? "it is negative" : "it does not start with a number";
	if (suffix[0] == ',')
		return "a number takes a decimal point, and no commas";
	while (unit->suffix && g_ascii_strcasecmp(unit->suffix, suffix) != 0)
		unit++;
	if (!unit->suffix)
		return "its unit is unknown";

	uint64_t value = 0, tenths = 0;
	bool overflow = false;

	for (size_t i = 0; i < n_whole; i++)
		overflow |= __builtin_mul_overflow(value, 10, &value) ||
			    __builtin_add_overflow(value, whole[i] - '0', &value);
	for (size_t i = n_fraction; i--;)
		tenths = tenths / 10 + (uint64_t)(fraction[i] - '0') * unit->scale;
	if (overflow || __builtin_mul_overflow(value, unit->scale, &value) ||
	    __builtin_add_overflow(value, (tenths + 5) / 10, &value))
		return "it is too large";
	/* Zero often means "no limit", which is not what the user asked for. */
	if (!value && strspn(fraction, "0") < n_fraction)
		return "it rounds to zero";
	*result = value;
	return NULL;
}

gboolean kerf_parse_duration(const char *text, uint64_t *ns, GError **error)
{
	const char *cause = parse_quantity(text, typed_durations, ns);

	if (cause)
		return kerf_fail(
			error,
			"\"%s\" is not a duration" KERF_CAUSE "%s" KERF_FIX
			"give seconds, or a number with ns, us, ms, s, m or h: 2.5, 500ms, 8h",
			text, cause);
	return TRUE;
}

gboolean kerf_parse_bytes(const char *text, uint64_t *bytes, GError **error)
{
	const char *cause = parse_quantity(text, typed_sizes, bytes);

	if (cause)
		return kerf_fail(error,
				 "\"%s\" is not a size" KERF_CAUSE "%s" KERF_FIX
				 "give bytes, or a number with K, M, G or T: 64K, 8MiB, 1GB",
				 text, cause);
	return TRUE;
}

static gboolean refuse_percent(const char *text, GError **error)
{
	return kerf_fail(error, "\"%s\" is not a percentage" KERF_FIX "write it as in 5 or 2.5",
			 text);
}

gboolean kerf_parse_signed_percent(const char *text, double *pct, GError **error)
{
	char *end;

	*pct = g_ascii_strtod(text, &end);
	return (end != text && isfinite(*pct) && !end[strspn(end, "% ")]) ||
	       refuse_percent(text, error);
}

gboolean kerf_parse_percent(const char *text, double *pct, GError **error)
{
	return kerf_parse_signed_percent(text, pct, error) &&
	       (*pct >= 0 || refuse_percent(text, error));
}

KerfFormatted kerf_format_count(uint64_t count)
{
	KerfFormatted result = { 0 };
	char digits[21];
	int length = g_snprintf(digits, sizeof(digits), "%" PRIu64, count);
	char *out = result.text;

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return result;
}

static KerfFormatted format_double(const char *format, double number)
{
	KerfFormatted result;

	g_ascii_formatd(result.text, sizeof(result.text), format, number);
	return result;
}

static KerfFormatted format_whole(double number)
{
	KerfFormatted result = { "-" };
	size_t start = number < 0;

	g_strlcpy(result.text + start, kerf_format_count((uint64_t)round(fabs(number))).text,
		  sizeof(result.text) - start);
	return result;
}

KerfFormatted kerf_format_number(double number)
{
	double size = fabs(number);

	if (size == 0 || (size >= 99.95 && size < 1e15))
		return format_whole(number);
	return format_double("%#.3g", number);
}

KerfFormatted kerf_format_significant(double number)
{
	double size = fabs(number);

	return size == 0 || (size >= 999.95 && size < 1e12) ? format_whole(number)
							    : format_double("%.4g", number);
}

KerfFormatted kerf_format_short(double number)
{
	return format_double("%g", number);
}

KerfFormatted kerf_format_percent(double percent)
{
	/* Rounding would otherwise leave "-0.0%". */
	double shown = fabs(percent) < 0.05 ? 0 : percent;
	KerfFormatted result = format_double(fabs(shown) < 1e15 ? "%.1f" : "%.3g", shown);

	g_strlcat(result.text, "%", sizeof(result.text));
	return result;
}

/* Uses the smallest unit that leaves at most three digits before the point. */
static KerfFormatted format_quantity(double value, const Unit *unit)
{
	while (unit[1].suffix && fabs(value) / (double)unit->scale >= 999.5)
		unit++;

	bool is_whole = unit->scale == 1 && value == floor(value) && fabs(value) < 1000;
	KerfFormatted result =
		is_whole ? format_whole(value) : kerf_format_number(value / (double)unit->scale);

	g_strlcat(result.text, " ", sizeof(result.text));
	g_strlcat(result.text, unit->suffix, sizeof(result.text));
	return result;
}

KerfFormatted kerf_format_duration(double ns)
{
	return format_quantity(ns, shown_durations);
}

KerfFormatted kerf_format_bytes(double bytes)
{
	return format_quantity(bytes, shown_sizes);
}
