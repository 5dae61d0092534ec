/*
 * What the decoder's process sends. A message is its size as a u32, its type as a byte, and then
 * numbers as u64 and strings with a NUL. Layouts, kinds and channels count from 0 as they are sent.
 *
 * A scope's type is 0, or 1 and a field.
 * A field is: kind, name, bits, base, length, sibling, a count of labels (name, first, last), and a
 * count of members (fields). A value is its leaves, each after a KerfLeafTag, and then an end tag.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef enum {
	KERF_MESSAGE_SETTING,      /* trace, name, is a string, the string or the integer */
	KERF_MESSAGE_LAYOUT,       /* has a clock, its zero, two types */
	KERF_MESSAGE_KIND,         /* layout, name, log level, two types */
	KERF_MESSAGE_CHANNEL,      /* layout, path */
	KERF_MESSAGE_PACKET,       /* channel, a value */
	KERF_MESSAGE_EVENT,        /* channel, time, kind, three values */
	KERF_MESSAGE_LOST_EVENTS,  /* channel, time, count or 0 */
	KERF_MESSAGE_LOST_PACKETS, /* channel, time, 0 */
} KerfMessageType;

typedef enum {
	KERF_LEAF_END,
	KERF_LEAF_NUMBER,
	KERF_LEAF_STRING,
} KerfLeafTag;

static inline void kerf_message_put_number(GString *out, uint64_t number)
{
	g_string_append_len(out, (const char *)&number, sizeof(number));
}

static inline void kerf_message_put_string(GString *out, const char *text)
{
	g_string_append_c(g_string_append(out, text ?: ""), '\0');
}
