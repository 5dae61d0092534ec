#include "recording/foreign/encode.h"

#include "recording/foreign/message.h"
#include "recording/source/field.h"

/* Where a type stands: the index of each member on the way to it, and ELEMENT for each array. */
typedef struct {
	bt_field_path_scope scope;
	GArray *steps;
} Place;

#define ELEMENT UINT64_MAX

static void put_type(GString *out, const bt_field_class *type, const char *name, Place *place,
		     bool is_member);

static bool is_a(bt_field_class_type type, bt_field_class_type family)
{
	return bt_field_class_type_is(type, family);
}

/* CTF 1.8 gives no booleans, bit arrays or options. */
static KerfFieldKind classify(bt_field_class_type type)
{
	if (is_a(type, BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER))
		return KERF_FIELD_UNSIGNED;
	if (is_a(type, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER))
		return KERF_FIELD_SIGNED;
	if (is_a(type, BT_FIELD_CLASS_TYPE_REAL))
		return KERF_FIELD_FLOAT;
	if (is_a(type, BT_FIELD_CLASS_TYPE_VARIANT))
		return KERF_FIELD_VARIANT;
	if (is_a(type, BT_FIELD_CLASS_TYPE_ARRAY))
		return type == BT_FIELD_CLASS_TYPE_STATIC_ARRAY ? KERF_FIELD_ARRAY
								: KERF_FIELD_SEQUENCE;
	return type == BT_FIELD_CLASS_TYPE_STRING ? KERF_FIELD_STRING : KERF_FIELD_STRUCT;
}

static uint64_t get_step(const bt_field_path *path, uint64_t index)
{
	const bt_field_path_item *item = bt_field_path_borrow_item_by_index_const(path, index);

	return bt_field_path_item_get_type(item) == BT_FIELD_PATH_ITEM_TYPE_INDEX
		       ? bt_field_path_item_index_get_index(item)
		       : ELEMENT;
}

/* For a member of a struct: the member of that struct that is its length or tag, or -1. */
static int64_t find_sibling(const bt_field_class *type, const Place *place)
{
	bt_field_class_type id = bt_field_class_get_type(type);
	const bt_field_path *path = NULL;
	guint depth = place->steps->len;

	if (id == BT_FIELD_CLASS_TYPE_DYNAMIC_ARRAY_WITH_LENGTH_FIELD)
		path = bt_field_class_array_dynamic_with_length_field_borrow_length_field_path_const(
			type);
	else if (is_a(id, BT_FIELD_CLASS_TYPE_VARIANT_WITH_SELECTOR_FIELD))
		path = bt_field_class_variant_with_selector_field_borrow_selector_field_path_const(
			type);
	if (!path || bt_field_path_get_root_scope(path) != place->scope ||
	    bt_field_path_get_item_count(path) != depth)
		return -1;
	for (guint i = 0; i + 1 < depth; i++) {
		if (get_step(path, i) != g_array_index(place->steps, uint64_t, i))
			return -1;
	}
	return (int64_t)get_step(path, depth - 1);
}

static uint64_t put_unsigned_labels(GString *out, const bt_field_class *type, uint64_t index)
{
	const bt_field_class_enumeration_unsigned_mapping *mapping =
		bt_field_class_enumeration_unsigned_borrow_mapping_by_index_const(type, index);
	const bt_integer_range_set_unsigned *ranges =
		bt_field_class_enumeration_unsigned_mapping_borrow_ranges_const(mapping);
	uint64_t count = bt_integer_range_set_get_range_count(
		bt_integer_range_set_unsigned_as_range_set_const(ranges));

	for (uint64_t i = 0; i < count; i++) {
		const bt_integer_range_unsigned *range =
			bt_integer_range_set_unsigned_borrow_range_by_index_const(ranges, i);

		kerf_message_put_string(
			out, bt_field_class_enumeration_mapping_get_label(
				     bt_field_class_enumeration_unsigned_mapping_as_mapping_const(
					     mapping)));
		kerf_message_put_number(out, bt_integer_range_unsigned_get_lower(range));
		kerf_message_put_number(out, bt_integer_range_unsigned_get_upper(range));
	}
	return count;
}

static uint64_t put_signed_labels(GString *out, const bt_field_class *type, uint64_t index)
{
	const bt_field_class_enumeration_signed_mapping *mapping =
		bt_field_class_enumeration_signed_borrow_mapping_by_index_const(type, index);
	const bt_integer_range_set_signed *ranges =
		bt_field_class_enumeration_signed_mapping_borrow_ranges_const(mapping);
	uint64_t count = bt_integer_range_set_get_range_count(
		bt_integer_range_set_signed_as_range_set_const(ranges));

	for (uint64_t i = 0; i < count; i++) {
		const bt_integer_range_signed *range =
			bt_integer_range_set_signed_borrow_range_by_index_const(ranges, i);

		kerf_message_put_string(
			out, bt_field_class_enumeration_mapping_get_label(
				     bt_field_class_enumeration_signed_mapping_as_mapping_const(
					     mapping)));
		kerf_message_put_number(out, bt_integer_range_signed_get_lower(range));
		kerf_message_put_number(out, bt_integer_range_signed_get_upper(range));
	}
	return count;
}

static void put_labels(GString *out, const bt_field_class *type)
{
	bt_field_class_type id = bt_field_class_get_type(type);
	uint64_t mappings = is_a(id, BT_FIELD_CLASS_TYPE_ENUMERATION)
				    ? bt_field_class_enumeration_get_mapping_count(type)
				    : 0;
	size_t start = out->len;
	uint64_t count = 0;

	kerf_message_put_number(out, count);
	for (uint64_t i = 0; i < mappings; i++)
		count += classify(id) == KERF_FIELD_SIGNED ? put_signed_labels(out, type, i)
							   : put_unsigned_labels(out, type, i);
	memcpy(out->str + start, &count, sizeof(count));
}

static void put_member(GString *out, const bt_field_class *type, KerfFieldKind kind, uint64_t index,
		       Place *place)
{
	const bt_field_class_structure_member *member;
	const bt_field_class_variant_option *option;
	uint64_t step = kind == KERF_FIELD_STRUCT || kind == KERF_FIELD_VARIANT ? index : ELEMENT;

	g_array_append_val(place->steps, step);
	if (kind == KERF_FIELD_STRUCT) {
		member = bt_field_class_structure_borrow_member_by_index_const(type, index);
		put_type(out, bt_field_class_structure_member_borrow_field_class_const(member),
			 bt_field_class_structure_member_get_name(member), place, true);
	} else if (kind == KERF_FIELD_VARIANT) {
		option = bt_field_class_variant_borrow_option_by_index_const(type, index);
		put_type(out, bt_field_class_variant_option_borrow_field_class_const(option),
			 bt_field_class_variant_option_get_name(option), place, false);
	} else {
		put_type(out, bt_field_class_array_borrow_element_field_class_const(type), "",
			 place, false);
	}
	g_array_set_size(place->steps, place->steps->len - 1);
}

static uint64_t count_members(const bt_field_class *type, KerfFieldKind kind)
{
	if (kind == KERF_FIELD_STRUCT)
		return bt_field_class_structure_get_member_count(type);
	if (kind == KERF_FIELD_VARIANT)
		return bt_field_class_variant_get_option_count(type);
	return kind == KERF_FIELD_ARRAY || kind == KERF_FIELD_SEQUENCE;
}

static void put_type(GString *out, const bt_field_class *type, const char *name, Place *place,
		     bool is_member)
{
	bt_field_class_type id = bt_field_class_get_type(type);
	KerfFieldKind kind = classify(id);
	bool is_integer = is_a(id, BT_FIELD_CLASS_TYPE_INTEGER);
	uint64_t float_bits = id == BT_FIELD_CLASS_TYPE_SINGLE_PRECISION_REAL ? 32 : 64;
	uint64_t count = count_members(type, kind);

	kerf_message_put_number(out, kind);
	kerf_message_put_string(out, name);
	kerf_message_put_number(out, is_integer ? bt_field_class_integer_get_field_value_range(type)
						: float_bits);
	kerf_message_put_number(
		out, is_integer ? bt_field_class_integer_get_preferred_display_base(type) : 10);
	kerf_message_put_number(
		out, kind == KERF_FIELD_ARRAY ? bt_field_class_array_static_get_length(type) : 0);
	kerf_message_put_number(out, is_member ? find_sibling(type, place) : -1);
	put_labels(out, type);
	kerf_message_put_number(out, count);
	for (uint64_t i = 0; i < count; i++)
		put_member(out, type, kind, i, place);
}

void kerf_encode_scope_type(GString *out, const bt_field_class *type, bt_field_path_scope scope)
{
	g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(uint64_t));

	kerf_message_put_number(out, type != NULL);
	if (type)
		put_type(out, type, "", &(Place){ scope, steps }, false);
}

static void put_leaf(GString *out, uint64_t bits)
{
	kerf_message_put_number(g_string_append_c(out, KERF_LEAF_NUMBER), bits);
}

static void put_value(GString *out, const bt_field *field)
{
	bt_field_class_type id = bt_field_get_class_type(field);
	KerfFieldKind kind = classify(id);
	uint64_t count;
	KerfLeaf leaf;

	switch (kind) {
	case KERF_FIELD_UNSIGNED:
		put_leaf(out, bt_field_integer_unsigned_get_value(field));
		break;
	case KERF_FIELD_SIGNED:
		put_leaf(out, bt_field_integer_signed_get_value(field));
		break;
	case KERF_FIELD_FLOAT:
		leaf.real = id == BT_FIELD_CLASS_TYPE_SINGLE_PRECISION_REAL
				    ? bt_field_real_single_precision_get_value(field)
				    : bt_field_real_double_precision_get_value(field);
		put_leaf(out, leaf.uint);
		break;
	case KERF_FIELD_STRING:
		/* An emptied string keeps the bytes of the one before it. */
		kerf_message_put_string(
			g_string_append_c(out, KERF_LEAF_STRING),
			bt_field_string_get_length(field) ? bt_field_string_get_value(field) : "");
		break;
	case KERF_FIELD_STRUCT:
		count = bt_field_class_structure_get_member_count(
			bt_field_borrow_class_const(field));
		for (uint64_t i = 0; i < count; i++)
			put_value(out,
				  bt_field_structure_borrow_member_field_by_index_const(field, i));
		break;
	case KERF_FIELD_VARIANT:
		put_leaf(out, bt_field_variant_get_selected_option_index(field));
		put_value(out, bt_field_variant_borrow_selected_option_field_const(field));
		break;
	default:
		count = bt_field_array_get_length(field);
		if (kind == KERF_FIELD_SEQUENCE)
			put_leaf(out, count);
		for (uint64_t i = 0; i < count; i++)
			put_value(out,
				  bt_field_array_borrow_element_field_by_index_const(field, i));
	}
}

void kerf_encode_scope(GString *out, const bt_field *field)
{
	if (field)
		put_value(out, field);
	g_string_append_c(out, KERF_LEAF_END);
}
