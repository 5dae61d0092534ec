/* A profile as the JSON that web/src/profile.ts reads, cut down to what a browser opens quickly. */
#pragma once

#include "render/render.h"

char *kerf_page_make_data(const KerfProfile *profile, const GPtrArray *tables,
			  const KerfRenderOptions *options);
