/* The function of the source that an entry is a copy of: its name, and where it is defined. */
#pragma once

#include "binary/dwarf/units.h"

/* The name of a subprogram or inlined subroutine in @unit, as its symbol would be printed. */
const char *kerf_origin_get_name(KerfBinary *binary, KerfUnit *unit, Dwarf_Die *die);

/* The symbol that the function has or would have, or NULL if DWARF does not say. */
const char *kerf_origin_get_linkage_name(Dwarf_Die *die);

/* The file of its definition, or NULL, and the line. */
const char *kerf_origin_get_definition(KerfBinary *binary, Dwarf_Die *die, unsigned *line);
