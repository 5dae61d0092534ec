/* What DWARF says about a binary's code: lines, inlined frames and arguments. */
#pragma once

#include "binary/binary.h"

typedef struct {
	const char *function;      /* as kerf_binary_get_function_name() spells it */
	const char *function_file; /* where the function is defined; NULL if unknown */
	unsigned function_line;
	const char *file; /* the line that runs, or that calls the next frame in; NULL if unknown */
	unsigned line;
} KerfSourceFrame;

/* @frames are innermost first and end with the real function. Their strings are the binary's. */
typedef void (*KerfSourceVisitor)(size_t index, const KerfSourceFrame *frames, size_t frame_count,
				  void *data);

bool kerf_source_is_available(KerfBinary *binary);

/*
 * Visits, in any order, each of @addresses that DWARF covers. Each unit is read once, however many
 * addresses it holds, so pass them all together.
 */
void kerf_source_describe(KerfBinary *binary, const uint64_t *addresses, size_t count,
			  KerfSourceVisitor visit, void *data);

typedef struct {
	unsigned slot; /* from 0: the ABI's integer argument registers, then words on the stack */
	unsigned bytes;
	bool is_signed;
	bool by_reference; /* the slot holds the value's address */
} KerfArgument;

/* How many times the compiler copied @function into callers within its own unit. */
unsigned kerf_source_count_inlined(KerfBinary *binary, const KerfFunction *function);

/* How a function's unit was compiled. The strings are the binary's; the directory may be NULL. */
typedef struct {
	const char *file, *directory, *producer;
} KerfBuild;

bool kerf_source_find_build(KerfBinary *binary, const KerfFunction *function, KerfBuild *build);

/*
 * The static variables of the source file of the function at @address: by its address, the name of
 * the function that each is in, or "". The caller owns the table, and the binary the names.
 */
GHashTable *kerf_source_list_statics(KerfBinary *binary, uint64_t address);

/* The size of the arguments that it gets on the stack; 0 if that is not certain. */
uint64_t kerf_source_measure_stack_arguments(KerfBinary *binary, const KerfFunction *function);

/* A bit for each byte of the ABI's result registers that holds a part of a result. */
typedef struct {
	uint32_t integers[2], vectors[2];
	unsigned long_doubles;
} KerfResultBytes;

bool kerf_source_find_result(KerfBinary *binary, uint64_t address, KerfResultBytes *result);
