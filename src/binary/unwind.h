/* Compiles .eh_frame into the rows that Kerf's stack walker searches. */
#pragma once

#include "binary/binary.h"
#include "wire/unwind.h"

/* Returns a struct kerf_wire_unwind_table with its rows. */
GBytes *kerf_unwind_compile(KerfBinary *binary);

/* False if the table shows that at @address the stack's top is not a return address. */
bool kerf_unwind_is_call_entry(KerfBinary *binary, uint64_t address);
