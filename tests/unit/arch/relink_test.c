/* Unaligning moves, against what the assembler makes of the unaligned ones. */
#include "arch/relink.h"

#include "unit.h"

__asm__(".macro moves kind\n"
	".irp move, mov\\kind\\()ps, mov\\kind\\()pd, movdq\\kind\n"
	"	\\move (%rax), %xmm1\n"
	"	\\move %xmm9, %fs:0x66(%r9,%r10,4)\n"
	"	v\\move 0x28(%rip), %ymm1\n"
	"	v\\move %ymm9, (%r9)\n"
	"	v\\move %xmm1, %fs:(%rax)\n"
	".endr\n"
	".irp move, mov\\kind\\()ps, mov\\kind\\()pd, movdq\\kind\\()32, movdq\\kind\\()64\n"
	"	v\\move 64(%rax), %zmm17{%k1}{z}\n"
	"	v\\move %zmm1, %fs:(%r9)\n"
	".endr\n"
	"	movaps %xmm1, %xmm2\n"
	"	vmovdqa %ymm1, %ymm2\n"
	"	movq (%rax), %mm0\n"
	"	movabs $0x280f006f0f66, %rax\n"
	"	paddd (%rax), %xmm0\n"
	".endm\n"
	".section .rodata\n"
	"aligned: moves a\n"
	"unaligned: moves u\n"
	".previous\n");

extern const uint8_t aligned[] G_GNUC_INTERNAL, unaligned[] G_GNUC_INTERNAL;

static void only_aligned_moves_of_memory_change(void **state G_GNUC_UNUSED)
{
	size_t size = (uintptr_t)unaligned - (uintptr_t)aligned;
	g_autofree uint8_t *code = g_memdup2(aligned, size);

	assert_memory_not_equal(code, unaligned, size);
	kerf_arch_unalign_moves(code, size);
	assert_memory_equal(code, unaligned, size);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_aligned_moves_of_memory_change),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
