#include "binary/unwind.h"

#include <dwarf.h>

#include "arch/cpu.h"
#include "base/cursor.h"
#include "binary/eh_frame.h"

#define MAX_REMEMBERED 16
#define MAX_LOADER_START_BYTES 128
#define OPCODE_MASK 0xc0

typedef struct kerf_wire_unwind_row Row;

typedef struct {
	Row row;
	bool is_outermost;
	bool returns_by_register; /* as vfork does, whose child would overwrite the stack */
	uint8_t return_register;
} Rules;

typedef struct {
	const KerfFde *fde;
	uint64_t base, address;
	Rules rules, initial;
	Rules remembered[MAX_REMEMBERED];
	unsigned remembered_count;
	GArray *rows;
} Machine;

static void add_row(GArray *rows, Row row, uint64_t start)
{
	Row *last = rows->len ? &g_array_index(rows, Row, rows->len - 1) : NULL;

	if (start > UINT32_MAX || (last && last->start > start))
		return;
	if (last && last->start == start) {
		g_array_set_size(rows, rows->len - 1);
		last = rows->len ? last - 1 : NULL;
	}
	row.start = last ? last->start : 0;
	if (last && memcmp(last, &row, sizeof(row)) == 0)
		return;
	row.start = (uint32_t)start;
	g_array_append_val(rows, row);
}

static void advance(Machine *machine, uint64_t delta)
{
	Row row = machine->rules.row;

	if (machine->fde->is_signal_frame)
		row = (Row){ .kind = KERF_UNWIND_SIGNAL };
	else if (machine->rules.is_outermost)
		row = (Row){ .kind = KERF_UNWIND_OUTERMOST };
	if (machine->rules.returns_by_register && row.kind == KERF_UNWIND_OFFSET) {
		row.kind = KERF_UNWIND_REGISTER;
		row.cfa_addend = machine->rules.return_register;
	}
	if (machine->address - machine->fde->address < machine->fde->size)
		add_row(machine->rows, row, machine->address - machine->base);
	machine->address += delta * machine->fde->code_alignment;
}

/* The register's place in a row, or -1 if rows do not follow it. */
static int saved_index(uint64_t number)
{
	static const uint8_t followed[KERF_UNWIND_SAVED_COUNT] = KERF_ARCH_UNWIND_SAVED;

	for (int i = 0; i < KERF_UNWIND_SAVED_COUNT; i++)
		if (followed[i] == number)
			return i;
	return -1;
}

static void set_saved(Machine *machine, uint64_t number, bool is_saved, int64_t at, bool by_frame)
{
	Row *row = &machine->rules.row;
	int index = saved_index(number);

	if (number == KERF_ARCH_PC)
		machine->rules.is_outermost = machine->rules.returns_by_register = false;
	if (index < 0)
		return;
	is_saved = is_saved && at == (int16_t)at;
	row->saved_at[index] = (int16_t)(is_saved ? at : 0);
	row->saved = (row->saved & ~(1 << index)) | (is_saved ? 1 << index : 0);
	row->saved_by_frame = (row->saved_by_frame & ~(1 << index)) | (by_frame ? 1 << index : 0);
}

static int64_t scale(const Machine *machine, uint64_t factored)
{
	return (int64_t)(factored * (uint64_t)machine->fde->data_alignment);
}

static void restore(Machine *machine, uint64_t number)
{
	const Row *initial = &machine->initial.row;
	int index = saved_index(number);

	if (index < 0)
		set_saved(machine, number, false, 0, false);
	else
		set_saved(machine, number, initial->saved >> index & 1, initial->saved_at[index],
			  false);
}

static void set_cfa(Row *row, uint64_t number, int64_t offset)
{
	bool fits = number < KERF_ARCH_REGISTER_COUNT && offset == (int32_t)offset;

	row->kind = fits ? KERF_UNWIND_OFFSET : KERF_UNWIND_UNKNOWN;
	row->cfa_register = (uint8_t)number;
	row->cfa_offset = (int32_t)offset;
	row->cfa_addend = 0;
}

static KerfCursor take_expression(KerfCursor *cursor)
{
	uint64_t size = kerf_cursor_uleb(cursor);
	const void *bytes = kerf_cursor_take(cursor, size);

	return kerf_cursor(bytes, bytes ? size : 0);
}

/* Knows the forms that compilers, linkers and common assembly use: realigned stacks and the PLT. */
static void set_cfa_expression(Row *row, KerfCursor expression)
{
	uint64_t number = kerf_cursor_uint(&expression, 1) - DW_OP_breg0;
	uint64_t operation, addend = 0;

	set_cfa(row, number, kerf_cursor_sleb(&expression));
	if (row->kind == KERF_UNWIND_UNKNOWN || !kerf_cursor_left(&expression))
		return;
	operation = kerf_cursor_uint(&expression, 1);
	row->kind = KERF_UNWIND_UNKNOWN;
	if (operation == DW_OP_deref) {
		if (kerf_cursor_left(&expression) &&
		    kerf_cursor_uint(&expression, 1) == DW_OP_plus_uconst)
			addend = kerf_cursor_uleb(&expression);
		if (!kerf_cursor_left(&expression) && addend <= UINT8_MAX)
			row->kind = KERF_UNWIND_INDIRECT;
	} else if (operation == DW_OP_breg0 + KERF_ARCH_PC) {
		/* Its offset, then "lit15 and", then the byte from which a word is pushed. */
		kerf_cursor_take(&expression, 3);
		addend = kerf_cursor_uint(&expression, 1) - DW_OP_lit0;
		row->kind = KERF_UNWIND_PLT;
	}
	row->cfa_addend = (uint8_t)addend;
}

static void set_saved_expression(Machine *machine, uint64_t number, KerfCursor expression)
{
	bool by_frame = kerf_cursor_uint(&expression, 1) == DW_OP_breg0 + KERF_ARCH_FP;
	int64_t at = kerf_cursor_sleb(&expression);

	by_frame &= !kerf_cursor_left(&expression);
	set_saved(machine, number, by_frame, at, by_frame);
}

/* The operations whose first operand is a register. */
static bool run_register_operation(Machine *machine, uint8_t opcode, KerfCursor *cursor)
{
	uint64_t number = kerf_cursor_uleb(cursor), holder;
	Row *row = &machine->rules.row;

	switch (opcode) {
	case DW_CFA_offset_extended:
		set_saved(machine, number, true, scale(machine, kerf_cursor_uleb(cursor)), false);
		return true;
	case DW_CFA_offset_extended_sf:
		set_saved(machine, number, true, scale(machine, kerf_cursor_sleb(cursor)), false);
		return true;
	case DW_CFA_restore_extended:
		restore(machine, number);
		return true;
	case DW_CFA_register:
		set_saved(machine, number, false, 0, false);
		holder = kerf_cursor_uleb(cursor);
		if (number == KERF_ARCH_PC) {
			machine->rules.returns_by_register = true;
			machine->rules.return_register = (uint8_t)holder;
		}
		return true;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		kerf_cursor_uleb(cursor);
		set_saved(machine, number, false, 0, false);
		return true;
	case DW_CFA_undefined:
	case DW_CFA_same_value:
		set_saved(machine, number, false, 0, false);
		machine->rules.is_outermost |= opcode == DW_CFA_undefined && number == KERF_ARCH_PC;
		return true;
	case DW_CFA_expression:
		set_saved_expression(machine, number, take_expression(cursor));
		return true;
	case DW_CFA_val_expression:
		take_expression(cursor);
		set_saved(machine, number, false, 0, false);
		return true;
	case DW_CFA_def_cfa:
		set_cfa(row, number, (int64_t)kerf_cursor_uleb(cursor));
		return true;
	case DW_CFA_def_cfa_sf:
		set_cfa(row, number, scale(machine, kerf_cursor_sleb(cursor)));
		return true;
	case DW_CFA_def_cfa_register:
		set_cfa(row, number, row->cfa_offset);
		return true;
	default:
		return false;
	}
}

static bool run_operation(Machine *machine, uint8_t opcode, KerfCursor *cursor)
{
	uint8_t operand = opcode & ~OPCODE_MASK;
	Row *row = &machine->rules.row;

	switch (opcode & OPCODE_MASK ? opcode & OPCODE_MASK : opcode) {
	case DW_CFA_advance_loc:
		advance(machine, operand);
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		advance(machine, kerf_cursor_uint(cursor, 1 << (opcode - DW_CFA_advance_loc1)));
		return true;
	case DW_CFA_offset:
		set_saved(machine, operand, true, scale(machine, kerf_cursor_uleb(cursor)), false);
		return true;
	case DW_CFA_restore:
		restore(machine, operand);
		return true;
	case DW_CFA_def_cfa_offset:
		set_cfa(row, row->cfa_register, (int64_t)kerf_cursor_uleb(cursor));
		return true;
	case DW_CFA_def_cfa_offset_sf:
		set_cfa(row, row->cfa_register, scale(machine, kerf_cursor_sleb(cursor)));
		return true;
	case DW_CFA_def_cfa_expression:
		set_cfa_expression(row, take_expression(cursor));
		return true;
	case DW_CFA_remember_state:
		if (machine->remembered_count == MAX_REMEMBERED)
			return false;
		machine->remembered[machine->remembered_count++] = machine->rules;
		return true;
	case DW_CFA_restore_state:
		if (!machine->remembered_count)
			return false;
		machine->rules = machine->remembered[--machine->remembered_count];
		return true;
	case DW_CFA_GNU_args_size:
		kerf_cursor_uleb(cursor);
		return true;
	case DW_CFA_nop:
		return true;
	default:
		return run_register_operation(machine, opcode, cursor);
	}
}

static bool run(Machine *machine, const uint8_t *instructions, size_t size)
{
	KerfCursor cursor = kerf_cursor(instructions, size);

	while (kerf_cursor_left(&cursor))
		if (!run_operation(machine, (uint8_t)kerf_cursor_uint(&cursor, 1), &cursor))
			return false;
	return !cursor.failed;
}

static void compile_fde(const KerfFde *fde, uint64_t base, GArray *rows)
{
	Machine machine = { .fde = fde, .base = base, .address = fde->address, .rows = rows };
	bool understood = run(&machine, fde->initial_instructions, fde->initial_size);

	machine.initial = machine.rules;
	if (!understood || !run(&machine, fde->instructions, fde->instructions_size))
		machine.rules = (Rules){ 0 };
	advance(&machine, 0);
	add_row(rows, (Row){ .kind = KERF_UNWIND_UNKNOWN }, fde->address + fde->size - base);
}

/* @bare_entry, if not 0, is an entry point that no FDE covers. */
static GBytes *compile(const KerfFde *fdes, size_t count, uint64_t bare_entry)
{
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(Row));
	uint64_t base = count ? fdes[0].address : 0;
	struct kerf_wire_unwind_table *table;
	size_t rows_size;

	for (size_t i = 0; i < count; i++) {
		compile_fde(&fdes[i], base, rows);
		if (fdes[i].address < bare_entry &&
		    (i + 1 == count || fdes[i + 1].address > bare_entry))
			add_row(rows, (Row){ .kind = KERF_UNWIND_OUTERMOST }, bare_entry - base);
	}
	rows_size = rows->len * sizeof(Row);
	table = g_malloc(sizeof(*table) + rows_size);
	table->base = base;
	table->row_count = rows->len;
	if (rows_size)
		memcpy(table->rows, rows->data, rows_size);
	return g_bytes_new_take(table, sizeof(*table) + rows_size);
}

bool kerf_unwind_is_loader_start(KerfBinary *binary, uint64_t address)
{
	const KerfBinaryInfo *info = kerf_binary_get_info(binary);

	return address - info->entry < MAX_LOADER_START_BYTES &&
	       g_str_has_prefix(info->name, "ld-linux") && !kerf_binary_find_fde(binary, address);
}

GBytes *kerf_unwind_compile(KerfBinary *binary)
{
	size_t count;
	const KerfFde *fdes = kerf_binary_get_fdes(binary, &count);
	uint64_t entry = kerf_binary_get_info(binary)->entry;

	return compile(fdes, count, kerf_unwind_is_loader_start(binary, entry) ? entry : 0);
}

GBytes *kerf_unwind_compile_function(KerfBinary *binary, uint64_t address)
{
	const KerfFde *fde = kerf_binary_find_fde(binary, address);

	return fde ? compile(fde, 1, 0) : NULL;
}
