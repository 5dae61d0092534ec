/* From a symbol to the name in the source, as far as the symbol alone tells. */
#pragma once

#include "binary/binary.h"

/* A symbol less the suffixes that compilers add. */
typedef struct {
	size_t length;    /* of the function's own symbol */
	const char *kept; /* a suffix that stays in the name, such as ._omp_fn.0 or @plt */
	size_t kept_length;
	KerfFunctionFlags flags;
	bool has_own_signature; /* a clone that need not take the declared arguments */
} KerfSymbolParts;

KerfSymbolParts kerf_symbol_split(const char *symbol);

/* Whether @symbol is mangled as C++ or Rust. */
bool kerf_symbol_is_mangled(const char *symbol);
/* The procedure's name within gfortran's __module_MOD_procedure, or NULL for any other symbol. */
const char *kerf_symbol_find_module_procedure(const char *symbol);

/* Sets @name from the first @length bytes of @symbol. What cannot be demangled stays as it is. */
void kerf_symbol_demangle(const char *symbol, size_t length, GString *name);
