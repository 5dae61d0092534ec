/* clang, with each outer loop made a function that is named after its file and line. */
#pragma once

#include <glib.h>

/* Takes clang's @arguments and prints its messages. Returns whether it succeeded, unless it sets
 * @error. */
gboolean kerf_cc(const char *const *arguments, GError **error);
