/* Help on stdout, from the command table. */
#pragma once

#include "cli/command.h"

void kerf_help_print_overview(void);
void kerf_help_print_command(const KerfCommand *command);
