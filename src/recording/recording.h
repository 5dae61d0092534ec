/* Reading a recording, which may be unfinished, still growing, or damaged. */
#pragma once

#include "recording/events.h"
#include "recording/symbols.h"

typedef struct {
	char *dir;
	KerfManifest *manifest;
	KerfSymbols *symbols;
	bool has_metadata;    /* which only other CTF readers need */
	GArray *stream_sizes; /* uint64_t, as they were just before the symbols were read */
	GArray *held;         /* int, for each of those: a descriptor if it may age out, else -1 */
	GBytes *digest;       /* of all transactions, if only the slow ones were kept; or NULL */
} KerfRecording;

KerfRecording *kerf_recording_open(const char *dir, GError **error);
void kerf_recording_free(KerfRecording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfRecording, kerf_recording_free)

/* Returns false if the packet's events make no sense. */
typedef bool (*KerfPacketVisitor)(const KerfPacket *packet, void *data);

/*
 * Visits every packet, each thread's in order, in constant memory. Damage is an error, unless
 * @damage is given: then it gets a line for each damaged stream, whose rest is skipped.
 */
bool kerf_recording_read(const KerfRecording *recording, KerfPacketVisitor visit, void *data,
			 GPtrArray *damage, GError **error);

/* The same a packet at a time, for a reader that sets its own pace. */
typedef struct KerfPacketReader KerfPacketReader;

KerfPacketReader *kerf_packet_reader_new(const KerfRecording *recording, GPtrArray *damage,
					 GError **error);
void kerf_packet_reader_free(KerfPacketReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfPacketReader, kerf_packet_reader_free)

bool kerf_packet_reader_is_done(const KerfPacketReader *reader);
/* The reader must not be done. */
bool kerf_packet_reader_step(KerfPacketReader *reader, KerfPacketVisitor visit, void *data,
			     GError **error);

/* One stream, for a reader that sets its own pace in each. */
typedef struct KerfStreamReader KerfStreamReader;

/* @number is below the length of the recording's stream_sizes. */
KerfStreamReader *kerf_stream_reader_new(const KerfRecording *recording, unsigned number);
void kerf_stream_reader_free(KerfStreamReader *reader);

/* Visits the next packet, or none at the end. Damage is an error. */
bool kerf_stream_reader_step(KerfStreamReader *reader, KerfPacketVisitor visit, void *data,
			     GError **error);
