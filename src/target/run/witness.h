/*
 * A signal does not say whether it was sent to Kerf or to its whole process group, where it has
 * reached the program too. The witness is an idle process in that group, and can tell.
 */
#pragma once

#include <stdbool.h>

/* Call it with all signals blocked. */
void kerf_witness_start(void);
void kerf_witness_stop(void);

/* Whether it got @signal since it was last asked. Safe in a handler that blocks the others. */
bool kerf_witness_has_seen(int signal);
