/* One cell of a table, or one entry of a summary. A value lends its string. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
	KERF_VALUE_NULL,
	KERF_VALUE_BOOL,
	KERF_VALUE_UINT,
	KERF_VALUE_NEGATIVE, /* an integer below zero; the others are KERF_VALUE_UINT */
	KERF_VALUE_REAL,     /* always finite */
	KERF_VALUE_STRING,
} KerfValueKind;

typedef struct {
	KerfValueKind kind;
	union {
		uint64_t uint; /* also a bool, as 0 or 1; 0 in a null */
		int64_t sint;
		double real;
		const char *string; /* any bytes; NULL in a null */
	};
} KerfValue;

static inline KerfValue kerf_null(void)
{
	return (KerfValue){ .kind = KERF_VALUE_NULL };
}

static inline KerfValue kerf_bool(bool value)
{
	return (KerfValue){ .kind = KERF_VALUE_BOOL, .uint = value };
}

static inline KerfValue kerf_uint(uint64_t value)
{
	return (KerfValue){ .kind = KERF_VALUE_UINT, .uint = value };
}

static inline KerfValue kerf_int(int64_t value)
{
	return (KerfValue){ .kind = value < 0 ? KERF_VALUE_NEGATIVE : KERF_VALUE_UINT,
			    .sint = value };
}

/* Null unless @value is finite. */
static inline KerfValue kerf_real(double value)
{
	return isfinite(value) ? (KerfValue){ .kind = KERF_VALUE_REAL, .real = value }
			       : kerf_null();
}

/* The nearest integer, or null unless @value is finite. */
static inline KerfValue kerf_rounded(double value)
{
	return isfinite(value) ? kerf_int(llround(value)) : kerf_null();
}

/* Null if @value is NULL. */
static inline KerfValue kerf_string(const char *value)
{
	return value ? (KerfValue){ .kind = KERF_VALUE_STRING, .string = value } : kerf_null();
}

/* For a cell that may be unknown: kerf_if(line > 0, kerf_uint(line)). */
static inline KerfValue kerf_if(bool known, KerfValue value)
{
	return known ? value : kerf_null();
}

/* NaN for a null or a string. */
double kerf_value_to_double(KerfValue value);

/* As strcmp(). Nulls come before numbers, and numbers before strings. */
int kerf_value_compare(KerfValue a, KerfValue b);

#define KERF_VALUE_TEXT_SIZE 32

/* Lends @value in full, as JSON and CSV hold it, without quotes. A null is "". */
const char *kerf_value_to_text(KerfValue value, char buffer[KERF_VALUE_TEXT_SIZE]);

/* Writes what that gives for @value, which is no string, and returns its end. */
char *kerf_value_put(char out[KERF_VALUE_TEXT_SIZE], KerfValue value);
