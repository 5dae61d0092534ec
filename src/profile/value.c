#include "profile/value.h"

#include <glib.h>

/* A long double holds every 64-bit integer exactly. */
static long double to_number(KerfValue value)
{
	switch (value.kind) {
	case KERF_VALUE_BOOL:
	case KERF_VALUE_UINT:
		return value.uint;
	case KERF_VALUE_NEGATIVE:
		return value.sint;
	case KERF_VALUE_REAL:
		return value.real;
	default:
		return NAN;
	}
}

double kerf_value_to_double(KerfValue value)
{
	return (double)to_number(value);
}

static int rank(KerfValue value)
{
	return value.kind == KERF_VALUE_NULL ? 0 : value.kind == KERF_VALUE_STRING ? 2 : 1;
}

int kerf_value_compare(KerfValue a, KerfValue b)
{
	if (rank(a) != rank(b) || a.kind == KERF_VALUE_NULL)
		return rank(a) - rank(b);
	if (a.kind == KERF_VALUE_STRING)
		return strcmp(a.string, b.string);

	long double x = to_number(a), y = to_number(b);

	return (x > y) - (x < y);
}

static const char *real_to_text(double real, char *buffer)
{
	/* 17 digits always read back, but would spell 0.1 as 0.10000000000000001. */
	g_ascii_formatd(buffer, KERF_VALUE_TEXT_SIZE, "%.15g", real);
	if (g_ascii_strtod(buffer, NULL) != real)
		g_ascii_formatd(buffer, KERF_VALUE_TEXT_SIZE, "%.17g", real);
	/* So that readers do not take the column for integers. */
	if (!strpbrk(buffer, ".e"))
		g_strlcat(buffer, ".0", KERF_VALUE_TEXT_SIZE);
	return buffer;
}

#define TEN_PAIRS(tens)                                                                            \
	tens "0" tens "1" tens "2" tens "3" tens "4" tens "5" tens "6" tens "7" tens "8" tens "9"

static char *put_pair(char *out, uint32_t number)
{
	static const char pairs[] =
		TEN_PAIRS("0") TEN_PAIRS("1") TEN_PAIRS("2") TEN_PAIRS("3") TEN_PAIRS("4")
			TEN_PAIRS("5") TEN_PAIRS("6") TEN_PAIRS("7") TEN_PAIRS("8") TEN_PAIRS("9");

	return mempcpy(out, pairs + (size_t)2 * number, 2);
}

static char *put_four_digits(char *out, uint32_t number)
{
	return put_pair(put_pair(out, number / 100), number % 100);
}

/* Even a plain loop over the digits would take a fifth of the time of a streamed table. */
static char *put_uint(char *out, uint64_t number)
{
	if (number >= 100000000) {
		uint32_t low = number % 100000000;

		out = put_four_digits(put_uint(out, number / 100000000), low / 10000);
		return put_four_digits(out, low % 10000);
	}
	if (number >= 10000)
		return put_four_digits(put_uint(out, number / 10000), number % 10000);
	if (number >= 100)
		return put_pair(put_uint(out, number / 100), number % 100);
	if (number >= 10)
		return put_pair(out, number);
	*out = (char)('0' + number);
	return out + 1;
}

char *kerf_value_put(char out[KERF_VALUE_TEXT_SIZE], KerfValue value)
{
	switch (value.kind) {
	case KERF_VALUE_BOOL:
		return g_stpcpy(out, value.uint ? "true" : "false");
	case KERF_VALUE_UINT:
		return put_uint(out, value.uint);
	case KERF_VALUE_NEGATIVE:
		*out = '-';
		return put_uint(out + 1, -value.uint);
	case KERF_VALUE_REAL:
		return out + strlen(real_to_text(value.real, out));
	default:
		return out;
	}
}

const char *kerf_value_to_text(KerfValue value, char buffer[KERF_VALUE_TEXT_SIZE])
{
	if (value.kind == KERF_VALUE_STRING)
		return value.string;
	*kerf_value_put(buffer, value) = '\0';
	return buffer;
}
