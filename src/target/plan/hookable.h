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

/* Why none of its code can be patched, or NULL. */
const char *kerf_hookable_refuse_module(const KerfBinary *binary);

KerfCode kerf_hookable_read(KerfBinary *binary, const KerfFunction *function);

/* Visits, among others, each branch into a jump that would stand on one of @patches (KerfCode). */
void kerf_hookable_visit_branches_into(KerfBinary *binary, const GArray *patches,
				       KerfBranchVisitor visit, void *data);

/* Fills in each of @places from its function. Scans all of the binary's code, once. */
void kerf_hookable_check(KerfBinary *binary, KerfHookPlace *places, size_t count);

/*
 * The functions that run when @function is called, as const KerfFunction *: itself, or for an
 * indirect function each one that its resolver may choose.
 */
GPtrArray *kerf_hookable_find_bodies(KerfBinary *binary, const KerfFunction *function);
