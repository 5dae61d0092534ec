/* Progress: counts the visits of points, in virtual time. */
#pragma once

#include <stdint.h>

/* Takes what would otherwise be an event in the ring. */
void kerf_rt_visits_take(uint32_t tag, uint64_t sp, uint64_t payload);
