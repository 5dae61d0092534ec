/* Exporting a profile's causal experiments. */
#pragma once

#include "exchange/causal/formats.h"

/* Gives @result its headline and summary. Writes nothing if it fails. */
bool kerf_causal_write(const KerfProfile *profile, void (*write)(const KerfPool *, FILE *),
		       FILE *out, KerfProfile *result, GError **error);
