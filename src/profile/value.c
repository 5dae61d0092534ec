#include "profile/value.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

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

/* snprintf() would take a fifth of the time of a streamed table. */
static const char *uint_to_text(uint64_t number, char *buffer)
{
	char *start = buffer + KERF_VALUE_TEXT_SIZE - 1;

	*start = '\0';
	do
		*--start = (char)('0' + number % 10);
	while (number /= 10);
	return start;
}

const char *kerf_value_to_text(KerfValue value, char buffer[KERF_VALUE_TEXT_SIZE])
{
	switch (value.kind) {
	case KERF_VALUE_BOOL:
		return value.uint ? "true" : "false";
	case KERF_VALUE_UINT:
		return uint_to_text(value.uint, buffer);
	case KERF_VALUE_NEGATIVE:
		snprintf(buffer, KERF_VALUE_TEXT_SIZE, "%" PRId64, value.sint);
		return buffer;
	case KERF_VALUE_REAL:
		return real_to_text(value.real, buffer);
	case KERF_VALUE_STRING:
		return value.string;
	default:
		return "";
	}
}
