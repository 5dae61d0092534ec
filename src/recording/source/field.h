/*
 * The types and values of any tracer's events. A value is a run of leaves, depth first: a sequence
 * starts with its length, and a variant with the index of its choice.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
	KERF_FIELD_UNSIGNED,
	KERF_FIELD_SIGNED,
	KERF_FIELD_FLOAT,
	KERF_FIELD_STRING,
	KERF_FIELD_STRUCT,
	KERF_FIELD_VARIANT,
	KERF_FIELD_ARRAY,
	KERF_FIELD_SEQUENCE,
} KerfFieldKind;

typedef union {
	uint64_t uint;
	int64_t sint;
	double real;
	const char *string;
} KerfLeaf;

typedef struct {
	char *name;
	KerfLeaf first, last;
} KerfLabel;

typedef struct {
	KerfFieldKind kind;
	char *name; /* empty for a scope or an element */
	unsigned bits, base;
	uint64_t length;    /* of an array */
	int sibling;        /* the member of the same struct that is its length or tag, or -1 */
	GArray *labels;     /* of KerfLabel; with any, an integer is an enum */
	GPtrArray *members; /* of KerfField: members, choices, or the one element */
} KerfField;

/* A number has 64 bits and base 10 to begin with. */
KerfField *kerf_field_new(KerfFieldKind kind, const char *name);
void kerf_field_free(KerfField *field);

/* Lends a new last member of @parent. */
KerfField *kerf_field_add(KerfField *parent, KerfFieldKind kind, const char *name);
void kerf_field_add_label(KerfField *field, const char *name, uint64_t first, uint64_t last);

static inline const KerfField *kerf_field_get_member(const KerfField *field, uint64_t index)
{
	return field->members->pdata[index];
}

/* The first of the integer's labels that covers @value, or NULL. */
const char *kerf_field_get_label(const KerfField *field, KerfLeaf value);

/* The leaf after the value of @field that starts at @leaves. */
const KerfLeaf *kerf_field_skip(const KerfField *field, const KerfLeaf *leaves);

/*
 * The value of a struct's member @name, or NULL if it has none of that @kind. The two kinds of
 * integer count as one. Only a sequence of integers is found.
 */
const KerfLeaf *kerf_field_find(const KerfField *field, const KerfLeaf *leaves, const char *name,
				KerfFieldKind kind);
