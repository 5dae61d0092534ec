/* Functions whose first bytes are hard to move. Each takes a long and returns one. */
	.intel_syntax noprefix

.macro function name
	.p2align 4
	packed_function \name
.endm

.macro packed_function name
	.globl \name
	.type \name, @function
\name:
	.cfi_startproc
.endm

.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm

	.text
function loop_to_byte_4
	xor eax, eax
	mov ecx, edi
1:	add rax, 3
	dec ecx
	jns 1b
	ret
end loop_to_byte_4

function calling_loop_to_byte_4
	xor eax, eax
	mov ecx, edi
1:	add rax, 3
	call .Lhelper
	dec ecx
	jns 1b
	ret
end calling_loop_to_byte_4

function loop_to_byte_0
1:	sub rdi, 3
	mov rax, rdi
	jns 1b
	ret
end loop_to_byte_0

function far_loop_to_byte_0
1:	sub rdi, 3
	mov rax, rdi
	.nops 200
	jns 1b
	ret
end far_loop_to_byte_0

function jumped_into
	xor esi, esi
.Lshared:
	lea rax, [rdi + rsi + 1]
	ret
end jumped_into

function jumps_into_another
	mov esi, 7
	jmp .Lshared
end jumps_into_another

function early_return
	endbr64
	test edi, edi
	jne 1f
	ret
1:	lea rax, [rdi + 5]
	ret
end early_return

function call_first
	call .Lhelper
	inc rax
	ret
end call_first

function short_call_first
	push rbx
	.cfi_adjust_cfa_offset 8
	call rsi
	pop rbx
	.cfi_adjust_cfa_offset -8
	ret
end short_call_first

function indirect_call_first
	push rbx
	.cfi_adjust_cfa_offset 8
	call [rip + .Lhelper_pointer]
	pop rbx
	.cfi_adjust_cfa_offset -8
	ret
end indirect_call_first

function jrcxz_first
	mov ecx, edi
	jrcxz 1f
	lea rax, [rdi + 9]
	ret
1:	mov eax, 77
	ret
end jrcxz_first

function rip_load_first
	mov rax, [rip + .Lvalue]
	add rax, rdi
	ret
end rip_load_first

/* The immediate follows the displacement. */
function rip_compare_first
	cmp qword ptr [rip + .Lvalue], 1234
	sete al
	movzx eax, al
	ret
end rip_compare_first

function jump_first
	jmp .Lhelper
end jump_first

function indirect_jump_first
	jmp [rip + .Lhelper_pointer]
end indirect_jump_first

function uses_red_zone
	mov [rsp - 8], rdi
	mov rax, [rsp - 8]
	ret
end uses_red_zone

function short_with_padding
	mov eax, edi
	ret
end short_with_padding

function short_without_padding
	mov eax, edi
	ret
end short_without_padding

packed_function falls_through
	add rdi, 1000
end falls_through

packed_function fallen_into
	lea rax, [rdi + 2000]
	ret
end fallen_into

function helper
.Lhelper:
	lea rax, [rdi + rdi * 2 + 1]
	ret
end helper

	.data
.Lvalue:
	.quad 1234
.Lhelper_pointer:
	.quad .Lhelper

	.section .note.GNU-stack, "", @progbits
