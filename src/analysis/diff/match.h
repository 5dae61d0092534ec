/* Tells which rows of two builds are the same, although their code has moved. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define KERF_NO_ROW SIZE_MAX

typedef struct {
	const char *key;    /* all that has to be equal */
	const char *module; /* "" if unknown */
	const char *file;   /* "" if unknown */
	double line;        /* 0 if unknown */
	size_t partner;     /* the index of the same row on the other side, or KERF_NO_ROW */
} KerfIdentity;

/* Rows that were paired on less than certain grounds. */
typedef struct {
	size_t repeated; /* nothing but their order tells them from others */
	size_t renamed;  /* their files have different names */
} KerfDoubts;

/* Sets the partners in @old and @new, which hold KerfIdentity, and adds to @doubts. */
void kerf_identities_match(GArray *old, GArray *new, KerfDoubts *doubts);
