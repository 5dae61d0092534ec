/*
 * A process that reads CTF traces with libbabeltrace2. That library aborts or exhausts memory on
 * some damaged input, and logs to stderr, so it never runs in Kerf's own process.
 */
#pragma once

#include <glib.h>
#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

/* Shared with the process, so that it survives a crash. */
typedef struct {
	char suspect[PATH_MAX]; /* the trace's directory or the stream's file that it last turned to
				 */
	char cause[512];        /* of its failure, if it lived to tell */
	bool lacks_plugin;
	bool is_finished;
} KerfDecoderState;

typedef struct {
	const GPtrArray *dirs; /* of char *: each holds a metadata file */
	bool skips_packed;     /* leave out stream class 0, which in a recording is Kerf's own */
	int output; /* takes the messages of message.h; negative only checks the traces */
	KerfDecoderState *state;
} KerfDecoderJob;

typedef struct {
	pid_t pid;
	KerfDecoderState *state;
} KerfDecoder;

/* Fills in the job's state. Call it while this process has one thread. */
bool kerf_decoder_start(KerfDecoder *decoder, KerfDecoderJob job, GError **error);

/* Waits for the process to end, and returns whether it read everything. */
bool kerf_decoder_wait(KerfDecoder *decoder);

/* Ends the process if it still runs. Accepts a zeroed decoder. */
void kerf_decoder_clear(KerfDecoder *decoder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KerfDecoder, kerf_decoder_clear)
