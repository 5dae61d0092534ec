#include "analysis/catalog.h"

#include "base/hash.h"

#define MAX_STACK_BYTES (4 << 20)

/* An entry's strings are interned, so their addresses tell them apart. */
static guint hash_entry(gconstpointer key)
{
	const KerfCatalogEntry *entry = key;

	return kerf_hash_number(entry->name) ^ 3 * kerf_hash_number(entry->module) ^
	       5 * kerf_hash_number(entry->file) ^ entry->line;
}

static gboolean are_equal(gconstpointer a, gconstpointer b)
{
	const KerfCatalogEntry *first = a, *second = b;

	return first->name == second->name && first->module == second->module &&
	       first->file == second->file && first->line == second->line;
}

KerfCatalog *kerf_catalog_new(const KerfSite *focus)
{
	KerfCatalog *catalog = g_new(KerfCatalog, 1);

	catalog->entries = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(KerfCatalogEntry)), 1);
	catalog->focus = focus;
	catalog->edges = kerf_hash_table_new(g_free);
	catalog->numbers = g_hash_table_new_full(hash_entry, are_equal, g_free, NULL);
	catalog->strings = g_string_chunk_new(65536);
	return catalog;
}

void kerf_catalog_free(KerfCatalog *catalog)
{
	if (!catalog)
		return;
	g_array_unref(catalog->entries);
	g_hash_table_unref(catalog->edges);
	g_hash_table_unref(catalog->numbers);
	g_string_chunk_free(catalog->strings);
	g_free(catalog);
}

const char *kerf_catalog_intern(KerfCatalog *catalog, const char *text)
{
	return text ? g_string_chunk_insert_const(catalog->strings, text) : NULL;
}

static bool is_in_focus(const KerfSite *focus, const KerfCatalogEntry *entry)
{
	return !focus || g_strcmp0(entry->name, kerf_site_get_text(focus)) == 0 ||
	       kerf_site_matches_name(focus, entry->name, entry->module) ||
	       kerf_site_matches_line(focus, entry->file, entry->line);
}

static void study_frames(KerfCatalog *catalog, const KerfSymbols *symbols, const uint32_t *numbers)
{
	for (uint32_t location = 1; location < symbols->locations->len; location++) {
		uint32_t count;
		const KerfStoredFrame *frames = kerf_symbols_get_frames(symbols, location, &count);

		for (uint32_t i = 0; i < count; i++) {
			KerfCatalogEntry *entry = &g_array_index(catalog->entries, KerfCatalogEntry,
								 numbers[frames[i].function]);

			entry->has_own_code |= i == count - 1;
			if (catalog->focus &&
			    kerf_site_matches_line(catalog->focus, frames[i].file, frames[i].line))
				entry->is_in_focus = true;
		}
	}
}

uint32_t kerf_catalog_add_entry(KerfCatalog *catalog, KerfCatalogEntry entry)
{
	uint32_t number;

	entry.name = kerf_catalog_intern(catalog, entry.name);
	entry.module = kerf_catalog_intern(catalog, entry.module);
	entry.file = kerf_catalog_intern(catalog, entry.file);
	number = GPOINTER_TO_UINT(g_hash_table_lookup(catalog->numbers, &entry));
	if (number)
		return number;
	entry.is_in_focus = is_in_focus(catalog->focus, &entry);
	number = catalog->entries->len;
	g_array_append_val(catalog->entries, entry);
	g_hash_table_insert(catalog->numbers, g_memdup2(&entry, sizeof(entry)),
			    GUINT_TO_POINTER(number));
	return number;
}

uint32_t *kerf_catalog_add(KerfCatalog *catalog, const KerfSymbols *symbols)
{
	uint32_t *numbers = g_new0(uint32_t, symbols->functions->len);

	for (guint id = 1; id < symbols->functions->len; id++) {
		const KerfStoredFunction *function =
			&g_array_index(symbols->functions, KerfStoredFunction, id);
		const KerfStoredModule *module =
			&g_array_index(symbols->modules, KerfStoredModule, function->module);
		KerfCatalogEntry entry = {
			.name = function->name,
			.module = module->name,
			.file = function->file,
			.line = function->line,
			.lacks_symbols = function->module && !module->has_symbols,
		};

		numbers[id] = kerf_catalog_add_entry(catalog, entry);
	}
	study_frames(catalog, symbols, numbers);
	return numbers;
}

uint32_t *kerf_catalog_number_hooks(const KerfSymbols *symbols, const uint32_t *numbers)
{
	uint32_t *by_hook = g_new0(uint32_t, symbols->hooks->len);

	for (guint hook = 1; hook < symbols->hooks->len; hook++) {
		uint32_t count;
		const KerfStoredFrame *frames = kerf_symbols_get_frames(
			symbols, g_array_index(symbols->hooks, KerfStoredHook, hook).location,
			&count);

		by_hook[hook] = numbers[frames[count - 1].function];
	}
	return by_hook;
}

KerfEdge *kerf_catalog_get_edge(KerfCatalog *catalog, uint32_t caller, uint32_t callee)
{
	KerfEdge *edge = g_hash_table_lookup(catalog->edges, kerf_hash_pair(caller, callee));

	if (!edge) {
		edge = g_new0(KerfEdge, 1);
		edge->caller = caller;
		edge->callee = callee;
		g_hash_table_insert(catalog->edges, kerf_hash_pair(caller, callee), edge);
	}
	return edge;
}

/* Names repeat, so a small recording can describe a stack whose text would fill the memory. */
static void cut_outer_frames(GString *stack)
{
	const char *kept = strchr(stack->str + stack->len - MAX_STACK_BYTES / 2, ';');

	g_string_erase(stack, 0, kept ? kept - stack->str : -1);
	g_string_prepend(stack, KERF_FRAME_CUT);
}

void kerf_catalog_fold(const KerfCatalog *catalog, uint32_t number, GString *stack)
{
	size_t start;

	if (stack->len > MAX_STACK_BYTES)
		cut_outer_frames(stack);
	start = stack->len ? g_string_append_c(stack, ';')->len : 0;
	g_string_append(stack, kerf_catalog_get(catalog, number)->name);
	g_strdelimit(stack->str + start, ";", ',');
}
