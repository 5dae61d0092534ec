/* Several sources as one. */
#pragma once

#include "recording/source/source.h"

/*
 * Hands out the events of @sources by time; of equal times, the earlier source's first. It keeps a
 * reference to the array. Their notes and settings stay with them. If it @salvages, a source that
 * fails is dropped, with a note.
 */
KerfSource *kerf_merge_new(GPtrArray *sources, bool salvages);
