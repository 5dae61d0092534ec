/* Compiles .eh_frame into the rows that Kerf's stack walker searches. */
#pragma once

#include "binary/binary.h"
#include "wire/unwind.h"

/* Returns a struct kerf_wire_unwind_table with its rows. */
GBytes *kerf_unwind_compile(KerfBinary *binary);
/* The same for just the function at @address. NULL if it has no FDE. */
GBytes *kerf_unwind_compile_function(KerfBinary *binary, uint64_t address);

/* The loader's first instructions, where every start-up stack ends, have no FDE or symbol. */
bool kerf_unwind_is_loader_start(KerfBinary *binary, uint64_t address);
