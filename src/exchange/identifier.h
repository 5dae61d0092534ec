/* Names that CTF accepts for fields. */
#pragma once

#include <glib.h>

/* A set for kerf_identifier_take(). */
GHashTable *kerf_identifier_set_new(void);

/*
 * Lends @name with '_' for all but ASCII letters and digits, and with _2, _3... if that is needed
 * to keep it out of @taken, to which it is added.
 */
const char *kerf_identifier_take(GHashTable *taken, const char *name);
