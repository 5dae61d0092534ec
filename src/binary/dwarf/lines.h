/*
 * A unit's line table, streamed. libdw sorts all rows by address, which mixes those of discarded
 * functions in with real code, and it keeps every table that it has read.
 */
#pragma once

#include "binary/dwarf/units.h"

/* The code of one line. It is empty where several lines start at one instruction. */
typedef struct {
	uint64_t start, end;
	uint64_t file;
	unsigned line;
} KerfLineRow;

typedef void (*KerfLineVisitor)(const KerfLineRow *row, void *data);

void kerf_lines_visit(KerfBinary *binary, KerfUnit *unit, KerfLineVisitor visit, void *data);

/* The normalised path that the unit numbers @file, or NULL. */
const char *kerf_lines_get_file(KerfBinary *binary, KerfUnit *unit, uint64_t file);
size_t kerf_lines_count_files(KerfBinary *binary, KerfUnit *unit);
/* The path in an attribute such as DW_AT_decl_file, which may be NULL. */
const char *kerf_lines_get_attribute_file(KerfBinary *binary, Dwarf_Attribute *attribute);

/* Removes "." and resolves "..", without asking the file system. The caller frees the result. */
char *kerf_path_normalise(const char *path);
