/* Reading a text file as an editor or a spreadsheet may have saved it. */
#pragma once

#include <glib.h>

/*
 * All of the file or pipe @path, as valid UTF-8 with no byte-order mark and no NUL. It may be
 * UTF-16 if it has a mark. Fails if it has more than @limit bytes.
 */
char *kerf_plain_text_read(const char *path, size_t limit, GError **error);

/* The start of a regular file, good for recognising ASCII words in it; "" if it cannot be read. */
char *kerf_plain_text_peek(const char *path);

/* The line, from 1, of the byte at @offset. A line ends with LF, CRLF or CR. */
size_t kerf_plain_text_find_line(const char *text, size_t offset);
