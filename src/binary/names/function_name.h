/* The names that Kerf prints, where the symbol alone does not tell: Fortran's need the binary. */
#pragma once

#include "binary/private.h"

/* Sets @name to the printed name of @symbol, which is one of the symbols at @address. */
void kerf_name_format(KerfBinary *binary, const char *symbol, uint64_t address, GString *name);

/* Whether nothing rules out that @symbol, at @address, is a Fortran procedure. */
bool kerf_name_may_be_fortran(KerfBinary *binary, const char *symbol, uint64_t address);
