#include "analysis/events/fields.h"

#include <inttypes.h>

#include "profile/json_value.h"
#include "recording/source/packed.h"

static const KerfLeaf *append_value(GString *out, const KerfField *field, const KerfLeaf *leaves);

static void append_integer(GString *out, const KerfField *field, KerfLeaf leaf)
{
	const char *label = kerf_field_get_label(field, leaf);

	if (label)
		kerf_json_append_value(out, kerf_string(label));
	else if (field->base == 16)
		g_string_append_printf(out, "\"0x%" PRIx64 "\"",
				       leaf.uint & UINT64_MAX >> (64 - field->bits));
	else
		kerf_json_append_value(out, field->kind == KERF_FIELD_SIGNED
						    ? kerf_int(leaf.sint)
						    : kerf_uint(leaf.uint));
}

/* JSON has no numbers for the others. */
static void append_real(GString *out, double real)
{
	kerf_json_append_value(out, isfinite(real) ? kerf_real(real)
						   : kerf_string(isnan(real) ? "nan"
								 : real < 0  ? "-inf"
									     : "inf"));
}

static void begin_member(GString *out, const char *name)
{
	if (out->str[out->len - 1] != '{')
		g_string_append(out, ", ");
	kerf_json_append_value(out, kerf_string(name));
	g_string_append(out, ": ");
}

static const KerfLeaf *append_members(GString *out, const KerfField *field, const KerfLeaf *leaves,
				      guint first, guint end)
{
	g_string_append_c(out, '{');
	for (guint i = first; i < end; i++) {
		begin_member(out, kerf_field_get_member(field, i)->name);
		leaves = append_value(out, kerf_field_get_member(field, i), leaves);
	}
	g_string_append_c(out, '}');
	return leaves;
}

static const KerfLeaf *append_elements(GString *out, const KerfField *field, const KerfLeaf *leaves,
				       uint64_t count)
{
	g_string_append_c(out, '[');
	for (uint64_t i = 0; i < count; i++)
		leaves = append_value(g_string_append(out, i ? ", " : ""),
				      kerf_field_get_member(field, 0), leaves);
	g_string_append_c(out, ']');
	return leaves;
}

static const KerfLeaf *append_value(GString *out, const KerfField *field, const KerfLeaf *leaves)
{
	switch (field->kind) {
	case KERF_FIELD_STRUCT:
		return append_members(out, field, leaves, 0, field->members->len);
	case KERF_FIELD_VARIANT:
		return append_members(out, field, leaves + 1, leaves->uint, leaves->uint + 1);
	case KERF_FIELD_ARRAY:
		return append_elements(out, field, leaves, field->length);
	case KERF_FIELD_SEQUENCE:
		return append_elements(out, field, leaves + 1, leaves->uint);
	case KERF_FIELD_STRING:
		kerf_json_append_value(out, kerf_string(leaves->string));
		break;
	case KERF_FIELD_FLOAT:
		append_real(out, leaves->real);
		break;
	default:
		append_integer(out, field, *leaves);
	}
	return leaves + 1;
}

static bool is_shadowed(const KerfKind *kind, KerfScope scope, const char *name)
{
	while (++scope < KERF_SCOPES) {
		const KerfField *later = kerf_kind_get_scope(kind, scope);

		for (guint i = 0; i < later->members->len; i++) {
			if (g_str_equal(kerf_field_get_member(later, i)->name, name))
				return true;
		}
	}
	return false;
}

static void append_scope(GString *out, const KerfSourceEvent *event, KerfScope scope)
{
	static const char *const prefixes[KERF_SCOPES] = { "packet.", "context.", "event_context.",
							   "" };
	const KerfField *field = kerf_kind_get_scope(event->kind, scope);
	KerfAuthor author = scope == KERF_SCOPE_COMMON ? kerf_source_event_get_author(event)
						       : (KerfAuthor){ 0 };
	const KerfLeaf *leaves = event->leaves[scope];

	for (guint i = 0; i < field->members->len; i++) {
		const KerfField *member = kerf_field_get_member(field, i);
		g_autofree char *prefixed = NULL;

		if (member->kind <= KERF_FIELD_STRING &&
		    (leaves == author.pid || leaves == author.tid || leaves == author.name)) {
			leaves++;
			continue;
		}
		if (is_shadowed(event->kind, scope, member->name))
			prefixed = g_strconcat(prefixes[scope], member->name, NULL);
		begin_member(out, prefixed ?: member->name);
		leaves = append_value(out, member, leaves);
	}
}

void kerf_fields_append(GString *out, const KerfSourceEvent *event, const char *function)
{
	g_string_append_c(out, '{');
	if (function) {
		begin_member(out, KERF_FUNCTION_FIELD);
		kerf_json_append_value(out, kerf_string(function));
	}
	for (KerfScope scope = 0; scope < KERF_SCOPES; scope++)
		append_scope(out, event, scope);
	g_string_append_c(out, '}');
}
