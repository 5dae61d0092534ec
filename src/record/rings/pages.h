/* Maps a ring's pages into the program ahead of its thread, which then takes no page fault. */
#pragma once

#include "record/rings/ring.h"

/* Returns whether there is more to do at once. */
bool kerf_ring_map_ahead(KerfRing *ring);
