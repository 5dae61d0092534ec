/* Copies what Kerf itself recorded into another recording, which has its own ids and clock. */
#pragma once

#include "recording/recording.h"
#include "recording/writer.h"

/*
 * Adds the symbols and packed events of @recordings to @writer, and their accounts of the runs to
 * its manifest. The writer's clock counts nanoseconds from @zero_ns.
 */
bool kerf_copy_recordings(const GPtrArray *recordings, KerfWriter *writer, int64_t zero_ns,
			  GError **error);
