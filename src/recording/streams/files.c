#include "recording/streams/files.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "ctf/layout.h"

#define GENERATIONS 8
/* Babeltrace opens every stream at once, under a usual limit of 1,024 descriptors. */
#define MAX_FILES 960
#define MAX_FILES_PER_GENERATION 240
/* Sizes are rounded up to blocks, so that the limit holds for du too. */
#define BLOCK_BYTES UINT64_C(4096)
#define DIRECTORIES 3
#define BYTES_PER_ENTRY 128 /* of a stream, in its directory and in two manifests */
#define MANIFEST_SLACK 512  /* for the counts to gain digits */
#define HEADER_WORDS (sizeof(KerfPacketHeader) / sizeof(uint64_t))

typedef struct {
	uint64_t size, sequence, discarded;
	uint64_t events, end;
	bool ends_generation;
} File;

struct KerfFiles {
	char *dir;
	uint8_t uuid[16];
	GArray *all;    /* of File: those that exist */
	uint64_t first; /* the number of the first of them */
	guint current;  /* where among them this generation begins */
	uint64_t packets, events, whole_until;

	uint64_t limit;
	uint64_t parts[KERF_PART_COUNT];
	uint64_t earlier_bytes, current_bytes;
	uint64_t generation_bytes; /* set aside for this one from its start */
	uint64_t aged_events, aged_drops, aged_until;
};

KerfFiles *kerf_files_new(const char *dir, const uint8_t *uuid)
{
	KerfFiles *files = g_new0(KerfFiles, 1);

	files->dir = g_strdup(dir);
	memcpy(files->uuid, uuid, sizeof(files->uuid));
	files->all = g_array_new(FALSE, TRUE, sizeof(File));
	return files;
}

void kerf_files_free(KerfFiles *files)
{
	if (!files)
		return;
	g_array_unref(files->all);
	g_free(files->dir);
	g_free(files);
}

static File *get_file(const KerfFiles *files, guint index)
{
	return &g_array_index(files->all, File, index);
}

static uint64_t round_up(uint64_t bytes)
{
	return (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

static uint64_t count_fixed_bytes(const KerfFiles *files)
{
	uint64_t bytes = DIRECTORIES * BLOCK_BYTES +
			 MIN(files->limit / BLOCK_BYTES, MAX_FILES) * BYTES_PER_ENTRY;

	for (int part = 0; part < KERF_PART_COUNT; part++)
		bytes += files->parts[part];
	return bytes;
}

static void size_generation(KerfFiles *files)
{
	files->generation_bytes = (files->limit - count_fixed_bytes(files)) / GENERATIONS;
}

void kerf_files_set_limit(KerfFiles *files, uint64_t bytes)
{
	files->limit = bytes;
	size_generation(files);
}

uint64_t kerf_files_get_limit(const KerfFiles *files)
{
	return files->limit;
}

void kerf_files_account(const KerfFiles *files, KerfManifest *manifest)
{
	manifest->events = files->events;
	manifest->packets = files->packets;
	manifest->whole_until = files->whole_until;
	manifest->first_stream = files->first;
	g_array_set_size(manifest->stream_sizes, files->all->len);
	for (guint i = 0; i < files->all->len; i++)
		g_array_index(manifest->stream_sizes, uint64_t, i) = get_file(files, i)->size;
	if (!files->limit)
		return;
	manifest->max_size = files->limit;
	manifest->aged_events = files->aged_events;
	manifest->aged_drops = files->aged_drops;
	manifest->aged_until = files->aged_until;
}

/* Amends the one on disk, because the writer's may have outgrown the room that it has. */
static bool tell_manifest(const KerfFiles *files)
{
	g_autoptr(KerfManifest) manifest = kerf_manifest_load(files->dir, NULL);

	if (!manifest) {
		errno = EIO;
		return false;
	}
	kerf_files_account(files, manifest);
	return kerf_manifest_save(manifest, files->dir, NULL);
}

static void forget_oldest_generation(KerfFiles *files)
{
	const File *file;
	guint count = 0;

	do {
		file = get_file(files, count++);
		files->earlier_bytes -= round_up(file->size);
		files->events -= file->events;
		files->aged_events += file->events;
		files->aged_drops += file->discarded;
		files->aged_until = MAX(files->aged_until, file->end);
	} while (!file->ends_generation);
	g_array_remove_range(files->all, 0, count);
	files->first += count;
	files->current -= count;
}

static bool make_room(KerfFiles *files)
{
	uint64_t room = files->limit - count_fixed_bytes(files) - files->generation_bytes;
	uint64_t number = files->first;

	while (files->earlier_bytes > room || files->current > MAX_FILES - MAX_FILES_PER_GENERATION)
		forget_oldest_generation(files);
	if (number != files->first && !tell_manifest(files))
		return false;
	for (; number < files->first; number++) {
		g_autofree char *path = kerf_stream_path(files->dir, number);

		if (unlink(path) < 0 && errno != ENOENT)
			return false;
	}
	return true;
}

bool kerf_files_reserve(KerfFiles *files, KerfFilePart part, uint64_t bytes)
{
	/* All but the symbols are replaced by renaming, so for a moment there are two. */
	uint64_t wanted =
		part == KERF_PART_SYMBOLS ? round_up(bytes) : 2 * round_up(bytes + MANIFEST_SLACK);
	/* The manifest may take more, since it has to say why the recording stopped. */
	uint64_t most = files->limit / GENERATIONS * (part == KERF_PART_MANIFEST ? 7 : 6);

	if (!files->limit || wanted <= files->parts[part])
		return true;
	if (count_fixed_bytes(files) - files->parts[part] + wanted > most) {
		errno = KERF_ERRNO_NO_ROOM;
		return false;
	}
	files->parts[part] = wanted;
	return make_room(files);
}

bool kerf_files_want_new_generation(const KerfFiles *files)
{
	return files->limit && files->current_bytes > files->generation_bytes / 4 * 3;
}

bool kerf_files_end_generation(KerfFiles *files)
{
	if (files->current == files->all->len)
		return true;
	get_file(files, files->all->len - 1)->ends_generation = true;
	files->current = files->all->len;
	files->earlier_bytes += files->current_bytes;
	files->current_bytes = 0;
	size_generation(files);
	return make_room(files);
}

/* No descriptor stays open: there may be more streams than the user is allowed. */
static bool write_packet(KerfFiles *files, uint64_t number, uint64_t *packet, size_t words)
{
	g_autofree char *path = kerf_stream_path(files->dir, number);
	File *file = get_file(files, number - files->first);
	uint64_t before = file->size;
	KerfPacketHeader header;
	int fd, cause;

	memcpy(&header, packet, sizeof(header));
	header.magic = KERF_CTF_MAGIC;
	memcpy(header.uuid, files->uuid, sizeof(header.uuid));
	header.stream = number;
	header.content_bits = header.packet_bits = words * 64;
	header.sequence = file->sequence++;
	header.discarded = file->discarded += header.discarded;
	header.order = files->packets;
	memcpy(packet, &header, sizeof(header));
	header.checksum = kerf_packet_checksum(packet, words);
	memcpy(packet, &header, sizeof(header));
	fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
	if (fd < 0)
		return false;
	cause = kerf_file_append(fd, &file->size, packet, words * sizeof(*packet)) ? 0 : errno;
	close(fd);
	file->end = header.end;
	files->packets += !cause;
	files->whole_until = MAX(files->whole_until, header.whole_until);
	files->current_bytes += round_up(file->size) - round_up(before);
	errno = cause;
	return !cause;
}

/* Readers count a loss against the packet before it, so there must be one. */
static bool write_prelude(KerfFiles *files, uint64_t number, const uint64_t *packet)
{
	uint64_t prelude[HEADER_WORDS];
	KerfPacketHeader header;

	memcpy(&header, packet, sizeof(header));
	if (!header.discarded)
		return true;
	header.discarded = header.whole_until = 0;
	header.end = header.begin;
	memcpy(prelude, &header, sizeof(header));
	return write_packet(files, number, prelude, HEADER_WORDS);
}

static bool has_file(const KerfFiles *files, const KerfFileHandle *handle)
{
	return handle->number_plus_one > files->first + files->current;
}

bool kerf_files_append(KerfFiles *files, KerfFileHandle *handle, uint64_t *packet, size_t words,
		       uint64_t events)
{
	uint64_t most = round_up((HEADER_WORDS + words) * sizeof(*packet));
	bool is_full = files->current_bytes + most > files->generation_bytes ||
		       files->all->len - files->current == MAX_FILES_PER_GENERATION;

	if (files->limit && is_full && !kerf_files_end_generation(files))
		return false;
	if (!has_file(files, handle)) {
		g_array_set_size(files->all, files->all->len + 1);
		handle->number_plus_one = files->first + files->all->len;
		if (!write_prelude(files, handle->number_plus_one - 1, packet))
			return false;
	}
	if (!write_packet(files, handle->number_plus_one - 1, packet, words))
		return false;
	get_file(files, handle->number_plus_one - 1 - files->first)->events += events;
	files->events += events;
	return true;
}
