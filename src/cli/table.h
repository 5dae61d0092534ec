/* The command table. */
#pragma once

#include "cli/command.h"

#define KERF_SUMMARY "Performance workbench for native Linux programs"
#define KERF_DESCRIPTION                                                                           \
	"Kerf shows where a native program spends its time. It works on the binary that you "      \
	"already have: no rebuild, no root and no hardware counters."

/* In the order that help lists them, ending with NULL. */
extern const KerfCommand *const kerf_commands[];

/* The command called @name. The error suggests the nearest. */
const KerfCommand *kerf_commands_find(const char *name, GError **error);
