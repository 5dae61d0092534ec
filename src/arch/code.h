/* Reading machine code, to learn whether and how a function's start can be replaced by a jump. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "wire/unwind.h"

typedef struct {
	const uint8_t *bytes;
	uint64_t address;
	size_t size;
} KerfCode;

typedef enum {
	KERF_BRANCH_CALL,
	KERF_BRANCH_JUMP,
	KERF_BRANCH_CONDITIONAL,
	KERF_BRANCH_ADDRESS_TAKEN,
} KerfBranchKind;

typedef struct {
	uint64_t from, to;
	KerfBranchKind kind;
} KerfBranch;

typedef void (*KerfBranchVisitor)(const KerfBranch *branch, void *data);

/* Lends the module's bytes from @address on. Their size is 0 where it has none. */
typedef KerfCode (*KerfCodeReader)(uint64_t address, void *data);

/* The instructions that move to a stub, so that a jump can take their place. */
typedef struct {
	uint64_t entry; /* the function's; a branch-target marker may lie between it and @moved */
	KerfCode moved;
	/* Other code must not branch to any address after the jump's own and before this one. */
	uint64_t guarded_end;
	bool reads_return_address; /* as __builtin_return_address does: a thunk would mislead it */
} KerfDisplacement;

/* Decodes @code from its start and visits each direct branch. */
void kerf_arch_visit_branches(KerfCode code, KerfBranchVisitor visit, void *data);

/* A bit for each of @count addresses from @first on. */
typedef struct {
	uint8_t *bits;
	uint64_t first, count;
} KerfAddressSet;

/*
 * Visits whatever looks like a direct branch to one of @targets, at any byte of @code, which lies
 * within their range. Far quicker than decoding, and misses none.
 */
void kerf_arch_guess_branches(KerfCode code, KerfAddressSet targets, KerfBranchVisitor visit,
			      void *data);

typedef struct {
	KerfCode code;
	size_t padding;                              /* bytes after it, before the next function */
	const struct kerf_wire_unwind_table *frames; /* NULL if it has no unwind entry */
	KerfCodeReader read;                         /* for its jump tables */
	void *data;
} KerfFunctionCode;

/* Chooses what to move out of the @whole. Returns NULL, or why nothing can be moved safely. */
const char *kerf_arch_displace(const KerfFunctionCode *whole, KerfDisplacement *displacement);

/* A quick look, which errs towards yes. */
bool kerf_arch_may_make_system_call(KerfCode code);

/* @window can make way for a jump, and holds a system call. It is empty at a call that has none. */
typedef void (*KerfWindowVisitor)(KerfCode window, void *data);

/* Visits each system call of @function from the address @from on. Windows do not overlap. */
void kerf_arch_visit_system_calls(KerfCode function, uint64_t from, KerfWindowVisitor visit,
				  void *data);

/* Appends to @starts, of uint64_t, the address of each instruction. */
void kerf_arch_list_instructions(KerfCode code, GArray *starts);

/* Where a probe keeps its value. */
typedef struct {
	bool is_constant;
	int32_t number; /* the constant, or the port's number for a register */
} KerfOperand;

/* Whether @code starts with the NOP of <kerf/probe.h>. */
bool kerf_arch_is_probe(KerfCode code);
/* Reads an operand as the assembler wrote it, in either syntax. */
bool kerf_arch_parse_operand(const char *text, KerfOperand *operand);
