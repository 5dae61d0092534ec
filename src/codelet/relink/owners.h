/* GCC names a function's static variable calls.0. Only the debug information says whose it is. */
#pragma once

#include <glib.h>

/* The name of each one's function, by its own symbol. @symbol is any function of @object, beside
 * which it writes a file. */
GHashTable *kerf_object_find_owners(const char *object, const char *symbol);
