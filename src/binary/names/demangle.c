#include "binary/names/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "binary/names/syntax.h"

/* The demangler keeps its tables on the stack, and back references can expand without end. */
#define MAX_SYMBOL_LENGTH 8192
#define MAX_NAME_LENGTH 65536

typedef struct {
	const char *word;
	KerfFunctionFlags flags;
	bool has_own_signature;
	bool is_prefix;
} Suffix;

static const Suffix clone_suffixes[] = {
	{ .word = "cold", .flags = KERF_FUNCTION_COLD },
	{ .word = "part", .flags = KERF_FUNCTION_PART, .has_own_signature = true },
	{ .word = "isra", .has_own_signature = true },
	{ .word = "constprop", .has_own_signature = true },
	{ .word = "specialized", .has_own_signature = true },
	{ .word = "argprom", .has_own_signature = true },
	{ .word = "argelim", .has_own_signature = true },
	{ .word = "lto_priv" },
	{ .word = "localalias" },
	{ .word = "llvm" },
	{ .word = "__uniq" },
	/* The versions of target_clones. */
	{ .word = "default" },
	{ .word = "arch_", .is_prefix = true },
	{ .word = "avx", .is_prefix = true },
	{ .word = "sse", .is_prefix = true },
};

static const Suffix *find_suffix(const char *word, size_t length)
{
	for (size_t i = 0; i < G_N_ELEMENTS(clone_suffixes); i++) {
		const Suffix *suffix = &clone_suffixes[i];
		size_t wanted = strlen(suffix->word);

		if ((suffix->is_prefix ? length >= wanted : length == wanted) &&
		    memcmp(word, suffix->word, wanted) == 0)
			return suffix;
	}
	return NULL;
}

/* The dot before the last word of the first @length bytes. Rust spells :: as two dots. */
static const char *find_last_dot(const char *symbol, size_t length)
{
	const char *dot = memrchr(symbol, '.', length);

	return dot && dot > symbol && dot[-1] != '.' && dot + 1 < symbol + length ? dot : NULL;
}

KerfSymbolParts kerf_symbol_split(const char *symbol)
{
	KerfSymbolParts parts = { .length = strcspn(symbol, "@"), .kept = "" };
	const char *dot;

	if (symbol[parts.length]) {
		parts.kept = symbol + parts.length;
		parts.kept_length = strlen(parts.kept);
		return parts;
	}
	while ((dot = find_last_dot(symbol, parts.length))) {
		const char *word = dot + 1, *end = symbol + parts.length;
		const Suffix *suffix = find_suffix(word, end - word);

		if (suffix) {
			parts.flags |= suffix->flags;
			parts.has_own_signature |= suffix->has_own_signature;
		} else if (g_str_has_prefix(word, "_omp_")) {
			parts.kept = dot;
			parts.kept_length = end - dot;
			if (*end == '.' && g_ascii_isdigit(end[1]))
				parts.kept_length += 1 + strspn(end + 1, "0123456789");
		} else if (word + strspn(word, "0123456789") != end) {
			break;
		}
		parts.length = dot - symbol;
	}
	return parts;
}

bool kerf_symbol_is_mangled(const char *symbol)
{
	return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

const char *kerf_symbol_find_module_procedure(const char *symbol)
{
	if (symbol[0] != '_' || symbol[1] != '_' || !g_ascii_islower(symbol[2]))
		return NULL;

	/* The module's name is in lower case, so the marker holds the first capital. */
	const char *marker = symbol + strspn(symbol, "abcdefghijklmnopqrstuvwxyz0123456789_.$");

	return g_str_has_prefix(marker - 1, "_MOD_") && marker[4] ? marker + 4 : NULL;
}

typedef struct {
	GString *name;
	jmp_buf too_long;
} Output;

static void append_piece(const char *piece, size_t length, void *data)
{
	Output *output = data;

	if (output->name->len + length > MAX_NAME_LENGTH)
		longjmp(output->too_long, 1);
	g_string_append_len(output->name, piece, length);
}

static bool run_demangler(typeof(rust_demangle_callback) demangler, const char *symbol, int options,
			  GString *name)
{
	Output output = { .name = name };

	g_string_truncate(name, 0);
	if (setjmp(output.too_long))
		return false;
	return demangler(symbol, options, append_piece, &output) && name->len;
}

static bool demangle_mangled(char *symbol, GString *name)
{
	/* Rust's older scheme is valid C++ too, so it goes first. */
	if (run_demangler(rust_demangle_callback, symbol, 0, name))
		return true;

	/* Coroutines and the like have suffixes that tell their pieces apart. */
	const char *suffix = strchrnul(symbol, '.');

	if (!run_demangler(cplus_demangle_v3_callback, symbol, DMGL_NO_RECURSE_LIMIT, name))
		return false;
	kerf_name_drop_abi_tags(name);
	kerf_name_drop_parameters(name);
	g_string_append(name, suffix);
	return true;
}

void kerf_symbol_demangle(const char *symbol, size_t length, GString *name)
{
	const char *procedure = kerf_symbol_find_module_procedure(symbol);

	if (kerf_symbol_is_mangled(symbol) && length <= MAX_SYMBOL_LENGTH) {
		g_autofree char *copy = g_strndup(symbol, length);

		if (demangle_mangled(copy, name))
			return;
	}
	g_string_truncate(name, 0);
	if (procedure && procedure < symbol + length) {
		g_string_append_len(name, symbol + 2, procedure - strlen("_MOD_") - (symbol + 2));
		g_string_append(name, "::");
		g_string_append_len(name, procedure, symbol + length - procedure);
	} else {
		g_string_append_len(name, symbol, length);
	}
}
