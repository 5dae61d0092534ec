#include "recording/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "base/error.h"
#include "recording/directory.h"

#define BALLAST_BYTES 65536

static bool create_files(KerfWriter *writer, GError **error)
{
	g_autofree char *symbols_dir = g_build_filename(writer->dir, KERF_SYMBOLS_DIR, NULL);
	g_autofree char *symbols = g_build_filename(writer->dir, KERF_SYMBOLS_FILE, NULL);
	g_autofree char *ctf = g_build_filename(writer->dir, KERF_CTF_DIR, NULL);
	int fd = g_mkdir(symbols_dir, 0777) < 0
			 ? -1
			 : open(symbols, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (fd < 0)
		return kerf_fail(error,
				 "cannot create %s: %s" KERF_FIX
				 "name a place that you can write to, with -o",
				 symbols, g_strerror(errno));
	writer->symbols = kerf_symbol_log_new(fd);
	writer->metadata = kerf_metadata_new(ctf, error);
	if (!writer->metadata)
		return false;
	writer->manifest->uuid = g_malloc(KERF_UUID_TEXT_SIZE);
	kerf_format_uuid(kerf_metadata_get_uuid(writer->metadata), writer->manifest->uuid);
	writer->streams = kerf_streams_new(writer->dir, kerf_metadata_get_uuid(writer->metadata),
					   writer->symbols);
	return true;
}

KerfWriter *kerf_writer_create(const char *dir, GError **error)
{
	g_autoptr(KerfWriter) writer = g_new0(KerfWriter, 1);

	writer->ballast = writer->guard.lifeline = -1;
	writer->manifest = kerf_manifest_new();
	writer->dir = g_strdup(dir);
	for (size_t end = strlen(dir); end > 1 && dir[end - 1] == '/'; end--)
		writer->dir[end - 1] = '\0';
	writer->lock = kerf_directory_claim(writer->dir, &writer->replaced_another, error);
	if (writer->lock < 0)
		return NULL;
	if (!create_files(writer, error)) {
		kerf_writer_discard(writer);
		return NULL;
	}
	writer->guard = kerf_guard_start(writer->dir);
	writer->ballast = open(writer->dir, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	fallocate(writer->ballast, 0, 0, BALLAST_BYTES);
	return g_steal_pointer(&writer);
}

static void drop_ballast(KerfWriter *writer)
{
	if (writer->ballast >= 0)
		close(writer->ballast);
	writer->ballast = -1;
}

void kerf_writer_free(KerfWriter *writer)
{
	if (!writer)
		return;
	kerf_guard_dismiss(&writer->guard);
	drop_ballast(writer);
	if (writer->lock >= 0)
		close(writer->lock);
	kerf_streams_free(writer->streams);
	kerf_symbol_log_free(writer->symbols);
	kerf_metadata_free(writer->metadata);
	kerf_manifest_free(writer->manifest);
	g_free(writer->dir);
	g_free(writer);
}

bool kerf_writer_checkpoint(KerfWriter *writer, GError **error)
{
	kerf_streams_account(writer->streams, writer->manifest);
	writer->manifest->events += writer->imported_events;
	kerf_symbol_log_account(writer->symbols, writer->manifest);
	return kerf_manifest_save(writer->manifest, writer->dir, error) &&
	       kerf_metadata_write(writer->metadata, writer->manifest, error);
}

bool kerf_writer_finish(KerfWriter *writer, GError **error)
{
	drop_ballast(writer);
	writer->manifest->is_finished = true;
	return kerf_writer_checkpoint(writer, error);
}

void kerf_writer_discard(KerfWriter *writer)
{
	kerf_directory_discard(writer->dir, writer->replaced_another);
}
