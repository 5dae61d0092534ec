#include "timeline/callees.h"

#include <inttypes.h>

#include "base/hash.h"
#include "binary/source.h"

typedef struct {
	KerfCallee callee;
	uint64_t address;
} Named;

typedef struct {
	const char *path, *build_id;
	GHashTable *callees; /* Named, by address */
	GPtrArray *fresh;    /* those that came from the binary */
	bool was_tried;
	KerfBinary *binary;
	KerfSourceFrame *sources; /* for each of the binary's functions */
} Module;

struct KerfCallees {
	bool reads_binaries;
	const char *const *debug_dirs;
	GHashTable *modules; /* by build id and path */
	GStringChunk *strings;
	GPtrArray *notes;
};

static void module_free(gpointer data)
{
	Module *module = data;

	g_hash_table_unref(module->callees);
	g_ptr_array_unref(module->fresh);
	kerf_binary_free(module->binary);
	g_free(module->sources);
	g_free(module);
}

KerfCallees *kerf_callees_new(bool reads_binaries, const char *const *debug_dirs)
{
	KerfCallees *callees = g_new(KerfCallees, 1);

	*callees = (KerfCallees){
		.reads_binaries = reads_binaries,
		.debug_dirs = debug_dirs,
		.modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, module_free),
		.strings = g_string_chunk_new(4096),
		.notes = g_ptr_array_new_with_free_func(g_free),
	};
	return callees;
}

void kerf_callees_free(KerfCallees *callees)
{
	if (!callees)
		return;
	g_hash_table_unref(callees->modules);
	g_string_chunk_free(callees->strings);
	g_ptr_array_unref(callees->notes);
	g_free(callees);
}

const GPtrArray *kerf_callees_get_notes(const KerfCallees *callees)
{
	return callees->notes;
}

static const char *keep(KerfCallees *callees, const char *text)
{
	return text ? g_string_chunk_insert_const(callees->strings, text) : NULL;
}

static Module *get_module(KerfCallees *callees, const char *path, const char *build_id)
{
	g_autofree char *key = path ? g_strconcat(build_id, " ", path, NULL) : g_strdup("");
	Module *module = g_hash_table_lookup(callees->modules, key);

	if (!module) {
		module = g_new(Module, 1);
		*module = (Module){ .path = keep(callees, path),
				    .build_id = keep(callees, build_id),
				    .callees = kerf_hash_table_new(g_free),
				    .fresh = g_ptr_array_new() };
		g_hash_table_insert(callees->modules, g_steal_pointer(&key), module);
	}
	return module;
}

static Named *add(KerfCallees *callees, Module *module, uint64_t address, KerfCallee callee)
{
	Named *named = g_new(Named, 1);

	*named = (Named){ { keep(callees, callee.name), keep(callees, callee.module),
			    keep(callees, callee.file), callee.line, 0 },
			  address };
	g_hash_table_insert(module->callees, GSIZE_TO_POINTER(address), named);
	return named;
}

void kerf_callees_recall(KerfCallees *callees, const KerfSymbols *symbols)
{
	for (guint id = 1; id < symbols->locations->len; id++) {
		uint32_t count;
		const KerfStoredFrame *frames = kerf_symbols_get_frames(symbols, id, &count);
		const KerfStoredFunction *function = &g_array_index(
			symbols->functions, KerfStoredFunction, frames[count - 1].function);
		const KerfStoredModule *module =
			&g_array_index(symbols->modules, KerfStoredModule, function->module);

		if (function->module && !g_str_equal(function->name, KERF_FRAME_UNKNOWN))
			add(callees, get_module(callees, module->path, module->build_id),
			    g_array_index(symbols->locations, KerfStoredLocation, id).address,
			    (KerfCallee){ function->name, module->name, function->file,
					  function->line, 0 });
	}
}

static void take_source(size_t index, const KerfSourceFrame *frames, size_t count, void *module)
{
	((Module *)module)->sources[index] = frames[count - 1];
}

/* DWARF is read best in one batch, and most functions of such a program get called. */
static void read_sources(Module *module)
{
	size_t count;
	const KerfFunction *functions = kerf_binary_get_functions(module->binary, &count);
	g_autofree uint64_t *addresses = g_new(uint64_t, count);

	for (size_t i = 0; i < count; i++)
		addresses[i] = functions[i].address;
	module->sources = g_new0(KerfSourceFrame, count);
	if (count)
		kerf_source_describe(module->binary, addresses, count, take_source, module);
}

static char *open_binary(const KerfCallees *callees, Module *module)
{
	g_autoptr(KerfBinary) binary = NULL;

	if (!module->path)
		return g_strdup("some functions go by their addresses, since the trace does not "
				"say which module holds them; "
				"also enable the events lttng_ust_statedump:* and lttng_ust_lib:*");
	binary = kerf_binary_open(module->path, NULL, callees->debug_dirs, NULL);
	if (!binary || (*module->build_id &&
			g_strcmp0(kerf_binary_get_info(binary)->build_id, module->build_id) != 0))
		return g_strdup_printf("the functions of %s go by their offsets, since that file "
				       "%s; import the trace where the traced one is",
				       module->path,
				       binary ? "is another build" : "cannot be read");
	module->binary = g_steal_pointer(&binary);
	read_sources(module);
	return NULL;
}

static Named *read_name(KerfCallees *callees, Module *module, uint64_t address)
{
	const KerfFunction *function =
		module->binary ? kerf_binary_find_function(module->binary, address) : NULL;
	const KerfSourceFrame *source;
	size_t count;

	if (!function)
		return NULL;
	source = &module->sources[function - kerf_binary_get_functions(module->binary, &count)];
	g_ptr_array_add(module->fresh,
			add(callees, module, address,
			    (KerfCallee){ source->function
						  ?: kerf_binary_get_function_name(module->binary,
										   function),
					  kerf_binary_get_info(module->binary)->name,
					  source->function_file, source->function_line, 0 }));
	return module->fresh->pdata[module->fresh->len - 1];
}

static Named *make_up_name(KerfCallees *callees, Module *module, uint64_t address)
{
	g_autofree char *file = module->path ? g_path_get_basename(module->path) : NULL;
	g_autofree char *name =
		g_strdup_printf("%s%s0x%" PRIx64, file ?: "", file ? "+" : "", address);

	return add(callees, module, address, (KerfCallee){ .name = name, .module = file });
}

KerfCallee *kerf_callees_find(KerfCallees *callees, const char *path, const char *build_id,
			      uint64_t address)
{
	Module *module = get_module(callees, path, build_id);
	Named *named = g_hash_table_lookup(module->callees, GSIZE_TO_POINTER(address));

	if (!named && callees->reads_binaries && !module->was_tried) {
		char *note = open_binary(callees, module);

		module->was_tried = true;
		if (note)
			g_ptr_array_add(callees->notes, note);
	}
	named = named ?: read_name(callees, module, address) ?: make_up_name(callees, module, address);
	return &named->callee;
}

void kerf_callees_store(const KerfCallees *callees, KerfSymbolLog *log)
{
	GHashTableIter modules;
	Module *module;

	g_hash_table_iter_init(&modules, callees->modules);
	while (g_hash_table_iter_next(&modules, NULL, (gpointer *)&module)) {
		uint32_t id;

		if (!module->binary)
			continue;
		id = kerf_symbol_log_add_module(log, kerf_binary_get_info(module->binary)->name,
						module->path, module->build_id,
						kerf_binary_has_symbols(module->binary));
		for (guint i = 0; i < module->fresh->len; i++) {
			const Named *named = module->fresh->pdata[i];
			const KerfCallee *callee = &named->callee;

			kerf_symbol_log_add_location(
				log,
				kerf_symbol_log_intern_function(log, id, callee->name, callee->file,
								callee->line),
				named->address);
		}
	}
}
