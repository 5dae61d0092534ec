/*
 * Resolves lengths and tags as a reader will, so that a bad one is an error here and not there.
 * CTF also allows a field of an outer struct, but Babeltrace 1.5 fails or crashes on that.
 */
#include <string.h>

#include "ctf/error.h"
#include "ctf/memory.h"
#include "ctf/type.h"

static const struct kerf_ctf_field *find_field(const struct kerf_ctf_field *fields, size_t count,
					       const char *name)
{
	for (size_t i = 0; i < count; i++) {
		if (strcmp(fields[i].name, name) == 0)
			return &fields[i];
	}
	return NULL;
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
	if (!tag || tag->kind != KERF_CTF_TYPE_ENUM)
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

bool kerf_ctf_check_reference(const struct kerf_ctf_field *fields, size_t index)
{
	const struct kerf_ctf_field *field = &fields[index];

	if (!field->type->reference)
		return true;

	const struct kerf_ctf_field *found = find_field(fields, index, field->type->reference);
	const kerf_ctf_type *target = found ? found->type : NULL;

	if (field->type->kind == KERF_CTF_TYPE_VARIANT)
		return check_tag(field->name, field->type, target);
	if (!target || target->kind != KERF_CTF_TYPE_INTEGER || target->is_signed)
		return kerf_ctf_fail(
			"%s: a sequence needs an earlier unsigned integer field \"%s\"",
			field->name, field->type->reference);
	return true;
}

static bool link_field(kerf_ctf_trace *trace, const struct kerf_ctf_field *fields, size_t index,
		       struct kerf_ctf_link *link)
{
	const kerf_ctf_type *type = fields[index].type;

	link->field = find_field(fields, index, type->reference) - fields;
	if (type->kind != KERF_CTF_TYPE_VARIANT)
		return true;

	const kerf_ctf_type *tag = fields[link->field].type;

	if (!(link->choices = kerf_ctf_allocate(trace, tag->count * sizeof(*link->choices))))
		return false;
	for (size_t i = 0; i < tag->count; i++)
		link->choices[i] = find_field(type->fields, type->count, tag->labels[i].name);
	return true;
}

bool kerf_ctf_link_fields(kerf_ctf_trace *trace, kerf_ctf_type *type)
{
	struct kerf_ctf_link *links = NULL;

	for (size_t i = 0; i < type->count; i++) {
		if (!type->fields[i].type->reference)
			continue;
		if (!links && !(links = kerf_ctf_allocate(trace, type->count * sizeof(*links))))
			return false;
		if (!link_field(trace, type->fields, i, &links[i]))
			return false;
	}
	type->links = links;
	return true;
}

bool kerf_ctf_check_self_contained(const kerf_ctf_type *type)
{
	if (type->reference)
		return kerf_ctf_fail(
			"a sequence or variant cannot be an element or a choice; put it "
			"in a struct with its field \"%s\"",
			type->reference);
	return true;
}
