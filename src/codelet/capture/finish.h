/* Makes a codelet of a call that has been taken: trims it, verifies it, times it and saves it. */
#pragma once

#include "codelet/capture/hunt.h"

/* @meta describes the run. It frees the snapshots. */
bool kerf_catch_save(const KerfHunt *hunt, KerfCatch *catch, json_object *meta, GError **error);
