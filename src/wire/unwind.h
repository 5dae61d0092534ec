/* .eh_frame, compiled to rows that a signal handler can search. Registers have DWARF's numbers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The callee-saved registers that are followed, because a frame's address may depend on them. */
#define KERF_UNWIND_SAVED_COUNT 2

enum kerf_wire_unwind_kind {
	KERF_UNWIND_UNKNOWN,  /* no rule, or one that a row cannot hold */
	KERF_UNWIND_OFFSET,   /* CFA = register + offset */
	KERF_UNWIND_INDIRECT, /* CFA = *(register + offset) + addend */
	KERF_UNWIND_PLT,      /* a lazy PLT entry, which pushes a word from byte @addend on */
	KERF_UNWIND_REGISTER, /* as OFFSET, with the return address in register @addend */
	KERF_UNWIND_SIGNAL,   /* the kernel's signal frame */
	KERF_UNWIND_OUTERMOST,
};

struct kerf_wire_unwind_row {
	uint32_t start; /* from the table's base; the row holds until the next one */
	int32_t cfa_offset;
	int16_t saved_at[KERF_UNWIND_SAVED_COUNT]; /* from the CFA */
	uint8_t kind;
	uint8_t cfa_register;
	uint8_t cfa_addend;
	uint8_t saved : 4;          /* a bit for each entry of @saved_at that is in use */
	uint8_t saved_by_frame : 4; /* and for each that counts from the frame pointer instead */
};

struct kerf_wire_unwind_table {
	uint64_t base;
	uint64_t row_count;
	struct kerf_wire_unwind_row rows[];
};

static inline const struct kerf_wire_unwind_row *
kerf_wire_find_row(const struct kerf_wire_unwind_table *table, uint64_t address)
{
	uint64_t low = 0, high = table->row_count;

	if (address < table->base)
		return NULL;
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (table->rows[middle].start <= address - table->base)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &table->rows[low - 1] : NULL;
}
