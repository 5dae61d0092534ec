#include "ctf/type.h"

#include <string.h>

#include "ctf/error.h"
#include "ctf/layout.h"
#include "ctf/memory.h"
#include "ctf/names.h"

/* Bounds the recursion of everything that walks a type. */
#define MAX_DEPTH 64

bool kerf_ctf_check_type(const kerf_ctf_trace *trace, const kerf_ctf_type *type)
{
	if (!kerf_ctf_exists(trace) || !kerf_ctf_exists(type))
		return false;
	return type->trace == trace || kerf_ctf_fail("a type belongs to another trace");
}

bool kerf_ctf_check_scope(const kerf_ctf_trace *trace, const char *what, const kerf_ctf_type *type)
{
	if (!kerf_ctf_check_type(trace, type))
		return false;
	return type->kind == KERF_CTF_TYPE_STRUCT || kerf_ctf_fail("%s: it must be a struct", what);
}

static unsigned start_align(const kerf_ctf_type *type)
{
	unsigned align = type->align ?: 1;

	if (type->kind == KERF_CTF_TYPE_STRING)
		return 8;
	if (type->element)
		return type->element->start_align;
	/* A variant has no alignment of its own: each choice brings one. */
	for (size_t i = 0; type->kind == KERF_CTF_TYPE_STRUCT && i < type->count; i++) {
		if (type->fields[i].type->start_align > align)
			align = type->fields[i].type->start_align;
	}
	return align;
}

static const kerf_ctf_type *add_type(kerf_ctf_trace *trace, kerf_ctf_type type)
{
	if (!kerf_ctf_exists(trace))
		return NULL;
	if (type.align & (type.align - 1)) {
		kerf_ctf_fail("an alignment of %u bits is not a power of two", type.align);
		return NULL;
	}
	if ((unsigned)type.byte_order > KERF_CTF_BIG_ENDIAN) {
		kerf_ctf_fail("unknown byte order %d", type.byte_order);
		return NULL;
	}
	if (type.depth > MAX_DEPTH) {
		kerf_ctf_fail("types are nested more than %d deep", MAX_DEPTH);
		return NULL;
	}
	if (type.reference && !(type.reference = kerf_ctf_copy_string(trace, type.reference)))
		return NULL;
	type.trace = trace;
	type.has_references |= type.reference || (type.element && type.element->has_references);
	type.start_align = start_align(&type);
	return kerf_ctf_copy(trace, &type, sizeof(type));
}

static const kerf_ctf_type *add_integer(kerf_ctf_trace *trace, kerf_ctf_type type)
{
	if (type.bits < 1 || type.bits > 64) {
		kerf_ctf_fail("an integer has 1 to 64 bits, not %u", type.bits);
		return NULL;
	}
	type.base = type.base ?: 10;
	if (type.base != 2 && type.base != 8 && type.base != 10 && type.base != 16) {
		kerf_ctf_fail("an integer's base is 2, 8, 10 or 16, not %u", type.base);
		return NULL;
	}
	type.kind = KERF_CTF_TYPE_INTEGER;
	/* Babeltrace 1.5 aborts on a byte-aligned integer of 3, 5, 6 or 7 bytes. */
	type.align = type.align ?: type.bits >= 8 && !(type.bits & (type.bits - 1)) ? 8 : 1;
	return add_type(trace, type);
}

const kerf_ctf_type *kerf_ctf_integer(kerf_ctf_trace *trace,
				      const struct kerf_ctf_integer_options *options)
{
	struct kerf_ctf_integer_options given;

	if (!kerf_ctf_read_options(&given, sizeof(given), options))
		return NULL;
	return add_integer(trace, (kerf_ctf_type){ .bits = given.bits ?: 64,
						   .align = given.align,
						   .base = given.base,
						   .byte_order = given.byte_order,
						   .is_signed = given.is_signed });
}

const kerf_ctf_type *kerf_ctf_unsigned(kerf_ctf_trace *trace, unsigned bits)
{
	return add_integer(trace, (kerf_ctf_type){ .bits = bits });
}

const kerf_ctf_type *kerf_ctf_signed(kerf_ctf_trace *trace, unsigned bits)
{
	return add_integer(trace, (kerf_ctf_type){ .bits = bits, .is_signed = true });
}

const kerf_ctf_type *kerf_ctf_timestamp(kerf_ctf_trace *trace, const kerf_ctf_clock *clock,
					unsigned bits, unsigned align)
{
	if (!kerf_ctf_check_clock(trace, clock))
		return NULL;
	return add_integer(trace, (kerf_ctf_type){ .bits = bits, .align = align, .clock = clock });
}

const kerf_ctf_type *kerf_ctf_float(kerf_ctf_trace *trace,
				    const struct kerf_ctf_float_options *options)
{
	struct kerf_ctf_float_options given;

	if (!kerf_ctf_read_options(&given, sizeof(given), options))
		return NULL;
	if (given.bits && given.bits != 32 && given.bits != 64) {
		kerf_ctf_fail("a float has 32 or 64 bits, not %u", given.bits);
		return NULL;
	}
	return add_type(trace, (kerf_ctf_type){ .kind = KERF_CTF_TYPE_FLOAT,
						.bits = given.bits ?: 64,
						.align = given.align ?: 8,
						.byte_order = given.byte_order });
}

const kerf_ctf_type *kerf_ctf_string(kerf_ctf_trace *trace)
{
	return add_type(trace, (kerf_ctf_type){ .kind = KERF_CTF_TYPE_STRING });
}

static bool integer_holds(const kerf_ctf_type *integer, int64_t value)
{
	if (integer->bits == 64)
		return true;
	if (!integer->is_signed)
		return (uint64_t)value >> integer->bits == 0;

	int64_t limit = INT64_C(1) << (integer->bits - 1);

	return value >= -limit && value < limit;
}

static bool check_label(const kerf_ctf_type *container, const struct kerf_ctf_label *label)
{
	if (!label->name || !label->name[0])
		return kerf_ctf_fail("every enum label needs a name");
	if (!integer_holds(container, label->first) || !integer_holds(container, label->last))
		return kerf_ctf_fail("label \"%s\" does not fit its enum's %u bits", label->name,
				     container->bits);
	if (container->is_signed ? label->first > label->last
				 : (uint64_t)label->first > (uint64_t)label->last)
		return kerf_ctf_fail("label \"%s\" ends before it starts", label->name);
	return true;
}

const kerf_ctf_type *kerf_ctf_enum(kerf_ctf_trace *trace, const kerf_ctf_type *container,
				   const struct kerf_ctf_label *labels, size_t count)
{
	if (!kerf_ctf_check_type(trace, container))
		return NULL;
	if (container->kind != KERF_CTF_TYPE_INTEGER || !count) {
		kerf_ctf_fail("an enum needs an integer container and at least one label");
		return NULL;
	}

	struct kerf_ctf_label *copies = kerf_ctf_copy(trace, labels, count * sizeof(*labels));

	if (!copies)
		return NULL;
	for (size_t i = 0; i < count; i++) {
		if (!check_label(container, &labels[i]) ||
		    !(copies[i].name = kerf_ctf_copy_string(trace, labels[i].name)))
			return NULL;
	}
	return add_type(trace, (kerf_ctf_type){ .kind = KERF_CTF_TYPE_ENUM,
						.element = container,
						.labels = copies,
						.count = count });
}

static bool check_field(const kerf_ctf_trace *trace, enum kerf_ctf_kind parent,
			const struct kerf_ctf_field *fields, size_t index)
{
	const struct kerf_ctf_field *field = &fields[index];

	if (!kerf_ctf_check_type(trace, field->type) ||
	    !kerf_ctf_check_field_name("field", field->name))
		return false;
	for (size_t i = 0; i < index; i++) {
		if (strcmp(fields[i].name, field->name) == 0)
			return kerf_ctf_fail("two fields are named \"%s\"", field->name);
	}
	return parent == KERF_CTF_TYPE_STRUCT ? kerf_ctf_check_reference(fields, index)
					      : kerf_ctf_check_self_contained(field->type);
}

static const kerf_ctf_type *add_with_fields(kerf_ctf_trace *trace, kerf_ctf_type type,
					    const struct kerf_ctf_field *fields, size_t count)
{
	if (!kerf_ctf_exists(trace))
		return NULL;

	struct kerf_ctf_field *copies = kerf_ctf_copy(trace, fields, count * sizeof(*fields));

	if (!copies)
		return NULL;
	for (size_t i = 0; i < count; i++) {
		if (!check_field(trace, type.kind, fields, i) ||
		    !(copies[i].name = kerf_ctf_copy_string(trace, fields[i].name)))
			return NULL;
		if (fields[i].type->depth >= type.depth)
			type.depth = fields[i].type->depth + 1;
		type.has_references |= fields[i].type->has_references;
	}
	type.fields = copies;
	type.count = count;
	return kerf_ctf_link_fields(trace, &type) ? add_type(trace, type) : NULL;
}

const kerf_ctf_type *kerf_ctf_aligned_struct(kerf_ctf_trace *trace, unsigned align,
					     const struct kerf_ctf_field *fields, size_t count)
{
	return add_with_fields(trace,
			       (kerf_ctf_type){ .kind = KERF_CTF_TYPE_STRUCT, .align = align },
			       fields, count);
}

const kerf_ctf_type *kerf_ctf_struct(kerf_ctf_trace *trace, const struct kerf_ctf_field *fields,
				     size_t count)
{
	return kerf_ctf_aligned_struct(trace, 0, fields, count);
}

const kerf_ctf_type *kerf_ctf_variant(kerf_ctf_trace *trace, const char *tag_field,
				      const struct kerf_ctf_field *choices, size_t count)
{
	if (!kerf_ctf_check_field_name("tag field", tag_field))
		return NULL;
	for (size_t i = 0; i < count; i++) {
		if (!kerf_ctf_check_field_name("choice", choices[i].name))
			return NULL;
		/* Readers match a label with the escaped name, so an escape would show. */
		if (kerf_ctf_needs_escape(choices[i].name)) {
			kerf_ctf_fail("bad choice name \"%s\": it must start with a letter and not "
				      "be a CTF keyword",
				      choices[i].name);
			return NULL;
		}
	}
	return add_with_fields(
		trace, (kerf_ctf_type){ .kind = KERF_CTF_TYPE_VARIANT, .reference = tag_field },
		choices, count);
}

const kerf_ctf_type *kerf_ctf_array(kerf_ctf_trace *trace, const kerf_ctf_type *element,
				    uint32_t length)
{
	if (!kerf_ctf_check_type(trace, element) || !kerf_ctf_check_self_contained(element))
		return NULL;
	return add_type(trace, (kerf_ctf_type){ .kind = KERF_CTF_TYPE_ARRAY,
						.depth = element->depth + 1,
						.element = element,
						.count = length });
}

const kerf_ctf_type *kerf_ctf_sequence(kerf_ctf_trace *trace, const kerf_ctf_type *element,
				       const char *length_field)
{
	if (!kerf_ctf_check_type(trace, element) || !kerf_ctf_check_self_contained(element) ||
	    !kerf_ctf_check_field_name("length field", length_field))
		return NULL;
	return add_type(trace, (kerf_ctf_type){ .kind = KERF_CTF_TYPE_SEQUENCE,
						.depth = element->depth + 1,
						.element = element,
						.reference = length_field });
}
