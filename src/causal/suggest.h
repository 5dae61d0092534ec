/* Finds functions that would serve as a progress point: those that are seen to come and go. */
#pragma once

#include "causal/atlas.h"

typedef struct KerfSuggester KerfSuggester;

KerfSuggester *kerf_suggester_new(void);
void kerf_suggester_free(KerfSuggester *suggester);

/* @stack, of some @thread, must outlive the suggester. */
void kerf_suggester_add(KerfSuggester *suggester, const void *thread, const KerfCodeStack *stack);

/* The names of the best few, best first. The array lends them. */
GPtrArray *kerf_suggester_choose(const KerfSuggester *suggester);
