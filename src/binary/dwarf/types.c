#include "binary/dwarf/types.h"

/* How many types one question may look at, since damaged ones can hold themselves. */
#define BUDGET 512

Dwarf_Die *kerf_type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) ||
	    dwarf_peel_type(type, type) != 0)
		return NULL;
	*type = kerf_die_follow(type, DW_AT_signature);
	return type;
}

bool kerf_type_is_reference(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_reference_type ||
	       dwarf_tag(type) == DW_TAG_rvalue_reference_type;
}

bool kerf_type_is_pointer(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_pointer_type || kerf_type_is_reference(type);
}

bool kerf_type_is_aggregate(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

uint64_t kerf_type_get_size(Dwarf_Die *type)
{
	Dwarf_Word size;
	Dwarf_Die target;

	if (dwarf_tag(type) == DW_TAG_ptr_to_member_type && kerf_type_of(type, &target) &&
	    dwarf_tag(&target) == DW_TAG_subroutine_type)
		return 2 * sizeof(uint64_t);
	return dwarf_aggregate_size(type, &size) == 0 ? size : sizeof(uint64_t);
}

bool kerf_type_is_integer(Dwarf_Die *type, bool *is_signed)
{
	bool is_enumeration = dwarf_tag(type) == DW_TAG_enumeration_type;
	Dwarf_Die base;

	if (is_enumeration && kerf_type_of(type, &base))
		type = &base;
	else if (!is_enumeration && dwarf_tag(type) != DW_TAG_base_type)
		return false;

	uint64_t encoding = kerf_die_get_number(type, DW_AT_encoding);

	*is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	return encoding != DW_ATE_float && encoding != DW_ATE_complex_float &&
	       encoding != DW_ATE_decimal_float;
}

static bool is_field(Dwarf_Die *die)
{
	return (dwarf_tag(die) == DW_TAG_member && !dwarf_hasattr(die, DW_AT_declaration)) ||
	       dwarf_tag(die) == DW_TAG_inheritance;
}

/* Whether @method is a copy or move constructor of @class. */
static bool is_copier(Dwarf_Die *class, Dwarf_Die *method, const char *name)
{
	const char *class_name = dwarf_diename(class) ?: "";
	size_t length = strcspn(class_name, "<");
	unsigned count = 0;
	bool takes_self = false;
	Dwarf_Die parameter, type;

	if (strncmp(name, class_name, length) != 0 || name[length])
		return false;
	for (KERF_EACH_CHILD(parameter, method)) {
		if (dwarf_tag(&parameter) != DW_TAG_formal_parameter ||
		    dwarf_hasattr(&parameter, DW_AT_artificial))
			continue;
		count++;
		takes_self = kerf_type_of(&parameter, &type) && kerf_type_is_reference(&type) &&
			     kerf_type_of(&type, &type) && type.addr == class->addr;
	}
	return count == 1 && takes_self;
}

static bool is_passed_by_address(Dwarf_Die *type, int *budget)
{
	bool has_deleted_copier = false, has_copier = false;
	Dwarf_Die child, inner;

	if (--*budget < 0)
		return false;
	if (dwarf_tag(type) == DW_TAG_array_type)
		return kerf_type_of(type, &inner) && is_passed_by_address(&inner, budget);
	if (!kerf_type_is_aggregate(type))
		return false;
	/* Only clang says so. */
	if (dwarf_hasattr(type, DW_AT_calling_convention))
		return kerf_die_get_number(type, DW_AT_calling_convention) ==
		       DW_CC_pass_by_reference;
	/* Compilers leave a class to another unit when that has its constructor or vtable. */
	if (dwarf_hasattr(type, DW_AT_declaration))
		return true;

	for (KERF_EACH_CHILD(child, type)) {
		const char *name = dwarf_diename(&child) ?: "";

		if (kerf_die_get_number(&child, DW_AT_virtuality))
			return true;
		if (is_field(&child) && kerf_type_of(&child, &inner) &&
		    is_passed_by_address(&inner, budget))
			return true;
		if (dwarf_tag(&child) != DW_TAG_subprogram ||
		    (*name != '~' && !is_copier(type, &child, name)))
			continue;
		if (dwarf_hasattr(&child, DW_AT_deleted))
			has_deleted_copier |= *name != '~';
		else if (dwarf_hasattr(&child, DW_AT_artificial) ||
			 kerf_die_get_number(&child, DW_AT_defaulted) == DW_DEFAULTED_in_class)
			has_copier |= *name != '~';
		else
			return true;
	}
	return has_deleted_copier && !has_copier;
}

bool kerf_type_is_passed_by_address(Dwarf_Die *type)
{
	int budget = BUDGET;

	return is_passed_by_address(type, &budget);
}

typedef struct {
	KerfScalarVisitor visit;
	void *data;
	int budget;
} Walk;

static void visit_type(Walk *walk, Dwarf_Die *type, uint64_t offset);

static void visit_fields(Walk *walk, Dwarf_Die *type, uint64_t offset)
{
	Dwarf_Die field, inner;

	for (KERF_EACH_CHILD(field, type)) {
		uint64_t at = offset + kerf_die_get_number(&field, DW_AT_data_member_location) +
			      kerf_die_get_number(&field, DW_AT_data_bit_offset) / 8;
		int tag = dwarf_tag(&field);

		/* The cases of a Rust enum. */
		if ((tag == DW_TAG_variant_part || tag == DW_TAG_variant) && --walk->budget > 0)
			visit_fields(walk, &field, offset);
		else if (is_field(&field) && dwarf_hasattr(&field, DW_AT_bit_size))
			walk->visit(KERF_SCALAR_INTEGER, at, 1, walk->data);
		else if (is_field(&field) && kerf_type_of(&field, &inner))
			visit_type(walk, &inner, at);
	}
}

static void visit_base(Walk *walk, Dwarf_Die *type, uint64_t offset, uint64_t size)
{
	KerfScalarKind kind = strstr(dwarf_diename(type) ?: "", "long double")
				      ? KERF_SCALAR_LONG_DOUBLE
				      : KERF_SCALAR_FLOAT;
	bool is_signed;

	if (kerf_type_is_integer(type, &is_signed)) {
		walk->visit(KERF_SCALAR_INTEGER, offset, size, walk->data);
	} else if (kerf_die_get_number(type, DW_AT_encoding) == DW_ATE_complex_float) {
		/* clang calls every complex type "complex". */
		if (size > 2 * sizeof(double))
			kind = KERF_SCALAR_LONG_DOUBLE;
		walk->visit(kind, offset, size / 2, walk->data);
		walk->visit(kind, offset + size / 2, size / 2, walk->data);
	} else {
		walk->visit(kind, offset, size, walk->data);
	}
}

static void visit_type(Walk *walk, Dwarf_Die *type, uint64_t offset)
{
	uint64_t size = kerf_type_get_size(type);
	Dwarf_Die element;

	if (--walk->budget < 0)
		return;
	if (kerf_type_is_aggregate(type)) {
		visit_fields(walk, type, offset);
	} else if (dwarf_tag(type) == DW_TAG_base_type) {
		visit_base(walk, type, offset, size);
	} else if (dwarf_hasattr(type, DW_AT_GNU_vector)) {
		walk->visit(KERF_SCALAR_FLOAT, offset, size, walk->data);
	} else if (dwarf_tag(type) == DW_TAG_array_type && kerf_type_of(type, &element)) {
		uint64_t step = kerf_type_get_size(&element);

		for (uint64_t at = 0; at < size && walk->budget > 0; at += step)
			visit_type(walk, &element, offset + at);
	} else {
		/* A pointer to a member function is two words, aligned as one. */
		walk->visit(KERF_SCALAR_INTEGER, offset, MIN(size, 8), walk->data);
		if (size > 8)
			walk->visit(KERF_SCALAR_INTEGER, offset + 8, 8, walk->data);
	}
}

void kerf_type_visit_scalars(Dwarf_Die *type, KerfScalarVisitor visit, void *data)
{
	Walk walk = { visit, data, BUDGET };

	visit_type(&walk, type, 0);
}
