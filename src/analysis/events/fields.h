/* An event's fields as one JSON object. */
#pragma once

#include "recording/source/source.h"

/*
 * Appends @function, unless that is NULL, and then the members of all scopes but those that name
 * the thread. A member whose name a later scope also has is prefixed, as in "context.tid".
 */
void kerf_fields_append(GString *out, const KerfSourceEvent *event, const char *function);
