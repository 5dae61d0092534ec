/* each_call: a recording's own calls, and then those in another tracer's events, as they end. */
#include "timeline/calls.h"
#include "analysis/catalog.h"
#include "analysis/each/scan.h"
#include "analysis/events/reader.h"
#include "base/hash.h"

enum {
	NAME,
	MODULE,
	CALLER,
	PID,
	TID,
	THREAD,
	START,
	DURATION,
	SELF,
	ARGUMENT,
	FINISHED,
	RECURSIVE
};

static const KerfColumn columns[] = {
	[NAME] = { "name", .type = KERF_STRING },
	[MODULE] = { "module", .type = KERF_STRING },
	[CALLER] = { "caller", .type = KERF_STRING },
	[PID] = { "pid", .type = KERF_INTEGER },
	[TID] = { "tid", .type = KERF_INTEGER },
	[THREAD] = { "thread", .type = KERF_STRING },
	[START] = { "start_ns", .type = KERF_INTEGER },
	[DURATION] = { "duration_ns", .type = KERF_INTEGER },
	[SELF] = { "self_ns", .type = KERF_INTEGER },
	[ARGUMENT] = { "argument", .type = KERF_INTEGER },
	[FINISHED] = { "finished", .type = KERF_BOOLEAN },
	[RECURSIVE] = { "recursive", .type = KERF_BOOLEAN },
};

typedef struct {
	gpointer key; /* the timeline's */
	KerfValue pid, tid;
	const char *name;
} Thread;

typedef struct {
	KerfCall call;
	const Thread *thread;
} Row;

typedef struct {
	KerfScan base;
	KerfSubject *subject;
	KerfCatalog *catalog;
	uint32_t *functions; /* the catalog's numbers, by hook */
	KerfTimeline *timeline;
	GPtrArray *threads;
	GHashTable *threads_by_key;
	const Thread *thread; /* whose calls the timeline is visiting */
	GArray *rows;
	guint next_row;

	/* Each is NULL once it has been read. */
	KerfPacketReader *packets;
	KerfEventReader *events;
	KerfSource *source;
	GPtrArray *damage;
} Scan;

static void take_calls(const KerfCall *calls, size_t count, void *data)
{
	Scan *scan = data;
	guint length = scan->rows->len;

	if (!count ||
	    !kerf_subject_selects_thread(scan->subject, scan->thread->tid, scan->thread->name))
		return;
	g_array_set_size(scan->rows, length + count);
	for (const KerfCall *call = calls; call < calls + count; call++) {
		if (call->how != KERF_CALL_RESUMED)
			g_array_index(scan->rows, Row, length++) = (Row){ *call, scan->thread };
	}
	if (length != scan->rows->len)
		kerf_profile_add_note(scan->subject->notes,
				      "in each_call, a call that was switched away from and later "
				      "resumed, as in a coroutine, is unfinished at the switch");
	g_array_set_size(scan->rows, length);
}

static void skip_sample(uint32_t stack G_GNUC_UNUSED, uint32_t weight G_GNUC_UNUSED,
			void *data G_GNUC_UNUSED)
{
}

static Thread *get_thread(Scan *scan, gpointer key)
{
	Thread *thread = g_hash_table_lookup(scan->threads_by_key, key);

	if (!thread) {
		thread = g_memdup2(&(Thread){ .key = key }, sizeof(Thread));
		g_ptr_array_add(scan->threads, thread);
		g_hash_table_insert(scan->threads_by_key, key, thread);
	}
	scan->thread = thread;
	return thread;
}

static void leave_all(Scan *scan)
{
	for (guint i = 0; i < scan->threads->len; i++) {
		scan->thread = scan->threads->pdata[i];
		kerf_timeline_leave(scan->timeline, scan->thread->key);
		kerf_timeline_flush(scan->timeline);
	}
}

static bool take_packet(const KerfPacket *packet, void *data)
{
	Scan *scan = data;
	Thread *thread = get_thread(scan, kerf_hash_pair(packet->pid, packet->tid));
	bool makes_sense;

	thread->pid = kerf_uint(packet->pid);
	thread->tid = kerf_uint(packet->tid);
	thread->name = kerf_subject_name_thread(scan->subject, packet->pid, packet->tid);
	makes_sense = kerf_timeline_feed(scan->timeline, packet, &(KerfEventCounts){ 0 });
	kerf_timeline_flush(scan->timeline);
	return makes_sense;
}

static bool read_packet(Scan *scan, GError **error)
{
	if (!kerf_packet_reader_is_done(scan->packets))
		return kerf_packet_reader_step(scan->packets, take_packet, scan, error);
	leave_all(scan);
	for (guint i = 0; i < scan->damage->len; i++)
		kerf_subject_note_damage(scan->subject, scan->damage->pdata[i]);
	g_clear_pointer(&scan->packets, kerf_packet_reader_free);
	return true;
}

/* Without an id, a thread is a log's stream, or else a trace's. */
static gpointer identify(Scan *scan, KerfAuthor author, const KerfSourceEvent *event)
{
	if (author.tid)
		return kerf_hash_pair(author.pid ? author.pid->uint : 0, author.tid->uint);
	return author.is_stream && author.name
		       ? (gpointer)kerf_catalog_intern(scan->catalog, author.name->string)
		       : (gpointer)event->channel;
}

static void take_step(Scan *scan, const KerfPassing *passing)
{
	KerfAuthor author = kerf_source_event_get_author(passing->event);
	const char *name = kerf_author_get_name(author, passing->event);
	Thread *thread = get_thread(scan, identify(scan, author, passing->event));
	KerfCallee *callee = passing->callee;

	thread->pid = author.pid ? kerf_int(author.pid->sint) : kerf_null();
	thread->tid = author.tid ? kerf_int(author.tid->sint) : kerf_null();
	if (g_strcmp0(name, thread->name) != 0)
		thread->name = kerf_catalog_intern(scan->catalog, name);
	if (callee && !callee->number)
		callee->number = kerf_catalog_add_entry(
			scan->catalog, (KerfCatalogEntry){ .name = callee->name,
							   .module = callee->module,
							   .file = callee->file,
							   .line = callee->line });
	(passing->step == KERF_STEP_ENTER ? kerf_timeline_enter : kerf_timeline_exit)(
		scan->timeline, thread->key, callee ? callee->number : 0, passing->elapsed_ns);
	kerf_timeline_flush(scan->timeline);
}

static bool read_event(Scan *scan, GError **error)
{
	KerfPassing passing;

	if (!kerf_event_reader_next(scan->events, &passing, error))
		return false;
	if (!passing.event || !passing.event->kind)
		leave_all(scan);
	else if (passing.step != KERF_STEP_OTHER)
		take_step(scan, &passing);
	if (!passing.event) {
		kerf_event_reader_add_notes(scan->events, scan->subject->notes);
		g_clear_pointer(&scan->events, kerf_event_reader_free);
	}
	return true;
}

static KerfScanState step(KerfScan *base, GError **error)
{
	Scan *scan = (Scan *)base;

	if (scan->next_row < scan->rows->len) {
		scan->next_row++;
		return KERF_SCAN_ROW;
	}
	if (!scan->packets && !scan->events)
		return KERF_SCAN_END;
	g_array_set_size(scan->rows, scan->next_row = 0);
	return (scan->packets ? read_packet : read_event)(scan, error) ? KERF_SCAN_BUSY
								       : KERF_SCAN_FAILED;
}

static KerfValue get(KerfScan *base, unsigned column)
{
	const Scan *scan = (Scan *)base;
	const Row *row = &g_array_index(scan->rows, Row, scan->next_row - 1);
	const KerfCall *call = &row->call;

	switch (column) {
	case NAME:
		return kerf_string(kerf_catalog_get(scan->catalog, call->function)->name);
	case MODULE:
		return kerf_string(kerf_catalog_get(scan->catalog, call->function)->module);
	case CALLER:
		return kerf_if(call->caller,
			       kerf_string(kerf_catalog_get(scan->catalog, call->caller)->name));
	case PID:
		return row->thread->pid;
	case TID:
		return row->thread->tid;
	case THREAD:
		return kerf_string(row->thread->name);
	case START:
		return kerf_uint(call->start);
	case DURATION:
		return kerf_if(call->how != KERF_CALL_UNTIMED, kerf_uint(call->duration_ns));
	case SELF:
		return kerf_if(call->how != KERF_CALL_UNTIMED, kerf_uint(call->self_ns));
	case ARGUMENT:
		return kerf_if(call->has_argument, kerf_int((int64_t)call->argument));
	case FINISHED:
		return kerf_bool(call->how == KERF_CALL_RETURNED);
	default:
		return kerf_bool(call->is_recursive);
	}
}

static void scan_free(KerfScan *base)
{
	Scan *scan = (Scan *)base;

	kerf_timeline_finish(scan->timeline);
	kerf_packet_reader_free(scan->packets);
	kerf_event_reader_free(scan->events);
	kerf_source_free(scan->source);
	kerf_catalog_free(scan->catalog);
	g_ptr_array_unref(scan->damage);
	g_ptr_array_unref(scan->threads);
	g_hash_table_unref(scan->threads_by_key);
	g_array_unref(scan->rows);
	g_free(scan->functions);
	g_free(scan);
}

static KerfTimeline *start_timeline(Scan *scan)
{
	const KerfRecording *recording = scan->subject->recording;
	KerfTimelineOptions options = { .since_ns = scan->subject->options.since_ns,
					.until_ns = scan->subject->options.until_ns ?: UINT64_MAX,
					.visit_calls = take_calls,
					.call_data = scan,
					.visit_sample = skip_sample };
	g_autofree uint32_t *numbers = NULL;

	if (!recording)
		return kerf_timeline_new_unpacked(options);
	numbers = kerf_catalog_add(scan->catalog, recording->symbols);
	options.functions = scan->functions =
		kerf_catalog_number_hooks(recording->symbols, numbers);
	options.function_count = scan->catalog->entries->len;
	return kerf_timeline_new(recording, options);
}

static KerfScan *open_scan(KerfSubject *subject, uint64_t wanted G_GNUC_UNUSED, GError **error)
{
	Scan *scan = g_new(Scan, 1);
	g_autoptr(KerfScan) base = &scan->base;

	*scan = (Scan){
		{ step, get, scan_free },
		.subject = subject,
		.catalog = kerf_catalog_new(NULL),
		.threads = g_ptr_array_new_with_free_func(g_free),
		.threads_by_key = kerf_hash_table_new(NULL),
		.rows = g_array_new(FALSE, FALSE, sizeof(Row)),
		.damage = g_ptr_array_new_with_free_func(g_free),
	};
	scan->timeline = start_timeline(scan);
	if (subject->recording) {
		scan->packets = kerf_packet_reader_new(
			subject->recording, subject->options.salvages ? scan->damage : NULL, error);
		if (!scan->packets)
			return NULL;
	}
	scan->events = kerf_subject_read_events(subject, false, &scan->source, error);
	return scan->events ? g_steal_pointer(&base) : NULL;
}

const KerfEach kerf_each_call = { { "each_call", KERF_COLUMNS(columns) }, open_scan };
