/* What the build has bundled from web/. */
#pragma once

#include <glib.h>

/* Fails if this Kerf was built without the page. */
gboolean kerf_assets_check(GError **error);

/* Lends the text of page.js, page.css or licences.txt. */
const char *kerf_assets_get(const char *name);
