#include "arch/x86_64/decode.h"

#include <Zydis/Zydis.h>
#include <glib.h>
#include <string.h>

#define OPCODE_LOAD 0x8b
#define RSP 4
#define RBP 5
#define MAX_NODES 0x4000
#define MAX_FORMS 0x8000
#define IS_FORM 0x8000

/*
 * Zydis takes over 100 ns for an instruction, and a large binary has millions. They come in few
 * forms, though, so each is decoded once and then found by its leading bytes in this trie.
 */
static struct {
	uint16_t next[MAX_NODES][256]; /* 0, a node, or IS_FORM and a form */
	KerfX86Form forms[MAX_FORMS];
	unsigned node_count, form_count;
} known;

static KerfX86Operation get_operation(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
		return decoded->opcode == OPCODE_LOAD && decoded->raw.rex.W ? KERF_X86_LOAD
									    : KERF_X86_OTHER;
	case ZYDIS_MNEMONIC_CALL:
		return KERF_X86_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return KERF_X86_JUMP;
	case ZYDIS_MNEMONIC_RET:
		return KERF_X86_RETURN;
	case ZYDIS_MNEMONIC_LEA:
		return KERF_X86_LEA;
	case ZYDIS_MNEMONIC_ENDBR64:
		return KERF_X86_ENDBR;
	case ZYDIS_MNEMONIC_NOP:
	case ZYDIS_MNEMONIC_INT3:
		return KERF_X86_PADDING;
	default:
		return KERF_X86_OTHER;
	}
}

static void remember(const uint8_t *bytes, size_t count, KerfX86Form form)
{
	uint16_t *entry = &known.next[0][bytes[0]];

	if (known.node_count + count >= MAX_NODES || known.form_count == MAX_FORMS)
		return;
	for (size_t i = 1; i < count; i++) {
		if (!*entry)
			*entry = ++known.node_count;
		entry = &known.next[*entry][bytes[i]];
	}
	known.forms[known.form_count] = form;
	*entry = IS_FORM | known.form_count++;
}

static bool learn_form(const uint8_t *bytes, size_t size, KerfX86Form *form)
{
	ZydisDecodedInstruction decoded;
	const ZydisDecodedInstructionRaw *raw = &decoded.raw;
	ZydisDecoder decoder;
	bool is_branch, has_sib;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &decoded)))
		return false;
	is_branch = raw->imm[0].is_relative;
	has_sib = decoded.attributes & ZYDIS_ATTRIB_HAS_SIB;
	*form = (KerfX86Form){
		.operation = get_operation(&decoded),
		.length = decoded.length,
		.opcode = decoded.opcode,
		.modrm_offset = raw->modrm.offset,
		.field_offset = is_branch ? raw->imm[0].offset : raw->disp.offset,
		.field_size = (is_branch ? raw->imm[0].size : raw->disp.size) / 8,
		.is_direct_branch = is_branch,
		.is_rip_relative = decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM && raw->disp.size &&
				   raw->modrm.mod == 0 && raw->modrm.rm == RBP,
		.is_indexed = has_sib && (raw->sib.index != RSP || raw->rex.X),
		.is_on_frame =
			raw->disp.size && raw->modrm.mod && raw->modrm.rm == RBP && !raw->rex.B,
		.is_on_stack = has_sib && raw->sib.base == RSP && !raw->rex.B,
	};
	/* 3DNow! has its opcode after the displacement, so leading bytes do not settle it. */
	if (decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW)
		return true;
	remember(bytes,
		 raw->disp.size     ? raw->disp.offset
		 : raw->imm[0].size ? raw->imm[0].offset
				    : decoded.length,
		 *form);
	return true;
}

static bool find_form(const uint8_t *bytes, size_t size, KerfX86Form *form)
{
	uint16_t entry = 0;

	for (size_t i = 0; i < size; i++) {
		entry = known.next[entry][bytes[i]];
		if (!entry)
			return learn_form(bytes, size, form);
		if (entry & IS_FORM) {
			*form = known.forms[entry & ~IS_FORM];
			return form->length <= size;
		}
	}
	return false;
}

bool kerf_x86_decode(KerfCode code, uint64_t address, KerfInstruction *instruction)
{
	const KerfX86Form *form = &instruction->form;
	uint64_t offset = address - code.address;
	int32_t field = 0;

	if (offset >= code.size ||
	    !find_form(code.bytes + offset, code.size - offset, &instruction->form))
		return false;
	instruction->bytes = code.bytes + offset;
	instruction->address = address;
	instruction->end = address + form->length;
	if (form->field_size == sizeof(field))
		memcpy(&field, instruction->bytes + form->field_offset, sizeof(field));
	instruction->field =
		form->field_size == 1 ? (int8_t)instruction->bytes[form->field_offset] : field;
	return true;
}

bool kerf_x86_get_branch(const KerfInstruction *instruction, KerfBranch *branch)
{
	const KerfX86Form *form = &instruction->form;

	*branch = (KerfBranch){ instruction->address, kerf_x86_get_target(instruction),
				KERF_BRANCH_ADDRESS_TAKEN };
	if (!form->is_direct_branch)
		return form->is_rip_relative && form->operation == KERF_X86_LEA;
	if (form->operation == KERF_X86_CALL)
		branch->kind = KERF_BRANCH_CALL;
	else
		branch->kind = form->operation == KERF_X86_JUMP ? KERF_BRANCH_JUMP
								: KERF_BRANCH_CONDITIONAL;
	return true;
}
