/* A profile as JSON, one row to a line, so that memory stays flat and diff and grep work. */
#include "base/room.h"
#include "profile/file.h"
#include "profile/json_value.h"
#include "profile/output.h"
#include "profile/schema_json.h"

#define BLOCK_BYTES 65536

static void drain(GString *text, FILE *out)
{
	fwrite(text->str, 1, text->len, out);
	g_string_truncate(text, 0);
}

static void append_name(GString *text, const char *before, const char *name)
{
	g_string_append(text, before);
	kerf_json_append_value(text, kerf_string(name));
	g_string_append(text, ": ");
}

static void begin_member(GString *text, const char *name)
{
	append_name(text, ",\n  ", name);
}

static void append_string_member(GString *text, const char *name, const char *value)
{
	begin_member(text, name);
	kerf_json_append_value(text, kerf_string(value));
}

static void begin_table(GString *text, guint index, const KerfTable *table)
{
	append_name(text, index ? ",\n    " : "\n    ", kerf_table_get_schema(table)->name);
}

static void append_schemas(GString *text, const GPtrArray *tables)
{
	g_string_append_c(text, '{');
	for (guint i = 0; i < tables->len; i++) {
		json_object *schema = kerf_schema_to_json(kerf_table_get_schema(tables->pdata[i]));

		begin_table(text, i, tables->pdata[i]);
		kerf_json_append(text, schema);
		json_object_put(schema);
	}
	g_string_append(text, tables->len ? "\n  }" : "}");
}

static void free_string(gpointer string)
{
	g_string_free(string, TRUE);
}

/* What stands before each cell of a row. */
static GPtrArray *spell_names(const KerfSchema *schema)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(free_string);

	for (size_t i = 0; i < schema->n_columns; i++) {
		g_ptr_array_add(names, g_string_new(NULL));
		append_name(names->pdata[i], i ? ", " : "\n      {", schema->columns[i].name);
	}
	return names;
}

static void append_row(GString *text, const KerfTable *table, size_t row, const GPtrArray *names)
{
	for (guint i = 0; i < names->len; i++) {
		const GString *name = names->pdata[i];

		kerf_room_put(text, name->str, name->len);
		kerf_json_append_value(text, kerf_table_get(table, row, i));
	}
	g_string_append_c(text, '}');
}

static void write_rows(GString *text, KerfTable *table, FILE *out)
{
	g_autoptr(GPtrArray) names = spell_names(kerf_table_get_schema(table));
	size_t written = 0;

	g_string_append_c(text, '[');
	do {
		for (size_t row = 0; row < kerf_table_count_rows(table); row++) {
			if (written++)
				g_string_append_c(text, ',');
			append_row(text, table, row, names);
			if (text->len >= BLOCK_BYTES)
				drain(text, out);
		}
		drain(text, out);
	} while (!ferror(out) && kerf_table_advance(table));
	g_string_append(text, written ? "\n    ]" : "]");
}

static void write_tables(GString *text, const GPtrArray *tables, FILE *out)
{
	g_string_append_c(text, '{');
	for (guint i = 0; i < tables->len; i++) {
		begin_table(text, i, tables->pdata[i]);
		write_rows(text, tables->pdata[i], out);
	}
	g_string_append(text, tables->len ? "\n  }" : "}");
}

static void append_notes(GString *text, const GPtrArray *notes)
{
	g_string_append_c(text, '[');
	for (guint i = 0; i < notes->len; i++) {
		g_string_append(text, i ? ",\n    " : "\n    ");
		kerf_json_append_value(text, kerf_string(notes->pdata[i]));
	}
	g_string_append(text, notes->len ? "\n  ]" : "]");
}

void kerf_profile_write_json(const KerfProfile *profile, const GPtrArray *tables, FILE *out)
{
	g_autoptr(GString) text = g_string_new("{\n  \"kerf\": " G_STRINGIFY(KERF_PROFILE_VERSION));

	append_string_member(text, "kind", profile->kind);
	append_string_member(text, "headline", profile->headline);
	append_string_member(text, "subtitle", profile->subtitle);
	begin_member(text, "meta");
	kerf_json_append(text, profile->meta);
	begin_member(text, "summary");
	kerf_json_append(text, profile->summary);
	begin_member(text, "schema");
	append_schemas(text, tables);
	begin_member(text, "tables");
	write_tables(text, tables, out);
	begin_member(text, "notes");
	append_notes(text, profile->notes);
	append_string_member(text, "next", profile->next);
	g_string_append(text, "\n}\n");
	drain(text, out);
}

gboolean kerf_profile_save(const KerfProfile *profile, const char *path, GError **error)
{
	g_autoptr(KerfOutput) output = kerf_output_open(path, error);

	if (!output)
		return FALSE;
	kerf_profile_write_json(profile, profile->tables, kerf_output_get_stream(output));
	return kerf_profile_check(profile, error) && kerf_output_commit(output, error);
}
