/* The entries of a binary's .eh_frame, which give function bounds and unwinding rules. */
#pragma once

#include "binary/binary.h"

typedef struct {
	uint64_t address, size; /* the code that it covers */
	uint64_t code_alignment;
	int64_t data_alignment;
	bool is_signal_frame;
	bool has_landing_pads;               /* it names an exception table */
	const uint8_t *initial_instructions; /* the CIE's */
	size_t initial_size;
	const uint8_t *instructions;
	size_t instructions_size;
} KerfFde;

/* Sorted by address, and kept by the binary. Damaged entries are left out. */
const KerfFde *kerf_binary_get_fdes(KerfBinary *binary, size_t *count);
/* The entry that covers @address, or NULL. */
const KerfFde *kerf_binary_find_fde(KerfBinary *binary, uint64_t address);
