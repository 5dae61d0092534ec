/* What a log's cell holds: a number, a time or text. Nothing here depends on the locale. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Times stay within about 146 years of 1970, so that any two have a difference. */
#define KERF_MAX_TIME_NS (INT64_MAX / 2)

/* What a comma between digits means. */
typedef enum {
	KERF_COMMA_TEXT,   /* it may make a list, as in "1,2" */
	KERF_COMMA_UNSURE, /* a decimal point, unless it could group thousands */
	KERF_COMMA_DECIMAL,
} KerfComma;

/* The traits of a column are those of all its cells together. */
typedef enum {
	KERF_SCALAR_TEXT = 1 << 0,
	KERF_SCALAR_BOOLEAN = 1 << 1,
	KERF_SCALAR_INTEGER = 1 << 2,
	KERF_SCALAR_REAL = 1 << 3,
	KERF_SCALAR_NOT_FINITE = 1 << 4,
	/* These go with an integer. */
	KERF_SCALAR_NEGATIVE = 1 << 5,
	KERF_SCALAR_PAST_DOUBLE = 1 << 6,
	KERF_SCALAR_PAST_SIGNED = 1 << 7,
} KerfScalarTraits;

/* Whatever a number could not give back, such as "007", is text. */
KerfScalarTraits kerf_scalar_classify(const char *text, KerfComma comma);

/* @text was classified as some number. */
double kerf_scalar_to_real(const char *text);

/*
 * Reads a number of @unit_ns exactly, or an ISO 8601 time. With a @unit_ns of 0 it takes whole
 * nanoseconds. A time without a zone is local, and sets @is_local.
 */
bool kerf_scalar_to_time(const char *text, uint64_t unit_ns, KerfComma comma, int64_t *ns,
			 bool *is_local, GError **error);
