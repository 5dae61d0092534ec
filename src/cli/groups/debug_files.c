#include "cli/groups/debug_files.h"

static const char **directories;

static const KerfOption options[] = {
	{ "debug-dir", "DIR", "Look in DIR for separate debug files",
	  KERF_DIRECTORIES(&directories) },
	{ NULL },
};

const KerfOptionGroup kerf_debug_file_options = { "Symbols", options };

const char *const *kerf_debug_files_get_directories(void)
{
	return directories;
}
