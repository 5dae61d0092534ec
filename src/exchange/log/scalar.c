#include "exchange/log/scalar.h"

#include <errno.h>
#include <math.h>

#include "base/error.h"
#include "base/time.h"

#define MAX_EXACT_DOUBLE (UINT64_C(1) << 53)
#define MAX_EXPONENT 9999
#define SHOWN "%.60s"

typedef struct {
	bool is_negative, has_point, has_exponent;
	const char *whole, *fraction;
	size_t n_whole, n_fraction;
	long exponent;
} Number;

static size_t count_digits(const char *text)
{
	size_t count = 0;

	while (g_ascii_isdigit(text[count]))
		count++;
	return count;
}

static bool groups_thousands(const Number *number)
{
	return number->n_fraction == 3 && number->n_whole <= 3 && number->whole[0] != '0';
}

static bool scan_number(const char *text, KerfComma comma, Number *number)
{
	const char *point, *rest;

	*number = (Number){ .is_negative = *text == '-',
			    .whole = text + (*text == '-' || *text == '+') };
	number->n_whole = count_digits(number->whole);
	point = number->whole + number->n_whole;
	number->has_point = *point == '.' || *point == ',';
	number->fraction = point + number->has_point;
	number->n_fraction = count_digits(number->fraction);
	rest = number->fraction + number->n_fraction;
	number->has_exponent = (*rest == 'e' || *rest == 'E') &&
			       g_ascii_isdigit(rest[1 + (rest[1] == '-' || rest[1] == '+')]);
	if (number->has_exponent) {
		number->exponent = g_ascii_strtoll(rest + 1, (char **)&rest, 10);
		number->exponent = CLAMP(number->exponent, -MAX_EXPONENT, MAX_EXPONENT);
	}
	if (*point == ',' &&
	    (comma == KERF_COMMA_TEXT || (comma == KERF_COMMA_UNSURE && groups_thousands(number))))
		return false;
	return !*rest && number->n_whole + number->n_fraction;
}

static bool is_not_finite(const char *text)
{
	text += *text == '-' || *text == '+';
	return !g_ascii_strcasecmp(text, "nan") || !g_ascii_strcasecmp(text, "inf") ||
	       !g_ascii_strcasecmp(text, "infinity");
}

double kerf_scalar_to_real(const char *text)
{
	g_autofree char *pointed =
		strchr(text, ',') ? g_strdelimit(g_strdup(text), ",", '.') : NULL;

	return g_ascii_strtod(pointed ?: text, NULL);
}

KerfScalarTraits kerf_scalar_classify(const char *text, KerfComma comma)
{
	Number number;
	uint64_t size;

	if (!scan_number(text, comma, &number))
		return is_not_finite(text) ? KERF_SCALAR_NOT_FINITE : KERF_SCALAR_TEXT;
	if (number.n_whole > 1 && number.whole[0] == '0')
		return KERF_SCALAR_TEXT;
	if (number.has_point || number.has_exponent)
		return isfinite(kerf_scalar_to_real(text)) ? KERF_SCALAR_REAL : KERF_SCALAR_TEXT;
	errno = 0;
	size = g_ascii_strtoull(number.whole, NULL, 10);
	if (errno || (number.is_negative && size > (uint64_t)INT64_MAX + 1))
		return KERF_SCALAR_TEXT;
	return KERF_SCALAR_INTEGER | (size > MAX_EXACT_DOUBLE ? KERF_SCALAR_PAST_DOUBLE : 0) |
	       (number.is_negative ? KERF_SCALAR_NEGATIVE
		: size > INT64_MAX ? KERF_SCALAR_PAST_SIGNED
				   : 0);
}

static int get_digit(const Number *number, long index)
{
	long n_whole = (long)number->n_whole;

	if (index < 0 || index >= n_whole + (long)number->n_fraction)
		return 0;
	return (index < n_whole ? number->whole[index] : number->fraction[index - n_whole]) - '0';
}

/* Rounds to the nearest nanosecond, and stops once it is out of range. @unit_ns is a power of ten.
 */
static __int128 scale(const Number *number, uint64_t unit_ns, bool *is_exact)
{
	long point = (long)number->n_whole + number->exponent;
	__int128 ns = 0;

	for (; unit_ns > 1; unit_ns /= 10)
		point++;
	for (long i = 0; i < point && ns <= KERF_MAX_TIME_NS; i++)
		ns = 10 * ns + get_digit(number, i);
	ns += get_digit(number, point) >= 5;
	*is_exact = true;
	for (long i = MAX(point, 0); i < (long)(number->n_whole + number->n_fraction); i++)
		*is_exact &= !get_digit(number, i);
	return number->is_negative ? -ns : ns;
}

/* GLib stops at microseconds, so it gets the text without its fraction. */
static bool scan_date(const char *text, __int128 *ns, bool *is_local)
{
	size_t length = strcspn(text, ".,");
	Number fraction = { .whole = "", .fraction = text + length + (text[length] != '\0') };
	g_autoptr(GString) whole = g_string_new_len(text, (gssize)length);
	g_autoptr(GTimeZone) local = NULL;
	g_autoptr(GDateTime) time = NULL;
	bool is_exact;

	fraction.n_fraction = count_digits(fraction.fraction);
	g_string_append(whole, fraction.fraction + fraction.n_fraction);
	g_string_replace(whole, " UTC", "Z", 1);
	g_string_replace(whole, " +", "+", 1);
	g_string_replace(whole, " -", "-", 1);
	time = g_date_time_new_from_iso8601(whole->str, NULL);
	if (!time) {
		local = g_time_zone_new_local();
		time = g_date_time_new_from_iso8601(whole->str, local);
		*is_local |= time != NULL;
	}
	if (time)
		*ns = (__int128)g_date_time_to_unix(time) * KERF_NS_PER_SECOND +
		      scale(&fraction, KERF_NS_PER_SECOND, &is_exact);
	return time != NULL;
}

bool kerf_scalar_to_time(const char *text, uint64_t unit_ns, KerfComma comma, int64_t *ns,
			 bool *is_local, GError **error)
{
	bool is_exact = true;
	__int128 wide;
	Number number;

	if (scan_number(text, MAX(comma, KERF_COMMA_UNSURE), &number))
		wide = scale(&number, unit_ns, &is_exact);
	else if (scan_number(text, KERF_COMMA_DECIMAL, &number))
		return kerf_fail(error,
				 "the comma in the time \"%s\" could be a decimal point or group "
				 "thousands" KERF_FIX "write it with a point, or with no comma",
				 text);
	else if (!scan_date(text, &wide, is_local))
		return kerf_fail(
			error,
			"\"" SHOWN "\" is not a time" KERF_FIX
			"write a plain number, or ISO 8601 such as 2026-01-02T03:04:05.678Z",
			text);
	if (!is_exact && !unit_ns)
		return kerf_fail(error,
				 "the time " SHOWN
				 " has a fraction, and times count nanoseconds by default" KERF_FIX
				 "say what they count with --time-unit s, ms, us or ns",
				 text);
	if (wide > KERF_MAX_TIME_NS || wide < -KERF_MAX_TIME_NS)
		return kerf_fail(error,
				 "the time " SHOWN " is more than 146 years from 1970" KERF_FIX
				 "check it, and --time-unit",
				 text);
	*ns = (int64_t)wide;
	return true;
}
