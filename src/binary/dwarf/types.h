/* What a calling convention needs to know about a DWARF type. Types here have no typedef or const.
 */
#pragma once

#include "binary/dwarf/units.h"

typedef enum {
	KERF_SCALAR_INTEGER, /* pointers too */
	KERF_SCALAR_FLOAT,   /* vectors too */
	KERF_SCALAR_LONG_DOUBLE,
} KerfScalarKind;

typedef void (*KerfScalarVisitor)(KerfScalarKind kind, uint64_t offset, uint64_t size, void *data);

/* Sets @type to the type of @die, and returns it; NULL for void. They may be the same entry. */
Dwarf_Die *kerf_type_of(Dwarf_Die *die, Dwarf_Die *type);

uint64_t kerf_type_get_size(Dwarf_Die *type);
bool kerf_type_is_aggregate(Dwarf_Die *type);
bool kerf_type_is_pointer(Dwarf_Die *type);
bool kerf_type_is_reference(Dwarf_Die *type);
/* Whether it is an integer, character, boolean or enumeration. */
bool kerf_type_is_integer(Dwarf_Die *type, bool *is_signed);
/* Whether it is a C++ class that cannot be copied as bytes, and so never travels in registers. */
bool kerf_type_is_passed_by_address(Dwarf_Die *type);

/* Visits the scalars that make up @type. In a large one, only the first few hundred. */
void kerf_type_visit_scalars(Dwarf_Die *type, KerfScalarVisitor visit, void *data);
