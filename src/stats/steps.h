/* Where the level of a series steps, and how far it drifts besides. */
#pragma once

#include <stddef.h>

/* Past this many values, the search would take seconds. */
#define KERF_STEPS_MAX_VALUES 20000

typedef struct {
	size_t count;
	size_t *starts; /* of each new level */
	double *sizes;  /* from the level before it */
	double drift;   /* within the levels, from the first value to the last; 0 if it may be noise
			 */
} KerfSteps;

/* @values are logarithms, in order. */
KerfSteps kerf_steps_find(const double *values, size_t count);
void kerf_steps_clear(KerfSteps *steps);
