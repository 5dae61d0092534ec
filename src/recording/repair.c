#include "recording/repair.h"

#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "ctf/directory.h"
#include "recording/directory.h"
#include "recording/format.h"
#include "recording/manifest.h"

static void trim_stream(int fd)
{
	uint64_t size = lseek(fd, 0, SEEK_END), whole = 0;
	KerfPacketHeader header;

	while (kerf_file_read_at(fd, &header, sizeof(header), whole) == sizeof(header) &&
	       header.packet_bits / 8 >= sizeof(header) && header.packet_bits / 8 <= size - whole)
		whole += header.packet_bits / 8;
	if (whole < size && ftruncate(fd, (off_t)whole) < 0)
		_exit(1);
}

/* Finishes deleting the streams that had aged out, and returns the number of the next. */
static uint64_t remove_aged_streams(const char *dir)
{
	g_autoptr(KerfManifest) manifest = kerf_manifest_load(dir, NULL);
	uint64_t first = manifest ? manifest->first_stream : 0;

	for (uint64_t stream = first; stream--;) {
		g_autofree char *path = kerf_stream_path(dir, stream);

		if (unlink(path) < 0)
			break;
	}
	return first;
}

static void remove_drafts(const char *dir)
{
	/* The last goes only if it is still empty. */
	static const char *const drafts[] = { "." KERF_MANIFEST_FILE, "." KERF_DIGEST_FILE,
					      KERF_CTF_DIR "/" KERF_CTF_METADATA_DRAFT,
					      KERF_SYMBOLS_DIR };

	for (size_t i = 0; i < G_N_ELEMENTS(drafts); i++) {
		g_autofree char *path = g_build_filename(dir, drafts[i], NULL);

		remove(path);
	}
}

void kerf_recording_repair(const void *dir)
{
	remove_drafts(dir);
	for (uint64_t stream = remove_aged_streams(dir);; stream++) {
		g_autofree char *path = kerf_stream_path(dir, stream);
		int fd = open(path, O_RDWR);

		if (fd < 0)
			return;
		trim_stream(fd);
		close(fd);
	}
}
