#include "arch/stubs.h"

#include <Zydis/Zydis.h>
#include <string.h>

#include "arch/cpu.h"
#include "arch/x86_64/decode.h"
#include "arch/x86_64/probe.h"
#include "wire/ring.h"

#define STUB_ALIGNMENT 32
#define SAVED_RCX (-16) /* as in hooks.S */

enum {
	OPCODE_INT3 = 0xcc,
	OPCODE_JMP_SHORT = 0xeb,
	OPCODE_JMP = 0xe9,
	OPCODE_ESCAPE = 0x0f,
	OPCODE_JCC = 0x80, /* after the escape; the low four bits are the condition */
	OPCODE_LOOPNE = 0xe0,
	OPCODE_JRCXZ = 0xe3,
	MODRM_CALL_TO_JMP = 0x30, /* flips the operation from /2 to /4 */
};

struct KerfStubs {
	GByteArray *code;
	GArray *patches, *origins, *fixups;
	const KerfProbeStub *next_probe, *probes_end;
	bool wraps_system_calls;
};

/* A branch within moved code, whose displacement waits until its target has been placed. */
typedef struct {
	uint32_t field;
	uint64_t target;
} InnerBranch;

KerfStubs *kerf_stubs_new(const GArray *probes, bool wraps_system_calls)
{
	static const uint64_t services[KERF_SERVICE_COUNT];
	KerfStubs *stubs = g_new(KerfStubs, 1);

	stubs->code =
		g_byte_array_append(g_byte_array_new(), (const guint8 *)services, sizeof(services));
	stubs->patches = g_array_new(FALSE, TRUE, sizeof(struct kerf_wire_patch));
	stubs->origins = g_array_new(FALSE, FALSE, sizeof(struct kerf_wire_origin));
	stubs->fixups = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	stubs->wraps_system_calls = wraps_system_calls;
	stubs->next_probe = (const KerfProbeStub *)probes->data;
	stubs->probes_end = probes->len ? stubs->next_probe + probes->len : stubs->next_probe;
	return stubs;
}

void kerf_stubs_free(KerfStubs *stubs)
{
	if (!stubs)
		return;
	g_byte_array_unref(stubs->code);
	g_array_unref(stubs->patches);
	g_array_unref(stubs->origins);
	g_array_unref(stubs->fixups);
	g_free(stubs);
}

static void emit_byte(KerfStubs *stubs, uint8_t byte)
{
	g_byte_array_append(stubs->code, &byte, 1);
}

static ZydisEncoderOperand in_register(ZydisRegister name)
{
	return (ZydisEncoderOperand){ .type = ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = name };
}

static ZydisEncoderOperand in_memory(ZydisRegister base, int64_t displacement)
{
	return (ZydisEncoderOperand){
		.type = ZYDIS_OPERAND_TYPE_MEMORY,
		.mem = { .base = base, .displacement = displacement, .size = 8 },
	};
}

static ZydisEncoderOperand immediate(int32_t value)
{
	return (ZydisEncoderOperand){ .type = ZYDIS_OPERAND_TYPE_IMMEDIATE, .imm.s = value };
}

#define NO_OPERAND ((ZydisEncoderOperand){ 0 })

/* Operands are in Intel's order: the destination first. */
static void emit(KerfStubs *stubs, ZydisMnemonic mnemonic, ZydisEncoderOperand first,
		 ZydisEncoderOperand second)
{
	ZydisEncoderRequest request = {
		.machine_mode = ZYDIS_MACHINE_MODE_LONG_64,
		.mnemonic = mnemonic,
		.operand_count = !!first.type + !!second.type,
		.operands = { first, second },
	};
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	ZyanUSize length = sizeof(bytes);

	if (!ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(&request, bytes, &length)))
		g_assert_not_reached();
	g_byte_array_append(stubs->code, bytes, length);
}

/* Where the last instruction's 32-bit displacement is, given that it ends the instruction. */
static uint32_t last_field(const KerfStubs *stubs)
{
	return stubs->code->len - sizeof(int32_t);
}

static void set_field(KerfStubs *stubs, uint32_t field, uint32_t value)
{
	memcpy(stubs->code->data + field, &value, sizeof(value));
}

static void aim_at_stub(KerfStubs *stubs, uint32_t field, uint32_t offset)
{
	set_field(stubs, field, offset - (field + sizeof(int32_t)));
}

/* Aims @field, in the last instruction, at the module's @address. */
static void aim_at_module(KerfStubs *stubs, uint32_t field, uint64_t address)
{
	set_field(stubs, field, (uint32_t)(address - stubs->code->len));
	g_array_append_val(stubs->fixups, field);
}

/* Returns the offset of the displacement, which is left to be aimed. */
static uint32_t emit_branch(KerfStubs *stubs, uint8_t opcode)
{
	static const uint8_t unaimed[sizeof(int32_t)];

	emit_byte(stubs, opcode);
	g_byte_array_append(stubs->code, unaimed, sizeof(unaimed));
	return last_field(stubs);
}

static void mark_origin(KerfStubs *stubs, uint64_t address, uint32_t pushed)
{
	struct kerf_wire_origin origin = { stubs->code->len, pushed, address };

	g_array_append_val(stubs->origins, origin);
}

static void begin(KerfStubs *stubs, KerfCode moved)
{
	struct kerf_wire_patch patch = { .address = moved.address };

	while (stubs->code->len % STUB_ALIGNMENT)
		emit_byte(stubs, OPCODE_INT3);
	patch.stub = stubs->code->len;
	memcpy(patch.original, moved.bytes, sizeof(patch.original));
	g_array_append_val(stubs->patches, patch);
	mark_origin(stubs, moved.address, 0);
}

static void go_back(KerfStubs *stubs, uint64_t address)
{
	mark_origin(stubs, address, 0);
	aim_at_module(stubs, emit_branch(stubs, OPCODE_JMP), address);
}

/* Flags are dead at a probe, but the red zone is not. */
static void emit_probe(KerfStubs *stubs, const KerfProbeStub *probe)
{
	ZydisEncoderOperand rsp = in_register(ZYDIS_REGISTER_RSP);
	bool has_value = probe->tag & KERF_TAG_ARGUMENT;
	KerfOperand value = probe->value;
	int32_t pushed = KERF_ARCH_RED_ZONE;

	if (probe->is_fenced)
		emit(stubs, ZYDIS_MNEMONIC_LFENCE, NO_OPERAND, NO_OPERAND);
	emit(stubs, ZYDIS_MNEMONIC_LEA, rsp, in_memory(ZYDIS_REGISTER_RSP, -pushed));
	mark_origin(stubs, probe->address, pushed);
	if (has_value) {
		emit(stubs, ZYDIS_MNEMONIC_PUSH,
		     value.is_constant ? immediate(value.number) : in_register(value.number),
		     NO_OPERAND);
		mark_origin(stubs, probe->address, pushed += sizeof(uint64_t));
	}
	if (has_value && !value.is_constant && value.number == ZYDIS_REGISTER_RSP)
		emit(stubs, ZYDIS_MNEMONIC_ADD, in_memory(ZYDIS_REGISTER_RSP, 0),
		     immediate(KERF_ARCH_RED_ZONE));
	emit(stubs, ZYDIS_MNEMONIC_PUSH, immediate((int32_t)probe->tag), NO_OPERAND);
	mark_origin(stubs, probe->address, pushed += sizeof(uint64_t));
	emit(stubs, ZYDIS_MNEMONIC_CALL, in_memory(ZYDIS_REGISTER_RIP, 0), NO_OPERAND);
	aim_at_stub(stubs, last_field(stubs),
		    (has_value ? KERF_SERVICE_PROBE_VALUE : KERF_SERVICE_PROBE) * sizeof(uint64_t));
	emit(stubs, ZYDIS_MNEMONIC_LEA, rsp, in_memory(ZYDIS_REGISTER_RSP, pushed));
}

/* NULL if no probe that is still without a stub lies before @end. */
static const KerfProbeStub *take_probe(KerfStubs *stubs, uint64_t end)
{
	return stubs->next_probe != stubs->probes_end && stubs->next_probe->address < end
		       ? stubs->next_probe++
		       : NULL;
}

static void add_probes(KerfStubs *stubs, uint64_t end)
{
	for (const KerfProbeStub *probe; (probe = take_probe(stubs, end));) {
		begin(stubs, (KerfCode){ kerf_x86_probe_nop, probe->address, KERF_PATCH_SIZE });
		emit_probe(stubs, probe);
		go_back(stubs, probe->address + KERF_PATCH_SIZE);
	}
}

void kerf_stubs_begin(KerfStubs *stubs, KerfCode moved)
{
	add_probes(stubs, moved.address);
	begin(stubs, moved);
}

void kerf_stubs_replace(KerfStubs *stubs, enum kerf_wire_service service)
{
	emit(stubs, ZYDIS_MNEMONIC_JMP, in_memory(ZYDIS_REGISTER_RIP, 0), NO_OPERAND);
	aim_at_stub(stubs, last_field(stubs), service * sizeof(uint64_t));
}

void kerf_stubs_add_hook(KerfStubs *stubs, enum kerf_wire_service service,
			 struct kerf_wire_hook hook)
{
	ZydisEncoderOperand rcx = in_register(ZYDIS_REGISTER_RCX);
	uint32_t hook_field;

	emit(stubs, ZYDIS_MNEMONIC_MOV, in_memory(ZYDIS_REGISTER_RSP, SAVED_RCX), rcx);
	emit(stubs, ZYDIS_MNEMONIC_LEA, rcx, in_memory(ZYDIS_REGISTER_RIP, 0));
	hook_field = last_field(stubs);
	kerf_stubs_replace(stubs, service);
	aim_at_stub(stubs, hook_field, stubs->code->len);
	g_byte_array_append(stubs->code, (const guint8 *)&hook, sizeof(hook));
}

static void emit_copy(KerfStubs *stubs, const KerfInstruction *instruction)
{
	uint32_t start = stubs->code->len;

	g_byte_array_append(stubs->code, instruction->bytes, instruction->form.length);
	if (instruction->form.is_rip_relative)
		aim_at_module(stubs, start + instruction->form.field_offset,
			      kerf_x86_get_target(instruction));
}

/* The callee must return to the original code, where exception tables expect it. */
static void emit_call(KerfStubs *stubs, const KerfInstruction *call)
{
	ZydisEncoderOperand rax = in_register(ZYDIS_REGISTER_RAX);
	uint32_t modrm;

	emit(stubs, ZYDIS_MNEMONIC_MOV, in_memory(ZYDIS_REGISTER_RSP, -16), rax);
	emit(stubs, ZYDIS_MNEMONIC_LEA, rax, in_memory(ZYDIS_REGISTER_RIP, 0));
	aim_at_module(stubs, last_field(stubs), call->end);
	emit(stubs, ZYDIS_MNEMONIC_PUSH, rax, NO_OPERAND);
	emit(stubs, ZYDIS_MNEMONIC_MOV, rax, in_memory(ZYDIS_REGISTER_RSP, -8));
	if (call->form.is_direct_branch) {
		aim_at_module(stubs, emit_branch(stubs, OPCODE_JMP), kerf_x86_get_target(call));
		return;
	}
	modrm = stubs->code->len + call->form.modrm_offset;
	emit_copy(stubs, call);
	stubs->code->data[modrm] ^= MODRM_CALL_TO_JMP;
}

/* As system_call.S describes. */
static void emit_system_call(KerfStubs *stubs, const KerfInstruction *call)
{
	ZydisEncoderOperand rsp = in_register(ZYDIS_REGISTER_RSP);
	ZydisEncoderOperand r11 = in_register(ZYDIS_REGISTER_R11);
	int32_t pushed = KERF_ARCH_RED_ZONE;

	emit(stubs, ZYDIS_MNEMONIC_LEA, r11, in_memory(ZYDIS_REGISTER_RIP, 0));
	aim_at_module(stubs, last_field(stubs), call->end);
	emit(stubs, ZYDIS_MNEMONIC_LEA, rsp, in_memory(ZYDIS_REGISTER_RSP, -pushed));
	mark_origin(stubs, call->address, pushed);
	emit(stubs, ZYDIS_MNEMONIC_PUSH, r11, NO_OPERAND);
	mark_origin(stubs, call->address, pushed += sizeof(uint64_t));
	emit(stubs, ZYDIS_MNEMONIC_CALL, in_memory(ZYDIS_REGISTER_RIP, 0), NO_OPERAND);
	aim_at_stub(stubs, last_field(stubs), KERF_SERVICE_SYSTEM_CALL * sizeof(uint64_t));
	emit(stubs, ZYDIS_MNEMONIC_LEA, rsp, in_memory(ZYDIS_REGISTER_RSP, pushed));
	mark_origin(stubs, call->address, 0);
	emit_byte(stubs, OPCODE_JRCXZ);
	emit_byte(stubs, call->form.length);
	emit_copy(stubs, call);
}

/* Writes the branch's far-reaching form, and returns the offset of its displacement. */
static uint32_t emit_far_branch(KerfStubs *stubs, const KerfInstruction *branch)
{
	uint8_t opcode = branch->form.opcode;

	if (branch->form.field_size == sizeof(int32_t)) {
		emit_copy(stubs, branch);
		return last_field(stubs);
	}
	if (branch->form.operation == KERF_X86_JUMP)
		return emit_branch(stubs, OPCODE_JMP);
	if (opcode < OPCODE_LOOPNE || opcode > OPCODE_JRCXZ) {
		emit_byte(stubs, OPCODE_ESCAPE);
		return emit_branch(stubs, OPCODE_JCC | (opcode & 0xf));
	}
	/* These have no far form:  loop 1f;  jmp 2f;  1: jmp target;  2: */
	g_byte_array_append(stubs->code, branch->bytes, branch->form.length - 1);
	emit_byte(stubs, 2);
	emit_byte(stubs, OPCODE_JMP_SHORT);
	emit_byte(stubs, KERF_PATCH_SIZE);
	return emit_branch(stubs, OPCODE_JMP);
}

void kerf_stubs_resume(KerfStubs *stubs, const KerfDisplacement *displacement)
{
	KerfCode moved = displacement->moved;
	g_autoptr(GArray) inner = g_array_new(FALSE, FALSE, sizeof(InnerBranch));
	g_autofree uint32_t *placed_at = g_new0(uint32_t, moved.size);
	KerfInstruction instruction;

	for (uint64_t at = moved.address; kerf_x86_decode(moved, at, &instruction);
	     at = instruction.end) {
		const KerfProbeStub *probe = take_probe(stubs, instruction.end);

		placed_at[at - moved.address] = stubs->code->len;
		mark_origin(stubs, at, 0);
		if (probe && probe->address == at) {
			emit_probe(stubs, probe);
		} else if (stubs->wraps_system_calls && kerf_x86_is_system_call(&instruction)) {
			emit_system_call(stubs, &instruction);
		} else if (instruction.form.operation == KERF_X86_CALL) {
			emit_call(stubs, &instruction);
		} else if (instruction.form.is_direct_branch) {
			InnerBranch branch = { emit_far_branch(stubs, &instruction),
					       kerf_x86_get_target(&instruction) };

			/* A jump to the endbr64 before the moved code is a loop too. */
			if (branch.target == displacement->entry)
				branch.target = moved.address;
			if (branch.target - moved.address < moved.size)
				g_array_append_val(inner, branch);
			else
				aim_at_module(stubs, branch.field, branch.target);
		} else {
			emit_copy(stubs, &instruction);
		}
	}
	go_back(stubs, moved.address + moved.size);
	for (guint i = 0; i < inner->len; i++) {
		const InnerBranch *branch = &g_array_index(inner, InnerBranch, i);

		aim_at_stub(stubs, branch->field, placed_at[branch->target - moved.address]);
	}
}

static void append_array(GByteArray *plan, GArray *array)
{
	g_byte_array_append(plan, (const guint8 *)array->data,
			    array->len * g_array_get_element_size(array));
}

GBytes *kerf_stubs_finish(KerfStubs *stubs)
{
	struct kerf_wire_plan header;
	GByteArray *plan;

	add_probes(stubs, UINT64_MAX);
	header = (struct kerf_wire_plan){
		.patch_count = stubs->patches->len,
		.origin_count = stubs->origins->len,
		.fixup_count = stubs->fixups->len,
		.stubs_size = stubs->code->len,
	};
	if (!header.patch_count)
		return NULL;
	plan = g_byte_array_append(g_byte_array_new(), (const guint8 *)&header, sizeof(header));
	append_array(plan, stubs->patches);
	append_array(plan, stubs->origins);
	append_array(plan, stubs->fixups);
	g_byte_array_append(plan, stubs->code->data, stubs->code->len);
	return g_byte_array_free_to_bytes(plan);
}
