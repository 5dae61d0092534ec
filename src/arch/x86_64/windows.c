/* Finds syscall instructions, and the code around each that can make way for a jump. */
#include <glib.h>
#include <string.h>
#include <sys/syscall.h>

#include "arch/cpu.h"
#include "arch/x86_64/decode.h"

#define MAX_INSTRUCTIONS_BEFORE 12

typedef struct {
	GArray *instructions;
	KerfAddressSet targets; /* of branches */
	bool has_indirect_jump;
} Body;

static const uint8_t system_call[KERF_ARCH_SYSCALL_SIZE] = { 0x0f, 0x05 };

bool kerf_x86_is_system_call(const KerfInstruction *instruction)
{
	return instruction->form.length == sizeof(system_call) &&
	       memcmp(instruction->bytes, system_call, sizeof(system_call)) == 0;
}

bool kerf_arch_may_make_system_call(KerfCode code)
{
	return code.size && memmem(code.bytes, code.size, system_call, sizeof(system_call));
}

static const KerfInstruction *get(const Body *body, guint index)
{
	return &g_array_index(body->instructions, KerfInstruction, index);
}

static void add_target(const KerfBranch *branch, void *data)
{
	KerfAddressSet *targets = data;
	uint64_t bit = branch->to - targets->first;

	if (bit < targets->count)
		targets->bits[bit / 8] |= 1 << bit % 8;
}

static bool is_target(const Body *body, guint index)
{
	uint64_t bit = get(body, index)->address - body->targets.first;

	return body->targets.bits[bit / 8] >> bit % 8 & 1;
}

/* What follows it is reached only by a return or a branch, perhaps an unwinder's. */
static bool breaks_flow(const KerfInstruction *instruction)
{
	return instruction->form.operation == KERF_X86_CALL ||
	       instruction->form.operation == KERF_X86_JUMP ||
	       instruction->form.operation == KERF_X86_RETURN;
}

/* Unwinders know a signal frame by these instructions, which must therefore stay. */
static bool returns_from_signal(const Body *body, guint call)
{
	uint32_t number = 0;

	if (call && get(body, call - 1)->form.length > sizeof(number))
		memcpy(&number, get(body, call)->bytes - sizeof(number), sizeof(number));
	return number == SYS_rt_sigreturn;
}

/*
 * The last instruction to move, if the jump goes on @first; or -1. No way into the call may bypass
 * the jump, or land in its bytes.
 */
static int find_last(const Body *body, guint first, guint call)
{
	uint64_t patch_end = get(body, first)->address + KERF_PATCH_SIZE;
	guint last = first;

	if (get(body, first)->form.operation == KERF_X86_ENDBR)
		return -1;
	while (last < call || get(body, last)->end < patch_end) {
		if (breaks_flow(get(body, last)) || ++last == body->instructions->len ||
		    is_target(body, last) || get(body, last)->form.operation == KERF_X86_CALL ||
		    (body->has_indirect_jump && get(body, last)->address < patch_end))
			return -1;
	}
	return (int)last;
}

void kerf_arch_visit_system_calls(KerfCode function, uint64_t from, KerfWindowVisitor visit,
				  void *data)
{
	g_autoptr(GArray) instructions = g_array_new(FALSE, FALSE, sizeof(KerfInstruction));
	g_autofree uint8_t *bits = g_malloc0(function.size / 8 + 1);
	Body body = { instructions, { bits, function.address, function.size }, false };
	KerfInstruction instruction;
	uint64_t at;

	for (at = function.address; kerf_x86_decode(function, at, &instruction);
	     at = instruction.end) {
		g_array_append_val(instructions, instruction);
		body.has_indirect_jump |= instruction.form.operation == KERF_X86_JUMP &&
					  !instruction.form.is_direct_branch &&
					  !instruction.form.is_rip_relative;
	}
	if (at != function.address + function.size)
		return;
	kerf_arch_visit_branches(function, add_target, &body.targets);
	for (guint call = 0; call < instructions->len; call++) {
		KerfCode window = { .address = get(&body, call)->address };

		if (!kerf_x86_is_system_call(get(&body, call)) || window.address < from ||
		    returns_from_signal(&body, call))
			continue;
		/* As little as may be moves, and by preference what comes before the call. */
		for (guint back = 1; back <= MAX_INSTRUCTIONS_BEFORE + 1; back++) {
			guint first = back > MAX_INSTRUCTIONS_BEFORE ? call : call - back;
			int last = first <= call && get(&body, first)->address >= from
					   ? find_last(&body, first, call)
					   : -1;

			if (last < 0)
				continue;
			window = (KerfCode){ get(&body, first)->bytes, get(&body, first)->address,
					     get(&body, last)->end - get(&body, first)->address };
			break;
		}
		from = window.address + window.size;
		visit(window, data);
	}
}
