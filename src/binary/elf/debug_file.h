/* Separate debug files. One is used only if its build id, or else its checksum, matches. */
#pragma once

#include "binary/private.h"

/* The binary's debug file, or NULL. The search happens once, and the binary keeps the result. */
Elf *kerf_debug_file_get(KerfBinary *binary);

/* The file that dwz shares between debug files, named @name by the one at @user_path. */
Elf *kerf_debug_file_open_shared(KerfBinary *binary, const char *user_path, const char *name,
				 const char *build_id);
