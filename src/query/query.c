#include "query/query.h"

#include "base/text.h"
#include "query/interrupt.h"
#include "query/result.h"
#include "query/statement.h"

static const char listing[] =
	"SELECT name AS \"table\", (SELECT group_concat(name, ', ') FROM pragma_table_info(t.name))"
	" AS columns FROM sqlite_schema AS t";

static void suggest_first_query(const KerfDatabase *database, KerfProfile *profile)
{
	g_autofree char *path = kerf_text_quote(database->subject->path);

	kerf_profile_set_next(profile, "kerf query %s 'SELECT * FROM %s'", path,
			      kerf_subject_has_events(database->subject) ? "each_event LIMIT 20"
									 : "summary");
}

KerfProfile *kerf_query(KerfSubject *subject, const char *sql, GError **error)
{
	g_autoptr(KerfProfile) profile = kerf_profile_new("query");
	g_autoptr(KerfDatabase) database = kerf_database_open(subject, NULL, error);
	sqlite3_stmt *statement =
		database ? kerf_statement_prepare(database, sql ?: listing, error) : NULL;

	if (!statement)
		return NULL;
	if (sql)
		kerf_profile_set_meta(subject->notes, "sql", json_object_new_string(sql));
	else
		suggest_first_query(database, profile);
	kerf_interrupt_catch();
	return kerf_query_result_stream(profile, g_steal_pointer(&database), statement, error)
		       ? g_steal_pointer(&profile)
		       : NULL;
}
