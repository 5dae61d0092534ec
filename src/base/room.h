/*
 * Appending to a GString without a call for each piece, for writers of millions of rows: reserve
 * room, write through the pointer, and say where the text now ends.
 */
#pragma once

#include <glib.h>

/* Returns the end of @text, after which @bytes may be written. */
static inline char *kerf_room_reserve(GString *text, size_t bytes)
{
	size_t length = text->len;

	if (G_UNLIKELY(length + bytes >= text->allocated_len))
		g_string_truncate(g_string_set_size(text, length + bytes), length);
	return text->str + length;
}

static inline void kerf_room_end_at(GString *text, char *end)
{
	*end = '\0';
	text->len = end - text->str;
}

static inline void kerf_room_put(GString *text, const char *bytes, size_t length)
{
	kerf_room_end_at(text, mempcpy(kerf_room_reserve(text, length), bytes, length));
}
