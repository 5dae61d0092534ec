/* Cuts two snapshots down to a codelet: the pages that the call uses, and its outcome. */
#pragma once

#include "codelet/capture/take.h"

/*
 * Completes the take's codelet, or gives it a reason. @modules are the KerfLoaded of its process.
 */
bool kerf_trim(KerfTake *take, const GArray *modules, uint64_t timeout_ns, GError **error);
