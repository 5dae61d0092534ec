/*
 * What runs in place of a syscall instruction during causal experiments. It is part of the runtime.
 *
 * The stub has stepped over the red zone and pushed the address after the instruction. That stands
 * in for the return address in the unwind table, so a thread that is cancelled in the call unwinds
 * into the original code. The instruction itself destroys %rcx and %r11.
 */
#define RED_ZONE 128

/* Leaves %rcx zero if the call has been made, or else the stub makes it. */
	.text
	.globl kerf_arch_system_call
	.hidden kerf_arch_system_call
	.type kerf_arch_system_call, @function
	.p2align 4
kerf_arch_system_call:
	.cfi_startproc
	.cfi_def_cfa_offset RED_ZONE + 16
	.cfi_offset %rip, -RED_ZONE - 8
	pushfq
	.cfi_adjust_cfa_offset 8
	push %rbp
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset %rbp, 0
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	push %rbx
	push %rax
	push %r9
	push %r8
	push %r10
	push %rdx
	push %rsi
	push %rdi
	mov %rsp, %rdi
	and $-16, %rsp
	call kerf_rt_on_system_call
	xor $1, %al
	movzbl %al, %ecx
	lea -64(%rbp), %rsp
	pop %rdi
	pop %rsi
	pop %rdx
	pop %r10
	pop %r8
	pop %r9
	pop %rax
	leave
	.cfi_def_cfa %rsp, RED_ZONE + 24
	.cfi_restore %rbp
	popfq
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc
	.size kerf_arch_system_call, . - kerf_arch_system_call

	.globl kerf_arch_make_call, kerf_arch_call_made
	.hidden kerf_arch_make_call, kerf_arch_call_made
	.type kerf_arch_make_call, @function
kerf_arch_make_call:
	.cfi_startproc
	mov 8(%rdi), %rsi
	mov 16(%rdi), %rdx
	mov 24(%rdi), %r10
	mov 32(%rdi), %r8
	mov 40(%rdi), %r9
	mov 48(%rdi), %rax
	mov (%rdi), %rdi
	syscall
kerf_arch_call_made:
	ret
	.cfi_endproc
	.size kerf_arch_make_call, . - kerf_arch_make_call

	.section .note.GNU-stack, "", @progbits
