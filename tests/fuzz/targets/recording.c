/* A recording, in parts: the manifest, the symbols, the digest, and then the streams. */
#include "commands.h"
#include "recording/format.h"
#include "timeline/txn/stored/stored.h"

#define DIRECTORY "run.kerf"

enum {
	MANIFEST,
	SYMBOLS,
	DIGEST,
	FIRST_STREAM
};

/* Checksums are made right again, or no mutation would get past them. */
static void seal_packets(GByteArray *stream)
{
	for (size_t at = 0; stream->len - at >= sizeof(KerfPacketHeader);) {
		KerfPacketHeader *header = (KerfPacketHeader *)(stream->data + at);
		size_t words = header->packet_bits / 64, size = words * sizeof(uint64_t);

		if (size < sizeof(*header) || size > stream->len - at)
			return;
		header->checksum = 0;
		header->checksum = kerf_packet_checksum((const void *)header, words);
		at += size;
	}
}

static void seal_digest(GByteArray *digest)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA1);
	uint8_t sum[KERF_DIGEST_SUM_BYTES];

	g_checksum_update(checksum, digest->data, digest->len);
	g_checksum_get_digest(checksum, sum, &(gsize){ sizeof(sum) });
	g_byte_array_append(digest, sum, sizeof(sum));
}

static void write_part(const char *path, const GByteArray *part)
{
	fuzz_write(path, part->data, part->len);
}

static void run(GBytes *input, unsigned variant)
{
	g_autoptr(GPtrArray) parts = fuzz_split(input, FIRST_STREAM);
	GByteArray *digest = parts->pdata[DIGEST];

	write_part(DIRECTORY "/" KERF_MANIFEST_FILE, parts->pdata[MANIFEST]);
	write_part(DIRECTORY "/" KERF_SYMBOLS_FILE, parts->pdata[SYMBOLS]);
	fuzz_write(DIRECTORY "/" KERF_CTF_DIR "/metadata", "\n", 1);
	if (digest->len) {
		seal_digest(digest);
		write_part(DIRECTORY "/" KERF_DIGEST_FILE, digest);
	}
	for (guint i = FIRST_STREAM; i < parts->len; i++) {
		g_autofree char *path = kerf_stream_path(DIRECTORY, i - FIRST_STREAM);

		seal_packets(parts->pdata[i]);
		write_part(path, parts->pdata[i]);
	}
	fuzz_run_command(DIRECTORY, (KerfInputOptions){ 0 }, variant);
}

const FuzzTarget fuzz_recording = { "recording", run, FUZZ_COMMAND_COUNT };
