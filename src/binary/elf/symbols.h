/* The function symbols of .symtab and .dynsym. */
#pragma once

#include "binary/private.h"

typedef struct {
	KerfCursor entries, strings, versions;
} KerfSymbolTable;

KerfSymbolTable kerf_symbol_table_find_dynamic(const KerfBinary *binary);
/* Fills in @entry and returns its name, or NULL if there is no such entry. */
const char *kerf_symbol_table_get(const KerfSymbolTable *table, size_t index, Elf64_Sym *entry);

/* Every KerfSymbol, by address, with the alias that users know first. */
const GArray *kerf_symbols_get(KerfBinary *binary);
/* The best symbol at exactly @address, or NULL. */
const KerfSymbol *kerf_symbols_find(KerfBinary *binary, uint64_t address);
