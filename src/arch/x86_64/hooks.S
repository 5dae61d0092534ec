/*
 * The code that runs at every traced call. It is part of the runtime.
 *
 * A stub jumps here with %rcx pointing at its kerf_wire_hook, which the function's relocated start
 * (its body) follows. Every register but the flags is kept, because with -fipa-ra a caller may
 * rely on any that the function does not use. The fast paths keep them in the red zone, which is
 * dead at a call and at a return and which signals leave alone.
 */
#include "wire/plan.h"
#include "wire/ring.h"
#include "wire/writer.h"

/* Offsets from the function's return address. The stub has already saved %rcx. */
#define BODY -8
#define SAVED_RCX -16
#define SAVED_RAX -24
#define SAVED_RDX -32
#define SAVED_RSI -40
#define THUNK -48
#define SCRATCH_SIZE 48

#define PREFETCH_DISTANCE 1024

#define POOL_SIZE (KERF_THUNK_COUNT * KERF_THUNK_SIZE)
#define INDEX_MASK ((KERF_THUNK_COUNT - 1) << KERF_THUNK_HASH_SHIFT)

.macro function name
	.globl \name
	.hidden \name
	.type \name, @function
	.p2align 6
\name:
	.cfi_startproc
.endm

.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm

.macro save
	mov %rax, SAVED_RAX(%rsp)
	mov %rdx, SAVED_RDX(%rsp)
	mov %rsi, SAVED_RSI(%rsp)
.endm

.macro restore
	mov SAVED_RAX(%rsp), %rax
	mov SAVED_RDX(%rsp), %rdx
	mov SAVED_RSI(%rsp), %rsi
.endm

/*
 * Reserves a slot at %rsi and writes its time, or jumps to \full. Uses %rax and %rdx. A
 * \payload goes in a second slot.
 */
.macro begin_record full, payload
	mov kerf_rt_writer@gottpoff(%rip), %rax
	mov %fs:(%rax), %rax
	mov KERF_WRITER_RING(%rax), %rdx
	test %rdx, %rdx
	jz \full
	mov (%rdx), %rsi
	cmp KERF_WRITER_LIMIT(%rax), %rsi
	jae \full
.ifb \payload
	mov $KERF_SLOT_SIZE, %esi
	xadd %rsi, (%rdx)
.else
	mov $2 * KERF_SLOT_SIZE, %esi
	xadd %rsi, (%rdx)
	lea KERF_SLOT_SIZE(%rsi), %rdx
	and KERF_WRITER_MASK(%rax), %rdx
	add KERF_WRITER_DATA(%rax), %rdx
	mov %rcx, SAVED_RCX(%rsp)
	mov \payload, %rcx
	mov %rcx, (%rdx)
	mov SAVED_RCX(%rsp), %rcx
.endif
	and KERF_WRITER_MASK(%rax), %rsi
	add KERF_WRITER_DATA(%rax), %rsi
	rdtsc
	shl $32, %rdx
	or %rdx, %rax
	mov %rax, (%rsi)
.endm

/* Writes the tag in %eax and the stack pointer at once: stores cost more here than arithmetic. */
.macro commit_record
	shl $32, %rax
	mov %esp, %edx
	or %rdx, %rax
	mov %rax, KERF_SLOT_SP(%rsi)
.endm

/* Stores where the body is, and gives %rcx back to the function. */
.macro leave_hook
	add $KERF_HOOK_SIZE, %rcx
	mov %rcx, BODY(%rsp)
	mov SAVED_RCX(%rsp), %rcx
.endm

/*
 * Calls \callee(%rcx, the saved kerf_arch_entry, the stack pointer) and leaves its result in THUNK.
 * The runtime's C code uses no vector registers.
 */
.macro call_c callee
	lea -SCRATCH_SIZE(%rsp), %rsp
	.cfi_adjust_cfa_offset SCRATCH_SIZE
	push %rbp
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset %rbp, 0
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	push %rcx
	push %r11
	push %r10
	push %rax
	push %r9
	push %r8
	push 8 + SCRATCH_SIZE + SAVED_RCX(%rbp)
	push %rdx
	push %rsi
	push %rdi
	mov %rcx, %rdi
	mov %rsp, %rsi
	lea 8 + SCRATCH_SIZE(%rbp), %rdx
	and $-16, %rsp
	call \callee
	mov %rax, 8 + SCRATCH_SIZE + THUNK(%rbp)
	lea -80(%rbp), %rsp
	pop %rdi
	pop %rsi
	pop %rdx
	pop 8 + SCRATCH_SIZE + SAVED_RCX(%rbp)
	pop %r8
	pop %r9
	pop %rax
	pop %r10
	pop %r11
	pop %rcx
	pop %rbp
	.cfi_def_cfa %rsp, 8 + SCRATCH_SIZE
	.cfi_restore %rbp
	lea SCRATCH_SIZE(%rsp), %rsp
	.cfi_adjust_cfa_offset -SCRATCH_SIZE
.endm

/* Drops the return address, which the thunk's call replaces. */
.macro jump_to_thunk
	.cfi_remember_state
	lea 8(%rsp), %rsp
	.cfi_def_cfa_offset 0
	jmp *THUNK - 8(%rsp)
	.cfi_restore_state
.endm

	.text

/*
 * Thunk N calls the body, then returns to entry N of kerf_rt_thunk_returns. It holds no state of
 * any one call, so longjmp, exceptions and coroutines leave nothing stale; and calls and returns
 * stay paired, so the CPU still predicts them.
 *
 * A thunk's frame is empty, which unwinders take in different ways (see runtime/hooks/exceptions.c). So
 * its CFA is the caller's %rsp plus kerf_rt_thunk_cfa_bias. An unwind table cannot hold addresses:
 * it finds them through the thunk's own displacements, which are positive as the pool comes first.
 */
#define DW_CFA_def_cfa_expression 0x0f
#define DW_CFA_expression 0x10
#define DW_CFA_val_expression 0x16
#define DW_OP_deref 0x06
#define DW_OP_const1s 0x09
#define DW_OP_dup 0x12
#define DW_OP_over 0x14
#define DW_OP_swap 0x16
#define DW_OP_and 0x1a
#define DW_OP_minus 0x1c
#define DW_OP_mul 0x1e
#define DW_OP_plus 0x22
#define DW_OP_plus_uconst 0x23
#define DW_OP_shr 0x25
#define DW_OP_eq 0x29
#define DW_OP_lit(n) (0x30 + n)
#define DW_OP_breg(n) (0x70 + n)
#define DW_OP_deref_size 0x94
#define DW_EH_PE_indirect_pcrel_sdata4 0x9b
#define RSP 7
#define RIP 16
#define CALL_END 4
#define PUSH_END 10
#define JUMP_END 15
/* The caller's %rsp, whether or not the push has run: 13 bytes. libunwind gets comparisons wrong. */
#define CALLER_RSP DW_OP_breg(RIP), 0, DW_OP_lit(15), DW_OP_and, DW_OP_plus_uconst, 16 - PUSH_END, \
	DW_OP_lit(16), DW_OP_and, DW_OP_lit(1), DW_OP_shr, DW_OP_breg(RSP), 0, DW_OP_plus
/* Replaces an address by where the displacement just before it leads: 6 bytes. */
#define FOLLOW DW_OP_dup, DW_OP_lit(4), DW_OP_minus, DW_OP_deref_size, 4, DW_OP_plus
/* The address of byte N of this thunk: 7 bytes. */
#define THUNK_BYTE(n) DW_OP_breg(RIP), 0, DW_OP_const1s, -16, DW_OP_and, DW_OP_plus_uconst, n
/* What the instruction that ends there refers to: 13 bytes. */
#define OPERAND(n) THUNK_BYTE(n), FOLLOW

	.p2align 12
function kerf_arch_thunks
	.cfi_personality DW_EH_PE_indirect_pcrel_sdata4, kerf_rt_thunk_personality
	.cfi_escape DW_CFA_def_cfa_expression, 35, OPERAND(JUMP_END), FOLLOW, DW_OP_deref_size, 1, \
		CALLER_RSP, DW_OP_plus
	.cfi_escape DW_CFA_val_expression, RSP, 13, CALLER_RSP
	/* The return address is in the table while its place on the stack holds this thunk's own. */
	.cfi_escape DW_CFA_expression, RIP, 43, CALLER_RSP, DW_OP_lit(8), DW_OP_minus, DW_OP_dup, \
		DW_OP_deref, THUNK_BYTE(CALL_END), DW_OP_eq, DW_OP_over, OPERAND(PUSH_END), \
		DW_OP_swap, DW_OP_minus, DW_OP_mul, DW_OP_plus
	.set .Lentry, 0
	.rept KERF_THUNK_COUNT
	call *BODY - 8(%rsp)
	push kerf_rt_thunk_returns + .Lentry(%rip)
	{disp32} jmp kerf_arch_exit
	int3
	.set .Lentry, .Lentry + 8
	.endr
end kerf_arch_thunks

function kerf_arch_enter
	save
	mov (%rsp), %rdx
	mov %edx, %eax
	lea kerf_rt_thunk_returns(%rip), %rsi
.Lprobe:
	and $INDEX_MASK, %eax
	cmp (%rsi,%rax,2), %rdx
	jne .Lmiss
	lea kerf_arch_thunks(%rip), %rsi
	lea (%rsi,%rax,4), %rax
	mov %rax, THUNK(%rsp)
	begin_record .Lgeneral
	mov (%rcx), %eax
	commit_record
	restore
	leave_hook
	jump_to_thunk
.Lmiss:
	/* The table is never filled up, so probing ends at an empty entry. */
	cmpq $0, (%rsi,%rax,2)
	lea KERF_THUNK_PROBE_STEP << KERF_THUNK_HASH_SHIFT(%rax), %eax
	jne .Lprobe
	/* A function that already returns to a thunk was reached by a tail call. */
	lea kerf_arch_thunks(%rip), %rsi
	sub %rsi, %rdx
	cmp $POOL_SIZE, %rdx
	jae .Lgeneral
	begin_record .Lgeneral
	mov (%rcx), %eax
	or $KERF_TAG_TAIL_CALL, %eax
	commit_record
	restore
	leave_hook
	jmp *BODY(%rsp)
.Lgeneral:
	restore
	jmp kerf_arch_enter_general
end kerf_arch_enter

function kerf_arch_enter_general
	call_c kerf_rt_on_enter
	leave_hook
	cmpq $0, THUNK(%rsp)
	je 1f
	jump_to_thunk
1:	jmp *BODY(%rsp)
end kerf_arch_enter_general

function kerf_arch_notify
	call_c kerf_rt_on_notice
	leave_hook
	jmp *BODY(%rsp)
end kerf_arch_notify

/* A thunk jumps here with the real return address pushed. The word before is for its table. */
	.p2align 6
	.skip 60
	.long kerf_rt_thunk_cfa_bias - 1f
1:
function kerf_arch_exit
	save
	begin_record 1f
	mov $KERF_TAG_EXIT, %eax
	commit_record
	/* The collector had these lines last. Prefetching past the ring is harmless. */
	prefetchw PREFETCH_DISTANCE(%rsi)
	restore
	ret
1:	restore
	call_c kerf_rt_on_exit
	ret
end kerf_arch_exit

/* A probe's stub has stepped over the red zone, and pushed its value, if any, and its tag. */
.macro probe name, value
function \name
	save
	begin_record 1f, \value
	mov 8(%rsp), %eax
	commit_record
	prefetchw PREFETCH_DISTANCE(%rsi)
	restore
	ret
1:	restore
	call_c kerf_rt_on_probe
	ret
end \name
.endm

probe kerf_arch_probe
probe kerf_arch_probe_value, 16(%rsp)

/* Does what a probe's stub does. */
function kerf_arch_try_probe
	lea kerf_arch_probe(%rip), %rax
	push $KERF_TAG_PROBE
	.cfi_adjust_cfa_offset 8
	call *%rax
	lea 8(%rsp), %rsp
	.cfi_adjust_cfa_offset -8
	ret
end kerf_arch_try_probe

/* Unwinders know a signal frame by these very instructions, where no table covers them. */
	nop
	.globl kerf_arch_sigreturn
	.hidden kerf_arch_sigreturn
	.type kerf_arch_sigreturn, @function
kerf_arch_sigreturn:
	movq $15, %rax
	syscall
	.size kerf_arch_sigreturn, . - kerf_arch_sigreturn

	.section .note.GNU-stack, "", @progbits
