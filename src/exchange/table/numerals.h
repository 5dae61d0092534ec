/* Numbers as spreadsheets write them: 1234.5, "1,234.5", 1.234,5 or 1 234,5. */
#pragma once

#include "profile/value.h"

/* The decimal mark that a cell proves, as a bit so that a file's can be summed. */
typedef enum {
	KERF_MARK_POINT = 1 << 0,
	KERF_MARK_COMMA = 1 << 1,
	KERF_MARK_UNSURE = 1 << 2, /* 1,500 or 1.500 */
} KerfMark;

/* 0 for text, and for a number with no mark. */
KerfMark kerf_numeral_get_mark(const char *text);

/*
 * A number, a null for "N/A" and its like, or else @text itself. @mark is the file's. If that is
 * unsure, 1.500 is one and a half, and 1,500 is text.
 */
KerfValue kerf_numeral_read(const char *text, KerfMark mark);
