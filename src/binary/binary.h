/*
 * One ELF program or library: its layout and its functions. Addresses here are the file's own
 * (what readelf shows), before any load bias. Opening is cheap: symbols are read on first use, and
 * DWARF only through source.h. The file is untrusted. Not thread-safe.
 */
#pragma once

#include <glib.h>
#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct KerfBinary KerfBinary;

typedef struct {
	const char *path;
	const char *name;     /* the module's name: its soname, or else the base name of @path */
	const char *build_id; /* in hex, or NULL */
	uint64_t start, end;  /* of all loaded segments */
	uint64_t code_start, code_end; /* of the executable ones */
	uint64_t dynamic;              /* the address of PT_DYNAMIC, or 0 */
	uint64_t entry;
	bool has_interpreter; /* false for static programs, static PIE too */
	bool is_go;
	bool has_text_relocations;
} KerfBinaryInfo;

typedef enum {
	KERF_FUNCTION_COLD = 1 << 0, /* a .cold fragment: entered by a jump, never called */
	KERF_FUNCTION_PART =
		1 << 1,             /* a .part clone: the rest of a function whose head was split */
	KERF_FUNCTION_PLT = 1 << 2, /* a linker's stub */
	KERF_FUNCTION_IFUNC = 1 << 3, /* the resolver of an indirect function */
} KerfFunctionFlags;

typedef struct {
	uint64_t address;
	uint64_t size;
	const char *symbol; /* the best of its aliases, mangled; NULL if only .eh_frame knows it */
	KerfFunctionFlags flags;
} KerfFunction;

/*
 * Opens a 64-bit ELF file of this machine's kind. The module is named after @run_as if that is
 * given and it has no soname. @debug_dirs (NULL-terminated, or NULL) are searched for its separate
 * debug file, besides the system's places and DEBUGINFOD_URLS. The binary stays usable after its
 * file is deleted or replaced.
 */
KerfBinary *kerf_binary_open(const char *path, const char *run_as, const char *const *debug_dirs,
			     GError **error);
/* The kernel's vdso, read from this process and named "linux-vdso.so.1". */
KerfBinary *kerf_binary_open_vdso(GError **error);
void kerf_binary_free(KerfBinary *binary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfBinary, kerf_binary_free)

const KerfBinaryInfo *kerf_binary_get_info(const KerfBinary *binary);
Elf *kerf_binary_get_elf(const KerfBinary *binary);

/* The file's bytes from @address to the end of its segment, or NULL. */
const uint8_t *kerf_binary_get_bytes(const KerfBinary *binary, uint64_t address, size_t *size);

/* Where the first executable segment at or after @address starts; UINT64_MAX if there is none. */
uint64_t kerf_binary_find_code(const KerfBinary *binary, uint64_t address);

/* The load bias, given that the executable pages from file @offset were mapped at @mapped_at. */
bool kerf_binary_find_bias(const KerfBinary *binary, uint64_t mapped_at, uint64_t offset,
			   uint64_t *bias);

/* Every function, from symbols and .eh_frame, sorted by address, never overlapping; not NULL. */
const KerfFunction *kerf_binary_get_functions(KerfBinary *binary, size_t *count);
/* The function that holds @address, or NULL: never merely the nearest. */
const KerfFunction *kerf_binary_find_function(KerfBinary *binary, uint64_t address);
/* Whether it has more names than its exports: a .symtab, here or in a debug file. */
bool kerf_binary_has_symbols(KerfBinary *binary);

/* Whether it is linked with a library whose name starts with @prefix. */
bool kerf_binary_needs(const KerfBinary *binary, const char *prefix);

bool kerf_binary_imports(const KerfBinary *binary, const char *symbol);

/* The address and size of an exported function. Reads only .dynsym, so it is quick. */
bool kerf_binary_find_export(const KerfBinary *binary, const char *symbol, KerfFunction *function);

/*
 * The name that Kerf prints, which is always a valid site: demangled, with no parameters, clone
 * suffix or hash, or MODULE+0xADDRESS. Equal names of one binary are the same pointer.
 */
const char *kerf_binary_get_function_name(KerfBinary *binary, const KerfFunction *function);
