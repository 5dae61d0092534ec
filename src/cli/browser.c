#include "cli/browser.h"

#include "base/error.h"
#include "cli/message.h"

void kerf_browser_open(const char *path)
{
	const char *browser = g_getenv("BROWSER");
	g_autofree char *absolute = g_canonicalize_filename(path, NULL);
	const char *argv[] = { browser && *browser ? browser : "xdg-open", absolute, NULL };
	g_autoptr(GError) error = NULL;

	/* With Kerf's streams, the browser would hold up whoever reads them. */
	if (!g_spawn_async(NULL, (char **)argv, NULL,
			   G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL |
				   G_SPAWN_STDERR_TO_DEV_NULL,
			   NULL, NULL, NULL, &error))
		kerf_print_warning("cannot open a browser" KERF_CAUSE "%s" KERF_FIX
				   "set BROWSER to its program, or open %s yourself",
				   error->message, absolute);
}
