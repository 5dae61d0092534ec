/* A binary's DWARF, and its compilation units by address. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "binary/private.h"

/* Deeper trees of entries are taken to be damaged. */
#define KERF_DWARF_MAX_DEPTH 1000

typedef struct KerfSurvey KerfSurvey;

typedef struct {
	Dwarf_Die skeleton; /* has the ranges and the line table */
	Dwarf_Die root;     /* has the children: the same, unless the DWARF is split */
	bool has_root;
	GPtrArray *files;   /* see lines.h */
	KerfSurvey *survey; /* see scopes.h */
} KerfUnit;

struct KerfDwarf {
	Dwarf *dwarf;
	Elf *shared_elf; /* what dwz moved out */
	Dwarf *shared;
	GPtrArray *units;        /* KerfUnit: all that were seen, partial ones too */
	GHashTable *units_by_cu; /* Dwarf_CU -> KerfUnit */
	GArray *ranges;          /* which unit has which code */
	GHashTable *origins;     /* see origin.h */
	GHashTable *aliases;
};

typedef enum {
	KERF_LANGUAGE_OTHER,
	KERF_LANGUAGE_C,
	KERF_LANGUAGE_FORTRAN,
	KERF_LANGUAGE_RUST,
	KERF_LANGUAGE_ASSEMBLY,
} KerfLanguage;

/* NULL if the binary has none. The first call is slow where sections are compressed. */
KerfDwarf *kerf_dwarf_get(KerfBinary *binary);
void kerf_dwarf_free(KerfDwarf *dwarf);

/* The unit whose code holds @address, or NULL. */
KerfUnit *kerf_unit_find(KerfBinary *binary, uint64_t address);
/* The unit of an entry or an attribute, or NULL if it is damaged. */
KerfUnit *kerf_unit_get(KerfBinary *binary, Dwarf_CU *cu);
Dwarf_Die *kerf_unit_get_root(KerfBinary *binary, KerfUnit *unit);
/* The units that hold code. The caller frees the array. */
GPtrArray *kerf_unit_list(KerfBinary *binary);

/* Linkers move the ranges of the functions that they discard to about address 0. */
static inline bool kerf_dwarf_is_live(const KerfBinary *binary, uint64_t start)
{
	return start >= sizeof(Elf64_Ehdr) && kerf_binary_is_code(binary, start);
}

/* The clauses of a for loop that sets the Dwarf_Die @child to each child of @parent. */
#define KERF_EACH_CHILD(child, parent)                                                             \
	bool child##_exists = dwarf_child(parent, &child) == 0;                                    \
	child##_exists;                                                                            \
	child##_exists = dwarf_siblingof(&child, &child) == 0

/* These also look in the entry's abstract origin and declaration. */
const char *kerf_die_get_string(Dwarf_Die *die, unsigned attribute);
uint64_t kerf_die_get_number(Dwarf_Die *die, unsigned attribute);
bool kerf_die_get_flag(Dwarf_Die *die, unsigned attribute);

/* The last entry in the chain of @attribute from @die, which may be @die itself. */
Dwarf_Die kerf_die_follow(Dwarf_Die *die, unsigned attribute);
/* The language that @die was written in, which under LTO is not that of its unit. */
KerfLanguage kerf_die_get_language(Dwarf_Die *die);
