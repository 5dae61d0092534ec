#include "render/page/assets.h"

#include <gio/gio.h>

#include "base/error.h"

#ifdef KERF_HAS_PAGE
GResource *kerf_page_get_resource(void);
#else
#define kerf_page_get_resource() ((GResource *)NULL)
#endif

gboolean kerf_assets_check(GError **error)
{
	return kerf_page_get_resource() ||
	       kerf_fail(error, "cannot write HTML" KERF_CAUSE
				"this Kerf was built with -DKERF_HTML=OFF" KERF_FIX
				"save the result with -o result.json, and give that to kerf report "
				"in a full build");
}

const char *kerf_assets_get(const char *name)
{
	g_autofree char *path = g_strconcat("/", name, NULL);
	g_autoptr(GBytes) bytes = g_resource_lookup_data(kerf_page_get_resource(), path, 0, NULL);

	/* Resources that are not compressed lie in the program's own image, and end with a NUL. */
	return g_bytes_get_data(bytes, NULL);
}
