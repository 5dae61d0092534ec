/*
 * Caps the memory and time of the decoder's process. Babeltrace indexes a packet of size 0 for
 * ever, spins on a cut packet of metadata, and allocates as many fields as a damaged length says.
 */
#pragma once

#include <glib.h>

/* Each lets the process grow by only so much from now on. */
void kerf_budget_for_opening(const GPtrArray *trace_dirs);
void kerf_budget_for_reading(const GPtrArray *trace_dirs);

/* Raises SIGPROF once reading the metadata in @dir has taken far too long. NULL cancels that. */
void kerf_budget_time_metadata(const char *dir);
