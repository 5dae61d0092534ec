#include "codelet/relink/owners.h"

#include <gelf.h>

#include "base/system/tool.h"
#include "binary/linkage.h"
#include "binary/source.h"

typedef struct {
	GHashTable *statics, *owners;
} Search;

static void add_owner(const char *name, const char *file G_GNUC_UNUSED, const Elf64_Sym *entry,
		      void *data)
{
	Search *search = data;
	const char *owner = g_hash_table_lookup(search->statics, GSIZE_TO_POINTER(entry->st_value));

	if (owner)
		g_hash_table_insert(search->owners, g_strdup(name), g_strdup(owner));
}

static bool has_numbered_variable(const char *object)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(object, FALSE, NULL);
	g_autoptr(GRegex) section =
		g_regex_new("\\.(bss|data)[.a-z]*\\.\\w+\\.\\d+\\x00", G_REGEX_RAW, 0, NULL);

	return file && g_mapped_file_get_length(file) &&
	       g_regex_match_full(section, g_mapped_file_get_contents(file),
				  (gssize)g_mapped_file_get_length(file), 0, 0, NULL, NULL);
}

GHashTable *kerf_object_find_owners(const char *object, const char *symbol)
{
	/* Debug information has addresses only once it is linked. */
	g_autofree char *linked = g_strconcat(object, ".whole", NULL), *output = NULL;
	const char *argv[] = { "ld",
			       "-static",
			       "--noinhibit-exec",
			       "--unresolved-symbols=ignore-all",
			       "-e",
			       "0",
			       "-o",
			       linked,
			       object,
			       NULL };
	Search search = { .owners =
				  g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) };
	g_autoptr(KerfBinary) binary =
		has_numbered_variable(object) && kerf_tool_run(argv, NULL, &output)
			? kerf_binary_open(linked, NULL, NULL, NULL)
			: NULL;
	size_t count = 0;
	const KerfFunction *functions = binary ? kerf_binary_get_functions(binary, &count) : NULL;

	for (size_t i = 0; i < count && !search.statics; i++)
		if (!g_strcmp0(functions[i].symbol, symbol))
			search.statics = kerf_source_list_statics(binary, functions[i].address);
	if (search.statics) {
		kerf_binary_visit_definitions(binary, false, add_owner, &search);
		g_hash_table_unref(search.statics);
	}
	return search.owners;
}
