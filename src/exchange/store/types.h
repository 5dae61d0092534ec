/*
 * A source's types and values as libkerf-ctf takes them. That needs a sequence's length or a
 * variant's tag to be a member of the same struct, so one is added where it is not.
 */
#pragma once

#include <kerf/ctf.h>

#include "recording/source/field.h"

typedef struct KerfTypes KerfTypes;

KerfTypes *kerf_types_new(kerf_ctf_trace *trace);
void kerf_types_free(KerfTypes *types);

/* Fails as libkerf-ctf does. */
const kerf_ctf_type *kerf_types_translate(KerfTypes *types, const KerfField *field);

/*
 * Appends the members of the struct @field to @members, of struct kerf_ctf_field. Their names are
 * added to, and lent by, the set @taken. A type that failed is NULL.
 */
void kerf_types_translate_members(KerfTypes *types, const KerfField *field, GArray *members,
				  GHashTable *taken);

/* Appends a value of the translated @field to @values, and returns the leaf after it. */
const KerfLeaf *kerf_types_convert(const KerfTypes *types, const KerfField *field,
				   const KerfLeaf *leaves, GArray *values);
