/* Compiled unwind rows, against libdw interpreting the same .eh_frame. */
#include "binary/unwind.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <inttypes.h>

#include "arch/cpu.h"
#include "fixture.h"

typedef struct kerf_wire_unwind_row Row;

#define assert_same_at(address, actual, expected)                                                  \
	do {                                                                                       \
		if ((int64_t)(actual) != (int64_t)(expected))                                      \
			fail_msg("at %#" PRIx64 ", %s is %" PRId64 ", not %" PRId64, address,      \
				 #actual, (int64_t)(actual), (int64_t)(expected));                 \
	} while (0)

static Row find_row(GBytes *table, uint64_t address)
{
	const Row *row = kerf_wire_find_row(g_bytes_get_data(table, NULL), address);

	return row ? *row : (Row){ .kind = KERF_UNWIND_UNKNOWN };
}

static void assert_saved_registers(Row row, Dwarf_Frame *frame, uint64_t address)
{
	static const int followed[] = KERF_ARCH_UNWIND_SAVED;

	for (int i = 0; i < KERF_UNWIND_SAVED_COUNT; i++) {
		Dwarf_Op room[3], *rule;
		size_t count;
		bool is_at_offset;

		assert_int_equal(dwarf_frame_register(frame, followed[i], room, &rule, &count), 0);
		is_at_offset = count && rule[0].atom == DW_OP_call_frame_cfa &&
			       (count == 1 || (count == 2 && rule[1].atom == DW_OP_plus_uconst));
		assert_same_at(address, (row.saved & ~row.saved_by_frame) >> i & 1, is_at_offset);
		if (is_at_offset)
			assert_same_at(address, row.saved_at[i], count == 2 ? rule[1].number : 0);
	}
}

static void assert_agrees(Row row, Dwarf_CFI *cfi, uint64_t address)
{
	g_autofree Dwarf_Frame *frame = NULL;
	Dwarf_Op room[3], *cfa, *rule;
	size_t cfa_count, count;
	bool is_signal;
	int pc;

	if (dwarf_cfi_addrframe(cfi, address, &frame) != 0) {
		assert_same_at(address, row.kind, KERF_UNWIND_UNKNOWN);
		return;
	}
	pc = dwarf_frame_info(frame, NULL, NULL, &is_signal);
	assert_int_equal(dwarf_frame_register(frame, pc, room, &rule, &count), 0);
	/* This is how libdw says that the return address is undefined. */
	if (is_signal || (!count && rule)) {
		assert_same_at(address, row.kind,
			       is_signal ? KERF_UNWIND_SIGNAL : KERF_UNWIND_OUTERMOST);
		return;
	}
	assert_int_equal(dwarf_frame_cfa(frame, &cfa, &cfa_count), 0);
	if (cfa[0].atom == DW_OP_bregx) {
		bool by_register = count == 1 && rule[0].atom == DW_OP_regx;

		assert_same_at(address, row.kind,
			       by_register ? KERF_UNWIND_REGISTER : KERF_UNWIND_OFFSET);
		assert_same_at(address, row.cfa_register, cfa[0].number);
		assert_same_at(address, row.cfa_offset, cfa[0].number2);
		assert_same_at(address, row.cfa_addend, by_register ? rule[0].number : 0);
	} else {
		/* An expression: those that rows can hold begin with a register and an offset. */
		assert_same_at(address, row.kind == KERF_UNWIND_OFFSET, cfa_count == 1);
		if (row.kind == KERF_UNWIND_UNKNOWN)
			return;
		assert_same_at(address, row.cfa_register, cfa[0].atom - DW_OP_breg0);
		assert_same_at(address, row.cfa_offset, cfa[0].number);
	}
	assert_saved_registers(row, frame, address);
}

static uint64_t pick_address(GRand *rand, const KerfBinaryInfo *info)
{
	return info->code_start + g_rand_int(rand) % (info->code_end - info->code_start);
}

static void agrees_at_random_addresses(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfBinary) libc = open_library("libc.so.6");
	g_autoptr(GBytes) table = kerf_unwind_compile(libc);
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);
	Dwarf_CFI *cfi = dwarf_getcfi_elf(kerf_binary_get_elf(libc));

	assert_non_null(cfi);
	for (int i = 0; i < 50000; i++) {
		uint64_t address = pick_address(rand, kerf_binary_get_info(libc));

		assert_agrees(find_row(table, address), cfi, address);
	}
	dwarf_cfi_end(cfi);
}

/* Most rows last a byte or two, so chance alone would miss them. */
static void agrees_on_both_sides_of_each_row(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfBinary) libc = open_library("libc.so.6");
	g_autoptr(GBytes) bytes = kerf_unwind_compile(libc);
	const struct kerf_wire_unwind_table *table = g_bytes_get_data(bytes, NULL);
	Dwarf_CFI *cfi = dwarf_getcfi_elf(kerf_binary_get_elf(libc));

	assert_non_null(cfi);
	assert_true(table->row_count > 1000);
	for (size_t i = 0; i < table->row_count; i++) {
		uint64_t address = table->base + table->rows[i].start;

		assert_agrees(find_row(bytes, address - 1), cfi, address - 1);
		assert_agrees(find_row(bytes, address), cfi, address);
	}
	dwarf_cfi_end(cfi);
}

static void agrees_for_single_functions(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfBinary) libc = open_library("libc.so.6");
	g_autoptr(GRand) rand = g_rand_new_with_seed(2);
	Dwarf_CFI *cfi = dwarf_getcfi_elf(kerf_binary_get_elf(libc));

	assert_non_null(cfi);
	for (int i = 0; i < 5000; i++) {
		uint64_t address = pick_address(rand, kerf_binary_get_info(libc));
		g_autoptr(GBytes) table = kerf_unwind_compile_function(libc, address);

		assert_agrees(table ? find_row(table, address) : (Row){ 0 }, cfi, address);
	}
	dwarf_cfi_end(cfi);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_at_random_addresses),
		cmocka_unit_test(agrees_on_both_sides_of_each_row),
		cmocka_unit_test(agrees_for_single_functions),
	};

	return cmocka_run_group_tests(tests, enter_offline, scratch_leave);
}
