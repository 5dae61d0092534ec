/* All that this module knows of the CPU: how arguments are passed, and what a PLT stub looks like.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/cursor.h"
#include "binary/source.h"

#define KERF_ABI_NAME "x86-64"
#define KERF_ABI_TLS_MODULE R_X86_64_DTPMOD64
#define KERF_ABI_TLS_OFFSET R_X86_64_TPOFF64

bool kerf_abi_is_native(const GElf_Ehdr *header);

/* The size of each stub in a PLT section with these contents. */
size_t kerf_abi_get_stub_size(KerfCursor section);
/* The address of the word through which the stub at @address jumps. */
bool kerf_abi_decode_stub(KerfCursor code, uint64_t address, uint64_t *slot);

/* What the arguments so far have used up. Slots are numbered as in KerfArgument. */
typedef struct {
	bool is_rust;
	unsigned integers, vectors, stack_words;
} KerfAbiCall;

/* Starts a call, which spends a register if @result (or NULL) is returned through memory. */
KerfAbiCall kerf_abi_begin_call(Dwarf_Die *result, bool is_rust);
/*
 * Passes the next argument, of @type, or a plain word if that is NULL. Returns whether it is of
 * the integer class, and then sets @slot to where its first integer word goes.
 */
bool kerf_abi_pass(KerfAbiCall *call, Dwarf_Die *type, unsigned *slot);

/* The slot of a DWARF register, if arguments arrive in it. */
bool kerf_abi_find_register_slot(unsigned dwarf_register, unsigned *slot);
/* The slot at @offset from the canonical frame address, if the caller owns that word. */
bool kerf_abi_find_stack_slot(int64_t offset, unsigned *slot);

/* @type is NULL for a function that returns nothing. */
KerfResultBytes kerf_abi_locate_result(Dwarf_Die *type);
