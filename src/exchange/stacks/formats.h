/* The formats that hold a tree of stacks. */
#pragma once

#include <stdio.h>

#include "exchange/stacks/folded.h"
#include "exchange/stacks/tree.h"

typedef struct {
	const KerfTree *tree;
	KerfMeasure measure; /* the only one, or the one that a viewer opens on */
	const char *title;
	FILE *out;
	KerfProfile *result; /* for notes */
} KerfTreeOutput;

/*
 * Calls @write, one of those below, and gives the result its headline and summary. For a measure of
 * KERF_MEASURES it chooses one. Writes nothing if it fails.
 */
bool kerf_tree_write(KerfTreeOutput output, void (*write)(const KerfTreeOutput *), GError **error);

void kerf_folded_write(const KerfTreeOutput *output);

/* These say whether a file that starts with @start, as kerf_plain_text_peek() has it, is one. */
bool kerf_pprof_recognise(const char *start);
void kerf_pprof_write(const KerfTreeOutput *output);

bool kerf_speedscope_recognise(const char *start);
void kerf_speedscope_write(const KerfTreeOutput *output);
