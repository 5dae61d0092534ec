/*
 * The names that a function's source file can refer to in its process, and their addresses there.
 * It is text, so that a codelet can keep it: docs/codelet-format.md describes the lines.
 */
#pragma once

#include "codelet/capture/sights.h"

typedef enum {
	KERF_NAME_FUNCTION = 'F',
	KERF_NAME_VARIABLE = 'V',
	KERF_NAME_THREAD_LOCAL = 'T', /* its address is its distance from the thread pointer */
	KERF_NAME_STUB = 'P', /* by which the function's module calls it, if that is bound */
} KerfNameKind;

typedef struct {
	KerfNameKind kind;
	uint64_t address, size;
	const char *file; /* NULL if it is global */
	const char *name;
	uint64_t initial; /* kerf_scope_digest() of a variable as the program starts; 0 if not known
			   */
} KerfName;

/* For the function at @pc in @own, among the KerfLoaded @modules of the thread with that pointer
 * and
 * @memory. */
GString *kerf_scope_describe(const KerfLoaded *own, uint64_t pc, const GArray *modules,
			     uint64_t thread_pointer, int memory);

#define KERF_SCOPE_ALL_ZEROS 1
/* @bytes may be NULL, for zeros. */
uint64_t kerf_scope_digest(const uint8_t *bytes, size_t size);

/*
 * @symbol less what LTO adds. GCC's calls.0 becomes stencil.calls.0 if @owner, the function that it
 * is in, is known. The caller owns the result.
 */
char *kerf_scope_spell(const char *symbol, const char *owner);

typedef struct KerfScope KerfScope;

/* Lines that make no sense are left out. */
KerfScope *kerf_scope_parse(const char *text);
void kerf_scope_free(KerfScope *scope);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfScope, kerf_scope_free)

/* These return NULL if there is no such name, or it is ambiguous. */
const KerfName *kerf_scope_find_global(const KerfScope *scope, const char *name);
const KerfName *kerf_scope_find_stub(const KerfScope *scope, const char *name);
/* @name is as kerf_scope_spell() has it. */
const KerfName *kerf_scope_find_static(const KerfScope *scope, const char *file, const char *name,
				       uint64_t size);
