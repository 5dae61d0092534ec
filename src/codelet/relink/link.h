/* Links one function of an object file into the address space of a process, with the system's ld.
 */
#pragma once

#include "binary/source.h"
#include "codelet/codelet.h"
#include "codelet/relink/scope.h"

#define KERF_VARIANT_MAX_BYTES (UINT64_C(64) << 20)

typedef struct {
	const KerfScope *scope;
	const char *symbol;
	const char *result;  /* the original's kerf_result_bytes_format(); or NULL */
	uint64_t near;       /* the original's address */
	const GArray *taken; /* struct kerf_wire_range: what the process has mapped */
	/* The addresses of its functions, constants and strings are the original's, in case it
	 * stores them. */
	bool keeps_addresses;
	uint64_t (*find_bytes)(const void *bytes, size_t size,
			       const void *data); /* there; may be NULL */
	const void *data;
} KerfLinkage;

/* Other code for a function. */
typedef struct {
	uint64_t address, entry;
	GByteArray *bytes;
	uint64_t code_size;              /* the rest is its own variables. It is whole pages */
	struct kerf_arch_outcome result; /* a mask of what it returns */
} KerfVariantCode;

char *kerf_result_bytes_format(const KerfResultBytes *bytes);

/* It writes files beside @object. An error is a reason, with KERF_ERROR_UNREADABLE if the function
 * is missing. */
KerfVariantCode *kerf_link_variant(const KerfLinkage *linkage, const char *object, GError **error);
/* The same for a codelet that has its spare pages. */
KerfVariantCode *kerf_link_to_codelet(const KerfCodelet *codelet, const KerfScope *scope,
				      const char *object, bool keeps_addresses, GError **error);

void kerf_variant_code_free(KerfVariantCode *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfVariantCode, kerf_variant_code_free)
