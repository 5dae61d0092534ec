/* One decoded instruction, with just what hooking needs to know about it. */
#pragma once

#include <Zydis/Zydis.h>

#include "arch/code.h"

typedef struct {
	ZydisDecodedInstruction raw;
	const uint8_t *bytes;
	uint64_t address, end;
	uint64_t target; /* of a direct branch or a rip-relative operand */
	bool is_direct_branch;
	bool is_rip_relative;
	bool is_call;
	bool is_jump; /* unconditional */
} KerfInstruction;

bool kerf_x86_decode(KerfCode code, uint64_t address, KerfInstruction *instruction);

/* Whether the instruction sends control, or takes an address, somewhere known. */
bool kerf_x86_get_branch(const KerfInstruction *instruction, KerfBranch *branch);
