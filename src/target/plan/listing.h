/* What `kerf list` shows: a binary's functions, and whether each can be hooked. */
#pragma once

#include "profile/profile.h"

/* @path may also be a command in PATH. The site @text, which may be NULL, picks functions. */
KerfProfile *kerf_listing_make(const char *path, const char *text, const char *const *debug_dirs,
			       GError **error);
