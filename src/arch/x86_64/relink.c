#include "arch/relink.h"

#include <Zydis/Zydis.h>
#include <string.h>

enum {
	OPCODE_CALL = 0xe8,
	OPCODE_JMP = 0xe9,
	OPCODE_ESCAPE = 0x0f,
	OPCODE_JCC = 0x80,    /* after the escape; the low four bits are the condition */
	OPCODE_MOVUPS = 0x10, /* movupd too; the low bit makes it a store */
	PREFIX_MOVDQA = 0x66,
	PREFIX_MOVDQU = 0xf3,
	SWAP_THOSE_PREFIXES = 3, /* as VEX and EVEX pack them into two bits */
	MOD_REGISTER = 3,
	DTV_ENTRY_SIZE = 16,
};

/* Each ends with the words that are filled in. The guard copies 256 bytes of stack arguments. */
__asm__(".section .rodata\n"
	"far_jump:\n"
	"	jmp *1f(%rip)\n"
	"	ud2\n"
	"1:	.quad 0\n"
	"guard:\n"
	"	push %rbp\n"
	"	mov %rsp, %rbp\n"
	"	sub $592, %rsp\n"
	"	.irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
	"	movups %xmm\\n, 256 + 16 * \\n(%rsp)\n"
	"	.endr\n"
	"	.irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
	"	movups 16 + 16 * \\n(%rbp), %xmm15\n"
	"	movups %xmm15, 16 * \\n(%rsp)\n"
	"	.endr\n"
	"	.set slot, 512\n"
	"	.irp r,rax,rdx,rcx,rsi,rdi,r8,r9,r10,r11\n"
	"	mov %\\r, slot(%rsp)\n"
	"	.set slot, slot + 8\n"
	"	.endr\n"
	"	call *2f(%rip)\n"
	"	cmpb $0, 3f(%rip)\n"
	"	cmove 512(%rsp), %rax\n"
	"	cmpb $0, 3f + 1(%rip)\n"
	"	cmove 520(%rsp), %rdx\n"
	"	.irp n,0,1\n"
	"	cmpb $0, 3f + 2 + \\n(%rip)\n"
	"	jne 1f\n"
	"	movups 256 + 16 * \\n(%rsp), %xmm\\n\n"
	"1:\n"
	"	.endr\n"
	"	.irp n,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
	"	movups 256 + 16 * \\n(%rsp), %xmm\\n\n"
	"	.endr\n"
	"	.set slot, 528\n"
	"	.irp r,rcx,rsi,rdi,r8,r9,r10,r11\n"
	"	mov slot(%rsp), %\\r\n"
	"	.set slot, slot + 8\n"
	"	.endr\n"
	"	leave\n"
	"	ret\n"
	"2:	.quad 0\n"
	"3:	.quad 0\n"
	"guard_end:\n"
	".previous\n");

extern const uint8_t far_jump[] G_GNUC_INTERNAL, guard[] G_GNUC_INTERNAL,
	guard_end[] G_GNUC_INTERNAL;

void kerf_arch_encode_far_jump(uint8_t *at, uint64_t target)
{
	memcpy(at, far_jump, KERF_ARCH_FAR_JUMP_SIZE - sizeof(target));
	memcpy(at + KERF_ARCH_FAR_JUMP_SIZE - sizeof(target), &target, sizeof(target));
}

bool kerf_arch_relocates_branch(const Elf64_Rela *relocation, const uint8_t *code)
{
	uint64_t at = relocation->r_offset;

	if (ELF64_R_TYPE(relocation->r_info) != R_X86_64_PC32)
		return ELF64_R_TYPE(relocation->r_info) == R_X86_64_PLT32;
	return (at >= 1 && (code[at - 1] == OPCODE_CALL || code[at - 1] == OPCODE_JMP)) ||
	       (at >= 2 && code[at - 2] == OPCODE_ESCAPE && (code[at - 1] & 0xf0) == OPCODE_JCC);
}

bool kerf_arch_relocates_address(const Elf64_Rela *relocation)
{
	switch (ELF64_R_TYPE(relocation->r_info)) {
	case R_X86_64_PC32:
		return relocation->r_addend == -(int64_t)sizeof(uint32_t);
	case R_X86_64_32:
	case R_X86_64_32S:
	case R_X86_64_64:
		return !relocation->r_addend;
	default:
		return false;
	}
}

void kerf_arch_relocate_as_offset(Elf64_Rela *relocation)
{
	uint32_t type = ELF64_R_TYPE(relocation->r_info);

	type = type == R_X86_64_TPOFF32    ? R_X86_64_32S
	       : type == R_X86_64_GOTTPOFF ? R_X86_64_GOTPCREL
					   : type;
	relocation->r_info = ELF64_R_INFO(ELF64_R_SYM(relocation->r_info), type);
}

static void unalign_move(const ZydisDecodedInstruction *decoded, uint8_t *bytes)
{
	const ZydisDecodedInstructionRaw *raw = &decoded->raw;

	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_MOVAPS:
	case ZYDIS_MNEMONIC_MOVAPD:
	case ZYDIS_MNEMONIC_VMOVAPS:
	case ZYDIS_MNEMONIC_VMOVAPD:
		bytes[raw->modrm.offset - 1] = OPCODE_MOVUPS | (decoded->opcode & 1);
		break;
	case ZYDIS_MNEMONIC_MOVDQA:
		for (unsigned i = 0; i < raw->prefix_count; i++)
			if (bytes[i] == PREFIX_MOVDQA)
				bytes[i] = PREFIX_MOVDQU;
		break;
	case ZYDIS_MNEMONIC_VMOVDQA:
		bytes[raw->vex.offset + raw->vex.size - 1] ^= SWAP_THOSE_PREFIXES;
		break;
	case ZYDIS_MNEMONIC_VMOVDQA32:
	case ZYDIS_MNEMONIC_VMOVDQA64:
		bytes[raw->evex.offset + 2] ^= SWAP_THOSE_PREFIXES;
		break;
	default:
		break;
	}
}

void kerf_arch_unalign_moves(uint8_t *code, size_t size)
{
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (size_t at = 0; ZYAN_SUCCESS(
		     ZydisDecoderDecodeInstruction(&decoder, NULL, code + at, size - at, &decoded));
	     at += decoded.length)
		if (decoded.raw.modrm.mod != MOD_REGISTER)
			unalign_move(&decoded, code + at);
}

uint64_t kerf_arch_locate_tls_table(uint64_t thread_pointer)
{
	return thread_pointer + sizeof(uint64_t);
}

uint64_t kerf_arch_locate_tls_entry(uint64_t table, uint64_t module)
{
	return table + module * DTV_ENTRY_SIZE;
}

static void spread(void *mask, size_t size, uint32_t bits)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)mask)[i] = bits >> i & 1 ? UINT8_MAX : 0;
}

struct kerf_arch_outcome kerf_arch_mask_outcome(const uint32_t integers[2],
						const uint32_t vectors[2], unsigned long_doubles)
{
	struct kerf_arch_outcome mask;

	memset(&mask, UINT8_MAX, sizeof(mask));
	spread(&mask.rax, sizeof(mask.rax), integers[0]);
	spread(&mask.rdx, sizeof(mask.rdx), integers[1]);
	spread(mask.ymm0, sizeof(mask.ymm0), vectors[0]);
	spread(mask.xmm1, sizeof(mask.xmm1), vectors[1]);
	for (unsigned i = 0; i < G_N_ELEMENTS(mask.st); i++)
		spread(mask.st[i], sizeof(mask.st[i]), i < long_doubles ? UINT32_MAX : 0);
	return mask;
}

GBytes *kerf_arch_make_guard(uint64_t target, const struct kerf_arch_outcome *result)
{
	static const uint8_t none[sizeof(result->ymm0)];
	const struct {
		uint64_t target;
		bool is_result[8];
	} words = { target,
		    { result->rax, result->rdx,
		      memcmp(result->ymm0, none, sizeof(result->ymm0)) != 0,
		      memcmp(result->xmm1, none, sizeof(result->xmm1)) != 0 } };
	size_t size = (uintptr_t)guard_end - (uintptr_t)guard;
	uint8_t *code = g_memdup2(guard, size);

	memcpy(code + size - sizeof(words), &words, sizeof(words));
	return g_bytes_new_take(code, size);
}
