#include "recording/streams/snapshot.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "ctf/layout.h"

#define MAX_DIGEST_BYTES ((size_t)1 << 30)

/* A packet that came after the manifest. */
typedef struct {
	uint64_t order, offset, whole_until;
	unsigned stream;
} Newcomer;

void kerf_snapshot_clear(KerfRecording *recording)
{
	for (guint i = 0; recording->held && i < recording->held->len; i++)
		if (g_array_index(recording->held, int, i) >= 0)
			close(g_array_index(recording->held, int, i));
	g_clear_pointer(&recording->held, g_array_unref);
	g_clear_pointer(&recording->stream_sizes, g_array_unref);
	g_clear_pointer(&recording->digest, g_bytes_unref);
	g_clear_pointer(&recording->manifest, kerf_manifest_free);
}

/* Other files are opened for each read, so that any number of streams takes one descriptor. */
ssize_t kerf_snapshot_read(const KerfRecording *recording, unsigned index, void *buffer,
			   size_t size, uint64_t offset, GError **error)
{
	g_autofree char *path =
		kerf_stream_path(recording->dir, recording->manifest->first_stream + index);
	int held = g_array_index(recording->held, int, index);
	int fd = held >= 0 ? held : kerf_file_open(path, &(uint64_t){ 0 }, error);
	ssize_t count;

	if (fd < 0)
		return -1;
	count = kerf_file_read_at(fd, buffer, size, offset);
	if (count < 0)
		(void)kerf_fail(error, "%s", g_strerror(errno));
	if (fd != held)
		close(fd);
	return count;
}

/* Returns false if a stream that the manifest names is missing. */
static bool measure_streams(KerfRecording *recording)
{
	const KerfManifest *manifest = recording->manifest;
	/* A file that is open can still be read once it has aged out. */
	bool holds = manifest->max_size && !manifest->is_finished, has_all = true;

	recording->stream_sizes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	recording->held = g_array_new(FALSE, FALSE, sizeof(int));
	if (holds)
		kerf_file_allow_many();
	for (unsigned index = 0;; index++) {
		g_autofree char *path =
			kerf_stream_path(recording->dir, manifest->first_stream + index);
		GStatBuf status = { 0 };
		bool exists = g_stat(path, &status) == 0;
		uint64_t size = status.st_size;
		int fd = exists && holds ? kerf_file_open(path, &size, NULL) : -1;

		if (exists && holds && fd < 0)
			exists = g_stat(path, &status) == 0;
		if (!exists && index >= manifest->stream_sizes->len)
			return has_all;
		has_all &= exists;
		g_array_append_val(recording->stream_sizes, size);
		g_array_append_val(recording->held, fd);
	}
}

/* Returns false at damage, which is for the reader to report. */
static bool list_newcomers(const KerfRecording *recording, unsigned index, GArray *newcomers)
{
	const GArray *promised = recording->manifest->stream_sizes;
	uint64_t size = g_array_index(recording->stream_sizes, uint64_t, index);
	uint64_t offset = index < promised->len ? g_array_index(promised, uint64_t, index) : 0;
	KerfPacketHeader header;

	for (; offset <= size && size - offset >= sizeof(header);
	     offset += header.packet_bits / 8) {
		if (kerf_snapshot_read(recording, index, &header, sizeof(header), offset, NULL) !=
			    sizeof(header) ||
		    header.magic != KERF_CTF_MAGIC || header.packet_bits / 8 < sizeof(header))
			return false;
		if (header.packet_bits / 8 > size - offset)
			break;
		g_array_append_vals(newcomers,
				    &(Newcomer){ header.order, offset, header.whole_until, index },
				    1);
	}
	return true;
}

static int compare_newcomers(const void *a, const void *b)
{
	uint64_t first = ((const Newcomer *)a)->order, second = ((const Newcomer *)b)->order;

	return (first > second) - (first < second);
}

/* The streams were measured one after the other, so a thread that moved between them has holes. */
static void cut_at_first_hole(KerfRecording *recording)
{
	g_autoptr(GArray) newcomers = g_array_new(FALSE, FALSE, sizeof(Newcomer));
	KerfManifest *manifest = recording->manifest;

	for (guint i = 0; i < recording->stream_sizes->len; i++)
		if (!list_newcomers(recording, i, newcomers))
			return;
	g_array_sort(newcomers, compare_newcomers);
	for (guint i = 0; i < newcomers->len; i++) {
		const Newcomer *packet = &g_array_index(newcomers, Newcomer, i);
		uint64_t *size = &g_array_index(recording->stream_sizes, uint64_t, packet->stream);

		if (packet->order > manifest->packets) {
			*size = MIN(*size, packet->offset);
			continue;
		}
		manifest->packets++;
		manifest->whole_until = MAX(manifest->whole_until, packet->whole_until);
	}
}

/* Whoever needs it says so if it is missing. */
static void read_digest(KerfRecording *recording)
{
	g_autofree char *path = g_build_filename(recording->dir, KERF_DIGEST_FILE, NULL);
	size_t size;
	char *bytes = kerf_file_read(path, MAX_DIGEST_BYTES, &size, NULL);

	recording->digest = bytes ? g_bytes_new_take(bytes, size) : NULL;
}

bool kerf_snapshot_take(KerfRecording *recording, GError **error)
{
	/* A stream that is missing has aged out, if the manifest has moved on meanwhile. */
	for (uint64_t tried = UINT64_MAX;; tried = recording->manifest->first_stream) {
		kerf_snapshot_clear(recording);
		recording->manifest = kerf_manifest_load(recording->dir, error);
		if (!recording->manifest)
			return false;
		if (measure_streams(recording) || recording->manifest->first_stream == tried)
			break;
	}
	if (!recording->manifest->is_finished)
		cut_at_first_hole(recording);
	if (recording->manifest->keep_slower_than_ns)
		read_digest(recording);
	return true;
}
