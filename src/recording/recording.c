#include "recording/recording.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/error.h"
#include "base/progress.h"
#include "ctf/layout.h"
#include "recording/directory.h"
#include "recording/streams/snapshot.h"

typedef struct {
	const KerfRecording *recording;
	unsigned index;
	char *path;
	uint64_t size;
	uint64_t promised; /* by the manifest. Past it, a cut packet is one still being written */
	uint64_t offset;
	uint64_t discarded;
	KerfPacketHeader next;
	bool is_done;
} Stream;

struct KerfPacketReader {
	GArray *streams;
	Stream *earliest; /* NULL at the end */
	GPtrArray *damage;
	uint64_t *buffer;
	uint64_t total_bytes, read_bytes;
};

struct KerfStreamReader {
	Stream stream;
};

static bool check_is_recording(const char *dir, GError **error)
{
	g_autofree char *manifest = g_build_filename(dir, KERF_MANIFEST_FILE, NULL);

	if (g_access(manifest, F_OK) == 0 || errno != ENOENT)
		return true;
	if (!g_file_test(dir, G_FILE_TEST_EXISTS))
		return kerf_fail(error,
				 "there is no recording %s" KERF_FIX
				 "name another, or make one with: kerf record -- PROGRAM",
				 dir);
	if (kerf_directory_has_ranks(dir))
		return kerf_fail(error,
				 "this cannot work across ranks" KERF_CAUSE
				 "%s holds a recording for each rank of a job" KERF_FIX
				 "name one of them, such as %s/" KERF_RANK_PREFIX "0",
				 dir, dir);
	return kerf_fail(error,
			 "%s is not a recording" KERF_CAUSE "it has no " KERF_MANIFEST_FILE KERF_FIX
			 "name the directory that kerf record made, such as run.kerf",
			 dir);
}

static bool has_metadata(const char *dir)
{
	g_autofree char *path = g_build_filename(dir, KERF_CTF_DIR, "metadata", NULL);
	GStatBuf status;

	return g_stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size;
}

KerfRecording *kerf_recording_open(const char *dir, GError **error)
{
	g_autoptr(KerfRecording) recording = g_new0(KerfRecording, 1);

	recording->dir = g_strdup(dir);
	if (!check_is_recording(dir, error) || !kerf_snapshot_take(recording, error))
		return NULL;
	recording->has_metadata = has_metadata(dir);
	recording->symbols = kerf_symbols_load(dir, recording->manifest, error);
	return recording->symbols ? g_steal_pointer(&recording) : NULL;
}

void kerf_recording_free(KerfRecording *recording)
{
	if (!recording)
		return;
	kerf_symbols_free(recording->symbols);
	kerf_snapshot_clear(recording);
	g_free(recording->dir);
	g_free(recording);
}

static bool read_bytes(const Stream *stream, void *buffer, size_t size, GError **flaw)
{
	ssize_t count = kerf_snapshot_read(stream->recording, stream->index, buffer, size,
					   stream->offset, flaw);

	return count == (ssize_t)size || (count >= 0 && kerf_fail(flaw, "it shrank meanwhile"));
}

static bool reach_end(Stream *stream, GError **flaw)
{
	stream->is_done = true;
	if (stream->offset >= stream->promised)
		return true;
	if (!g_file_test(stream->path, G_FILE_TEST_EXISTS))
		return kerf_fail(flaw, "the file is missing");
	return kerf_fail(flaw, "it is cut short: it has %" PRIu64 " of %" PRIu64 " bytes",
			 stream->size, stream->promised);
}

static bool peek(Stream *stream, GError **flaw)
{
	const KerfPacketHeader *header = &stream->next;
	char uuid[KERF_UUID_TEXT_SIZE];

	if (stream->size - stream->offset < sizeof(*header))
		return reach_end(stream, flaw);
	if (!read_bytes(stream, &stream->next, sizeof(*header), flaw))
		return false;
	if (header->magic != KERF_CTF_MAGIC || header->packet_bits % 64 ||
	    header->packet_bits / 8 < sizeof(*header) ||
	    header->packet_bits / 8 > KERF_PACKET_MAX_BYTES ||
	    header->discarded < stream->discarded)
		return kerf_fail(flaw, "no packet starts at byte %" PRIu64, stream->offset);
	kerf_format_uuid(header->uuid, uuid);
	if (g_strcmp0(uuid, stream->recording->manifest->uuid) != 0)
		return kerf_fail(flaw,
				 "the packet at byte %" PRIu64 " has another recording's uuid",
				 stream->offset);
	return header->packet_bits / 8 <= stream->size - stream->offset || reach_end(stream, flaw);
}

static bool read_packet(Stream *stream, uint64_t *buffer, KerfPacketVisitor visit, void *data,
			GError **flaw)
{
	const KerfPacketHeader *header = &stream->next;
	const size_t header_words = sizeof(*header) / sizeof(*buffer);
	size_t words = header->packet_bits / 64;
	KerfPacket packet = {
		.pid = header->pid,
		.tid = header->tid,
		.begin = header->begin,
		.end = header->end,
		.lost_before = header->discarded - stream->discarded,
		.words = buffer + header_words,
		.word_count = words - header_words,
	};

	if (!read_bytes(stream, buffer, words * sizeof(*buffer), flaw))
		return false;
	buffer[offsetof(KerfPacketHeader, checksum) / sizeof(*buffer)] = 0;
	if (kerf_packet_checksum(buffer, words) != header->checksum)
		return kerf_fail(flaw, "the packet at byte %" PRIu64 " fails its checksum",
				 stream->offset);
	if (!visit(&packet, data))
		return kerf_fail(flaw,
				 "the packet at byte %" PRIu64 " holds an unknown event or id",
				 stream->offset);
	stream->discarded = header->discarded;
	stream->offset += words * sizeof(*buffer);
	return peek(stream, flaw);
}

/* Takes over @flaw. */
static bool handle_flaw(Stream *stream, GError *flaw, GPtrArray *damage, GError **error)
{
	stream->is_done = true;
	if (!damage && flaw->code == KERF_ERROR_UNREADABLE) {
		g_propagate_error(error, flaw);
		return false;
	}
	if (damage)
		g_ptr_array_add(damage, g_strdup_printf("%s: %s", stream->path, flaw->message));
	else
		(void)kerf_fail(error,
				"%s is damaged" KERF_CAUSE "%s" KERF_FIX
				"copy the recording again from its source" KERF_OR
				"add --salvage, to report on the part that is intact",
				stream->path, flaw->message);
	g_error_free(flaw);
	return damage != NULL;
}

static Stream describe_stream(const KerfRecording *recording, unsigned number)
{
	const GArray *promised = recording->manifest->stream_sizes;

	return (Stream){
		.recording = recording,
		.index = number,
		.path = kerf_stream_path(recording->dir,
					 recording->manifest->first_stream + number),
		.size = g_array_index(recording->stream_sizes, uint64_t, number),
		.promised = number < promised->len ? g_array_index(promised, uint64_t, number) : 0,
	};
}

static void stream_clear(gpointer stream)
{
	g_free(((Stream *)stream)->path);
}

static Stream *find_earliest(GArray *streams)
{
	Stream *earliest = NULL;

	for (guint i = 0; i < streams->len; i++) {
		Stream *stream = &g_array_index(streams, Stream, i);

		if (!stream->is_done && (!earliest || stream->next.order < earliest->next.order))
			earliest = stream;
	}
	return earliest;
}

KerfPacketReader *kerf_packet_reader_new(const KerfRecording *recording, GPtrArray *damage,
					 GError **error)
{
	g_autoptr(KerfPacketReader) reader = g_new0(KerfPacketReader, 1);

	reader->damage = damage;
	reader->buffer = g_malloc(KERF_PACKET_MAX_BYTES);
	reader->streams = g_array_new(FALSE, TRUE, sizeof(Stream));
	g_array_set_clear_func(reader->streams, stream_clear);
	g_array_set_size(reader->streams, recording->stream_sizes->len);
	for (guint i = 0; i < reader->streams->len; i++) {
		Stream *stream = &g_array_index(reader->streams, Stream, i);
		GError *flaw = NULL;

		*stream = describe_stream(recording, i);
		reader->total_bytes += stream->size;
		if (!peek(stream, &flaw) && !handle_flaw(stream, flaw, damage, error))
			return NULL;
	}
	reader->earliest = find_earliest(reader->streams);
	return g_steal_pointer(&reader);
}

void kerf_packet_reader_free(KerfPacketReader *reader)
{
	if (!reader)
		return;
	g_array_unref(reader->streams);
	g_free(reader->buffer);
	g_free(reader);
}

bool kerf_packet_reader_is_done(const KerfPacketReader *reader)
{
	return !reader->earliest;
}

bool kerf_packet_reader_step(KerfPacketReader *reader, KerfPacketVisitor visit, void *data,
			     GError **error)
{
	Stream *stream = reader->earliest;
	GError *flaw = NULL;

	reader->read_bytes += stream->next.packet_bits / 8;
	if (!read_packet(stream, reader->buffer, visit, data, &flaw) &&
	    !handle_flaw(stream, flaw, reader->damage, error))
		return false;
	reader->earliest = find_earliest(reader->streams);
	return true;
}

bool kerf_recording_read(const KerfRecording *recording, KerfPacketVisitor visit, void *data,
			 GPtrArray *damage, GError **error)
{
	g_autoptr(KerfPacketReader) reader = kerf_packet_reader_new(recording, damage, error);
	g_autoptr(KerfProgress) progress = NULL;

	if (!reader)
		return false;
	progress = kerf_progress_new("reading events", reader->total_bytes);
	while (!kerf_packet_reader_is_done(reader)) {
		if (!kerf_packet_reader_step(reader, visit, data, error))
			return false;
		kerf_progress_update(progress, reader->read_bytes);
	}
	return true;
}

KerfStreamReader *kerf_stream_reader_new(const KerfRecording *recording, unsigned number)
{
	KerfStreamReader *reader = g_new(KerfStreamReader, 1);

	reader->stream = describe_stream(recording, number);
	return reader;
}

void kerf_stream_reader_free(KerfStreamReader *reader)
{
	if (reader)
		stream_clear(&reader->stream);
	g_free(reader);
}

bool kerf_stream_reader_step(KerfStreamReader *reader, KerfPacketVisitor visit, void *data,
			     GError **error)
{
	Stream *stream = &reader->stream;
	g_autofree uint64_t *buffer = NULL;
	GError *flaw = NULL;

	if (!stream->offset && !peek(stream, &flaw))
		return handle_flaw(stream, flaw, NULL, error);
	if (stream->is_done)
		return true;
	buffer = g_malloc(stream->next.packet_bits / 8);
	return read_packet(stream, buffer, visit, data, &flaw) ||
	       handle_flaw(stream, flaw, NULL, error);
}
