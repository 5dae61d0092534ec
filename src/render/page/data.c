#include "render/page/data.h"

#include "profile/json_value.h"
#include "profile/schema_json.h"
#include "render/page/flame.h"

/* With the script, and the escapes in C++ names, these keep a page under 5 MB. */
#define ROW_BYTES 1800000
#define TREE_BYTES 1400000
#define LARGEST_EXACT_IN_JAVASCRIPT (INT64_C(1) << 53)

typedef struct {
	size_t rows, bytes;
} Room;

static void append_text(GString *json, const char *before, const char *text)
{
	g_string_append(json, before);
	kerf_json_append_value(json, kerf_string(text));
}

static void append_cell(GString *json, KerfValue value)
{
	char buffer[KERF_VALUE_TEXT_SIZE];
	bool is_integer = value.kind == KERF_VALUE_UINT || value.kind == KERF_VALUE_NEGATIVE;

	if (is_integer && fabs(kerf_value_to_double(value)) >= LARGEST_EXACT_IN_JAVASCRIPT)
		value = kerf_string(kerf_value_to_text(value, buffer));
	kerf_json_append_value(json, value);
}

static void append_row(GString *json, const KerfTable *table, size_t row)
{
	g_string_append(json, json->len ? ",\n" : "\n");
	for (size_t i = 0; i < kerf_table_get_schema(table)->n_columns; i++) {
		g_string_append_c(json, i ? ',' : '[');
		append_cell(json, kerf_table_get(table, row, i));
	}
	g_string_append_c(json, ']');
}

/* Takes every @stride-th row while there is room. Returns whether it got to the end. */
static bool take_rows(GString *json, KerfTable *table, size_t stride, Room room, size_t *taken)
{
	g_string_truncate(json, 0);
	*taken = 0;
	do {
		for (size_t row = 0; row < kerf_table_count_rows(table); row += stride) {
			if (*taken >= room.rows || json->len >= room.bytes)
				return false;
			append_row(json, table, row);
			++*taken;
		}
	} while (kerf_table_advance(table));
	return true;
}

static bool spans_an_axis(const KerfTable *table)
{
	KerfView view = kerf_table_get_schema(table)->view;

	return (view == KERF_VIEW_CURVE || view == KERF_VIEW_SERIES) &&
	       !kerf_table_is_streamed(table);
}

/* A ranking keeps its first rows, and a chart keeps rows from all of its span. */
static GString *describe(KerfTable *table, Room room)
{
	const KerfSchema *schema = kerf_table_get_schema(table);
	json_object *described = kerf_schema_to_json(schema);
	GString *json = g_string_new(NULL);
	g_autoptr(GString) rows = g_string_new(NULL);
	size_t count = kerf_table_count_rows(table), stride = 1, taken;
	bool is_whole = take_rows(rows, table, stride, room, &taken);

	if (!is_whole && taken && spans_an_axis(table)) {
		stride = count / taken + 1;
		take_rows(rows, table, stride, room, &taken);
	}
	append_text(json, "{\"name\":", schema->name);
	g_string_append(json, ",\"schema\":");
	kerf_json_append(json, described);
	json_object_put(described);
	g_string_append_printf(json, ",\"stride\":%zu,\"count\":", stride);
	kerf_json_append_value(json, kerf_if(is_whole || !kerf_table_is_streamed(table),
					     kerf_uint(is_whole ? taken : count)));
	g_string_append(json, ",\"rows\":[");
	g_string_append_len(json, rows->str, (gssize)rows->len);
	return g_string_append_c(json, ']');
}

static size_t guess_rows(const KerfTable *table)
{
	return kerf_table_is_streamed(table) ? SIZE_MAX : kerf_table_count_rows(table);
}

static int compare_sizes(gconstpointer a, gconstpointer b)
{
	size_t first = guess_rows(*(KerfTable *const *)a),
	       second = guess_rows(*(KerfTable *const *)b);

	return (first > second) - (first < second);
}

/* Short tables go first, and leave what they do not need of their share to the long ones. */
static GPtrArray *describe_all(const GPtrArray *tables, const KerfRenderOptions *options)
{
	g_autoptr(GPtrArray) by_size = g_ptr_array_copy((GPtrArray *)tables, NULL, NULL);
	GPtrArray *all = g_ptr_array_new_with_free_func(g_free);
	size_t left = options->is_unbounded ? SIZE_MAX : ROW_BYTES;

	g_ptr_array_set_size(all, (int)tables->len);
	g_ptr_array_sort(by_size, compare_sizes);
	for (guint i = 0, place; i < by_size->len; i++) {
		Room room = { options->max_rows ?: SIZE_MAX, left / (by_size->len - i) };

		g_ptr_array_find((GPtrArray *)tables, by_size->pdata[i], &place);
		all->pdata[place] = g_string_free(describe(by_size->pdata[i], room), FALSE);
		left -= MIN(left, strlen(all->pdata[place]));
	}
	return all;
}

static void append_tables(GString *json, const GPtrArray *tables, const KerfRenderOptions *options)
{
	g_autoptr(GPtrArray) described = describe_all(tables, options);
	size_t trees = 0;

	for (guint i = 0; i < tables->len; i++)
		trees += kerf_flame_can_be_made(tables->pdata[i]);
	for (guint i = 0; i < tables->len; i++) {
		g_string_append(json, i ? ",\n" : "\n");
		g_string_append(json, described->pdata[i]);
		if (kerf_flame_can_be_made(tables->pdata[i])) {
			g_string_append(json, ",\"tree\":");
			kerf_flame_append(json, tables->pdata[i],
					  options->is_unbounded ? SIZE_MAX
								: TREE_BYTES / MAX(trees, 1));
		}
		g_string_append_c(json, '}');
	}
}

char *kerf_page_make_data(const KerfProfile *profile, const GPtrArray *tables,
			  const KerfRenderOptions *options)
{
	GString *json = g_string_new(NULL);

	append_text(json, "{\"kind\":", profile->kind);
	append_text(json, ",\"subtitle\":", profile->subtitle);
	append_text(json, ",\"next\":", profile->next);
	g_string_append(json, ",\"meta\":");
	kerf_json_append(json, profile->meta);
	g_string_append(json, ",\"summary\":");
	kerf_json_append(json, profile->summary);
	g_string_append(json, ",\"tables\":[");
	append_tables(json, tables, options);
	/* A streamed table adds notes as it ends. */
	g_string_append(json, "],\"notes\":[");
	for (guint i = 0; i < profile->notes->len; i++)
		append_text(json, i ? "," : "", profile->notes->pdata[i]);
	return g_string_free(g_string_append(json, "]}"), FALSE);
}
