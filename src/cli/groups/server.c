#include "cli/groups/server.h"

#include "base/error.h"
#include "base/time.h"

#define TIMEOUT G_STRINGIFY(KERF_READY_TIMEOUT_SECONDS)
#define GRACE G_STRINGIFY(KERF_SERVER_GRACE_SECONDS)

static KerfServerOptions chosen = {
	.ready_timeout_ns = KERF_READY_TIMEOUT_SECONDS * KERF_NS_PER_SECOND,
};
static bool has_timeout;

static const KerfOption options[] = {
	{ "ready", "'CMD'", "Run CMD again and again until it succeeds, and only then measure",
	  KERF_STRING(&chosen.ready) },
	{ "ready-timeout", "T",
	  "Give up if the server is not ready after T (default: " TIMEOUT " s)",
	  KERF_DURATION(&chosen.ready_timeout_ns), .given = &has_timeout },
	{ "load", "'CMD'",
	  "Measure for as long as CMD runs; a server that Kerf started then gets SIGTERM, and "
	  "SIGKILL " GRACE " s later",
	  KERF_STRING(&chosen.load) },
	{ "show-output", NULL, "Show what Kerf's commands print, even if they do not fail",
	  KERF_FLAG(&chosen.shows_output) },
	{ NULL },
};

const KerfOptionGroup kerf_server_options = { "Servers", options };

const KerfServerOptions *kerf_server_get_options(GError **error)
{
	if (!has_timeout || (chosen.ready && chosen.ready_timeout_ns))
		return &chosen;
	(void)kerf_fail(error, "--ready-timeout needs --ready, and a time above 0" KERF_FIX
			       "write it as in --ready 'CMD' --ready-timeout 5m");
	return NULL;
}
