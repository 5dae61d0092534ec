/* Compiling with clang by way of LLVM's IR, which Kerf edits as text in between. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define KERF_LOOP_PREFIX "loop_"

typedef struct {
	const char *const *command; /* clang and its flags, with no input or output */
	const char *directory;      /* or NULL */
	const char *source, *object;
	const char *stem; /* the files between are named after this */
	bool outlines_loops;
	/* If set, that function keeps its ABI, and static variables their size. */
	const char *kept_symbol;
	bool may_shrink_variables; /* even so */
} KerfIrJob;

/* @output gets what the tools printed. Thread-safe. */
bool kerf_ir_compile(const KerfIrJob *job, char **output);

const char *kerf_ir_choose_clang(const char *source);
