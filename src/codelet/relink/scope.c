#include "codelet/relink/scope.h"

#include <dlfcn.h>
#include <inttypes.h>

#include "arch/relink.h"
#include "base/file.h"
#include "binary/abi.h"
#include "binary/linkage.h"
#include "binary/source.h"

#define GLOBAL "-"
#define OWN_FILE "."
#define LTO_SUFFIX ".lto_priv."
#define STUB_SUFFIX "@plt"

typedef struct {
	GString *text;
	const KerfLoaded *loaded;
	uint64_t
		tls; /* the distance from the thread pointer to its block; 0 if that is not known */
	void *in_kerf;
	GHashTable *statics; /* of the function's file, in its own module; or NULL */
} Writer;

struct KerfScope {
	char *text;
	GHashTable *by_stem; /* a GArray of KerfName, in order of precedence */
};

uint64_t kerf_scope_digest(const uint8_t *bytes, size_t size)
{
	g_autoptr(GBytes) all = NULL;

	if (!bytes || !size || (!*bytes && memcmp(bytes, bytes + 1, size - 1) == 0))
		return KERF_SCOPE_ALL_ZEROS;
	all = g_bytes_new_static(bytes, size);
	return KERF_SCOPE_ALL_ZEROS + 1 + (uint64_t)g_bytes_hash(all);
}

/* As clang's stencil.calls is, and GCC's calls.0 is not. */
static bool names_owner(const char *name)
{
	return strchr(name, '.') && !g_ascii_isdigit(strchr(name, '.')[1]);
}

char *kerf_scope_spell(const char *symbol, const char *owner)
{
	const char *suffix = strstr(symbol, LTO_SUFFIX);
	g_autofree char *name =
		g_strndup(symbol, suffix ? (size_t)(suffix - symbol) : strlen(symbol));

	if (!owner || !*owner || !strchr(name, '.') || names_owner(name))
		return g_steal_pointer(&name);
	return g_strconcat(owner, ".", name, NULL);
}

static void add_line(Writer *writer, KerfName name)
{
	if (!strpbrk(name.name, "\t\n") && !strpbrk(name.file ?: "", "\t\n"))
		g_string_append_printf(writer->text,
				       "%c\t%" PRIx64 "\t%" PRIx64 "\t%s\t%s\t%" PRIx64 "\n",
				       name.kind, name.address, name.size, name.file ?: GLOBAL,
				       name.name, name.initial);
}

/* Only running the resolver tells which body it chooses. Kerf's own loader has done so, for the
 * same file. */
static uint64_t resolve(const Writer *writer, const char *name)
{
	void *body = writer->in_kerf ? dlsym(writer->in_kerf, name) : NULL;
	Dl_info place;

	return body && dladdr(body, &place) &&
			       g_str_has_suffix(place.dli_fname, writer->loaded->module->name)
		       ? writer->loaded->bias + ((uintptr_t)body - (uintptr_t)place.dli_fbase)
		       : 0;
}

static void add_definition(const char *text, const char *file, const Elf64_Sym *entry, void *data)
{
	Writer *writer = data;
	KerfName name = { KERF_NAME_VARIABLE,
			  writer->loaded->bias + entry->st_value,
			  entry->st_size,
			  file,
			  text,
			  0 };
	unsigned type = ELF64_ST_TYPE(entry->st_info);
	g_autofree char *spelled = NULL;

	if (type == STT_OBJECT && writer->statics) {
		const char *owner =
			g_hash_table_lookup(writer->statics, GSIZE_TO_POINTER(entry->st_value));
		size_t size;
		const uint8_t *bytes = kerf_binary_get_bytes(writer->loaded->module->binary,
							     entry->st_value, &size);

		name.initial = kerf_scope_digest(bytes, MIN(size, entry->st_size));
		if (file && owner) {
			name.file = OWN_FILE;
			name.name = spelled = kerf_scope_spell(text, owner);
		}
	}
	if (type == STT_FUNC || type == STT_GNU_IFUNC)
		name.kind = KERF_NAME_FUNCTION;
	if (type == STT_GNU_IFUNC)
		name.address = resolve(writer, text);
	if (type == STT_TLS) {
		name.kind = KERF_NAME_THREAD_LOCAL;
		name.address = writer->tls ? writer->tls + entry->st_value : 0;
	}
	if (name.address)
		add_line(writer, name);
}

static uint64_t read_word(int memory, uint64_t address)
{
	uint64_t word = 0;

	kerf_file_read_at(memory, &word, sizeof(word), address);
	return word;
}

static bool is_program(const KerfLoaded *loaded)
{
	const KerfBinaryInfo *info = kerf_binary_get_info(loaded->module->binary);

	return !strstr(info->name, ".so") && (info->has_interpreter || info->entry);
}

static uint64_t find_tls(const KerfLoaded *loaded, uint64_t thread_pointer, int memory)
{
	KerfTls tls = kerf_binary_get_tls(loaded->module->binary);
	uint64_t block;

	if (is_program(loaded))
		return -tls.size;
	if (tls.offset_slot)
		return read_word(memory, loaded->bias + tls.offset_slot) - tls.offset;
	if (!tls.module_slot)
		return 0;
	block = read_word(memory,
			  kerf_arch_locate_tls_entry(
				  read_word(memory, kerf_arch_locate_tls_table(thread_pointer)),
				  read_word(memory, loaded->bias + tls.module_slot)));
	return block && block != UINT64_MAX ? block - thread_pointer : 0;
}

static void add_module(GString *text, const KerfLoaded *loaded, bool only_exports,
		       GHashTable *statics, uint64_t thread_pointer, int memory)
{
	Writer writer = { text, loaded, find_tls(loaded, thread_pointer, memory),
			  dlopen(loaded->path, RTLD_LAZY | RTLD_NOLOAD), statics };

	kerf_binary_visit_definitions(loaded->module->binary, only_exports, add_definition,
				      &writer);
	if (writer.in_kerf)
		dlclose(writer.in_kerf);
}

/* Binding one lazily would write what the original call did not. */
static bool is_bound(const KerfLoaded *own, const KerfFunction *stub, int memory)
{
	size_t size = 0;
	const uint8_t *bytes = kerf_binary_get_bytes(own->module->binary, stub->address, &size);
	const KerfFunction *target;
	uint64_t slot;

	if (!kerf_abi_decode_stub(kerf_cursor(bytes, size), stub->address, &slot))
		return false;
	target = kerf_binary_find_function(own->module->binary,
					   read_word(memory, own->bias + slot) - own->bias);
	return !target || !(target->flags & KERF_FUNCTION_PLT);
}

GString *kerf_scope_describe(const KerfLoaded *own, uint64_t pc, const GArray *modules,
			     uint64_t thread_pointer, int memory)
{
	g_autoptr(GHashTable) statics =
		kerf_source_list_statics(own->module->binary, pc - own->bias);
	const KerfLoaded *all = (const KerfLoaded *)modules->data;
	Writer stubs = { .text = g_string_new(NULL) };
	size_t count;
	const KerfFunction *functions = kerf_binary_get_functions(own->module->binary, &count);

	for (const KerfFunction *stub = functions; stub < functions + count; stub++) {
		g_autofree char *name =
			stub->symbol && g_str_has_suffix(stub->symbol, STUB_SUFFIX)
				? g_strndup(stub->symbol,
					    strlen(stub->symbol) - strlen(STUB_SUFFIX))
				: NULL;

		if (name && is_bound(own, stub, memory))
			add_line(&stubs, (KerfName){ KERF_NAME_STUB, own->bias + stub->address, 0,
						     NULL, name, 0 });
	}
	/* The program's exports come first, since it holds its libraries' variables that it uses.
	 */
	for (guint i = 0; i < modules->len; i++)
		if (is_program(&all[i]))
			add_module(stubs.text, &all[i], true,
				   all[i].module == own->module ? statics : NULL, thread_pointer,
				   memory);
	add_module(stubs.text, own, false, statics, thread_pointer, memory);
	/* Libraries that are loaded first get the highest addresses. */
	for (guint i = modules->len; i--;)
		if (!is_program(&all[i]))
			add_module(stubs.text, &all[i], true, NULL, thread_pointer, memory);
	return stubs.text;
}

/* The name less a compiler's number after it, and its function before it. */
static char *get_stem(const char *name)
{
	g_auto(GStrv) parts = g_strsplit(name, ".", -1);
	guint last = g_strv_length(parts);

	while (last > 1 && g_ascii_isdigit(*parts[last - 1]))
		last--;
	return g_strdup(last ? parts[last - 1] : "");
}

static void add_name(KerfScope *scope, KerfName name)
{
	char *stem = strchr(name.name, '.') ? get_stem(name.name) : g_strdup(name.name);
	GArray *names = g_hash_table_lookup(scope->by_stem, stem);

	if (names)
		g_free(stem);
	else
		g_hash_table_insert(scope->by_stem, stem,
				    names = g_array_sized_new(FALSE, FALSE, sizeof(KerfName), 1));
	g_array_append_val(names, name);
}

KerfScope *kerf_scope_parse(const char *text)
{
	KerfScope *scope = g_new(KerfScope, 1);

	scope->text = g_strdup(text);
	scope->by_stem = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
					       (GDestroyNotify)g_array_unref);
	for (char *rest = scope->text, *line; (line = strsep(&rest, "\n"));) {
		const char *kind = strsep(&line, "\t"), *address = strsep(&line, "\t"),
			   *size = strsep(&line, "\t"), *file = strsep(&line, "\t"),
			   *name = strsep(&line, "\t");

		if (line && address && size && file && name)
			add_name(scope, (KerfName){ *kind, g_ascii_strtoull(address, NULL, 16),
						    g_ascii_strtoull(size, NULL, 16),
						    g_str_equal(file, GLOBAL) ? NULL : file, name,
						    g_ascii_strtoull(line, NULL, 16) });
	}
	return scope;
}

void kerf_scope_free(KerfScope *scope)
{
	if (!scope)
		return;
	g_hash_table_unref(scope->by_stem);
	g_free(scope->text);
	g_free(scope);
}

static const KerfName *list(const KerfScope *scope, const char *name, guint *count)
{
	g_autofree char *stem = get_stem(name);
	const GArray *names = g_hash_table_lookup(scope->by_stem, stem);

	*count = names ? names->len : 0;
	return names ? (const KerfName *)names->data : NULL;
}

const KerfName *kerf_scope_find_global(const KerfScope *scope, const char *name)
{
	guint count;
	const KerfName *names = list(scope, name, &count), *hidden = NULL;

	for (guint i = 0; i < count; i++) {
		if (names[i].kind == KERF_NAME_STUB || !g_str_equal(names[i].name, name))
			continue;
		if (!names[i].file)
			return &names[i];
		/* The linker makes hidden symbols local, and lists them under no file. */
		if (!*names[i].file)
			hidden = &names[i];
	}
	return hidden;
}

const KerfName *kerf_scope_find_stub(const KerfScope *scope, const char *name)
{
	guint count;
	const KerfName *names = list(scope, name, &count);

	for (guint i = 0; i < count; i++)
		if (names[i].kind == KERF_NAME_STUB && g_str_equal(names[i].name, name))
			return &names[i];
	return NULL;
}

static const char *skip_directories(const char *path)
{
	return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

typedef enum {
	UNLIKE,
	SAME_SIZE,
	SAME_NUMBER,
	SAME_OWNER,
	SAME_NAME
} Likeness;

/* The two have one stem. An edit or a flag may renumber a function's static variables. */
static Likeness liken(const KerfName *known, const char *name, uint64_t size)
{
	const char *dot = strchr(name, '.'), *known_dot = strchr(known->name, '.');

	if (g_str_equal(known->name, name) && (known->size == size || !dot || names_owner(name)))
		return SAME_NAME;
	if (!dot || !known_dot)
		return UNLIKE;
	if (names_owner(name) && names_owner(known->name))
		return strncmp(name, known->name, dot + 1 - name) == 0 ? SAME_OWNER : UNLIKE;
	if (known->size != size)
		return UNLIKE;
	return g_str_equal(names_owner(name) ? dot + 1 : name,
			   names_owner(known->name) ? known_dot + 1 : known->name)
		       ? SAME_NUMBER
		       : SAME_SIZE;
}

const KerfName *kerf_scope_find_static(const KerfScope *scope, const char *file, const char *name,
				       uint64_t size)
{
	guint count, best_score = 0, ties = 0;
	const KerfName *names = list(scope, name, &count), *best = NULL;

	for (guint i = 0; i < count; i++) {
		/* Several files may have one name. */
		bool is_own = !g_strcmp0(names[i].file, OWN_FILE);
		Likeness likeness =
			is_own || (names[i].file && g_str_equal(skip_directories(names[i].file),
								skip_directories(file)))
				? liken(&names[i], name, size)
				: UNLIKE;
		guint score = likeness ? 4 * likeness + 2 * is_own + (names[i].size == size) : 0;

		ties = score > best_score ? 0 : ties + (score == best_score);
		best = score > best_score ? &names[i] : best;
		best_score = MAX(best_score, score);
	}
	return ties ? NULL : best;
}
