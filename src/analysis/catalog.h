/*
 * The functions of all the recordings in a report, and the edges between them. Functions are the
 * same if their name, module, file and line are. Number 0 is no function.
 */
#pragma once

#include "binary/site.h"
#include "profile/value.h"
#include "recording/symbols.h"

typedef struct {
	const char *name, *module, *file;
	uint32_t line;
	bool lacks_symbols; /* its module does */
	bool is_in_focus;   /* the report is about it */
	bool has_own_code;  /* it was seen other than inlined */
} KerfCatalogEntry;

typedef struct {
	uint32_t caller, callee;
	uint64_t samples, sampled_ns;
	uint64_t last_stack; /* the one that last counted it, so that recursion counts once */
	uint64_t calls, total_ns;
} KerfEdge;

typedef struct {
	GArray *entries;   /* of KerfCatalogEntry */
	GHashTable *edges; /* KerfEdge, by caller and callee */
	const KerfSite *focus;
	GHashTable *numbers;
	GStringChunk *strings;
} KerfCatalog;

/* @focus must outlive the catalog. If it is NULL, every function is in focus. */
KerfCatalog *kerf_catalog_new(const KerfSite *focus);
void kerf_catalog_free(KerfCatalog *catalog);

/* Returns the number of each of the recording's functions, by stored id. */
uint32_t *kerf_catalog_add(KerfCatalog *catalog, const KerfSymbols *symbols);
/* Returns the number of one function, of which only the first five members count. */
uint32_t kerf_catalog_add_entry(KerfCatalog *catalog, KerfCatalogEntry entry);

/* Returns the number of each hook's function, given the @numbers of kerf_catalog_add(). */
uint32_t *kerf_catalog_number_hooks(const KerfSymbols *symbols, const uint32_t *numbers);

/* Equal texts get the same pointer, which lasts as long as the catalog. Passes NULL through. */
const char *kerf_catalog_intern(KerfCatalog *catalog, const char *text);

/* Appends the function to @stack, which is spelt as in the table of stacks. */
void kerf_catalog_fold(const KerfCatalog *catalog, uint32_t number, GString *stack);

KerfEdge *kerf_catalog_get_edge(KerfCatalog *catalog, uint32_t caller, uint32_t callee);

static inline const KerfCatalogEntry *kerf_catalog_get(const KerfCatalog *catalog, uint32_t number)
{
	return &g_array_index(catalog->entries, KerfCatalogEntry, number);
}

/* The columns that identify a function, and an entry's values for them. */
#define KERF_FUNCTION_COLUMNS                                                                      \
	{ "name", .type = KERF_STRING, .key = true, .heading = "function" },                       \
		{ "module", .type = KERF_STRING, .key = true, .show = KERF_SHOW_WHERE_MODULE },    \
		{ "file", .type = KERF_STRING, .key = true, .show = KERF_SHOW_WHERE_FILE },        \
	{                                                                                          \
		"line", .type = KERF_INTEGER, .key = true, .show = KERF_SHOW_WHERE_LINE            \
	}
#define KERF_FUNCTION_VALUES(entry)                                                                \
	kerf_string((entry)->name), kerf_string((entry)->module), kerf_string((entry)->file),      \
		kerf_if((entry)->line, kerf_uint((entry)->line))
