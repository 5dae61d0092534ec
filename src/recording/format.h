/*
 * The stored form of a recording, as docs/recordings.md describes it. metadata.c declares the same
 * layout to CTF readers.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KERF_RECORDING_VERSION 1
#define KERF_MANIFEST_FILE "manifest.json"
#define KERF_CTF_DIR "ctf"
#define KERF_SYMBOLS_DIR "symbols"
#define KERF_SYMBOLS_FILE KERF_SYMBOLS_DIR "/symbols.tsv"
#define KERF_DIGEST_FILE "digest.bin"

static inline char *kerf_stream_path(const char *dir, uint64_t number)
{
	return g_strdup_printf("%s/" KERF_CTF_DIR "/stream-%" G_GUINT64_FORMAT, dir, number);
}

/* Small enough to be written, and read, while it is still in the CPU's cache. */
#define KERF_PACKET_MAX_BYTES ((size_t)256 * 1024)

typedef struct {
	uint32_t magic;
	uint8_t uuid[16];
	uint32_t stream_class;
	uint64_t stream;
	uint64_t begin, end;
	uint64_t content_bits, packet_bits;
	uint64_t sequence;  /* within the stream */
	uint64_t discarded; /* the stream's total; what it grew by was lost before this packet */
	uint64_t order;     /* among all the recording's packets */
	uint64_t checksum;  /* of the whole packet, with this field zero */
	uint32_t pid, tid;
	uint64_t whole_until; /* no later packet has a call or a probe from before this time */
} KerfPacketHeader;

/*
 * An event starts with one word. The commonest have their class in its low bits, then the time and
 * a hook's id. For the rest those bits are zero, and the class and the time follow.
 */
#define KERF_TAG_BITS 2
#define KERF_ID_BITS 20
#define KERF_TIME_BITS 42
#define KERF_TIME_MASK ((UINT64_C(1) << KERF_TIME_BITS) - 1)
#define KERF_MAX_HOOKS ((1u << KERF_ID_BITS) - 1)

typedef enum {
	KERF_EVENT_ENTER = 1,
	KERF_EVENT_EXIT = 2,           /* hook 0 if the entry was not seen */
	KERF_EVENT_ENTER_ARGUMENT = 3, /* u64 argument */
	KERF_EVENT_SAMPLE = 4,         /* u32 stack, u32 weight */
	KERF_EVENT_LEAVE = 5,          /* u32 hook, u32 KerfLeaveReason */
	KERF_EVENT_LATE_EXIT = 6,      /* u64 hook, u64 time of its entry, u64 time of its leave */
	KERF_EVENT_UNTIMED_CALL = 7,   /* u32 hook, u32 has_argument, u64 argument */
	/* These have no payload. */
	KERF_EVENT_PREEMPTED = 8,
	KERF_EVENT_BLOCKED = 9,
	KERF_EVENT_RUNNING = 10,
	KERF_EVENT_FAULT = 11,
	KERF_EVENT_FAULT_END = 12,
	KERF_EVENT_READING = 13, /* u64, as wire/reading.h packs it; for the thread's next event */
	KERF_EVENT_SLOW = 14,    /* u64 duration in ns of the kept transaction that ends next */
	KERF_EVENT_SLICE = 15,   /* a KerfSlice */
	KERF_EVENT_HEAP_TOTAL = 16, /* u64 stack, a KerfHeapTotal; it replaces earlier ones */
	KERF_EVENT_ALLOCATION = 17, /* u32 stack, u32 allocator, u64 address, u64 size */
	KERF_EVENT_FREE = 18,       /* u64 address, u64 size */
	KERF_EVENT_HEAP_SIZE = 19,  /* this and the next are as in heap.h */
	KERF_EVENT_HEAP_LIVE = 20,
	/* Each probe has a class of its own from here on. An odd one has a u64 value. */
	KERF_EVENT_PROBE = 64,
} KerfEventClass;

#define KERF_MAX_PROBES 65535

static inline KerfEventClass kerf_probe_class(uint32_t probe, bool has_value)
{
	return (KerfEventClass)(KERF_EVENT_PROBE + 2 * probe + has_value);
}

static inline bool kerf_event_is_stall(KerfEventClass class)
{
	return class >= KERF_EVENT_PREEMPTED && class <= KERF_EVENT_FAULT_END;
}

static inline bool kerf_event_is_heap(KerfEventClass class)
{
	return class >= KERF_EVENT_HEAP_TOTAL && class <= KERF_EVENT_HEAP_LIVE;
}

/* Then its id is that stack's. */
static inline bool kerf_event_has_stack(KerfEventClass class)
{
	return class == KERF_EVENT_SAMPLE || class == KERF_EVENT_HEAP_TOTAL ||
	       class == KERF_EVENT_ALLOCATION;
}

/* Whether its payload starts with the id of a hook or a stack. */
static inline bool kerf_event_starts_with_id(KerfEventClass class)
{
	return class <= KERF_EVENT_UNTIMED_CALL || kerf_event_has_stack(class);
}

/* Why the innermost call left the stack without returning. A late exit may still follow. */
typedef enum {
	KERF_LEAVE_SKIPPED, /* by longjmp, or by a switch to another stack */
	KERF_LEAVE_UNWOUND,
	KERF_LEAVE_ENDED, /* with its thread, or with the recording */
} KerfLeaveReason;

static inline uint64_t kerf_pack_call(KerfEventClass class, uint64_t time, uint32_t hook)
{
	return class | (time & KERF_TIME_MASK) << KERF_TAG_BITS |
	       (uint64_t)hook << (KERF_TAG_BITS + KERF_TIME_BITS);
}

static inline uint64_t kerf_pack_event(KerfEventClass class, uint64_t time)
{
	return (uint64_t) class << KERF_TAG_BITS | time << (KERF_TAG_BITS + KERF_ID_BITS);
}

/* The first word of an event, with another time. */
static inline uint64_t kerf_retime_event(uint64_t word, uint64_t time)
{
	unsigned shift =
		word % (1u << KERF_TAG_BITS) ? KERF_TAG_BITS : KERF_TAG_BITS + KERF_ID_BITS;

	return (word & ~(KERF_TIME_MASK << shift)) | (time & KERF_TIME_MASK) << shift;
}

static inline uint64_t kerf_pack_pair(uint32_t first, uint32_t second)
{
	return first | (uint64_t)second << 32;
}

/* A sum and a sum of sums: it notices damage, not forgery, at about a cycle a word. */
static inline uint64_t kerf_packet_checksum(const uint64_t *words, size_t count)
{
	uint64_t sum = 0, sum_of_sums = 0;

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		sum += words[i];
		sum_of_sums += sum;
	}
	return sum ^ (sum_of_sums << 29 | sum_of_sums >> 35);
}
