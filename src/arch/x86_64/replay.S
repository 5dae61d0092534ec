/* The replayer's entry point, its way into a captured call and back, and its bit of libc. */
#include <sys/syscall.h>

/* In struct kerf_arch_context. Registers go by DWARF's numbers. */
#define REGISTERS 2688
#define CONTEXT_SIZE (REGISTERS + 19 * 8)
#define BEFORE(number) kerf_arch_before + REGISTERS + 8 * number(%rip)
#define AFTER(number) kerf_arch_after + REGISTERS + 8 * number(%rip)
/* x87, SSE, AVX and the three of AVX-512. The CPU ignores those that it lacks. */
#define COMPONENTS 0xe7
#define STACK_SIZE 65536

	.bss
	.globl kerf_arch_before, kerf_arch_after
	.p2align 6
kerf_arch_before:
	.skip CONTEXT_SIZE
	.p2align 6
kerf_arch_after:
	.skip CONTEXT_SIZE
own_sp:	.skip 8
began:	.skip 8
	.p2align 4
	.skip STACK_SIZE
stack_top:

	.text
	.globl _start
_start:
	lea stack_top(%rip), %rsp
	call kerf_replayer_main

	.globl kerf_arch_replay_call
kerf_arch_replay_call:
	push %rbx
	push %rbp
	push %r12
	push %r13
	push %r14
	push %r15
	mov %rsp, own_sp(%rip)
	mov $COMPONENTS, %eax
	xor %edx, %edx
	xrstor64 kerf_arch_before(%rip)
	mov BEFORE(2), %rcx
	mov BEFORE(3), %rbx
	mov BEFORE(4), %rsi
	mov BEFORE(5), %rdi
	mov BEFORE(6), %rbp
	mov BEFORE(8), %r8
	mov BEFORE(9), %r9
	mov BEFORE(10), %r10
	mov BEFORE(11), %r11
	mov BEFORE(12), %r12
	mov BEFORE(13), %r13
	mov BEFORE(14), %r14
	mov BEFORE(15), %r15
	/* The call below puts its return address where the program's was. */
	mov BEFORE(7), %rsp
	add $8, %rsp
	mfence
	lfence
	rdtsc
	lfence
	mov %eax, began(%rip)
	mov %edx, began + 4(%rip)
	mov BEFORE(0), %rax
	mov BEFORE(1), %rdx
	call *BEFORE(16)
	mov %rax, AFTER(0)
	mov %rdx, AFTER(1)
	lfence
	rdtsc
	shl $32, %rdx
	lea (%rax, %rdx), %rcx
	mov %rbx, AFTER(3)
	mov %rbp, AFTER(6)
	mov %rsp, AFTER(7)
	mov %r12, AFTER(12)
	mov %r13, AFTER(13)
	mov %r14, AFTER(14)
	mov %r15, AFTER(15)
	mov own_sp(%rip), %rsp
	mov $COMPONENTS, %eax
	xor %edx, %edx
	xsave64 kerf_arch_after(%rip)
	cld
	mov %rcx, %rax
	sub began(%rip), %rax
	pop %r15
	pop %r14
	pop %r13
	pop %r12
	pop %rbp
	pop %rbx
	ret

	.globl kerf_arch_return_from_signal
kerf_arch_return_from_signal:
	mov $SYS_rt_sigreturn, %eax
	syscall
	/* The kernel judges a system call by the address after it. */
	ud2

	.globl kerf_arch_start_thread
kerf_arch_start_thread:
	mov %rdx, %r9
	mov $SYS_clone, %eax
	syscall
	test %rax, %rax
	jz 1f
	ret
1:	call *%r9

	.globl memcpy
memcpy:
	mov %rdi, %rax
	mov %rdx, %rcx
	rep movsb
	ret

	.globl memset
memset:
	mov %rdi, %r8
	mov %esi, %eax
	mov %rdx, %rcx
	rep stosb
	mov %r8, %rax
	ret

	.section .note.GNU-stack, "", @progbits
