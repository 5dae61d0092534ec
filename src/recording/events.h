/* Decoding a packet's events. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "recording/format.h"
#include "recording/heap.h"
#include "recording/slice.h"

typedef struct {
	uint32_t pid, tid;
	uint64_t begin, end;
	uint64_t lost_before; /* events of this thread dropped just before the packet */
	const uint64_t *words;
	size_t word_count;
} KerfPacket;

typedef struct {
	KerfEventClass class; /* KERF_EVENT_PROBE for any probe */
	bool has_value;       /* a probe does */
	uint64_t time;
	uint64_t id; /* a hook's, a probe's or a sample's stack: not checked against the symbols */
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

static inline uint64_t kerf_event_extend_time(uint64_t low_bits, uint64_t previous)
{
	return previous + ((low_bits - previous) & KERF_TIME_MASK);
}

/* Reads a word as an entry or an exit. If it is neither, the class is 0. Sets no payload. */
static inline KerfEvent kerf_event_unpack_call(uint64_t word, uint64_t previous_time)
{
	return (KerfEvent){ .class = (KerfEventClass)(word % (1u << KERF_TAG_BITS)),
			    .time = kerf_event_extend_time(word >> KERF_TAG_BITS, previous_time),
			    .id = word >> (KERF_TAG_BITS + KERF_TIME_BITS) };
}

/* Whether @word is a probe's event with no value. */
static inline bool kerf_event_is_bare_probe(uint64_t word)
{
	return word % (2u << KERF_TAG_BITS) == 0 &&
	       (word >> KERF_TAG_BITS) % (1u << KERF_ID_BITS) >= KERF_EVENT_PROBE;
}

static inline KerfEvent kerf_event_unpack_probe(uint64_t word, uint64_t previous_time)
{
	return (KerfEvent){
		.class = KERF_EVENT_PROBE,
		.time = kerf_event_extend_time(word >> (KERF_TAG_BITS + KERF_ID_BITS),
					       previous_time),
		.id = ((word >> KERF_TAG_BITS) % (1u << KERF_ID_BITS) - KERF_EVENT_PROBE) / 2,
	};
}

/* False at the end, or at a word that is no event: then the cursor is not at its end. */
static inline bool kerf_events_next(KerfEventCursor *cursor, KerfEvent *event)
{
	static const uint8_t payload_words[] = {
		[KERF_EVENT_SAMPLE] = 1,
		[KERF_EVENT_LEAVE] = 1,
		[KERF_EVENT_LATE_EXIT] = 3,
		[KERF_EVENT_UNTIMED_CALL] = 2,
		[KERF_EVENT_READING] = 1,
		[KERF_EVENT_SLOW] = 1,
		[KERF_EVENT_SLICE] = KERF_SLICE_WORDS,
		[KERF_EVENT_HEAP_TOTAL] = 1 + KERF_HEAP_TOTAL_WORDS,
		[KERF_EVENT_ALLOCATION] = 3,
		[KERF_EVENT_FREE] = 2,
		[KERF_EVENT_HEAP_SIZE] = 3,
		[KERF_EVENT_HEAP_LIVE] = 2,
	};
	size_t left = cursor->end - cursor->next, words;
	uint64_t word;

	if (!left)
		return false;
	word = *cursor->next;
	*event = kerf_event_unpack_call(word, cursor->time);
	event->payload = cursor->next + 1;
	words = event->class == KERF_EVENT_ENTER_ARGUMENT;
	if (!event->class) {
		uint64_t class = (word >> KERF_TAG_BITS) % (1u << KERF_ID_BITS);

		event->class = (KerfEventClass)MIN(class, KERF_EVENT_PROBE);
		event->time = kerf_event_extend_time(word >> (KERF_TAG_BITS + KERF_ID_BITS),
						     cursor->time);
		event->id = 0;
		if (class >= KERF_EVENT_PROBE) {
			event->id = (class - KERF_EVENT_PROBE) / 2;
			words = event->has_value = class % 2;
		} else if (!kerf_event_is_stall(event->class)) {
			words = class < sizeof(payload_words) ? payload_words[class] : 0;
			if (!words || words >= left)
				return false;
			if (kerf_event_starts_with_id(event->class))
				event->id = (uint32_t)event->payload[0];
		}
	}
	if (words >= left)
		return false;
	cursor->time = event->time;
	cursor->next = event->payload + words;
	return true;
}
