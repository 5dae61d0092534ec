/* each_event, in time order. */
#include "analysis/each/scan.h"
#include "analysis/events/fields.h"
#include "analysis/events/reader.h"
#include "analysis/events/select.h"
#include "recording/source/packed.h"

enum {
	TIME,
	ELAPSED,
	PID,
	TID,
	THREAD,
	NAME,
	FUNCTION,
	FIELDS
};

static const KerfColumn columns[] = {
	[TIME] = { "time_ns", .type = KERF_INTEGER },
	[ELAPSED] = { "elapsed_ns", .type = KERF_INTEGER },
	[PID] = { "pid", .type = KERF_INTEGER },
	[TID] = { "tid", .type = KERF_INTEGER },
	[THREAD] = { "thread", .type = KERF_STRING },
	[NAME] = { "name", .type = KERF_STRING },
	[FUNCTION] = { "function", .type = KERF_STRING },
	[FIELDS] = { "fields", .type = KERF_STRING },
};

typedef struct {
	KerfScan base;
	KerfSubject *subject;
	KerfSource *source;
	KerfEventReader *reader;
	KerfPassing passing;
	GString *fields;
	GHashTable *bare_fields; /* by function; NULL unless its names stay where they are */
} Scan;

static KerfValue get_id(const KerfLeaf *id)
{
	return id ? kerf_int(id->sint) : kerf_null();
}

static const char *get_function(const KerfSourceEvent *event)
{
	const KerfLeaf *function =
		kerf_field_find(event->kind->payload, event->leaves[KERF_SCOPE_PAYLOAD],
				KERF_FUNCTION_FIELD, KERF_FIELD_STRING);

	return function ? function->string : NULL;
}

static const char *get_callee(const Scan *scan)
{
	return scan->passing.callee ? scan->passing.callee->name : NULL;
}

/* Nearly all of Kerf's own events hold only a function, so those are spelt once. */
static G_GNUC_NO_INLINE const char *spell_fields(Scan *scan)
{
	const KerfSourceEvent *event = scan->passing.event;
	const char *function = scan->bare_fields && event->kind->payload->members->len == 1
				       ? get_function(event)
				       : NULL;
	const char *known = function ? g_hash_table_lookup(scan->bare_fields, function) : NULL;

	if (known)
		return known;
	kerf_fields_append(g_string_truncate(scan->fields, 0), event, get_callee(scan));
	if (function)
		g_hash_table_insert(scan->bare_fields, (gpointer)function,
				    g_strdup(scan->fields->str));
	return scan->fields->str;
}

static KerfValue get(KerfScan *base, unsigned column)
{
	Scan *scan = (Scan *)base;
	const KerfSourceEvent *event = scan->passing.event;

	switch (column) {
	case TIME:
		return kerf_if(event->kind->layout->has_clock, kerf_int(event->time_ns));
	case ELAPSED:
		return kerf_if(event->kind->layout->has_clock, kerf_uint(scan->passing.elapsed_ns));
	case PID:
		return get_id(kerf_source_event_get_author(event).pid);
	case TID:
		return get_id(kerf_source_event_get_author(event).tid);
	case THREAD:
		return kerf_string(
			kerf_author_get_name(kerf_source_event_get_author(event), event));
	case NAME:
		return kerf_string(event->kind->name);
	case FUNCTION:
		return kerf_string(get_function(event) ?: get_callee(scan));
	default:
		return kerf_string(spell_fields(scan));
	}
}

static bool is_selected(Scan *scan)
{
	return kerf_select_time(&scan->subject->options, scan->passing.elapsed_ns) &&
	       (!scan->subject->options.thread ||
		kerf_subject_selects_thread(scan->subject, get(&scan->base, TID),
					    get(&scan->base, THREAD).string));
}

static KerfScanState step(KerfScan *base, GError **error)
{
	Scan *scan = (Scan *)base;
	const KerfReportOptions *options = &scan->subject->options;
	const KerfSourceEvent *event;

	if (!kerf_event_reader_next(scan->reader, &scan->passing, error))
		return KERF_SCAN_FAILED;
	event = scan->passing.event;
	if (event && !event->kind)
		return KERF_SCAN_BUSY;
	if (event && !kerf_select_check_clock(options, event->kind->layout, error))
		return KERF_SCAN_FAILED;
	if (!event || (options->until_ns && scan->passing.elapsed_ns >= options->until_ns)) {
		kerf_event_reader_add_notes(scan->reader, scan->subject->notes);
		return KERF_SCAN_END;
	}
	return is_selected(scan) ? KERF_SCAN_ROW : KERF_SCAN_BUSY;
}

static void scan_free(KerfScan *base)
{
	Scan *scan = (Scan *)base;

	kerf_event_reader_free(scan->reader);
	kerf_source_free(scan->source);
	g_string_free(scan->fields, TRUE);
	g_clear_pointer(&scan->bare_fields, g_hash_table_unref);
	g_free(scan);
}

static KerfScan *open_scan(KerfSubject *subject, uint64_t wanted G_GNUC_UNUSED, GError **error)
{
	Scan scan = { { step, get, scan_free }, .subject = subject };

	scan.reader = kerf_subject_read_events(subject, true, &scan.source, error);
	if (!scan.reader)
		return NULL;
	scan.fields = g_string_new(NULL);
	if (subject->recording && !subject->recording->manifest->imported_streams->len)
		scan.bare_fields = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return g_memdup2(&scan, sizeof(scan));
}

const KerfEach kerf_each_event = { { "each_event", KERF_COLUMNS(columns) }, open_scan };
