/* The part of a site that names functions, and how it compares with their printed names. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
	char *text;       /* as it was typed */
	char *normal;     /* see kerf_name_normalise() */
	char *needle;     /* a word that every matching symbol holds, even mangled; may be "" */
	bool is_anchored; /* it began with ::, so no scope is left out */
	bool has_wildcards;
} KerfPattern;

KerfPattern *kerf_pattern_new(const char *text);
void kerf_pattern_free(KerfPattern *pattern);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfPattern, kerf_pattern_free)

/* Unless @as_glob is set, * and ? stand for themselves. */
bool kerf_pattern_matches(const KerfPattern *pattern, const char *name, bool as_glob);

/* Whether all of @text fits @glob, in which only * and ? are special. */
bool kerf_glob_matches(const char *glob, const char *text);

/* The last word of @name outside all brackets: `add` for Book<T>::add<U>. The caller frees it. */
char *kerf_name_get_last_word(const char *name);
