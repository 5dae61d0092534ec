#include "exchange/log/rows.h"

#include "base/error.h"
#include "base/units.h"
#include "exchange/log/private.h"

#define MAX_NAME_BYTES 1024
#define MAX_STREAMS 100000
/* Babeltrace takes seconds, and 6 KB for each field, to open a trace of this many. */
#define MAX_SHAPES 20000
#define MAX_SHAPE_FIELDS 100000
#define ROWS_PER_UPDATE 4096

static Dictionary dictionary_new(void)
{
	return (Dictionary){ g_ptr_array_new_with_free_func(g_free),
			     g_hash_table_new(g_str_hash, g_str_equal) };
}

static void dictionary_clear(Dictionary *dictionary)
{
	g_ptr_array_unref(dictionary->texts);
	g_hash_table_unref(dictionary->numbers);
}

static uint32_t intern(Dictionary *dictionary, const char *text)
{
	guint known = GPOINTER_TO_UINT(g_hash_table_lookup(dictionary->numbers, text));
	char *copy;

	if (known)
		return known - 1;
	copy = g_strdup(text);
	g_ptr_array_add(dictionary->texts, copy);
	g_hash_table_insert(dictionary->numbers, copy, GUINT_TO_POINTER(dictionary->texts->len));
	return dictionary->texts->len - 1;
}

static void shape_clear(gpointer shape)
{
	g_free(((Shape *)shape)->columns);
	g_free(((Shape *)shape)->traits);
}

static void clear(KerfSource *source)
{
	KerfRows *rows = (KerfRows *)source;

	kerf_progress_free(rows->progress);
	dictionary_clear(&rows->names);
	dictionary_clear(&rows->streams);
	dictionary_clear(&rows->shape_keys);
	g_ptr_array_unref(rows->columns);
	g_array_unref(rows->shapes);
	g_array_unref(rows->rows);
	g_array_unref(rows->cells);
	g_string_free(rows->texts, TRUE);
	g_string_free(rows->key, TRUE);
}

KerfRows *kerf_rows_new(const char *path, uint64_t unit_ns, size_t size)
{
	KerfRows *rows = kerf_source_new(sizeof(KerfRows), path);

	rows->base.clear = clear;
	rows->unit_ns = unit_ns;
	rows->progress = kerf_progress_new("reading the log", size);
	rows->names = dictionary_new();
	rows->streams = dictionary_new();
	rows->shape_keys = dictionary_new();
	rows->columns = g_ptr_array_new_with_free_func(g_free);
	rows->shapes = g_array_new(FALSE, FALSE, sizeof(Shape));
	rows->rows = g_array_new(FALSE, FALSE, sizeof(Row));
	rows->cells = g_array_new(FALSE, FALSE, sizeof(Cell));
	rows->texts = g_string_new(NULL);
	rows->key = g_string_new(NULL);
	g_array_set_clear_func(rows->shapes, shape_clear);
	return rows;
}

void kerf_rows_free(KerfRows *rows)
{
	kerf_source_free((KerfSource *)rows);
}

static bool check_limit(size_t count, size_t limit, const char *what, const char *fix,
			GError **error)
{
	return count <= limit || kerf_fail(error, "the limit of %s %s is passed" KERF_FIX "%s",
					   kerf_format_count(limit).text, what, fix);
}

int kerf_rows_add_column(KerfRows *rows, const char *name, GError **error)
{
	if (!check_limit(rows->columns->len + 1, KERF_LOG_MAX_COLUMNS, "fields", "leave some out",
			 error) ||
	    !check_limit(strlen(name), MAX_NAME_BYTES, "bytes in a field's name", "shorten it",
			 error))
		return -1;
	g_ptr_array_add(rows->columns, g_strdup(name));
	return (int)rows->columns->len - 1;
}

void kerf_rows_add_cell(KerfRows *rows, int column, const char *text, KerfScalarTraits traits)
{
	Cell cell = { column, traits, text };
	guint place = rows->cells->len;

	while (place && g_array_index(rows->cells, Cell, place - 1).column > column)
		place--;
	g_array_insert_val(rows->cells, place, cell);
}

static uint32_t find_shape(KerfRows *rows, const char *name)
{
	const Cell *cells = (const Cell *)rows->cells->data;
	Shape shape = { .count = rows->cells->len };
	uint32_t number;

	g_string_truncate(rows->key, 0);
	for (guint i = 0; i < shape.count; i++)
		g_string_append_unichar(rows->key, 'A' + cells[i].column);
	g_string_append(g_string_append_c(rows->key, ' '), name);
	number = intern(&rows->shape_keys, rows->key->str);
	if (number < rows->shapes->len)
		return number;
	shape.name = intern(&rows->names, name);
	shape.columns = g_new(int, shape.count);
	shape.traits = g_new0(KerfScalarTraits, shape.count);
	for (guint i = 0; i < shape.count; i++)
		shape.columns[i] = cells[i].column;
	g_array_append_val(rows->shapes, shape);
	rows->shape_fields += shape.count;
	return number;
}

static bool check_row(const KerfRows *rows, const KerfRowHead *head, GError **error)
{
	static const char few_kinds[] =
		"move what varies out of the name, and fill the same fields in each row";

	return check_limit(strlen(head->name), MAX_NAME_BYTES, "bytes in a name",
			   "move the text into a field", error) &&
	       check_limit(rows->streams.texts->len, MAX_STREAMS, "streams",
			   "rename that column, to make it a field", error) &&
	       check_limit(rows->shapes->len, MAX_SHAPES, "kinds of event", few_kinds, error) &&
	       check_limit(rows->shape_fields, MAX_SHAPE_FIELDS, "fields in all kinds of event",
			   few_kinds, error);
}

bool kerf_rows_end(KerfRows *rows, KerfRowHead head, GError **error)
{
	Row row = { .cells = rows->texts->len };

	if (!head.time || !head.name || !*head.name)
		return kerf_fail(error,
				 "it has no %s" KERF_FIX
				 "give every event a time and a name, or remove that line",
				 head.time ? "name" : "time");
	row.shape = find_shape(rows, head.name);
	row.stream = intern(&rows->streams, head.stream ?: "");
	if (!check_row(rows, &head, error) ||
	    !kerf_scalar_to_time(head.time, rows->unit_ns, head.comma, &row.time_ns,
				 &rows->has_local_times, error))
		return false;
	for (guint i = 0; i < rows->cells->len; i++) {
		const Cell *cell = &g_array_index(rows->cells, Cell, i);

		g_array_index(rows->shapes, Shape, row.shape).traits[i] |= cell->traits;
		g_string_append_c(g_string_append(rows->texts, cell->text), '\0');
	}
	g_array_set_size(rows->cells, 0);
	rows->has_streams |= head.stream != NULL;
	rows->is_unsorted |=
		rows->rows->len &&
		row.time_ns < g_array_index(rows->rows, Row, rows->rows->len - 1).time_ns;
	g_array_append_val(rows->rows, row);
	if (rows->rows->len % ROWS_PER_UPDATE == 0)
		kerf_progress_update(rows->progress, head.offset);
	return true;
}
