/* One decoded instruction, with just what hooking needs to know about it. Not thread-safe. */
#pragma once

#include "arch/code.h"

typedef enum {
	KERF_X86_OTHER,
	KERF_X86_CALL,
	KERF_X86_JUMP, /* unconditional */
	KERF_X86_RETURN,
	KERF_X86_LEA,
	KERF_X86_LOAD, /* a mov of 64 bits from its memory operand */
	KERF_X86_ENDBR,
	KERF_X86_PADDING,
} KerfX86Operation;

/* What follows from the bytes before an instruction's displacement and immediates. */
typedef struct {
	uint8_t operation;
	uint8_t length;
	uint8_t opcode;
	uint8_t modrm_offset;
	uint8_t field_offset,
		field_size; /* of a direct branch's distance, or else the displacement */
	bool is_direct_branch : 1;
	bool is_rip_relative : 1;
	bool is_indexed : 1;
	bool is_on_frame : 1; /* its memory operand is rbp and a displacement */
	bool is_on_stack : 1; /* its memory operand is based on rsp */
} KerfX86Form;

typedef struct {
	KerfX86Form form;
	const uint8_t *bytes;
	uint64_t address, end;
	int64_t field; /* 0 unless it has 1 or 4 bytes */
} KerfInstruction;

bool kerf_x86_decode(KerfCode code, uint64_t address, KerfInstruction *instruction);

/* Where a direct branch, or a rip-relative operand, leads. */
static inline uint64_t kerf_x86_get_target(const KerfInstruction *instruction)
{
	return instruction->end + instruction->field;
}

/* Whether the instruction sends control, or takes an address, somewhere known. */
bool kerf_x86_get_branch(const KerfInstruction *instruction, KerfBranch *branch);

bool kerf_x86_is_system_call(const KerfInstruction *instruction);
