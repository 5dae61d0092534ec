/* Which names TSDL, CTF's metadata language, can hold. @what says whose name it is, in errors. */
#pragma once

#include <stdbool.h>

/* Letters, digits and '_': what a field may be called. */
bool kerf_ctf_check_field_name(const char *what, const char *name);

/* A name that TSDL takes as it is: no keyword, and no leading digit. */
bool kerf_ctf_check_identifier(const char *what, const char *name);

/* Whether a field needs a '_' in front. Readers strip exactly one. */
bool kerf_ctf_needs_escape(const char *field_name);
