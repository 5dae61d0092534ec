#include "record/namer.h"

#include "base/hash.h"
#include "base/progress.h"
#include "binary/unwind.h"
#include "recording/format.h"

typedef struct {
	KerfNamer *namer;
	KerfModule *module;
	uint32_t id;
	GHashTable *locations;   /* ids, by address */
	GHashTable *functions;   /* ids, by name */
	GArray *addresses, *ids; /* of the locations that await their lines */
} Names;

struct KerfNamer {
	KerfSymbolLog *log;
	GHashTable *modules;  /* Names, by KerfModule */
	GHashTable *specials; /* location ids, by name */
	GArray *code;         /* KerfLocatedCode, by location */
	uint32_t hook_count, probe_count;
};

static void names_free(gpointer data)
{
	Names *names = data;

	g_hash_table_unref(names->locations);
	g_hash_table_unref(names->functions);
	g_array_unref(names->addresses);
	g_array_unref(names->ids);
	g_free(names);
}

KerfNamer *kerf_namer_new(KerfSymbolLog *log)
{
	KerfNamer *namer = g_new0(KerfNamer, 1);

	namer->log = log;
	namer->modules = g_hash_table_new_full(NULL, NULL, NULL, names_free);
	namer->specials = g_hash_table_new(g_str_hash, g_str_equal);
	namer->code = g_array_new(FALSE, TRUE, sizeof(KerfLocatedCode));
	return namer;
}

void kerf_namer_free(KerfNamer *namer)
{
	if (!namer)
		return;
	g_hash_table_unref(namer->modules);
	g_hash_table_unref(namer->specials);
	g_array_unref(namer->code);
	g_free(namer);
}

static Names *get_names(KerfNamer *namer, KerfModule *module)
{
	Names *names = g_hash_table_lookup(namer->modules, module);
	KerfBinary *binary = module->binary;

	if (names)
		return names;
	names = g_new(Names, 1);
	*names = (Names){
		.namer = namer,
		.module = module,
		.id = kerf_symbol_log_add_module(namer->log, module->name, module->path,
						 binary ? kerf_binary_get_info(binary)->build_id
							: NULL,
						 binary && kerf_binary_has_symbols(binary)),
		.locations = kerf_hash_table_new(NULL),
		.functions = g_hash_table_new(NULL, NULL),
		.addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
		.ids = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
	};
	g_hash_table_insert(namer->modules, module, names);
	return names;
}

static uint32_t add_location(Names *names, const char *name, uint64_t address)
{
	KerfSymbolLog *log = names->namer->log;
	uint32_t function = GPOINTER_TO_UINT(g_hash_table_lookup(names->functions, name));

	if (!function) {
		function = kerf_symbol_log_intern_function(log, names->id, name, NULL, 0);
		g_hash_table_insert(names->functions, (gpointer)name, GUINT_TO_POINTER(function));
	}
	return kerf_symbol_log_add_location(log, function, address);
}

static uint32_t await_source(Names *names, uint32_t location, uint64_t address)
{
	g_array_append_val(names->addresses, address);
	g_array_append_val(names->ids, location);
	return location;
}

uint32_t kerf_namer_locate(KerfNamer *namer, KerfModule *module, uint64_t address)
{
	const KerfFunction *function;
	Names *names;
	uint32_t id;

	if (module->is_runtime)
		return kerf_namer_locate_special(namer, KERF_FRAME_KERF);
	names = get_names(namer, module);
	id = GPOINTER_TO_UINT(g_hash_table_lookup(names->locations, GSIZE_TO_POINTER(address)));
	if (id)
		return id;
	function = module->binary ? kerf_binary_find_function(module->binary, address) : NULL;
	if (function)
		id = await_source(
			names,
			add_location(names, kerf_binary_get_function_name(module->binary, function),
				     address),
			address);
	else if (module->binary && kerf_unwind_is_loader_start(module->binary, address))
		id = add_location(names, "_dl_start_user", address);
	else
		id = add_location(names, KERF_FRAME_UNKNOWN, address);
	g_hash_table_insert(names->locations, GSIZE_TO_POINTER(address), GUINT_TO_POINTER(id));
	g_array_set_size(namer->code, id + 1);
	g_array_index(namer->code, KerfLocatedCode, id) =
		(KerfLocatedCode){ module, function, address };
	return id;
}

KerfLocatedCode kerf_namer_get_code(const KerfNamer *namer, uint32_t location)
{
	return location < namer->code->len ? g_array_index(namer->code, KerfLocatedCode, location)
					   : (KerfLocatedCode){ 0 };
}

bool kerf_namer_has_room_for(KerfNamer *namer, KerfModule *module, uint64_t address)
{
	const Names *names;

	if (module->is_runtime || kerf_symbol_log_admits(namer->log, KERF_SPARE_LOCATIONS))
		return true;
	names = g_hash_table_lookup(namer->modules, module);
	return names && g_hash_table_contains(names->locations, GSIZE_TO_POINTER(address));
}

uint32_t kerf_namer_locate_special(KerfNamer *namer, const char *name)
{
	uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(namer->specials, name));

	if (!id) {
		id = kerf_symbol_log_add_location(
			namer->log, kerf_symbol_log_intern_function(namer->log, 0, name, NULL, 0),
			0);
		g_hash_table_insert(namer->specials, (gpointer)name, GUINT_TO_POINTER(id));
	}
	return id;
}

static void add_marks(KerfNamer *namer, const KerfHook *hook, uint32_t hook_id, uint32_t probe_id)
{
	for (guint i = 0; hook->marks && i < hook->marks->len; i++) {
		KerfStoredMark mark = g_array_index(hook->marks, KerfStoredMark, i);

		mark.hook = hook_id;
		mark.probe = probe_id;
		kerf_symbol_log_add_mark(namer->log, &mark);
	}
}

static uint32_t locate_hook(KerfNamer *namer, const KerfHook *hook)
{
	Names *names = get_names(namer, hook->module);
	const KerfProbe *scope = hook->probe;

	if (scope)
		return kerf_symbol_log_add_location(
			namer->log,
			kerf_symbol_log_intern_function(namer->log, names->id, scope->name,
							scope->file, scope->line),
			scope->address);
	/* An indirect function goes by its own name, which the debug information would replace. */
	if (hook->named != hook->function)
		return add_location(names, hook->name, hook->function->address);
	return kerf_namer_locate(namer, hook->module, hook->function->address);
}

uint32_t kerf_namer_add_hook(KerfNamer *namer, const KerfHook *hook)
{
	if (namer->hook_count == KERF_MAX_HOOKS)
		return 0;
	namer->hook_count = kerf_symbol_log_add_hook(
		namer->log, (KerfStoredHook){ locate_hook(namer, hook), hook->argument_is_signed });
	add_marks(namer, hook, namer->hook_count, 0);
	return namer->hook_count;
}

uint32_t kerf_namer_add_probe(KerfNamer *namer, const KerfHook *hook, uint32_t scope_hook)
{
	const KerfProbe *probe = hook->probe;
	KerfStoredProbe stored = { .kind = probe->kind,
				   .hook = scope_hook,
				   .file = probe->file,
				   .line = probe->line,
				   .name = probe->name };

	if (namer->probe_count == KERF_MAX_PROBES)
		return 0;
	stored.location = kerf_namer_locate(namer, hook->module, probe->address);
	namer->probe_count = kerf_symbol_log_add_probe(namer->log, &stored);
	if (!scope_hook)
		add_marks(namer, hook, 0, namer->probe_count);
	return namer->probe_count;
}

static void add_frames(size_t index, const KerfSourceFrame *frames, size_t count, void *data)
{
	const Names *names = data;
	KerfSymbolLog *log = names->namer->log;

	if (!kerf_symbol_log_admits(log, KERF_SPARE_SOURCES))
		return;
	for (const KerfSourceFrame *frame = frames; frame < frames + count; frame++) {
		uint32_t function =
			kerf_symbol_log_intern_function(log, names->id, frame->function,
							frame->function_file, frame->function_line);

		kerf_symbol_log_add_frame(log, g_array_index(names->ids, uint32_t, index), function,
					  frame->file, frame->line);
	}
}

bool kerf_namer_add_sources(KerfNamer *namer, bool (*should_stop)(void *data), void *data)
{
	g_autoptr(KerfProgress) progress =
		kerf_progress_new("reading debug information", g_hash_table_size(namer->modules));
	GHashTableIter modules;
	uint64_t done = 0;
	gpointer value;

	g_hash_table_iter_init(&modules, namer->modules);
	while (g_hash_table_iter_next(&modules, NULL, &value)) {
		Names *names = value;

		if (should_stop(data))
			return false;
		if (names->addresses->len)
			kerf_source_describe(names->module->binary,
					     (const uint64_t *)names->addresses->data,
					     names->addresses->len, add_frames, names);
		kerf_progress_update(progress, ++done);
	}
	return true;
}
