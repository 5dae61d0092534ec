/*
 * What only a walk over a whole unit tells: which entry encloses which, where each function's
 * code is, and what was inlined. A unit is walked once, when first asked about.
 */
#pragma once

#include "binary/dwarf/units.h"

void kerf_survey_free(KerfSurvey *survey);

/* The subprogram whose code holds @address. */
bool kerf_scopes_find_function(KerfBinary *binary, uint64_t address, Dwarf_Die *function);
/* The namespace, type or function that encloses a function, type or namespace. */
bool kerf_scopes_find_parent(KerfBinary *binary, Dwarf_Die *die, Dwarf_Die *parent);
/* The name of the Fortran main program in the unit that holds @address, or NULL. */
const char *kerf_scopes_find_program_name(KerfBinary *binary, uint64_t address);

/* What became of one function of the source, within one unit. */
typedef struct {
	Dwarf_Die origin;
	uint64_t address; /* within an out-of-line copy, or 0 */
	GArray *inlined;  /* uint64_t: an address within the function around each inlined copy */
} KerfCopies;

/* The KerfCopies of each function that has code in @unit, by the addr of its origin. */
GHashTable *kerf_scopes_get_copies(KerfBinary *binary, KerfUnit *unit);
