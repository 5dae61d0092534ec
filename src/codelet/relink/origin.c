#include "codelet/relink/origin.h"

#include <inttypes.h>

#include "binary/source.h"
#include "codelet/relink/link.h"

static void add_text(json_object *origin, const char *name, const char *text)
{
	json_object_object_add(origin, name, text ? json_object_new_string(text) : NULL);
}

void kerf_codelet_note_origin(KerfCodelet *codelet, const GArray *modules, int memory)
{
	uint64_t pc = kerf_codelet_locate_function(codelet);

	for (guint i = 0; i < modules->len; i++) {
		const KerfLoaded *own = &g_array_index(modules, KerfLoaded, i);
		const KerfFunction *function =
			kerf_binary_find_function(own->module->binary, pc - own->bias);
		g_autofree char *address = g_strdup_printf("0x%" PRIx64, pc - own->bias);
		g_autofree char *symbol = NULL, *result = NULL;
		KerfResultBytes bytes;
		KerfBuild build = { 0 };
		json_object *origin;

		if (!function || !function->symbol)
			continue;
		kerf_source_find_build(own->module->binary, function, &build);
		origin = json_object_new_object();
		symbol = kerf_scope_spell(function->symbol, NULL);
		add_text(origin, "symbol", symbol);
		add_text(origin, "address", address);
		add_text(origin, "module", own->module->name);
		add_text(origin, "build_id", kerf_binary_get_info(own->module->binary)->build_id);
		add_text(origin, "file", build.file);
		add_text(origin, "directory", build.directory);
		add_text(origin, "producer", build.producer);
		if (kerf_source_find_result(own->module->binary, function->address, &bytes))
			result = kerf_result_bytes_format(&bytes);
		add_text(origin, "result", result);
		json_object_object_add(codelet->meta, "origin", origin);
		codelet->scope =
			g_string_free(kerf_scope_describe(own, pc, modules,
							  codelet->context.thread_pointer, memory),
				      FALSE);
		return;
	}
}
