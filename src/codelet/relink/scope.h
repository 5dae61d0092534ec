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
} KerfName;

/* For a function of @own, among the KerfLoaded @modules of the thread with that pointer and
 * @memory. */
GString *kerf_scope_describe(const KerfLoaded *own, const GArray *modules, uint64_t thread_pointer,
			     int memory);

typedef struct KerfScope KerfScope;

/* Lines that make no sense are left out. */
KerfScope *kerf_scope_parse(const char *text);
void kerf_scope_free(KerfScope *scope);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfScope, kerf_scope_free)

/* These return NULL if there is no such name, or it is ambiguous. */
const KerfName *kerf_scope_find_global(const KerfScope *scope, const char *name);
const KerfName *kerf_scope_find_stub(const KerfScope *scope, const char *name);
/* Compilers name a function's static variables differently: calls.0, or stencil.calls. */
const KerfName *kerf_scope_find_static(const KerfScope *scope, const char *file, const char *name,
				       uint64_t size);
