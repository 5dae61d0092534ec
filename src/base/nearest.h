/* Finds the name that a mistyped word was probably meant to be. */
#pragma once

#include <stddef.h>

typedef struct {
	const char *word;
	const char *best; /* NULL until a candidate comes near enough */
	size_t distance;
} KerfNearest;

KerfNearest kerf_nearest(const char *word);
/* @candidate must outlive @nearest. The first of equally near candidates wins. */
void kerf_nearest_consider(KerfNearest *nearest, const char *candidate);
