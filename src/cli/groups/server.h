/* --ready and --load, for every command that runs a program. */
#pragma once

#include "cli/option.h"
#include "target/server/driver.h"

extern const KerfOptionGroup kerf_server_options;

/* Lends what the user chose. Fails if that makes no sense. */
const KerfServerOptions *kerf_server_get_options(GError **error);
