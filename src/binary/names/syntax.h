/* The structure of a demangled name: its brackets, scopes and parameter lists. */
#pragma once

#include <glib.h>
#include <stdbool.h>

static inline bool kerf_name_is_word_char(char c)
{
	return g_ascii_isalnum(c) || c == '_' || c == '$' || (c & 0x80);
}

/* Whether the keyword `operator` starts at @at within @name. */
bool kerf_name_is_operator(const char *name, const char *at);

/*
 * Replaces the brackets that are not brackets, as in operator<< and ->, by control characters.
 * The length stays, and the brackets that remain pair up.
 */
void kerf_name_mask(char *name);

/* In a masked name, steps over one character, or over the whole group that it opens. */
const char *kerf_name_step(const char *at);

void kerf_name_drop_abi_tags(GString *name);
/* Drops the function's parameter list, and those of the functions that enclose it. */
void kerf_name_drop_parameters(GString *name);

/* Rewrites @name for comparing: masked, with no optional spaces, and with f::<T> as f<T>. */
void kerf_name_normalise(GString *name);
