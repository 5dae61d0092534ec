/* Resolves lengths and tags as a reader will, so that a bad one is an error here and not there. */
#include <string.h>

#include "ctf/error.h"
#include "ctf/type.h"

/* The fields that a reader has passed, in one of the structs around the type being checked. */
struct visible {
	const struct visible *outer;
	const struct kerf_ctf_field *fields;
	size_t count;
};

static const kerf_ctf_type *find_field(const struct kerf_ctf_field *fields, size_t count,
				       const char *name)
{
	for (size_t i = 0; i < count; i++) {
		if (strcmp(fields[i].name, name) == 0)
			return fields[i].type;
	}
	return NULL;
}

static const kerf_ctf_type *resolve(const struct visible *visible, const char *name)
{
	const kerf_ctf_type *type = NULL;

	for (; visible && !type; visible = visible->outer)
		type = find_field(visible->fields, visible->count, name);
	return type;
}

static bool has_label(const kerf_ctf_type *tag, const char *name)
{
	for (size_t i = 0; i < tag->count; i++) {
		if (strcmp(tag->labels[i].name, name) == 0)
			return true;
	}
	return false;
}

static bool labels_overlap(const kerf_ctf_type *tag, size_t a, size_t b)
{
	const struct kerf_ctf_label *x = &tag->labels[a], *y = &tag->labels[b];

	if (tag->element->is_signed)
		return x->first <= y->last && y->first <= x->last;
	return (uint64_t)x->first <= (uint64_t)y->last && (uint64_t)y->first <= (uint64_t)x->last;
}

static bool check_tag(const char *what, const kerf_ctf_type *variant, const kerf_ctf_type *tag)
{
	if (!tag || tag->kind != KERF_CTF_ENUM)
		return kerf_ctf_fail("%s: a variant needs an earlier enum field \"%s\"", what,
				     variant->reference);
	for (size_t i = 0; i < tag->count; i++) {
		if (!find_field(variant->fields, variant->count, tag->labels[i].name))
			return kerf_ctf_fail("%s: a variant has no choice for the label \"%s\"",
					     what, tag->labels[i].name);
		for (size_t j = 0; j < i; j++) {
			if (labels_overlap(tag, i, j))
				return kerf_ctf_fail(
					"%s: the tag's labels \"%s\" and \"%s\" overlap", what,
					tag->labels[j].name, tag->labels[i].name);
		}
	}
	for (size_t i = 0; i < variant->count; i++) {
		if (!has_label(tag, variant->fields[i].name))
			return kerf_ctf_fail("%s: the tag has no label for the choice \"%s\"", what,
					     variant->fields[i].name);
	}
	return true;
}

static bool check_length(const char *what, const kerf_ctf_type *sequence,
			 const kerf_ctf_type *length)
{
	if (!length || length->kind != KERF_CTF_INTEGER || length->is_signed)
		return kerf_ctf_fail(
			"%s: a sequence needs an earlier unsigned integer field \"%s\"", what,
			sequence->reference);
	return true;
}

static bool check(const char *what, const kerf_ctf_type *type, const struct visible *visible)
{
	if (type->kind == KERF_CTF_SEQUENCE &&
	    !check_length(what, type, resolve(visible, type->reference)))
		return false;
	if (type->kind == KERF_CTF_VARIANT &&
	    !check_tag(what, type, resolve(visible, type->reference)))
		return false;
	if (type->element)
		return check(what, type->element, visible);
	for (size_t i = 0; i < type->count; i++) {
		struct visible earlier = { visible, type->fields, i };

		if (!check(what, type->fields[i].type,
			   type->kind == KERF_CTF_STRUCT ? &earlier : visible))
			return false;
	}
	return true;
}

bool kerf_ctf_check_scope(const kerf_ctf_trace *trace, const char *what, const kerf_ctf_type *type)
{
	if (!kerf_ctf_check_type(trace, type))
		return false;
	if (type->kind != KERF_CTF_STRUCT)
		return kerf_ctf_fail("%s: it must be a struct", what);
	return check(what, type, NULL);
}
