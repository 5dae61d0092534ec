#include "arch/x86_64/decode.h"

#include <glib.h>
#include <string.h>

static const ZydisDecoder *get_decoder(void)
{
	static ZydisDecoder decoder;
	static gsize is_ready;

	if (g_once_init_enter(&is_ready)) {
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
		ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
		g_once_init_leave(&is_ready, 1);
	}
	return &decoder;
}

bool kerf_x86_decode(KerfCode code, uint64_t address, KerfInstruction *instruction)
{
	const ZydisDecodedInstruction *raw = &instruction->raw;
	uint64_t offset = address - code.address;

	if (offset >= code.size ||
	    !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(get_decoder(), NULL, code.bytes + offset,
							code.size - offset, &instruction->raw)))
		return false;
	instruction->bytes = code.bytes + offset;
	instruction->address = address;
	instruction->end = address + raw->length;
	instruction->is_call = raw->mnemonic == ZYDIS_MNEMONIC_CALL;
	instruction->is_jump = raw->mnemonic == ZYDIS_MNEMONIC_JMP;
	instruction->is_direct_branch = raw->raw.imm[0].is_relative;
	instruction->is_rip_relative = raw->attributes & ZYDIS_ATTRIB_HAS_MODRM &&
				       raw->raw.modrm.mod == 0 && raw->raw.modrm.rm == 5;
	instruction->target =
		instruction->end +
		(instruction->is_direct_branch ? raw->raw.imm[0].value.s : raw->raw.disp.value);
	return true;
}

bool kerf_x86_get_branch(const KerfInstruction *instruction, KerfBranch *branch)
{
	*branch = (KerfBranch){ instruction->address, instruction->target,
				KERF_BRANCH_ADDRESS_TAKEN };
	if (!instruction->is_direct_branch)
		return instruction->is_rip_relative &&
		       instruction->raw.mnemonic == ZYDIS_MNEMONIC_LEA;
	if (instruction->is_call)
		branch->kind = KERF_BRANCH_CALL;
	else
		branch->kind = instruction->is_jump ? KERF_BRANCH_JUMP : KERF_BRANCH_CONDITIONAL;
	return true;
}

void kerf_arch_visit_branches(KerfCode code, KerfBranchVisitor visit, void *data)
{
	uint64_t address = code.address;

	while (address - code.address < code.size) {
		KerfInstruction instruction;
		KerfBranch branch;

		if (!kerf_x86_decode(code, address, &instruction)) {
			address++;
			continue;
		}
		if (kerf_x86_get_branch(&instruction, &branch))
			visit(&branch, data);
		address = instruction.end;
	}
}

void kerf_arch_guess_branches(KerfCode code, const uint8_t *targets, KerfBranchVisitor visit,
			      void *data)
{
	/* The bytes of displacement that follow an opcode's last byte. */
	static const uint8_t displacement_size[256] = {
		[0x70 ... 0x7f] = 1, /* jcc */
		[0xe0 ... 0xe3] = 1, /* loop, jrcxz */
		[0xeb] = 1,          /* jmp */
		[0x80 ... 0x8f] = 4, /* jcc, after 0x0f */
		[0xe8 ... 0xe9] = 4, /* call, jmp */
	};

	/* The bytes are as good as random, so this loop selects where it could branch. */
	for (size_t at = 1; at + 1 < code.size; at++) {
		size_t size = displacement_size[code.bytes[at]];
		int32_t displacement = 0;
		uint64_t target;
		bool is_inside;

		if (at + 1 + sizeof(displacement) <= code.size)
			memcpy(&displacement, code.bytes + at + 1, sizeof(displacement));
		else
			displacement = code.bytes[at + 1];
		target = at + 1 + size + (size == 1 ? (int8_t)displacement : displacement);
		is_inside = (size != 0) & (target < code.size);
		target = is_inside ? target : 0;
		if (G_UNLIKELY(is_inside & targets[target / 8] >> target % 8))
			visit(&(KerfBranch){ .from = code.address + at,
					     .to = code.address + target },
			      data);
	}
}
