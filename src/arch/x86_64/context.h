#pragma once

#include <asm/prctl.h>
#include <sys/syscall.h>

#define KERF_ARCH_NAME "x86_64"
#define KERF_ARCH_CACHE_LINE 64
#define KERF_ARCH_USER_END UINT64_C(0x7ffffffff000)
/* What a call has pushed when the function starts. */
#define KERF_ARCH_RETURN_SLOT 8
#define KERF_ARCH_FIRST_ARGUMENT 5 /* rdi, by DWARF's number */
#define KERF_ARCH_WATCHPOINTS 4
#define KERF_ARCH_CALL_STUB_SIZE 8

/* XSAVE's standard form, with the components from x87 to AVX-512. */
enum {
	KERF_X86_FSW_TAGS = 4,
	KERF_X86_ST0 = 32,
	KERF_X86_XMM0 = 160,
	KERF_X86_COMPONENTS = 512,
	KERF_X86_YMM0_HIGH = 576,
	KERF_X86_XSAVE_BYTES = 2688,
};

/* Codelets store this, with the components where Intel has them. replay.S knows the offsets. */
struct kerf_arch_context {
	uint8_t vectors[KERF_X86_XSAVE_BYTES];
	struct kerf_arch_registers registers;
	uint64_t thread_pointer, gs_base;
};

/* All that a caller may rely on after a call. Codelets store this too. */
struct kerf_arch_outcome {
	uint64_t rax, rdx;
	uint8_t ymm0[32], xmm1[16], st[2][16];
	uint64_t preserved[7];
};

static inline struct kerf_arch_outcome
kerf_arch_get_outcome(const struct kerf_arch_context *context)
{
	const uint64_t *value = context->registers.value;
	const uint8_t *vectors = context->vectors;
	/* A component that is not in use holds zeros, whatever is in the area. */
	uint8_t used = vectors[KERF_X86_COMPONENTS];
	int x87_depth = 0;
	struct kerf_arch_outcome outcome = {
		.rax = value[0],
		.rdx = value[1],
		.preserved = { value[KERF_ARCH_RBX], value[KERF_ARCH_FP], value[KERF_ARCH_SP],
			       value[12], value[13], value[14], value[15] },
	};

	for (unsigned tags = used & 1 ? vectors[KERF_X86_FSW_TAGS] : 0; tags; tags &= tags - 1)
		x87_depth++;
	for (int i = 0; i < 2 && i < x87_depth; i++)
		__builtin_memcpy(outcome.st[i], vectors + KERF_X86_ST0 + (long)i * 16, 10);
	if (used & 2) {
		__builtin_memcpy(outcome.ymm0, vectors + KERF_X86_XMM0, 16);
		__builtin_memcpy(outcome.xmm1, vectors + KERF_X86_XMM0 + 16, 16);
	}
	if (used & 4)
		__builtin_memcpy(outcome.ymm0 + 16, vectors + KERF_X86_YMM0_HIGH, 16);
	return outcome;
}

static inline bool kerf_arch_adopt_thread_pointer(const struct kerf_arch_context *context)
{
	return !kerf_arch_syscall(SYS_arch_prctl, ARCH_SET_FS, (long)context->thread_pointer, 0, 0,
				  0, 0) &&
	       !kerf_arch_syscall(SYS_arch_prctl, ARCH_SET_GS, (long)context->gs_base, 0, 0, 0, 0);
}

/* A function that passes its arguments, three at most, to the system call @number. */
static inline void kerf_arch_encode_call_stub(uint8_t *at, uint32_t number)
{
	enum {
		MOV_EAX = 0xb8,
		SYSCALL_FIRST = 0x0f,
		SYSCALL_SECOND = 0x05,
		RET = 0xc3,
	};

	at[0] = MOV_EAX;
	__builtin_memcpy(at + 1, &number, sizeof(number));
	at[5] = SYSCALL_FIRST;
	at[6] = SYSCALL_SECOND;
	at[7] = RET;
}

static inline void kerf_arch_evict_line(const void *address)
{
	__builtin_ia32_clflush(address);
}

/* These take a signal handler's context. */
static inline uint64_t kerf_arch_signal_get_pc(const ucontext_t *context)
{
	return context->uc_mcontext.gregs[REG_RIP];
}

static inline uint64_t kerf_arch_signal_get_argument(const ucontext_t *context, unsigned index)
{
	static const uint8_t order[] = { REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9 };

	return context->uc_mcontext.gregs[order[index]];
}

static inline void kerf_arch_signal_set_result(ucontext_t *context, int64_t result)
{
	context->uc_mcontext.gregs[REG_RAX] = result;
}
