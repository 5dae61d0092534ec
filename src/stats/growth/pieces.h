/* Cutting data into ranges of x that get a model each. Equal sizes stay together. */
#pragma once

#include "stats/growth/model.h"

#define KERF_MAX_PIECES 64

/* Both fill @pieces, in order of x, and return how many there are: at least one. */

/* @count ranges with equally many sizes, or fewer if those would be too short to fit. */
size_t kerf_pieces_cut_evenly(KerfData data, size_t count, KerfData pieces[KERF_MAX_PIECES]);

/* Halves for as long as the halves, each with its own choice of @models, fit clearly better. */
size_t kerf_pieces_bisect(KerfData data, unsigned models, KerfData pieces[KERF_MAX_PIECES]);
