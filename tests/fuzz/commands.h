#pragma once

#include "exchange/input.h"
#include "harness.h"

#define FUZZ_COMMAND_COUNT 15

/* Does to @path what one of the commands that read files does. */
void fuzz_run_command(const char *path, KerfInputOptions reading, unsigned command);
