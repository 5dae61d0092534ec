/* Decoding a packet's events. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "recording/format.h"

typedef struct {
	uint32_t pid, tid;
	uint64_t begin, end;
	uint64_t lost_before; /* events of this thread dropped just before the packet */
	const uint64_t *words;
	size_t word_count;
} KerfPacket;

typedef struct {
	KerfEventClass class;
	uint64_t time;
	uint64_t id; /* a hook's, or a sample's stack: not checked against the symbols */
	const uint64_t *payload; /* as format.h lists it */
} KerfEvent;

typedef struct {
	const uint64_t *next, *end;
	uint64_t time;
} KerfEventCursor;

static inline KerfEventCursor kerf_events_begin(const KerfPacket *packet)
{
	return (KerfEventCursor){ packet->words, packet->words + packet->word_count,
				  packet->begin };
}

/* False at the end, or at a word that is no event: then the cursor is not at its end. */
static inline bool kerf_events_next(KerfEventCursor *cursor, KerfEvent *event)
{
	static const uint8_t payload_words[] = {
		[KERF_EVENT_SAMPLE] = 1,
		[KERF_EVENT_LEAVE] = 1,
		[KERF_EVENT_LATE_EXIT] = 3,
		[KERF_EVENT_UNTIMED_CALL] = 2,
	};
	uint64_t word, low_time, class;
	size_t words;

	if (cursor->next == cursor->end)
		return false;
	word = *cursor->next;
	event->payload = cursor->next + 1;
	class = word % (1u << KERF_TAG_BITS);
	if (G_LIKELY(class)) {
		low_time = word >> KERF_TAG_BITS;
		event->id = word >> (KERF_TAG_BITS + KERF_TIME_BITS);
		words = class == KERF_EVENT_ENTER_ARGUMENT;
		if (G_UNLIKELY(words) && event->payload == cursor->end)
			return false;
	} else {
		low_time = word >> (KERF_TAG_BITS + KERF_ID_BITS);
		class = (word >> KERF_TAG_BITS) % (1u << KERF_ID_BITS);
		words = class < sizeof(payload_words) ? payload_words[class] : 0;
		if (!words || words > (size_t)(cursor->end - event->payload))
			return false;
		event->id = (uint32_t)event->payload[0];
	}
	cursor->time += (low_time - cursor->time) & KERF_TIME_MASK;
	cursor->next = event->payload + words;
	event->class = (KerfEventClass) class;
	event->time = cursor->time;
	return true;
}
