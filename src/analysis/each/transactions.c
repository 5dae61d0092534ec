/* each_transaction, as they end. */
#include "analysis/each/scan.h"
#include "analysis/events/select.h"
#include "analysis/latency/columns.h"
#include "analysis/latency/kept.h"
#include "recording/ordered.h"

#define MAX_REMEMBERED_ROUTES 4096

enum {
	NAME,
	CATEGORY,
	PID,
	TID,
	THREAD,
	START,
	DURATION,
	INTACT,
	ROUTE
};

static const KerfColumn columns[] = {
	[NAME] = { "name", .type = KERF_STRING },
	[CATEGORY] = { "category", .type = KERF_INTEGER },
	[PID] = { "pid", .type = KERF_INTEGER },
	[TID] = { "tid", .type = KERF_INTEGER },
	[THREAD] = { "thread", .type = KERF_STRING },
	[START] = { "start_ns", .type = KERF_INTEGER },
	[DURATION] = { "duration_ns", .type = KERF_INTEGER },
	[INTACT] = { "intact", .type = KERF_BOOLEAN },
	[ROUTE] = { "route", .type = KERF_STRING },
};

typedef struct {
	uint32_t name, pid, tid;
	bool is_broken;
	KerfCategory category;
	uint64_t start_ns, duration_ns;
	const char *route;
} Row;

typedef struct {
	KerfScan base;
	KerfSubject *subject;
	KerfOrderedReader *reader; /* NULL once all is read, and the builder finished */
	KerfLabels *labels;
	KerfCast *cast;
	KerfBuilder builder;
	KerfKept kept;
	bool wants_routes;
	KerfFold fold;
	GHashTable *routes; /* their texts, by KerfRoute */
	GArray *rows;
	guint next_row;
} Scan;

static const char *name_route(Scan *scan, KerfTransaction *transaction)
{
	KerfPoint room[KERF_MAX_SUMS];
	KerfRoute route;
	char *text;

	kerf_route_read(&route, kerf_transaction_fold(transaction, &scan->fold), room);
	text = g_hash_table_lookup(scan->routes, &route);
	if (!text) {
		text = kerf_route_format(&route, scan->labels);
		g_hash_table_insert(scan->routes, kerf_route_new(&route), text);
	}
	return text;
}

static bool is_selected(const KerfSubject *subject, const KerfTransaction *transaction)
{
	return kerf_select_time(&subject->options, transaction->start_ns) &&
	       (!subject->options.thread ||
		kerf_subject_selects_thread(
			subject, kerf_uint(transaction->tid),
			kerf_subject_name_thread(subject, transaction->pid, transaction->tid)));
}

static void take_transaction(KerfTransaction *transaction, void *data)
{
	Scan *scan = data;
	bool has_route = scan->wants_routes && !transaction->is_broken;
	Row row;

	if (scan->kept.manifest && !kerf_kept_confirm(&scan->kept, transaction))
		return;
	if (!is_selected(scan->subject, transaction))
		return;
	row = (Row){ .name = transaction->name,
		     .pid = transaction->pid,
		     .tid = transaction->tid,
		     .is_broken = transaction->is_broken,
		     .category = transaction->category,
		     .start_ns = transaction->start_ns,
		     .duration_ns = transaction->duration_ns,
		     .route = has_route ? name_route(scan, transaction) : NULL };
	g_array_append_val(scan->rows, row);
}

static void take_events(const KerfPacket *packet, const KerfEvent *events, size_t count, void *data)
{
	Scan *scan = data;

	if (!count || !scan->kept.manifest) {
		kerf_builder_feed(packet, events, count, &scan->builder);
		return;
	}
	for (const KerfEvent *event = events; count--; event++) {
		if (event->class == KERF_EVENT_SLOW)
			kerf_kept_add_mark(&scan->kept, event);
		else
			kerf_builder_feed(packet, event, 1, &scan->builder);
	}
}

static void finish(Scan *scan)
{
	if (scan->reader)
		kerf_builder_finish(&scan->builder);
	g_clear_pointer(&scan->reader, kerf_ordered_reader_free);
}

static KerfScanState step(KerfScan *base, GError **error)
{
	Scan *scan = (Scan *)base;
	const GError *damage;

	if (scan->next_row < scan->rows->len) {
		scan->next_row++;
		return KERF_SCAN_ROW;
	}
	if (!scan->reader)
		return KERF_SCAN_END;
	g_array_set_size(scan->rows, scan->next_row = 0);
	if (g_hash_table_size(scan->routes) > MAX_REMEMBERED_ROUTES)
		g_hash_table_remove_all(scan->routes);
	damage = kerf_ordered_reader_get_damage(scan->reader);
	if (damage && !scan->subject->options.salvages) {
		g_propagate_error(error, g_error_copy(damage));
		return KERF_SCAN_FAILED;
	}
	if (kerf_ordered_reader_step(scan->reader, take_events, scan))
		return KERF_SCAN_BUSY;
	if (damage)
		kerf_subject_note_damage(scan->subject, damage->message);
	finish(scan);
	return KERF_SCAN_BUSY;
}

static KerfValue get(KerfScan *base, unsigned column)
{
	const Scan *scan = (Scan *)base;
	const Row *row = &g_array_index(scan->rows, Row, scan->next_row - 1);

	switch (column) {
	case NAME:
		return kerf_string(kerf_labels_get(scan->labels, row->name));
	case CATEGORY:
		return kerf_category_value(row->category);
	case PID:
		return kerf_uint(row->pid);
	case TID:
		return kerf_uint(row->tid);
	case THREAD:
		return kerf_string(kerf_subject_name_thread(scan->subject, row->pid, row->tid));
	case START:
		return kerf_uint(row->start_ns);
	case DURATION:
		return kerf_if(!row->is_broken, kerf_uint(row->duration_ns));
	case INTACT:
		return kerf_bool(!row->is_broken);
	default:
		return kerf_string(row->route);
	}
}

static void scan_free(KerfScan *base)
{
	Scan *scan = (Scan *)base;

	finish(scan);
	kerf_cast_free(scan->cast);
	kerf_labels_free(scan->labels);
	kerf_fold_clear(&scan->fold);
	g_hash_table_unref(scan->routes);
	g_array_unref(scan->rows);
	g_free(scan);
}

static KerfScan *open_scan(KerfSubject *subject, uint64_t wanted, GError **error G_GNUC_UNUSED)
{
	const KerfRecording *recording = subject->recording;
	Scan *scan = g_new(Scan, 1);

	*scan = (Scan){
		{ step, get, scan_free },
		.subject = subject,
		.labels = kerf_labels_new(),
		.wants_routes = wanted >> ROUTE & 1,
		.routes = g_hash_table_new_full(kerf_route_hash, kerf_route_equal,
						(GDestroyNotify)kerf_route_free, g_free),
		.rows = g_array_new(FALSE, FALSE, sizeof(Row)),
	};
	scan->cast = kerf_cast_new(scan->labels, subject->options.latency.category_by);
	if (!recording || !kerf_symbols_have_transactions(recording->symbols))
		return &scan->base;
	kerf_cast_update(scan->cast, recording->symbols);
	kerf_builder_init(&scan->builder, scan->cast, recording->manifest, take_transaction, scan);
	kerf_builder_fit_recording(&scan->builder, recording->manifest);
	if (recording->manifest->keep_slower_than_ns)
		scan->kept = (KerfKept){ .manifest = recording->manifest, .until = UINT64_MAX };
	scan->reader = kerf_ordered_reader_new(recording);
	return &scan->base;
}

const KerfEach kerf_each_transaction = { { "each_transaction", KERF_COLUMNS(columns) }, open_scan };
