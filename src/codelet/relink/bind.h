/* Rewrites an object file, so that its variables and its calls are those of a running process. */
#pragma once

#include "codelet/relink/link.h"

/* So many jumps to far functions stand before the code. */
#define KERF_STUBS_SIZE (16 * KERF_ARCH_PAGE_SIZE)

/*
 * Writes the object @from as @to, for code that will be at @address, after its @stubs. Returns the
 * name of the function's section. An error is a reason, as for a variant.
 */
char *kerf_bind_object(const KerfLinkage *linkage, const char *from, const char *to,
		       uint64_t address, uint8_t *stubs, GError **error);
