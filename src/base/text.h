/* Showing untrusted text, such as a name from a binary, on a terminal. */
#pragma once

#include <glib.h>

/* The length of the run of printable ASCII at @text, which most text is from end to end. */
static inline size_t kerf_text_span_ascii(const char *text)
{
	size_t length = 0;

	while (text[length] >= ' ' && text[length] <= '~')
		length++;
	return length;
}

/* Whether @c is a control character, or a mark that reorders or breaks a line. */
gboolean kerf_text_is_control(gunichar c);

/*
 * Returns @text as one line of valid UTF-8 that cannot steer a terminal: control characters,
 * invalid bytes and marks that reorder text become escapes such as \n, \x1b and \u202e.
 */
char *kerf_text_sanitize(const char *text);

/* The terminal columns that sanitized @text takes. */
size_t kerf_text_width(const char *text);

/*
 * Returns sanitized @text in at most @width columns. C++ template arguments give way first,
 * innermost first, and then the middle.
 */
char *kerf_text_shorten(const char *text, size_t width);

/* @word as a shell would need it, quoted only if it has to be. */
char *kerf_text_quote(const char *word);
/* @words, which end with NULL, as such a command line. */
char *kerf_text_join_quoted(const char *const *words);
