/* Performance counters by name, for the runtime to open in each thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "wire/session.h"

/* Enters @names, which end with NULL, in @settings. Fails unless this thread can count them all. */
bool kerf_counters_resolve(const char *const *names, struct kerf_wire_settings *settings,
			   GError **error);
