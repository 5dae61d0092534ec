#include "recording/source/field.h"

static void label_clear(gpointer label)
{
	g_free(((KerfLabel *)label)->name);
}

KerfField *kerf_field_new(KerfFieldKind kind, const char *name)
{
	KerfField *field = g_new(KerfField, 1);

	*field = (KerfField){
		.kind = kind,
		.name = g_strdup(name),
		.bits = 64,
		.base = 10,
		.sibling = -1,
		.labels = g_array_new(FALSE, FALSE, sizeof(KerfLabel)),
		.members = g_ptr_array_new_with_free_func((GDestroyNotify)kerf_field_free),
	};
	g_array_set_clear_func(field->labels, label_clear);
	return field;
}

void kerf_field_free(KerfField *field)
{
	if (!field)
		return;
	g_array_unref(field->labels);
	g_ptr_array_unref(field->members);
	g_free(field->name);
	g_free(field);
}

KerfField *kerf_field_add(KerfField *parent, KerfFieldKind kind, const char *name)
{
	KerfField *member = kerf_field_new(kind, name);

	g_ptr_array_add(parent->members, member);
	return member;
}

void kerf_field_add_label(KerfField *field, const char *name, uint64_t first, uint64_t last)
{
	KerfLabel label = { g_strdup(name), { first }, { last } };

	g_array_append_val(field->labels, label);
}

const char *kerf_field_get_label(const KerfField *field, KerfLeaf value)
{
	for (guint i = 0; i < field->labels->len; i++) {
		const KerfLabel *label = &g_array_index(field->labels, KerfLabel, i);

		/* Unsigned distances serve signed ranges too. */
		if (value.uint - label->first.uint <= label->last.uint - label->first.uint)
			return label->name;
	}
	return NULL;
}

const KerfLeaf *kerf_field_skip(const KerfField *field, const KerfLeaf *leaves)
{
	uint64_t count;

	switch (field->kind) {
	case KERF_FIELD_STRUCT:
		for (guint i = 0; i < field->members->len; i++)
			leaves = kerf_field_skip(kerf_field_get_member(field, i), leaves);
		return leaves;
	case KERF_FIELD_VARIANT:
		return kerf_field_skip(kerf_field_get_member(field, leaves->uint), leaves + 1);
	case KERF_FIELD_ARRAY:
	case KERF_FIELD_SEQUENCE:
		count = field->kind == KERF_FIELD_ARRAY ? field->length : leaves++->uint;
		while (count--)
			leaves = kerf_field_skip(kerf_field_get_member(field, 0), leaves);
		return leaves;
	default:
		return leaves + 1;
	}
}

static bool is_of_kind(const KerfField *field, KerfFieldKind kind)
{
	if (kind == KERF_FIELD_UNSIGNED || kind == KERF_FIELD_SIGNED)
		return field->kind == KERF_FIELD_UNSIGNED || field->kind == KERF_FIELD_SIGNED;
	return field->kind == kind &&
	       (kind != KERF_FIELD_SEQUENCE ||
		is_of_kind(kerf_field_get_member(field, 0), KERF_FIELD_UNSIGNED));
}

const KerfLeaf *kerf_field_find(const KerfField *field, const KerfLeaf *leaves, const char *name,
				KerfFieldKind kind)
{
	for (guint i = 0; i < field->members->len; i++) {
		const KerfField *member = kerf_field_get_member(field, i);

		if (is_of_kind(member, kind) && g_str_equal(member->name, name))
			return leaves;
		leaves = kerf_field_skip(member, leaves);
	}
	return NULL;
}
