/* One captured call: its state before, its system calls, and its outcome. See
 * docs/codelet-format.md. */
#pragma once

#include <json.h>

#include "arch/replay.h"
#include "codelet/shared.h"

#define KERF_CODELET_SUFFIX ".codelet"
#define KERF_CODELET_MAX_PAGES (UINT64_C(4) << 20)
#define KERF_CODELET_MAX_LOG_BYTES (UINT64_C(1) << 30)
#define KERF_CODELET_MAX_MAPPED (UINT64_C(256) << 30)

extern const char *const kerf_warmup_names[KERF_WARMUP_COUNT + 1];

/* Pages by address, and the contents of those that are held, in that order. */
typedef struct {
	GArray *list; /* struct kerf_wire_page */
	KerfShared contents;
} KerfPages;

typedef struct {
	char *name, *module;
	uint64_t call, thread;
	char *reason;      /* why it cannot be replayed, in which case it has no state; or NULL */
	json_object *meta; /* command, machine, started, modules */

	uint64_t in_program_ns; /* without the served calls; 0 if it is not known */
	bool is_rough;          /* that time is, since capturing disturbed the call */
	uint64_t replay_ns;     /* as it was after the capture */
	enum kerf_wire_warmup warmup;
	bool is_distant; /* with the warm-up trace, it came closer with the core's own caches
			    overwritten */
	uint64_t served_calls;
	uint64_t threads; /* if it holds an OpenMP region: how many a replay gets by default */
	bool is_body; /* the function is that region's, and the call is the one that starts it */

	struct kerf_arch_context context;
	struct kerf_wire_range masks[KERF_MASK_COUNT];
	GArray *mappings, *final_mappings; /* struct kerf_wire_mapping */
	GArray *remapped;                  /* struct kerf_wire_range */
	KerfPages pages;
	/* For other code for the same call. Only kerf_codelet_load_whole() reads them. */
	KerfPages spare;
	char *scope; /* as relink/scope.h has it; or NULL */
	GByteArray *log;

	struct kerf_arch_outcome outcome, result_mask;
	GArray *hashes; /* uint64_t, for each page that changes */
} KerfCodelet;

KerfCodelet *kerf_codelet_new(void);
void kerf_codelet_free(KerfCodelet *codelet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfCodelet, kerf_codelet_free)

uint64_t kerf_pages_count(const KerfPages *pages, uint32_t flags);
/* The contents of the page at @address, or NULL. */
const uint8_t *kerf_pages_find(const KerfPages *pages, uint64_t address);

/* Of a page that has been masked. */
uint64_t kerf_codelet_hash_page(const uint8_t *bytes);

/* As MODULE+0xOFFSET if it is in one. The caller owns the result. */
char *kerf_codelet_describe_address(const KerfCodelet *codelet, uint64_t address);

static inline uint64_t kerf_codelet_locate_function(const KerfCodelet *codelet)
{
	return codelet->context.registers
		.value[codelet->is_body ? KERF_ARCH_FIRST_ARGUMENT : KERF_ARCH_PC];
}

/* Lends a member of meta.origin, or returns NULL. */
const char *kerf_codelet_get_origin(const KerfCodelet *codelet, const char *name);

/* Returns NULL, or what about its state makes no sense. */
const char *kerf_codelet_validate(const KerfCodelet *codelet);
