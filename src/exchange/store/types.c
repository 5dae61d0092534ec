#include "exchange/store/types.h"

#include "exchange/identifier.h"

#define CTF_FIELDS(array) (const struct kerf_ctf_field *)(array)->data, (array)->len

struct KerfTypes {
	kerf_ctf_trace *trace;
	GHashTable *led; /* the sequences and variants that were given a length or a tag */
};

KerfTypes *kerf_types_new(kerf_ctf_trace *trace)
{
	KerfTypes *types = g_new(KerfTypes, 1);

	*types = (KerfTypes){ trace, g_hash_table_new(NULL, NULL) };
	return types;
}

void kerf_types_free(KerfTypes *types)
{
	if (types)
		g_hash_table_unref(types->led);
	g_free(types);
}

static GArray *new_members(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct kerf_ctf_field));
}

static void append(GArray *members, const char *name, const kerf_ctf_type *type)
{
	g_array_append_vals(members, &(struct kerf_ctf_field){ name, type }, 1);
}

/* A label that the library refuses, such as one beyond the integer's range, is left out. */
static const kerf_ctf_type *translate_integer(KerfTypes *types, const KerfField *field)
{
	const kerf_ctf_type *integer = kerf_ctf_integer(
		types->trace,
		KERF_CTF_OPTIONS(integer, .bits = field->bits, .align = 8, .base = field->base,
				 .is_signed = field->kind == KERF_FIELD_SIGNED));
	g_autofree struct kerf_ctf_label *labels = g_new(struct kerf_ctf_label, field->labels->len);
	size_t count = 0;

	for (guint i = 0; i < field->labels->len; i++) {
		const KerfLabel *label = &g_array_index(field->labels, KerfLabel, i);

		labels[count] =
			(struct kerf_ctf_label){ label->name, label->first.sint, label->last.sint };
		count += kerf_ctf_enum(types->trace, integer, &labels[count], 1) != NULL;
	}
	return count ? kerf_ctf_enum(types->trace, integer, labels, count) : integer;
}

/* The variant's or the sequence's type, if the earlier member @lead can be its tag or length. */
static const kerf_ctf_type *try_lead(KerfTypes *types, const KerfField *field, const GArray *parts,
				     struct kerf_ctf_field lead)
{
	g_autofree char *other_name = g_strconcat(lead.name, "_", NULL);
	const kerf_ctf_type *type =
		field->kind == KERF_FIELD_VARIANT
			? kerf_ctf_variant(types->trace, lead.name, CTF_FIELDS(parts))
			: kerf_ctf_sequence(types->trace,
					    g_array_index(parts, struct kerf_ctf_field, 0).type,
					    lead.name);

	return kerf_ctf_struct(types->trace, KERF_CTF_FIELDS(lead, { other_name, type })) ? type
											  : NULL;
}

/* Renames the @choices that the library refuses, and returns a tag that counts them from 0. */
static const kerf_ctf_type *make_tag(KerfTypes *types, GArray *choices, GHashTable *taken)
{
	g_autofree struct kerf_ctf_label *labels = g_new(struct kerf_ctf_label, choices->len);

	for (guint i = 0; i < choices->len; i++) {
		struct kerf_ctf_field *choice = &g_array_index(choices, struct kerf_ctf_field, i);
		g_autofree char *prefixed = g_strconcat("as_", choice->name, NULL);

		if (!kerf_ctf_variant(types->trace, "tag", choice, 1))
			choice->name = kerf_identifier_take(taken, prefixed);
		labels[i] = (struct kerf_ctf_label){ choice->name, i, i };
	}
	return kerf_ctf_enum(types->trace, kerf_ctf_unsigned(types->trace, 32), labels,
			     choices->len);
}

/* @sibling may be NULL. */
static void append_dependent(KerfTypes *types, const KerfField *field, const char *name,
			     const struct kerf_ctf_field *sibling, GArray *members,
			     GHashTable *taken)
{
	bool is_variant = field->kind == KERF_FIELD_VARIANT;
	g_autofree char *lead_name = g_strconcat(name, is_variant ? "_tag" : "_length", NULL);
	g_autoptr(GHashTable) choice_names = kerf_identifier_set_new();
	g_autoptr(GArray) parts = new_members();
	const kerf_ctf_type *type;
	struct kerf_ctf_field lead;

	for (guint i = 0; i < field->members->len; i++) {
		const KerfField *part = kerf_field_get_member(field, i);

		append(parts, kerf_identifier_take(choice_names, part->name),
		       kerf_types_translate(types, part));
	}
	type = sibling ? try_lead(types, field, parts, *sibling) : NULL;
	if (!type) {
		lead.name = kerf_identifier_take(taken, lead_name);
		lead.type = is_variant ? make_tag(types, parts, choice_names)
				       : kerf_ctf_unsigned(types->trace, 32);
		type = try_lead(types, field, parts, lead);
		append(members, lead.name, lead.type);
		g_hash_table_add(types->led, (gpointer)field);
	}
	append(members, name, type);
}

static bool is_dependent(const KerfField *field)
{
	return field->kind == KERF_FIELD_VARIANT || field->kind == KERF_FIELD_SEQUENCE;
}

void kerf_types_translate_members(KerfTypes *types, const KerfField *field, GArray *members,
				  GHashTable *taken)
{
	g_autofree struct kerf_ctf_field *own = g_new(struct kerf_ctf_field, field->members->len);

	for (guint i = 0; i < field->members->len; i++)
		own[i].name = kerf_identifier_take(taken, kerf_field_get_member(field, i)->name);
	for (guint i = 0; i < field->members->len; i++) {
		const KerfField *member = kerf_field_get_member(field, i);

		if (is_dependent(member))
			append_dependent(types, member, own[i].name,
					 (guint)member->sibling < i ? &own[member->sibling] : NULL,
					 members, taken);
		else
			append(members, own[i].name, kerf_types_translate(types, member));
		own[i] = g_array_index(members, struct kerf_ctf_field, members->len - 1);
	}
}

/* A sequence or a variant that is not a member gets a struct to itself. */
static const kerf_ctf_type *translate_struct(KerfTypes *types, const KerfField *field)
{
	g_autoptr(GHashTable) taken = kerf_identifier_set_new();
	g_autoptr(GArray) members = new_members();

	if (is_dependent(field))
		append_dependent(types, field, kerf_identifier_take(taken, "value"), NULL, members,
				 taken);
	else
		kerf_types_translate_members(types, field, members, taken);
	return kerf_ctf_struct(types->trace, CTF_FIELDS(members));
}

const kerf_ctf_type *kerf_types_translate(KerfTypes *types, const KerfField *field)
{
	switch (field->kind) {
	case KERF_FIELD_UNSIGNED:
	case KERF_FIELD_SIGNED:
		return translate_integer(types, field);
	case KERF_FIELD_FLOAT:
		return kerf_ctf_float(types->trace, KERF_CTF_OPTIONS(float, .bits = field->bits));
	case KERF_FIELD_STRING:
		return kerf_ctf_string(types->trace);
	case KERF_FIELD_ARRAY:
		return kerf_ctf_array(types->trace,
				      kerf_types_translate(types, kerf_field_get_member(field, 0)),
				      MIN(field->length, UINT32_MAX));
	default:
		return translate_struct(types, field);
	}
}

const KerfLeaf *kerf_types_convert(const KerfTypes *types, const KerfField *field,
				   const KerfLeaf *leaves, GArray *values)
{
	uint64_t count = field->length;
	struct kerf_ctf_value value;

	if (is_dependent(field)) {
		count = leaves++->uint;
		value = kerf_ctf_u(count);
		if (g_hash_table_contains(types->led, field))
			g_array_append_val(values, value);
	}
	switch (field->kind) {
	case KERF_FIELD_STRUCT:
		for (guint i = 0; i < field->members->len; i++)
			leaves = kerf_types_convert(types, kerf_field_get_member(field, i), leaves,
						    values);
		return leaves;
	case KERF_FIELD_VARIANT:
		return kerf_types_convert(types, kerf_field_get_member(field, count), leaves,
					  values);
	case KERF_FIELD_ARRAY:
	case KERF_FIELD_SEQUENCE:
		while (count--)
			leaves = kerf_types_convert(types, kerf_field_get_member(field, 0), leaves,
						    values);
		return leaves;
	case KERF_FIELD_UNSIGNED:
		value = kerf_ctf_u(leaves->uint);
		break;
	case KERF_FIELD_SIGNED:
		value = kerf_ctf_i(leaves->sint);
		break;
	case KERF_FIELD_FLOAT:
		value = kerf_ctf_f(leaves->real);
		break;
	case KERF_FIELD_STRING:
		value = kerf_ctf_s(leaves->string);
		break;
	}
	g_array_append_val(values, value);
	return leaves + 1;
}
