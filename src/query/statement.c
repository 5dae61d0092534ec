#include "query/statement.h"

#include "base/error.h"
#include "query/mistake.h"

#define READ_ONLY_FIX                                                                              \
	KERF_FIX "use SELECT" KERF_OR                                                              \
		 "make a copy for the sqlite3 program: kerf export PATH --to sqlite -o FILE"

static bool is_among(const char *name, const char *const *names)
{
	g_autofree char *lower = g_ascii_strdown(name, -1);

	return g_strv_contains(names, lower);
}

static int authorize(void *data, int action, const char *first, const char *second,
		     const char *schema G_GNUC_UNUSED, const char *view G_GNUC_UNUSED)
{
	/* The second takes the address of code to call. */
	static const char *const barred_functions[] = { "load_extension", "fts3_tokenizer", NULL };
	static const char *const allowed_pragmas[] = { "table_info", "table_xinfo", "table_list",
						       "function_list", NULL };

	switch (action) {
	case SQLITE_SELECT:
		((KerfDatabase *)data)->select_count++;
		return SQLITE_OK;
	case SQLITE_READ:
	case SQLITE_RECURSIVE:
		return SQLITE_OK;
	case SQLITE_FUNCTION:
		return is_among(second, barred_functions) ? SQLITE_DENY : SQLITE_OK;
	case SQLITE_PRAGMA:
		return is_among(first, allowed_pragmas) ? SQLITE_OK : SQLITE_DENY;
	case SQLITE_UPDATE:
		/* SQLite asks this as it declares json_each, and itself lets no SQL do it. */
		return g_str_equal(first, "sqlite_master") ? SQLITE_OK : SQLITE_DENY;
	default:
		return SQLITE_DENY;
	}
}

static bool refuse(GError **error)
{
	return kerf_fail(error, "a query may only read" KERF_CAUSE
				"this one would change a table or a setting, open a file or load "
				"code" READ_ONLY_FIX);
}

static bool was_refused(sqlite3 *db)
{
	const char *message = sqlite3_errmsg(db);

	return sqlite3_errcode(db) == SQLITE_AUTH || g_str_has_prefix(message, "not authorized") ||
	       g_str_has_suffix(message, "may not be modified");
}

static bool failed_with(sqlite3 *db, const char *start)
{
	return g_str_has_prefix(sqlite3_errmsg(db), start);
}

static bool compile_once(KerfDatabase *database, const char *sql, bool takes_quoted_text,
			 sqlite3_stmt **statement, const char **rest)
{
	database->select_count = 0;
	sqlite3_set_authorizer(database->db, authorize, database);
	sqlite3_db_config(database->db, SQLITE_DBCONFIG_DQS_DML, takes_quoted_text, NULL);
	return sqlite3_prepare_v2(database->db, sql, -1, statement, rest) == SQLITE_OK;
}

/*
 * Inside a shell's single quotes, people write text in double ones. SQLite allows that, but then
 * also takes a mistyped column for text, so the user is told.
 */
static bool compile(KerfDatabase *database, const char *sql, sqlite3_stmt **statement,
		    const char **rest)
{
	sqlite3 *db = database->db;
	g_autofree char *name = NULL;

	if (compile_once(database, sql, false, statement, rest))
		return true;
	if (!failed_with(db, KERF_NO_COLUMN))
		return false;
	name = g_strdup(sqlite3_errmsg(db) + strlen(KERF_NO_COLUMN));
	if (!compile_once(database, sql, true, statement, rest))
		return false;
	kerf_profile_add_note(database->subject->notes,
			      "\"%s\" is no column, so it is read as text", name);
	return true;
}

static bool has_more(sqlite3 *db, const char *rest)
{
	g_autoptr(sqlite3_stmt) next = NULL;

	return sqlite3_prepare_v2(db, rest, -1, &next, NULL) != SQLITE_OK || next;
}

static bool check(sqlite3 *db, sqlite3_stmt *statement, const char *rest, GError **error)
{
	if (!statement)
		return kerf_fail(error, "the query is empty" KERF_FIX
					"leave it out, to list the tables and their columns");
	if (!sqlite3_stmt_readonly(statement) || !sqlite3_column_count(statement))
		return refuse(error);
	if (has_more(db, rest))
		return kerf_fail(error, "a query is one statement, and more follows its ;" KERF_FIX
					"run each by itself, or join them with WITH or UNION ALL");
	if (sqlite3_bind_parameter_count(statement))
		return kerf_fail(error,
				 "the parameter %s has no value" KERF_FIX
				 "write the value in its place, and text in quotes",
				 sqlite3_bind_parameter_name(statement, 1) ?: "?");
	return true;
}

static bool add_profile(KerfDatabase *database, const char *sql, GError **error)
{
	database->subject->options.skips_stacks = !g_regex_match_simple(
		"stack|sqlite_|pragma", sql, G_REGEX_CASELESS | G_REGEX_RAW, 0);
	sqlite3_set_authorizer(database->db, NULL, NULL);
	return kerf_database_add_profile(database, error);
}

sqlite3_stmt *kerf_statement_prepare(KerfDatabase *database, const char *sql, GError **error)
{
	bool reads_schema =
		g_regex_match_simple("sqlite_|pragma", sql, G_REGEX_CASELESS | G_REGEX_RAW, 0);
	g_autoptr(sqlite3_stmt) statement = NULL;
	sqlite3 *db = database->db;
	const char *rest;
	bool is_compiled;

	sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
	if (reads_schema && !add_profile(database, sql, error))
		return NULL;
	is_compiled = compile(database, sql, &statement, &rest);
	if (!is_compiled && !database->profile && failed_with(db, KERF_NO_TABLE)) {
		if (!add_profile(database, sql, error))
			return NULL;
		is_compiled = compile(database, sql, &statement, &rest);
	}
	if (is_compiled)
		return check(db, statement, rest, error) ? g_steal_pointer(&statement) : NULL;
	if (was_refused(db))
		refuse(error);
	else
		kerf_mistake_explain(database, sql, error);
	return NULL;
}
