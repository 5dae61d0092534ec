/* Gives a log's fields their names and types, and hands its rows out as events. */
#include "base/hash.h"
#include "exchange/identifier.h"
#include "exchange/log/private.h"

/* Babeltrace opens all files at once, so further streams share these. */
#define MAX_CHANNELS 256
#define MAX_FIELD_NOTES 10
#define NUMBERS (KERF_SCALAR_INTEGER | KERF_SCALAR_REAL)

static KerfFieldKind choose_kind(KerfScalarTraits traits)
{
	if (traits == KERF_SCALAR_BOOLEAN)
		return KERF_FIELD_UNSIGNED;
	if (traits & (KERF_SCALAR_TEXT | KERF_SCALAR_BOOLEAN) || !(traits & NUMBERS))
		return KERF_FIELD_STRING;
	if (traits & (KERF_SCALAR_REAL | KERF_SCALAR_NOT_FINITE))
		return traits & KERF_SCALAR_PAST_DOUBLE ? KERF_FIELD_STRING : KERF_FIELD_FLOAT;
	if (traits & KERF_SCALAR_PAST_SIGNED)
		return traits & KERF_SCALAR_NEGATIVE ? KERF_FIELD_STRING : KERF_FIELD_UNSIGNED;
	return KERF_FIELD_SIGNED;
}

/* The traits of each column under each event name. */
static GHashTable *pool_traits(const KerfRows *rows)
{
	GHashTable *pooled = kerf_hash_table_new(NULL);

	for (guint number = 0; number < rows->shapes->len; number++) {
		const Shape *shape = &g_array_index(rows->shapes, Shape, number);

		for (guint i = 0; i < shape->count; i++) {
			gpointer key = kerf_hash_pair(shape->name, shape->columns[i]);
			guint so_far = GPOINTER_TO_UINT(g_hash_table_lookup(pooled, key));

			g_hash_table_insert(pooled, key,
					    GUINT_TO_POINTER(so_far | shape->traits[i]));
		}
	}
	return pooled;
}

/* A column whose name is fine as it is keeps it, wherever it stands. */
static const char **name_fields(const KerfRows *rows, GHashTable *taken)
{
	const char **names = g_new0(const char *, rows->columns->len);

	for (guint i = 0; i < rows->columns->len; i++) {
		const char *name = rows->columns->pdata[i];

		if (*name && !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")] &&
		    !g_hash_table_contains(taken, name))
			names[i] = kerf_identifier_take(taken, name);
	}
	for (guint i = 0; i < rows->columns->len; i++)
		names[i] = names[i] ?: kerf_identifier_take(taken, rows->columns->pdata[i]);
	return names;
}

static void add_field(KerfRows *rows, KerfKind *kind, const char *column, const char *name,
		      KerfScalarTraits traits)
{
	KerfField *field = kerf_field_add(kind->payload, choose_kind(traits), name);
	KerfSource *source = &rows->base;

	if (traits == KERF_SCALAR_BOOLEAN) {
		field->bits = 8;
		kerf_field_add_label(field, "false", false, false);
		kerf_field_add_label(field, "true", true, true);
	}
	if (source->notes->len >= MAX_FIELD_NOTES)
		return;
	if (!g_str_equal(column, name))
		kerf_source_add_note(source, "the column \"%s\" of %s is the field %s", column,
				     source->path, name);
	if (field->kind == KERF_FIELD_STRING && traits & NUMBERS)
		kerf_source_add_note(source,
				     "the field %s of %s is text, since no one type of number "
				     "holds all its values",
				     name, kind->name);
}

static void add_kinds(KerfRows *rows, const KerfLayout *layout)
{
	g_autoptr(GHashTable) traits = pool_traits(rows);
	g_autoptr(GHashTable) taken = kerf_identifier_set_new();
	g_autofree const char **names = name_fields(rows, taken);

	for (guint number = 0; number < rows->shapes->len; number++) {
		const Shape *shape = &g_array_index(rows->shapes, Shape, number);
		KerfKind *kind = kerf_source_add_kind(&rows->base, layout,
						      rows->names.texts->pdata[shape->name]);

		for (guint i = 0; i < shape->count; i++) {
			int column = shape->columns[i];

			add_field(rows, kind, rows->columns->pdata[column], names[column],
				  GPOINTER_TO_UINT(g_hash_table_lookup(
					  traits, kerf_hash_pair(shape->name, column))));
		}
	}
}

static void add_channels(KerfRows *rows, const KerfLayout *layout)
{
	g_autofree char *name = g_path_get_basename(rows->base.path);

	if (strrchr(name, '.') > name)
		*strrchr(name, '.') = '\0';
	for (guint i = 0; i < MIN(rows->streams.texts->len, MAX_CHANNELS); i++)
		kerf_source_add_channel(&rows->base, layout, name);
}

static KerfLeaf convert(const KerfField *field, const char *text)
{
	switch (field->kind) {
	case KERF_FIELD_SIGNED:
		return (KerfLeaf){ .sint = g_ascii_strtoll(text, NULL, 10) };
	case KERF_FIELD_UNSIGNED:
		return (KerfLeaf){ .uint = field->labels->len ? *text == 't'
							      : g_ascii_strtoull(text, NULL, 10) };
	case KERF_FIELD_FLOAT:
		return (KerfLeaf){ .real = kerf_scalar_to_real(text) };
	default:
		return (KerfLeaf){ .string = text };
	}
}

static bool next(KerfSource *source, const KerfSourceEvent **event, GError **error G_GNUC_UNUSED)
{
	KerfRows *rows = (KerfRows *)source;
	const KerfKind *kind;
	const char *text;
	const Row *row;

	if (rows->done == rows->rows->len)
		return true;
	row = &g_array_index(rows->rows, Row, rows->done++);
	kind = source->kinds->pdata[row->shape];
	text = rows->texts->str + row->cells;
	for (guint i = 0; i < kind->payload->members->len; i++, text += strlen(text) + 1)
		rows->payload[i] = convert(kerf_field_get_member(kind->payload, i), text);
	rows->stream.string = rows->streams.texts->pdata[row->stream];
	rows->event.kind = kind;
	rows->event.channel = source->channels->pdata[row->stream % MAX_CHANNELS];
	rows->event.time_ns = row->time_ns + source->shift_ns;
	*event = &rows->event;
	return true;
}

static int compare_times(gconstpointer a, gconstpointer b)
{
	int64_t first = ((const Row *)a)->time_ns, second = ((const Row *)b)->time_ns;

	return (first > second) - (first < second);
}

KerfSource *kerf_rows_finish(KerfRows *rows)
{
	KerfLayout *layout = kerf_source_add_layout(&rows->base, true);

	if (rows->is_unsorted)
		g_array_sort(rows->rows, compare_times);
	if (rows->has_local_times)
		kerf_source_add_note(&rows->base,
				     "times in %s have no zone, and were read as local; TZ=UTC "
				     "reads them as UTC",
				     rows->base.path);
	if (rows->has_streams)
		kerf_field_add(layout->common, KERF_FIELD_STRING, KERF_STREAM_FIELD);
	add_kinds(rows, layout);
	add_channels(rows, layout);
	g_clear_pointer(&rows->progress, kerf_progress_free);
	rows->event.leaves[KERF_SCOPE_COMMON] = &rows->stream;
	rows->event.leaves[KERF_SCOPE_PAYLOAD] = rows->payload;
	rows->base.next = next;
	return &rows->base;
}
