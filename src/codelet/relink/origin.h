/* What a codelet keeps so that its function can be compiled again, with the program gone. */
#pragma once

#include "codelet/codelet.h"

/* Sets its scope and meta.origin. @modules are the KerfLoaded of the process with that @memory,
 * after the call. */
void kerf_codelet_note_origin(KerfCodelet *codelet, const GArray *modules, int memory);
