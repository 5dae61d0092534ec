#include "recording/writer.h"
#include "recording/repair.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "base/error.h"
#include "recording/directory.h"

#define BALLAST_BYTES 65536
#define LIMIT_PER_SYMBOL_BYTE 4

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
	writer->files = kerf_files_new(writer->dir, kerf_metadata_get_uuid(writer->metadata));
	writer->streams = kerf_streams_new(writer->files, writer->symbols);
	return true;
}

KerfWriter *kerf_writer_create(const char *dir, GError **error)
{
	g_autoptr(KerfWriter) writer = g_new0(KerfWriter, 1);

	writer->ballast = -1;
	writer->manifest = kerf_manifest_new();
	writer->dir = g_strdup(dir);
	for (size_t end = strlen(dir); end > 1 && dir[end - 1] == '/'; end--)
		writer->dir[end - 1] = '\0';
	writer->lock = kerf_directory_claim(writer->dir, &writer->replaced_another, error);
	if (writer->lock < 0)
		return NULL;
	writer->guard = kerf_guard_start(kerf_recording_repair, writer->dir);
	if (!create_files(writer, error)) {
		kerf_writer_discard(writer);
		return NULL;
	}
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
	kerf_files_free(writer->files);
	kerf_symbol_log_free(writer->symbols);
	kerf_metadata_free(writer->metadata);
	kerf_manifest_free(writer->manifest);
	g_free(writer->dir);
	g_free(writer);
}

void kerf_writer_limit(KerfWriter *writer, uint64_t bytes)
{
	kerf_files_set_limit(writer->files, bytes);
	kerf_symbol_log_set_quota(writer->symbols, bytes / LIMIT_PER_SYMBOL_BYTE);
}

static bool fail_to_write(KerfWriter *writer, int cause, GError **error)
{
	writer->is_too_small |= cause == KERF_ERRNO_NO_ROOM;
	return kerf_fail(error, "cannot write to %s: %s", writer->dir,
			 writer->is_too_small ? "its names and statistics leave no room for "
						"events within --max-size"
					      : g_strerror(cause));
}

bool kerf_writer_check_streams(KerfWriter *writer, GError **error)
{
	int cause = kerf_streams_get_error(writer->streams);

	return !cause || fail_to_write(writer, cause, error);
}

static bool reserve(KerfWriter *writer, KerfFilePart part, size_t bytes, GError **error)
{
	return kerf_files_reserve(writer->files, part, bytes) ||
	       fail_to_write(writer, errno, error);
}

bool kerf_writer_save_metadata(KerfWriter *writer, GError **error)
{
	return (!kerf_files_get_limit(writer->files) ||
		reserve(writer, KERF_PART_METADATA, kerf_metadata_measure(writer->metadata),
			error)) &&
	       kerf_metadata_write(writer->metadata, writer->manifest, error);
}

bool kerf_writer_save_digest(KerfWriter *writer, const GByteArray *digest, GError **error)
{
	return reserve(writer, KERF_PART_DIGEST, digest->len, error) &&
	       kerf_directory_replace_file(writer->dir, KERF_DIGEST_FILE, digest->data, digest->len,
					   error);
}

static void account(KerfWriter *writer)
{
	kerf_streams_account(writer->streams, writer->manifest);
	writer->manifest->events += writer->imported_events;
	kerf_symbol_log_account(writer->symbols, writer->manifest);
}

static bool save_manifest(KerfWriter *writer, GError **error)
{
	account(writer);
	if (writer->manifest->max_size) {
		if (!reserve(writer, KERF_PART_MANIFEST, kerf_manifest_measure(writer->manifest),
			     error))
			return false;
		/* Events may have aged out to make that room. */
		account(writer);
	}
	return kerf_manifest_save(writer->manifest, writer->dir, error);
}

bool kerf_writer_checkpoint(KerfWriter *writer, GError **error)
{
	/* Readers start from the manifest, so it comes last; and it is worth writing by itself. */
	bool has_metadata = kerf_writer_save_metadata(writer, error);

	return save_manifest(writer, has_metadata ? error : NULL) && has_metadata;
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
