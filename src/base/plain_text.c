#include "base/plain_text.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/units.h"

#define BLOCK_BYTES 65536
#define SAVE_AS_UTF8 KERF_FIX "save it as UTF-8, uncompressed"

static bool read_all(const char *path, size_t limit, GString *text, GError **error)
{
	FILE *in = fopen(path, "re");
	char block[BLOCK_BYTES];
	struct stat status;
	bool is_too_large = in && fstat(fileno(in), &status) == 0 && (size_t)status.st_size > limit;
	int failure;

	while (in && !is_too_large && !feof(in) && !ferror(in)) {
		size_t count = fread(block, 1, sizeof(block), in);

		is_too_large = text->len + count > limit;
		g_string_append_len(text, block, is_too_large ? 0 : (gssize)count);
	}
	failure = !in || ferror(in) ? errno : 0;
	if (in)
		fclose(in);
	if (failure)
		return kerf_fail(error, "%s" KERF_FIX "check the path", g_strerror(failure));
	return !is_too_large ||
	       kerf_fail(error,
			 "it is larger than the limit of %s" KERF_FIX "split it into several files",
			 kerf_format_bytes((double)limit).text);
}

static bool is_utf16(const char *bytes)
{
	return strncmp(bytes, "\xff\xfe", 2) == 0 || strncmp(bytes, "\xfe\xff", 2) == 0;
}

char *kerf_plain_text_read(const char *path, size_t limit, GError **error)
{
	GString *bytes = g_string_new(NULL);
	bool is_read = read_all(path, limit, bytes, error);
	size_t size = bytes->len, mark;
	g_autofree char *text = g_string_free(bytes, FALSE);
	const char *end;

	if (!is_read)
		return NULL;
	if (is_utf16(text)) {
		g_autofree char *wide = text;

		text = g_convert(wide, (gssize)size, "UTF-8", "UTF-16", NULL, &size, NULL);
	}
	if (!text) {
		(void)kerf_fail(error, "it starts as UTF-16, but does not go on so" SAVE_AS_UTF8);
		return NULL;
	}
	if (!g_utf8_validate_len(text, size, &end)) {
		(void)kerf_fail(error,
				"line %zu is not UTF-8 text" KERF_CAUSE
				"it holds the byte 0x%02x" SAVE_AS_UTF8,
				kerf_plain_text_find_line(text, end - text), (unsigned char)*end);
		return NULL;
	}
	mark = kerf_file_skip_bom(text) - text;
	return memmove(g_steal_pointer(&text), end - size + mark, size - mark + 1);
}

char *kerf_plain_text_peek(const char *path)
{
	GString *ascii = g_string_new(NULL);
	char block[BLOCK_BYTES];
	uint64_t size;
	int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? kerf_file_open(path, &size, NULL) : -1;
	ssize_t count = fd < 0 ? 0 : kerf_file_read_at(fd, block, sizeof(block), 0);

	if (fd >= 0)
		close(fd);
	for (ssize_t i = 0; i < count; i++) {
		if (block[i] && !(block[i] & 0x80))
			g_string_append_c(ascii, block[i]);
	}
	return g_string_free(ascii, FALSE);
}

size_t kerf_plain_text_find_line(const char *text, size_t offset)
{
	size_t line = 1;

	for (size_t i = 0; i < offset; i++)
		line += text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n');
	return line;
}
