/* What linking new code into a running program needs from the CPU. */
#pragma once

#include <elf.h>
#include <glib.h>

#include "arch/context.h"

#define KERF_ARCH_FAR_JUMP_SIZE 16
/* How the compiler is to reach thread-local variables, so that their relocations can be rewritten.
 */
#define KERF_ARCH_TLS_FLAG "-ftls-model=initial-exec"

/* Writes a jump to @target, which may be anywhere. */
void kerf_arch_encode_far_jump(uint8_t *at, uint64_t target);

/* Whether it is that of a direct call or jump in @code, the bytes of its section. */
bool kerf_arch_relocates_branch(const Elf64_Rela *relocation, const uint8_t *code);
/* Whether it takes the very address of its symbol, with no table between. */
bool kerf_arch_relocates_address(const Elf64_Rela *relocation);
/* Makes one of a thread-local variable work for an absolute symbol, its distance from the thread
 * pointer. */
void kerf_arch_relocate_as_offset(Elf64_Rela *relocation);

/* Turns the vector moves that need an aligned address into those that take any, in place. */
void kerf_arch_unalign_moves(uint8_t *code, size_t size);

/* Where in the memory of its thread a module's TLS block is named, given the word at the address
 * before. */
uint64_t kerf_arch_locate_tls_table(uint64_t thread_pointer);
uint64_t kerf_arch_locate_tls_entry(uint64_t table, uint64_t module);

/* All ones in the bytes that a caller relies on. The arguments have a bit for each byte of a
 * result's registers. */
struct kerf_arch_outcome kerf_arch_mask_outcome(const uint32_t integers[2],
						const uint32_t vectors[2], unsigned long_doubles);

/*
 * Code that calls @target in place of a function. GCC lets callers rely on every register that they
 * can see the function leave alone, so this keeps all but those in the @result mask.
 */
GBytes *kerf_arch_make_guard(uint64_t target, const struct kerf_arch_outcome *result);
