/* Shows a profile as text, JSON, CSV, Markdown or HTML. Renderers know tables and no feature. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

typedef enum {
	KERF_FORMAT_TEXT,
	KERF_FORMAT_JSON,
	KERF_FORMAT_CSV,
	KERF_FORMAT_MARKDOWN,
	KERF_FORMAT_HTML,
} KerfFormat;

/* Fails if this build cannot write @format. */
gboolean kerf_format_check(KerfFormat format, GError **error);

/* By @path's extension. A path without one, such as /dev/stdout, means text. */
gboolean kerf_format_from_path(const char *path, KerfFormat *format, GError **error);

typedef struct {
	KerfFormat format;
	/*
	 * NULL-terminated names. Without any, JSON has every table, CSV the first, HTML those that
	 * have rows, and text and Markdown those of them that are not on request, with a curve
	 * drawn and not listed.
	 */
	const char *const *tables;
	size_t max_rows;   /* of each table in text, Markdown and HTML; 0 shows all */
	bool is_unbounded; /* HTML keeps all rows, however large the page gets */
	FILE *csv_notes; /* where the notes go, since CSV has no place for them; NULL drops them */
} KerfRenderOptions;

/*
 * Writes to @out and flushes it. If @out is a terminal, text fits its width, and uses bold and
 * colour unless NO_COLOR is set. A wrong choice of tables fails before anything is written;
 * the source of a streamed table may fail after that.
 */
gboolean kerf_render(const KerfProfile *profile, const KerfRenderOptions *options, FILE *out,
		     GError **error);

/* Fails as kerf_render() would for a wrong choice of tables, and writes nothing. */
gboolean kerf_render_check(const KerfProfile *profile, const KerfRenderOptions *options,
			   GError **error);

/* Renders into the file @path, which is replaced whole or not at all. */
gboolean kerf_render_to_path(const KerfProfile *profile, const KerfRenderOptions *options,
			     const char *path, GError **error);
