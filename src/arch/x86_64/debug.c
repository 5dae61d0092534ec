#include "arch/debug.h"

#include <Zydis/Zydis.h>
#include <cpuid.h>
#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>

#include "arch/x86_64/restart.h"

#define STATUS_REGISTER 6
#define CONTROL_REGISTER 7
#define ON_READ_OR_WRITE 3
#define RESUME_FLAG 0x10000

#define XSAVE_LEAF 0xd
#define FXSAVE_BYTES 512
#define FXSAVE_UNUSED 416
#define X87_AND_SSE 3

const KerfVdsoFunction kerf_arch_vdso_functions[] = {
	{ "__vdso_clock_gettime", SYS_clock_gettime },
	{ "__vdso_clock_getres", SYS_clock_getres },
	{ "__vdso_gettimeofday", SYS_gettimeofday },
	{ "__vdso_time", SYS_time },
	{ "__vdso_getcpu", SYS_getcpu },
	{ "__vdso_getrandom", SYS_getrandom },
	{ NULL, 0 },
};

static size_t locate(unsigned debug_register)
{
	return offsetof(struct user, u_debugreg) + debug_register * sizeof(uint64_t);
}

static uint64_t peek(pid_t tid, unsigned debug_register)
{
	return ptrace(PTRACE_PEEKUSER, tid, locate(debug_register), NULL);
}

static bool poke(pid_t tid, unsigned debug_register, uint64_t value)
{
	return ptrace(PTRACE_POKEUSER, tid, locate(debug_register), value) == 0;
}

static uint64_t get_control_without(pid_t tid, unsigned slot)
{
	return peek(tid, CONTROL_REGISTER) &
	       ~(UINT64_C(3) << 2 * slot | UINT64_C(15) << (16 + 4 * slot));
}

bool kerf_arch_watch(pid_t tid, unsigned slot, uint64_t address, bool is_data)
{
	uint64_t kind = is_data ? ON_READ_OR_WRITE : 0;

	return poke(tid, slot, address) &&
	       poke(tid, CONTROL_REGISTER,
		    get_control_without(tid, slot) | UINT64_C(1) << 2 * slot |
			    kind << (16 + 4 * slot));
}

void kerf_arch_unwatch(pid_t tid, unsigned slot)
{
	poke(tid, CONTROL_REGISTER, get_control_without(tid, slot));
}

unsigned kerf_arch_get_watch_hits(pid_t tid)
{
	return peek(tid, STATUS_REGISTER) & ((1u << KERF_ARCH_WATCHPOINTS) - 1);
}

void kerf_arch_state_repeat_breakpoint(KerfThreadState *state)
{
	state->saved.eflags &= ~(uint64_t)RESUME_FLAG;
}

KerfSystemCall kerf_arch_state_get_call(const KerfThreadState *state)
{
	const struct user_regs_struct *r = &state->saved;

	return (KerfSystemCall){ r->orig_rax,
				 { r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9 },
				 (int64_t)r->rax };
}

void kerf_arch_state_set_call(KerfThreadState *state, uint64_t address, const KerfSystemCall *call)
{
	struct user_regs_struct *r = &state->saved;

	r->rip = address;
	r->orig_rax = UINT64_MAX;
	r->rax = call->number;
	r->rdi = call->arguments[0];
	r->rsi = call->arguments[1];
	r->rdx = call->arguments[2];
	r->r10 = call->arguments[3];
	r->r8 = call->arguments[4];
	r->r9 = call->arguments[5];
}

uint64_t kerf_arch_find_call_instruction(KerfCode code)
{
	static const uint8_t system_call[KERF_ARCH_SYSCALL_SIZE] = { 0x0f, 0x05 };
	const uint8_t *found = memmem(code.bytes, code.size, system_call, sizeof(system_call));

	return found ? code.address + (found - code.bytes) : 0;
}

bool kerf_arch_call_restarts(int64_t result)
{
	return result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK;
}

char *kerf_arch_name_call(uint32_t number)
{
	static const char *const names[] = {
#include "system_calls.inc"
	};

	return number < G_N_ELEMENTS(names) && names[number] ? g_strdup(names[number])
							     : g_strdup_printf("number %u", number);
}

/* AMD and Intel put AVX-512's components in different places. */
static void move_components(uint8_t *to, const uint8_t *from, size_t from_size, bool is_to_local)
{
	static const struct {
		unsigned number, offset, size;
	} stored[] = {
		{ 2, KERF_X86_YMM0_HIGH, 256 }, { 5, 1088, 64 }, { 6, 1152, 512 }, { 7, 1664, 1024 }
	};
	uint8_t used = from_size > FXSAVE_BYTES ? from[KERF_X86_COMPONENTS] : X87_AND_SSE;
	unsigned supported = 0, size, offset, unused;

	memset(to, 0, KERF_X86_XSAVE_BYTES);
	memcpy(to, from, FXSAVE_UNUSED);
	to[KERF_X86_COMPONENTS] = used & X87_AND_SSE;
	__get_cpuid_count(XSAVE_LEAF, 0, &supported, &unused, &unused, &unused);
	for (size_t i = 0; i < G_N_ELEMENTS(stored); i++) {
		if (!(used & supported & 1u << stored[i].number) ||
		    !__get_cpuid_count(XSAVE_LEAF, stored[i].number, &size, &offset, &unused,
				       &unused) ||
		    offset + stored[i].size > MIN(from_size, KERF_X86_XSAVE_BYTES))
			continue;
		memcpy(to + (is_to_local ? offset : stored[i].offset),
		       from + (is_to_local ? stored[i].offset : offset), stored[i].size);
		to[KERF_X86_COMPONENTS] |= 1 << stored[i].number;
	}
}

bool kerf_arch_context_read(pid_t tid, const KerfThreadState *state,
			    struct kerf_arch_context *context)
{
	g_autoptr(GBytes) vectors = kerf_arch_vectors_read(tid);

	if (!vectors)
		return false;
	move_components(context->vectors, g_bytes_get_data(vectors, NULL),
			g_bytes_get_size(vectors), false);
	context->registers = kerf_arch_state_get_registers(state);
	context->thread_pointer = state->saved.fs_base;
	context->gs_base = state->saved.gs_base;
	return true;
}

struct kerf_arch_context kerf_arch_context_localize(const struct kerf_arch_context *stored)
{
	struct kerf_arch_context local = *stored;

	move_components(local.vectors, stored->vectors, KERF_X86_XSAVE_BYTES, true);
	return local;
}

char *kerf_arch_name_feature(KerfCode code)
{
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code.bytes, code.size,
						      &decoded)) ||
	    decoded.meta.isa_ext == ZYDIS_ISA_EXT_BASE)
		return NULL;
	return g_strdup_printf("%s (%s)", ZydisISASetGetString(decoded.meta.isa_set),
			       ZydisMnemonicGetString(decoded.mnemonic));
}
