#include "base/nearest.h"

#include <glib.h>
#include <stdbool.h>

/* Insertions, deletions, replacements and swaps of neighbours each count as one edit. */
static size_t count_edits(const char *a, const char *b)
{
	size_t rows = strlen(a) + 1, columns = strlen(b) + 1;
	g_autofree size_t *cells = g_new0(size_t, rows * columns);
	size_t(*edits)[columns] = (void *)cells;

	for (size_t i = 0; i < rows; i++) {
		for (size_t j = 0; j < columns; j++) {
			if (i == 0 || j == 0) {
				edits[i][j] = i + j;
				continue;
			}
			size_t least = MIN(edits[i - 1][j], edits[i][j - 1]) + 1;

			least = MIN(least, edits[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				least = MIN(least, edits[i - 2][j - 2] + 1);
			edits[i][j] = least;
		}
	}
	return edits[rows - 1][columns - 1];
}

KerfNearest kerf_nearest(const char *word)
{
	size_t tolerated = MAX(1, strlen(word) / 3);

	return (KerfNearest){ .word = word, .distance = tolerated + 1 };
}

void kerf_nearest_consider(KerfNearest *nearest, const char *candidate)
{
	bool is_abbreviated = *nearest->word && g_str_has_prefix(candidate, nearest->word);
	size_t distance = is_abbreviated ? 0 : count_edits(nearest->word, candidate);

	if (distance < nearest->distance) {
		nearest->best = candidate;
		nearest->distance = distance;
	}
}
