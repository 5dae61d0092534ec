/* The syntax of one line of folded stacks. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Every whole number up to this is exact in a double. */
#define KERF_FOLDED_MAX_COUNT 0x1p53

typedef struct {
	const char *start, *end; /* without the blanks around it */
	size_t number;           /* from 1 */
	const char *rest;        /* of the text; set it to begin */
} KerfFoldedLine;

/* Moves to the next line that is not blank. Lines end with LF, CRLF or CR. */
bool kerf_folded_line_next(KerfFoldedLine *line);

/* Cuts a count off the end of @line. Fails unless there is one, with a stack before it. */
bool kerf_folded_line_take_count(KerfFoldedLine *line, double *count);
