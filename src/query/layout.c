#include "query/layout.h"

#include "profile/json_value.h"

#define RESERVED_PREFIX "sqlite_"

static const char *const type_names[] = {
	[KERF_STRING] = "TEXT", [KERF_INTEGER] = "INTEGER",
	[KERF_NUMBER] = "REAL", [KERF_BOOLEAN] = "BOOLEAN",
	[KERF_ANY] = "",
};

static const KerfColumn summary_columns[] = {
	{ "name", .type = KERF_STRING, .key = true },
	{ "value", .type = KERF_ANY },
};
static const KerfSchema summary_schema = { "summary", KERF_COLUMNS(summary_columns) };

GHashTable *kerf_sql_names_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

char *kerf_sql_names_take(GHashTable *names, const char *name)
{
	g_autofree char *valid = g_utf8_make_valid(name, -1);
	char *taken = g_strdup(valid);

	for (unsigned number = 2; !g_hash_table_add(names, g_ascii_strdown(taken, -1)); number++) {
		g_free(taken);
		taken = g_strdup_printf("%s_%u", valid, number);
	}
	return taken;
}

char *kerf_sql_declare(const char *name, const KerfSchema *schema)
{
	g_autoptr(GHashTable) names = kerf_sql_names_new();
	sqlite3_str *text = sqlite3_str_new(NULL);
	char *declaration;

	sqlite3_str_appendf(text, "CREATE TABLE \"%w\" (", name);
	for (size_t i = 0; i < schema->n_columns; i++) {
		g_autofree char *column = kerf_sql_names_take(names, schema->columns[i].name);
		const char *type = type_names[schema->columns[i].type];

		sqlite3_str_appendf(text, "%s\"%w\"%s%s", i ? ", " : "", column, *type ? " " : "",
				    type);
	}
	declaration = g_strconcat(sqlite3_str_value(text), ")", NULL);
	sqlite3_free(sqlite3_str_finish(text));
	return declaration;
}

KerfType kerf_sql_read_type(const char *declared)
{
	KerfType type = 0;

	while (type < KERF_ANY && g_strcmp0(declared, type_names[type]) != 0)
		type++;
	return type;
}

static void add_summary(KerfProfile *profile)
{
	KerfTable *table = kerf_profile_add_table(profile, &summary_schema);

	json_object_object_foreach(profile->summary, name, value)
		kerf_table_add(table, kerf_string(name), kerf_value_from_json(value));
}

static void sql_table_clear(gpointer table)
{
	g_free(((KerfSqlTable *)table)->name);
}

GArray *kerf_sql_list_tables(KerfProfile *profile, GHashTable *names, KerfProfile *notes)
{
	GArray *tables = g_array_new(FALSE, FALSE, sizeof(KerfSqlTable));

	g_array_set_clear_func(tables, sql_table_clear);
	if (!kerf_profile_get_table(profile, summary_schema.name))
		add_summary(profile);
	for (guint i = 0; i < profile->tables->len; i++) {
		const char *name = kerf_table_get_schema(profile->tables->pdata[i])->name;
		bool is_reserved =
			!g_ascii_strncasecmp(name, RESERVED_PREFIX, strlen(RESERVED_PREFIX));
		g_autofree char *allowed = g_strconcat(is_reserved ? "_" : "", name, NULL);
		KerfSqlTable table = { kerf_sql_names_take(names, allowed),
				       profile->tables->pdata[i] };

		if (!g_str_equal(table.name, name))
			kerf_profile_add_note(notes, "in SQL, the table %s is called %s", name,
					      table.name);
		g_array_append_val(tables, table);
	}
	return tables;
}
