/* The cache of instruction forms, against Zydis decoding every instruction afresh and in full. */
#include "arch/x86_64/decode.h"

#include <Zydis/Zydis.h>
#include <glib.h>
#include <link.h>

#include "unit.h"

#define MAX_LENGTH ZYDIS_MAX_INSTRUCTION_LENGTH

typedef struct {
	uint8_t length; /* 0 if the bytes are no instruction */
	bool is_direct_branch, is_rip_relative, is_listed;
	KerfBranchKind kind;
	uint64_t target;
	bool is_narrow; /* relative to eip, so the target wraps at 32 bits */
} Reading;

static KerfBranchKind kind_of(ZydisMnemonic mnemonic)
{
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		return KERF_BRANCH_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return KERF_BRANCH_JUMP;
	case ZYDIS_MNEMONIC_LEA:
		return KERF_BRANCH_ADDRESS_TAKEN;
	default:
		return KERF_BRANCH_CONDITIONAL;
	}
}

static Reading ask_zydis(KerfCode code)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;
	Reading reading = { 0 };

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(
		    ZydisDecoderDecodeFull(&decoder, code.bytes, code.size, &decoded, operands)))
		return reading;
	reading.length = decoded.length;
	for (int i = 0; i < decoded.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative)
			reading.is_direct_branch = true;
		else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
			 (operand->mem.base == ZYDIS_REGISTER_RIP ||
			  operand->mem.base == ZYDIS_REGISTER_EIP))
			reading.is_rip_relative = true;
		else
			continue;
		reading.is_narrow = reading.is_rip_relative && decoded.address_width == 32;
		assert_true(ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&decoded, operand, code.address,
								  &reading.target)));
	}
	reading.is_listed = reading.is_direct_branch ||
			    (reading.is_rip_relative && decoded.mnemonic == ZYDIS_MNEMONIC_LEA);
	if (reading.is_listed)
		reading.kind = kind_of(decoded.mnemonic);
	return reading;
}

static Reading ask_kerf(KerfCode code)
{
	KerfInstruction instruction;
	KerfBranch branch;
	Reading reading = { 0 };

	if (!kerf_x86_decode(code, code.address, &instruction))
		return reading;
	reading.length = instruction.end - code.address;
	reading.is_direct_branch = instruction.form.is_direct_branch;
	reading.is_rip_relative = instruction.form.is_rip_relative;
	if (reading.is_direct_branch || reading.is_rip_relative)
		reading.target = kerf_x86_get_target(&instruction);
	reading.is_listed = kerf_x86_get_branch(&instruction, &branch);
	if (reading.is_listed) {
		reading.kind = branch.kind;
		assert_int_equal(branch.from, code.address);
		assert_int_equal(branch.to, reading.target);
	}
	return reading;
}

static void describe(GString *text, const char *who, Reading reading)
{
	g_string_append_printf(
		text,
		"\n%s: length %d, branch %d, rip %d, listed %d as %d, to %#" G_GINT64_MODIFIER "x",
		who, reading.length, reading.is_direct_branch, reading.is_rip_relative,
		reading.is_listed, reading.kind, reading.target);
}

static Reading assert_agrees(KerfCode code)
{
	Reading expected = ask_zydis(code), actual = ask_kerf(code);
	GString *text;

	/* Kerf decodes before the load address is known, so it cannot do that wrapping. */
	if (expected.is_narrow)
		actual.target = (uint32_t)actual.target;
	if (actual.length == expected.length && actual.target == expected.target &&
	    actual.is_direct_branch == expected.is_direct_branch &&
	    actual.is_rip_relative == expected.is_rip_relative &&
	    actual.is_listed == expected.is_listed && actual.kind == expected.kind)
		return expected;
	text = g_string_new("bytes");
	for (size_t i = 0; i < MIN(code.size, MAX_LENGTH); i++)
		g_string_append_printf(text, " %02x", code.bytes[i]);
	describe(text, "zydis", expected);
	describe(text, "kerf", actual);
	fail_msg("%s", text->str);
	return expected;
}

static int find_libc_code(struct dl_phdr_info *module, size_t size G_GNUC_UNUSED, void *data)
{
	if (!strstr(module->dlpi_name, "/libc.so"))
		return 0;
	for (int i = 0; i < module->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &module->dlpi_phdr[i];
		uint64_t address = module->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			*(KerfCode *)data =
				(KerfCode){ (void *)address, address, segment->p_filesz };
	}
	return 1;
}

static void agrees_on_libc(void **state G_GNUC_UNUSED)
{
	KerfCode libc = { 0 };
	unsigned branches = 0, rip_relatives = 0;

	assert_true(dl_iterate_phdr(find_libc_code, &libc));
	for (size_t at = 0; at < libc.size;) {
		Reading reading = assert_agrees(
			(KerfCode){ libc.bytes + at, libc.address + at, libc.size - at });

		branches += reading.is_direct_branch;
		rip_relatives += reading.is_rip_relative;
		at += MAX(reading.length, 1);
	}
	assert_true(branches > 1000 && rip_relatives > 1000);
}

/* 3DNow! has its opcode last, so the leading bytes do not say whether it is an instruction. */
static void agrees_when_the_opcode_comes_last(void **state G_GNUC_UNUSED)
{
	const ZydisEncoderRequest request = {
		.machine_mode = ZYDIS_MACHINE_MODE_LONG_64,
		.mnemonic = ZYDIS_MNEMONIC_PFADD,
		.operand_count = 2,
		.operands = {
			{ ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = ZYDIS_REGISTER_MM0 },
			{ ZYDIS_OPERAND_TYPE_MEMORY,
			  .mem = { .base = ZYDIS_REGISTER_RAX, .displacement = 8, .size = 8 } },
		},
	};
	uint8_t bytes[MAX_LENGTH];
	ZyanUSize length = sizeof(bytes);

	assert_true(ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(&request, bytes, &length)));
	for (int opcode = 0; opcode <= UINT8_MAX; opcode++) {
		bytes[length - 1] = opcode;
		assert_agrees((KerfCode){ bytes, 0, length });
	}
}

static void randomize(GRand *rand, uint8_t *bytes, size_t from)
{
	for (size_t i = from; i < MAX_LENGTH; i++)
		bytes[i] = g_rand_int(rand);
}

/* There are more forms here than the cache holds, so the later ones meet it full. */
static void agrees_on_random_bytes(void **state G_GNUC_UNUSED)
{
	enum {
		TWO_BYTE_ESCAPE = 0x0f
	};
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);
	uint8_t bytes[MAX_LENGTH];

	for (int round = 0; round < 100000; round++) {
		KerfCode code = { bytes, (uint64_t)g_rand_int(rand) << 12, sizeof(bytes) };
		int length;

		randomize(rand, bytes, 0);
		if (round % 4 == 0)
			bytes[g_rand_int_range(rand, 0, 2)] = TWO_BYTE_ESCAPE;
		length = assert_agrees(code).length;
		if (!length)
			continue;
		/* What was just learnt must not be applied to a cut copy, or to a near relative. */
		assert_agrees((KerfCode){ bytes, code.address, length - 1 });
		assert_agrees((KerfCode){ bytes, code.address, length });
		randomize(rand, bytes, g_rand_int_range(rand, 0, length));
		assert_agrees(code);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_when_the_opcode_comes_last),
		cmocka_unit_test(agrees_on_libc),
		cmocka_unit_test(agrees_on_random_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
