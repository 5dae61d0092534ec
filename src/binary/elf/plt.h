/* The linker's stubs for calls into other modules. */
#pragma once

#include "binary/private.h"

/* Appends a KerfFunction for each stub, with a symbol such as memcpy@plt if its target is known. */
void kerf_plt_add_stubs(KerfBinary *binary, GArray *functions);
