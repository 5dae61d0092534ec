/* The renderers. @tables (of KerfTable) are the ones to show. The caller checks @out for errors. */
#pragma once

#include "render/render.h"

void kerf_render_text(const KerfProfile *profile, const GPtrArray *tables,
		      const KerfRenderOptions *options, FILE *out);
void kerf_render_markdown(const KerfProfile *profile, const GPtrArray *tables,
			  const KerfRenderOptions *options, FILE *out);
void kerf_render_html(const KerfProfile *profile, const GPtrArray *tables,
		      const KerfRenderOptions *options, FILE *out);
void kerf_render_csv(KerfTable *table, FILE *out);

/* Just the "note:" lines of the text format. */
void kerf_render_notes(const KerfProfile *profile, FILE *out);
