/* Decides which functions can be hooked without changing what the program does. */
#pragma once

#include "arch/code.h"
#include "binary/binary.h"

typedef struct {
	const KerfFunction *function; /* one of kerf_binary_get_functions() */
	const char *refusal;          /* NULL if it can be hooked */
	bool is_fragment;   /* it turned out to be no function, which a glob should not count */
	bool is_entry_only; /* it minds its return address, so that must stay as it is */
	KerfDisplacement displacement;
} KerfHookPlace;

/* Fills in each of @places from its function. Scans all of the binary's code, once. */
void kerf_hookable_check(KerfBinary *binary, KerfHookPlace *places, size_t count);

/*
 * The functions that run when @function is called, as const KerfFunction *: itself, or for an
 * indirect function each one that its resolver may choose.
 */
GPtrArray *kerf_hookable_find_bodies(KerfBinary *binary, const KerfFunction *function);
