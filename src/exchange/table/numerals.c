#include "exchange/table/numerals.h"

#include "exchange/log/scalar.h"

#define NUMERIC (KERF_SCALAR_INTEGER | KERF_SCALAR_REAL)

/* Spaces, also those that do not break, and apostrophes. */
#define GAPS " '\\x{a0}\\x{202f}\\x{2019}"
#define GROUPED(separator, mark)                                                                   \
	"^[-+]?[1-9]\\d{0,2}([" separator GAPS "])\\d{3}(?:\\1\\d{3})*(?:[" mark "]\\d+)?$"

static bool is_grouped(const char *text, KerfMark mark)
{
	static GRegex *with_point, *with_comma;

	if (!with_point) {
		with_point = g_regex_new(GROUPED(",", "."), 0, 0, NULL);
		with_comma = g_regex_new(GROUPED(".", ","), 0, 0, NULL);
	}
	/* Most cells are ruled out faster than by a match. */
	text += *text == '-' || *text == '+';
	return g_ascii_isdigit(*text) && strspn(text, "0123456789") <= 3 && strlen(text) > 4 &&
	       g_regex_match(mark == KERF_MARK_COMMA ? with_comma : with_point, text, 0, NULL);
}

KerfMark kerf_numeral_get_mark(const char *text)
{
	bool has_point, has_comma;

	if (!strpbrk(text, ".,"))
		return 0;
	has_point = is_grouped(text, KERF_MARK_POINT);
	has_comma = is_grouped(text, KERF_MARK_COMMA);
	if (kerf_scalar_classify(text, KERF_COMMA_DECIMAL) & NUMERIC)
		*(strchr(text, ',') ? &has_comma : &has_point) = true;
	if (has_point && has_comma)
		return KERF_MARK_UNSURE;
	return has_point ? KERF_MARK_POINT : has_comma ? KERF_MARK_COMMA : 0;
}

static char *ungroup(const char *text, KerfMark mark)
{
	GString *plain = g_string_new(NULL);

	for (; *text; text++)
		if (g_ascii_isdigit(*text) || *text == '-' ||
		    *text == (mark == KERF_MARK_COMMA ? ',' : '.'))
			g_string_append_c(plain, *text);
	return g_string_free(plain, FALSE);
}

static bool is_missing(const char *text)
{
	static const char *const words[] = { "",     "-",    "NA",   "N/A",  "n/a",
					     "#N/A", "null", "NULL", "None", NULL };

	return !g_ascii_isdigit(*text) && g_strv_contains(words, text);
}

KerfValue kerf_numeral_read(const char *text, KerfMark mark)
{
	bool is_doubtful = mark == KERF_MARK_UNSURE && kerf_numeral_get_mark(text) == mark;
	KerfMark own = mark == KERF_MARK_UNSURE ? kerf_numeral_get_mark(text) : mark;
	g_autofree char *plain = !is_doubtful && is_grouped(text, own) ? ungroup(text, own) : NULL;
	const char *number = plain ?: text;
	KerfScalarTraits traits = kerf_scalar_classify(
		number, own == KERF_MARK_COMMA ? KERF_COMMA_DECIMAL : KERF_COMMA_TEXT);

	if (traits & KERF_SCALAR_NEGATIVE)
		return kerf_int(g_ascii_strtoll(number, NULL, 10));
	if (traits & KERF_SCALAR_INTEGER)
		return kerf_uint(g_ascii_strtoull(number, NULL, 10));
	if (traits & (KERF_SCALAR_REAL | KERF_SCALAR_NOT_FINITE))
		return kerf_real(kerf_scalar_to_real(number));
	/* An integer past 64 bits, such as a factorial. */
	if (*number && *number != '0' && !number[strspn(number, "0123456789")])
		return kerf_real(kerf_scalar_to_real(number));
	return is_missing(text) ? kerf_null() : kerf_string(text);
}
