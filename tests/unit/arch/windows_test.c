#include "arch/code.h"

#include "unit.h"

#define BASE 0x1000
#define MOV_EAX(number) 0xb8, number, 0, 0, 0
#define XOR_EAX 0x31, 0xc0
#define MOV_EDI_EBX 0x89, 0xdf
#define SYSCALL 0x0f, 0x05
#define CMP_RAX 0x48, 0x3d, 0x00, 0xf0, 0xff, 0xff
#define JNE(distance) 0x75, (uint8_t)(distance)
#define JMP_RDX 0xff, 0xe2
#define CALL 0xe8, 0, 1, 0, 0
#define RET 0xc3

static void describe(KerfCode window, void *text)
{
	g_string_append_printf(text, "%d+%d ", (int)(window.address - BASE), (int)window.size);
}

static void check(const uint8_t *bytes, size_t size, uint64_t from, const char *expected)
{
	g_autoptr(GString) found = g_string_new(NULL);

	kerf_arch_visit_system_calls((KerfCode){ bytes, BASE, size }, BASE + from, describe, found);
	assert_string_equal(g_strchomp(found->str), expected);
}

/* @expected has each window's offset and size. */
#define CHECK_FROM(from, expected, ...)                                                            \
	check((uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }), from, expected)
#define CHECK(expected, ...) CHECK_FROM(0, expected, __VA_ARGS__)

static void takes_the_least_that_holds_a_jump(void **state G_GNUC_UNUSED)
{
	CHECK("2+7", MOV_EDI_EBX, MOV_EAX(1), SYSCALL, RET);
	CHECK("2+5", MOV_EDI_EBX, XOR_EAX, SYSCALL, RET);
	CHECK("0+7 7+7", MOV_EAX(1), SYSCALL, MOV_EAX(2), SYSCALL, RET);
}

static void no_branch_may_land_inside(void **state G_GNUC_UNUSED)
{
	CHECK("5+10", MOV_EAX(1), XOR_EAX, SYSCALL, CMP_RAX, JNE(-12), RET);
	CHECK("5+8", MOV_EAX(1), SYSCALL, CMP_RAX, JNE(-10), RET);
	CHECK("2+0", JNE(2), SYSCALL, CMP_RAX, RET);
}

static void nor_may_a_return_or_a_jump_table(void **state G_GNUC_UNUSED)
{
	CHECK("5+0", CALL, SYSCALL, RET);
	CHECK("6+0", JMP_RDX, MOV_EDI_EBX, XOR_EAX, SYSCALL, RET);
	CHECK("2+7", JMP_RDX, MOV_EAX(1), SYSCALL, RET);
}

static void keeps_out_of_a_hook(void **state G_GNUC_UNUSED)
{
	CHECK_FROM(5, "5+8", MOV_EAX(1), SYSCALL, CMP_RAX, RET);
	CHECK_FROM(7, "", MOV_EAX(1), SYSCALL, CMP_RAX, RET);
}

static void leaves_a_signals_return_and_mere_data_alone(void **state G_GNUC_UNUSED)
{
	CHECK("", MOV_EAX(15), SYSCALL);
	CHECK("", 0xb8, SYSCALL, 0, 0, RET);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(takes_the_least_that_holds_a_jump),
		cmocka_unit_test(no_branch_may_land_inside),
		cmocka_unit_test(nor_may_a_return_or_a_jump_table),
		cmocka_unit_test(keeps_out_of_a_hook),
		cmocka_unit_test(leaves_a_signals_return_and_mere_data_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
