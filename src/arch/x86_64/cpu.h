#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/ucontext.h>

#include "wire/plan.h"

#define KERF_ARCH_ELF_MACHINE 62    /* EM_X86_64 */
#define KERF_ARCH_AUDIT 0xc000003eu /* AUDIT_ARCH_X86_64 */
#define KERF_ARCH_PAGE_SIZE UINT64_C(4096)
#define KERF_ARCH_JUMP_REACH (INT64_C(1) << 31)
#define KERF_ARCH_SYSCALL_SIZE 2
#define KERF_ARCH_RED_ZONE 128
#define KERF_ARCH_VDSO_CLOCK "__vdso_clock_gettime"

/* DWARF's register numbers. */
enum {
	KERF_ARCH_RBX = 3,
	KERF_ARCH_FP = 6,
	KERF_ARCH_SP = 7,
	KERF_ARCH_PC = 16,
	KERF_ARCH_REGISTER_COUNT,
};

/* The loader's lazy binding keeps its frame's address in rbx. */
#define KERF_ARCH_UNWIND_SAVED                                                                     \
	{                                                                                          \
		KERF_ARCH_FP, KERF_ARCH_RBX                                                        \
	}

/* perf_event's numbers for them: rax to rip, and r8 to r15. It lists values in that order. */
#define KERF_ARCH_PERF_REGISTERS UINT64_C(0xff01ff)

struct kerf_arch_registers {
	uint64_t value[KERF_ARCH_REGISTER_COUNT];
};

/* What hooks.S saves at a function's entry before it calls C. Changes are loaded back. */
struct kerf_arch_entry {
	uint64_t arguments[6];
	uint64_t scratch[3];
};

/* What system_call.S has on the stack when it calls C. */
struct kerf_arch_system_call {
	uint64_t arguments[6];
	uint64_t number; /* and then the result */
	uint64_t rbx, rbp, flags;
	uint64_t in_stub, end; /* the second is the address after the instruction */
};

/* Those that a stack walk needs, as they were at the instruction. */
static inline void kerf_arch_registers_from_call(struct kerf_arch_registers *registers,
						 const struct kerf_arch_system_call *call)
{
	for (unsigned i = 0; i < KERF_ARCH_REGISTER_COUNT; i++)
		registers->value[i] = 0;
	registers->value[KERF_ARCH_RBX] = call->rbx;
	registers->value[KERF_ARCH_FP] = call->rbp;
	registers->value[KERF_ARCH_SP] = (uintptr_t)(call + 1) + KERF_ARCH_RED_ZONE;
	registers->value[KERF_ARCH_PC] = call->end - KERF_ARCH_SYSCALL_SIZE;
}

static inline void kerf_arch_registers_from_perf(struct kerf_arch_registers *registers,
						 const uint64_t *values)
{
	static const uint8_t order[] = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15 };

	for (unsigned i = 0; i < KERF_ARCH_REGISTER_COUNT; i++)
		registers->value[order[i]] = values[i];
}

struct kerf_arch_caller {
	uint64_t fp, pc, sp;
};

/* @frame is what __builtin_frame_address(0) gives in the function that it called. */
static inline struct kerf_arch_caller kerf_arch_get_caller(const void *frame)
{
	const uint64_t *words = frame;

	return (struct kerf_arch_caller){ words[0], words[1], (uintptr_t)(words + 2) };
}

/* Where a ucontext_t keeps the register with DWARF number @number. */
static inline uint64_t kerf_arch_context_offset(unsigned number)
{
	static const uint8_t index[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
					 REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
					 REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP };

	return __builtin_offsetof(ucontext_t, uc_mcontext.gregs) + index[number] * sizeof(greg_t);
}

/* @sp points at the return address; arguments past the registers lie above it. */
static inline uint64_t kerf_arch_argument(const struct kerf_arch_entry *entry, const uint64_t *sp,
					  unsigned slot)
{
	return slot < 6 ? entry->arguments[slot] : sp[slot - 5];
}

/* How many bytes the thunk at @pc has pushed: its last instruction runs with the return address. */
static inline uint64_t kerf_arch_thunk_pushed(uint64_t pc)
{
	return pc % KERF_THUNK_SIZE >= 10 ? 8 : 0;
}

/* Writes to @at a jump that is to stand at @address. */
static inline void kerf_arch_encode_jump(volatile uint8_t *at, uint64_t address, uint64_t target)
{
	enum {
		JMP_REL32 = 0xe9
	};
	uint32_t displacement = (uint32_t)(target - address - KERF_PATCH_SIZE);

	at[0] = JMP_REL32;
	for (unsigned i = 0; i < 4; i++)
		at[1 + i] = (uint8_t)(displacement >> (8 * i));
}

static inline uint64_t kerf_arch_cycles(void)
{
	return __builtin_ia32_rdtsc();
}

static inline uint64_t kerf_arch_read_counter(uint32_t index)
{
	return __builtin_ia32_rdpmc((int)index);
}

/* Returns the old value. Atomic against this thread's signal handlers, but not other threads. */
static inline uint64_t kerf_arch_local_add(_Atomic uint64_t *counter, uint64_t amount)
{
	__asm__ volatile("xaddq %0, %1" : "+r"(amount), "+m"(*(uint64_t *)counter) : : "memory");
	return amount;
}

static inline char *kerf_arch_thread_pointer(void)
{
	char *pointer;

	__asm__("movq %%fs:0, %0" : "=r"(pointer));
	return pointer;
}

/* Returns a negated errno on failure, and leaves errno alone. */
static inline long kerf_arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

/* rt_sigaction's argument, which is not libc's struct sigaction. */
struct kerf_arch_sigaction {
	void *handler;
	uint64_t flags;
	void (*restorer)(void);
	uint64_t mask;
};

#define KERF_ARCH_SA_RESTORER 0x04000000
