/* Rewrites an object file, so that its variables and its calls are those of a running process. */
#pragma once

#include "codelet/relink/link.h"

/* So many jumps to far functions stand before the code. */
#define KERF_STUBS_SIZE (16 * KERF_ARCH_PAGE_SIZE)

typedef struct {
	uint64_t address; /* where the code will be, after its @stubs */
	uint8_t *stubs;
	GHashTable *owners; /* by its symbol, the function that a static variable is in */
	/* Gets a reason for each variable that cannot be the process's, by its symbol. The variant
	 * has its own, which matters only if the function reaches it. */
	GHashTable *conflicts;
} KerfBindJob;

/* Writes the object @from as @to. Returns the name of the function's section. An error is a reason,
 * as for a variant. */
char *kerf_bind_object(const KerfLinkage *linkage, const KerfBindJob *job, const char *from,
		       const char *to, GError **error);
