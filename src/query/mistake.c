#include "query/mistake.h"

#include "base/error.h"
#include "base/nearest.h"
#include "base/text.h"
#include "recording/directory.h"
#include "recording/ranks.h"

#define CONTEXT_BYTES 60
#define MAX_COMPARED_BYTES 256

static bool is_word_byte(char c)
{
	return g_ascii_isalnum(c) || c == '_';
}

/* The offset of the first @word in @sql, in any case, or -1. */
static int find_word(const char *sql, const char *word)
{
	for (const char *at = sql; *word && (at = strcasestr(at, word)); at++) {
		if ((at == sql || !is_word_byte(at[-1])) && !is_word_byte(at[strlen(word)]))
			return (int)(at - sql);
	}
	return -1;
}

static char *show_part(const char *start, const char *end)
{
	g_autofree char *part = g_strndup(start, end - start);

	return kerf_text_sanitize(g_strdelimit(part, "\t", ' '));
}

static void append_place(GString *text, const char *sql, size_t offset)
{
	const char *at = sql + offset, *line = sql;
	g_autofree char *before = NULL, *after = NULL, *whole = NULL;
	unsigned number = 1;

	for (const char *c = sql; c < at; c++) {
		if (*c == '\n') {
			line = c + 1;
			number++;
		}
	}
	whole = show_part(line, at);
	before = kerf_text_shorten(whole, CONTEXT_BYTES);
	after = show_part(at, at + MIN(strcspn(at, "\r\n"), CONTEXT_BYTES));
	g_string_append_printf(text, ", at line %u, column %zu" KERF_QUOTE "%s%s" KERF_QUOTE "%*s^",
			       number, kerf_text_width(whole) + 1, before, after,
			       (int)kerf_text_width(before), "");
}

/* Returns whether one of @names is near enough to @word, which may be qualified. */
static bool suggest(GString *text, const char *word, GStrv names)
{
	const char *dot = strrchr(word, '.');
	g_autofree char *lower = g_ascii_strdown(dot ? dot + 1 : word, -1);
	KerfNearest nearest = kerf_nearest(lower);

	for (; *names; names++) {
		/* Then it is the qualifier that is wrong. */
		if (g_ascii_strcasecmp(*names, lower) == 0)
			return false;
		if (strlen(*names) <= MAX_COMPARED_BYTES)
			kerf_nearest_consider(&nearest, *names);
	}
	if (nearest.best)
		g_string_append_printf(text, KERF_FIX "did you mean %s?", nearest.best);
	return nearest.best != NULL;
}

static void advise_listing(GString *text, const KerfDatabase *database, bool has_fix)
{
	g_autofree char *path = kerf_text_quote(database->subject->path);

	g_string_append_printf(text, "%slist the tables and their columns with: kerf query %s",
			       has_fix ? KERF_OR : KERF_FIX, path);
}

static void advise_on_table(GString *text, const KerfDatabase *database, const char *name)
{
	g_auto(GStrv) tables = kerf_database_list_tables(database);
	const char *path = database->subject->path;
	bool lacks_events = !kerf_subject_has_events(database->subject) &&
			    !g_ascii_strncasecmp(name, "each_", 5);

	if (lacks_events && kerf_directory_has_ranks(path))
		g_string_append_printf(
			text,
			KERF_CAUSE
			"%s is a folder of ranks, of which only the totals are merged" KERF_FIX
			"name one rank, such as %s/" KERF_RANK_PREFIX "0",
			path, path);
	else if (lacks_events)
		g_string_append_printf(text,
				       KERF_CAUSE "%s holds totals, and no events" KERF_FIX
						  "name a recording, a trace or an event log",
				       path);
	else
		advise_listing(text, database, suggest(text, name, tables));
}

static void advise_on_column(GString *text, const KerfDatabase *database, const char *name,
			     const char *sql)
{
	g_auto(GStrv) tables = kerf_database_list_tables(database);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autoptr(GString) lists = g_string_new(NULL);
	g_auto(GStrv) all = NULL;
	bool has_fix;

	for (GStrv table = tables; *table; table++) {
		g_auto(GStrv) columns = NULL;
		g_autofree char *list = NULL;

		if (find_word(sql, *table) < 0)
			continue;
		columns = kerf_database_list_columns(database, *table);
		list = g_strjoinv(", ", columns);
		g_strv_builder_addv(builder, (const char **)columns);
		g_string_append_printf(lists, "%s%s has %s", lists->len ? "; " : KERF_CAUSE, *table,
				       list);
	}
	all = g_strv_builder_end(builder);
	has_fix = suggest(g_string_append(text, lists->str), name, all);
	g_string_append_printf(text, "%sif it is text, put it in quotes",
			       has_fix ? KERF_OR : KERF_FIX);
}

static void advise_on_function(GString *text, const KerfDatabase *database, const char *name)
{
	g_auto(GStrv) functions = kerf_database_list(
		database, "SELECT DISTINCT name FROM pragma_function_list ORDER BY length(name)",
		NULL);

	if (!suggest(text, name, functions))
		g_string_append(text, KERF_FIX "list the functions with the query: SELECT DISTINCT "
					       "name FROM pragma_function_list");
}

static void advise_on_syntax(GString *text, const char *at)
{
	int length = 0;

	while (is_word_byte(at[length]))
		length++;
	if (length && sqlite3_keyword_check(at, length))
		g_string_append_printf(text,
				       KERF_FIX
				       "check what comes before it" KERF_OR
				       "if it names a column, write \"%.*s\" in its quotes",
				       length, at);
	else
		g_string_append(text,
				KERF_FIX "give SQLite's SELECT as one quoted word; kerf query "
					 "--help has examples");
}

void kerf_mistake_explain(const KerfDatabase *database, const char *sql, GError **error)
{
	g_autofree char *message = g_strdup(sqlite3_errmsg(database->db));
	g_autoptr(GString) text = g_string_new(message);
	const char *colon = strstr(message, ": "), *name = colon ? colon + 2 : "";
	int offset = sqlite3_error_offset(database->db);

	if (offset < 0)
		offset = g_str_equal(message, "incomplete input") ? (int)strlen(sql)
								  : find_word(sql, name);
	if (offset >= 0)
		append_place(text, sql, MIN((size_t)offset, strlen(sql)));
	if (g_str_has_prefix(message, KERF_NO_TABLE))
		advise_on_table(text, database, name);
	else if (g_str_has_prefix(message, KERF_NO_COLUMN))
		advise_on_column(text, database, name, sql);
	else if (g_str_has_prefix(message, KERF_NO_FUNCTION))
		advise_on_function(text, database, name);
	else if (strstr(message, "stack overflow") || strstr(message, "maximum depth"))
		g_string_append(text, KERF_FIX "nest it less deeply: name its parts, using WITH");
	else
		advise_on_syntax(text, g_str_has_suffix(message, "syntax error") && offset >= 0
					       ? sql + offset
					       : "");
	(void)kerf_fail(error, "%s", text->str);
}
