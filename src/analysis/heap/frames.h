/* Which frames of an allocation's stack count: past the wrappers, and unless it is left out. */
#pragma once

#include "analysis/catalog.h"
#include "analysis/heap/options.h"

typedef struct KerfFrameRules KerfFrameRules;

typedef struct {
	uint32_t function; /* in the catalog */
	uint32_t line;
	const char *file; /* the catalog's, or NULL */
} KerfHeapFrame;

KerfFrameRules *kerf_frame_rules_new(KerfCatalog *catalog, const KerfHeapOptions *options,
				     GError **error);
void kerf_frame_rules_free(KerfFrameRules *rules);

/* Adds those that a recording was made with. */
bool kerf_frame_rules_add_wrappers(KerfFrameRules *rules, const GPtrArray *texts, GError **error);

/*
 * Fills @frames, of KerfHeapFrame, from the site outward. Returns false if the stack is left out.
 * @numbers are from kerf_catalog_add().
 */
bool kerf_frame_rules_apply(KerfFrameRules *rules, const KerfSymbols *symbols,
			    const uint32_t *numbers, uint32_t stack, GArray *frames);

/* The first of the options' values that has matched nothing, or NULL. */
const char *kerf_frame_rules_find_unused(const KerfFrameRules *rules);
