#include "exchange/table/perun_fields.h"

#include <inttypes.h>

#include "base/error.h"
#include "profile/cells.h"
#include "profile/json_value.h"

void kerf_perun_append_name(GString *name, json_object *place)
{
	static const char *const parts[] = { "source", "function", "func", "line" };
	size_t start = name->len;

	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
		json_object *part = json_object_object_get(place, parts[i]);

		if (part)
			g_string_append_printf(name, "%s%s", name->len > start ? ":" : "",
					       json_object_get_string(part));
	}
	if (name->len == start && place)
		g_string_append(name, json_object_get_string(place));
}

static void append_frame(GString *stack, json_object *frame)
{
	size_t start = stack->len ? stack->len + 1 : 0;

	g_string_append(stack, start ? ";" : "");
	kerf_perun_append_name(stack, frame);
	g_strdelimit(stack->str + start, ";", ',');
}

/* As in the table "stacks": outermost first, down to the leaf. */
static void join_trace(GString *stack, json_object *resource, bool lacks_leaf)
{
	json_object *trace = json_object_object_get(resource, "trace");
	const char *type = json_object_get_string(json_object_object_get(resource, "type"));
	bool is_innermost_first = g_strcmp0(type, "memory") == 0;
	size_t count = json_object_array_length(trace);

	for (size_t i = 0; i < count; i++)
		append_frame(stack, json_object_array_get_idx(
					    trace, is_innermost_first ? count - 1 - i : i));
	if (lacks_leaf)
		append_frame(stack, json_object_object_get(resource, "uid"));
}

static void flatten(KerfDraft *rows, const char *name, json_object *value)
{
	if (json_object_is_type(value, json_type_object)) {
		json_object_object_foreach(value, key, member)
		{
			g_autofree char *inner = g_strconcat(name, "_", key, NULL);

			flatten(rows, inner, member);
		}
	} else if (json_object_is_type(value, json_type_array)) {
		g_autoptr(GString) text = g_string_new(NULL);

		kerf_json_append(text, value);
		kerf_draft_set(rows, name, kerf_string(text->str));
	} else {
		kerf_draft_set(rows, name, kerf_value_from_json(value));
	}
}

/* Old profiles have amounts such as "0.616s". */
static bool set_amount(KerfDraft *rows, const char *text, GError **error)
{
	char *unit;
	double amount = g_ascii_strtod(text, &unit);

	if (unit == text || strpbrk(unit, "0123456789"))
		return kerf_fail(error, "the amount \"%.40s\" is not a number", text);
	kerf_draft_set(rows, "amount", kerf_real(amount));
	return true;
}

bool kerf_perun_add_resource(KerfDraft *rows, json_object *resource, size_t snapshot,
			     bool lacks_leaf, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);

	kerf_draft_set(rows, "snapshot", kerf_uint(snapshot));
	json_object_object_foreach(resource, name, value)
	{
		json_type type = json_object_get_type(value);

		g_string_truncate(text, 0);
		if (g_str_equal(name, "amount") && type == json_type_string) {
			if (!set_amount(rows, json_object_get_string(value), error))
				return false;
		} else if (g_str_equal(name, "trace") && type == json_type_array) {
			join_trace(text, resource, lacks_leaf);
			kerf_draft_set(rows, name, kerf_string(text->str));
		} else {
			if (g_str_equal(name, "uid"))
				kerf_perun_append_name(text, value);
			else if (g_str_equal(name, "address") && type == json_type_int)
				g_string_printf(text, "0x%" PRIx64, json_object_get_uint64(value));
			if (!text->len || type == json_type_object)
				flatten(rows, name, value);
			if (text->len)
				kerf_draft_set(rows, name, kerf_string(text->str));
		}
	}
	return kerf_draft_end_row(rows, error);
}

typedef struct {
	const char *uid, *subtype;
	size_t count;
	double sum, most;
} Total;

static GPtrArray *sum_up(const KerfTable *resources)
{
	g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	GPtrArray *totals = g_ptr_array_new_with_free_func(g_free);

	for (size_t row = 0; row < kerf_table_count_rows(resources); row++) {
		Total own = { kerf_cells_get_text(resources, row, "uid"),
			      kerf_cells_get_text(resources, row, "subtype"), .most = NAN };
		double amount = kerf_cells_get_number(resources, row, "amount");
		g_autofree char *key = g_strconcat(own.uid, "\n", own.subtype, NULL);
		Total *total = g_hash_table_lookup(by_key, key);

		if (!total) {
			total = g_memdup2(&own, sizeof(own));
			g_hash_table_insert(by_key, g_steal_pointer(&key), total);
			g_ptr_array_add(totals, total);
		}
		total->count++;
		total->sum += isnan(amount) ? 0 : amount;
		total->most = fmax(total->most, amount);
	}
	return totals;
}

void kerf_perun_add_totals(KerfProfile *profile, const KerfTable *resources, const char *unit)
{
	const KerfColumn columns[] = {
		{ "uid", .type = KERF_STRING, .key = true },
		{ "subtype", .type = KERF_STRING, .key = true, .show = KERF_SHOW_IF_ANY },
		{ "amount", .type = KERF_NUMBER, .unit = unit, .better = KERF_LOWER,
		  .additive = true, .show = KERF_SHOW_SIGNIFICANT },
		{ "resources", .type = KERF_INTEGER, .additive = true },
		{ "max", .type = KERF_NUMBER, .unit = unit, .better = KERF_LOWER,
		  .show = KERF_SHOW_SIGNIFICANT },
	};
	g_autofree char *title = g_strdup_printf("Totals%s%s", unit ? ", in " : "", unit ?: "");
	KerfTable *table = kerf_profile_add_table(
		profile, &(KerfSchema){ "totals", KERF_COLUMNS(columns), .title = title });
	g_autoptr(GPtrArray) totals = sum_up(resources);

	for (guint i = 0; i < totals->len; i++) {
		const Total *total = totals->pdata[i];

		kerf_table_add(table, kerf_string(total->uid),
			       kerf_if(*total->subtype, kerf_string(total->subtype)),
			       kerf_if(!isnan(total->most), kerf_real(total->sum)),
			       kerf_uint(total->count), kerf_real(total->most));
	}
	kerf_table_sort(table, "amount", KERF_DESCENDING);
}
