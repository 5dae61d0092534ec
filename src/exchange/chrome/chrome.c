#include "exchange/chrome/chrome.h"

#include "analysis/events/fields.h"
#include "base/hash.h"
#include "base/units.h"
#include "exchange/chrome/transactions.h"
#include "exchange/sweep.h"
#include "timeline/txn/cast.h"

/* Browsers give a viewer about 2 GiB, of which each event takes some hundred bytes. */
#define MANY_EVENTS 5000000

typedef struct {
	KerfPen pen;
	const KerfSweep *sweep;
	uint64_t min_ns;
	KerfChromeCounts counts;
	GPtrArray *calls, *samples, *probes; /* heads, by function or by probe; NULL until needed */
	GHashTable *kinds;                   /* heads, by KerfKind */
} Writer;

bool kerf_chrome_recognise(const char *start)
{
	return *start == '{' && strstr(start, "\"traceEvents\"");
}

static GString **get_slot(GPtrArray *heads, uint32_t number)
{
	if (number >= heads->len)
		g_ptr_array_set_size(heads, (int)number + 1);
	return (GString **)&heads->pdata[number];
}

static const GString *get_function_head(const Writer *writer, GPtrArray *heads, const char *members,
					uint32_t function)
{
	GString **head = get_slot(heads, function);

	if (!*head)
		*head = kerf_pen_make_head(
			members, kerf_catalog_get(writer->sweep->catalog, function)->name);
	return *head;
}

static uint32_t tag_with_thread(uint32_t caller_tag G_GNUC_UNUSED, uint32_t function G_GNUC_UNUSED,
				void *data)
{
	return ((Writer *)data)->sweep->thread->number;
}

static void write_call(Writer *writer, const KerfCall *call)
{
	const KerfSweepThread *thread = writer->sweep->threads->pdata[call->tag];
	KerfPen *pen = &writer->pen;

	kerf_pen_begin(pen,
		       get_function_head(writer, writer->calls, "\"ph\":\"X\",\"cat\":\"call\"",
					 call->function),
		       thread->pid, thread->tid, call->start);
	kerf_pen_put_literal(pen, ",\"dur\":");
	kerf_pen_put_time(pen, call->duration_ns);
	if (call->has_argument)
		kerf_pen_put_argument(pen, "argument", kerf_int((int64_t)call->argument));
	if (call->how != KERF_CALL_RETURNED && call->has_argument)
		g_string_insert(pen->text, (gssize)pen->text->len - 1, ",\"unfinished\":true");
	else if (call->how != KERF_CALL_RETURNED)
		kerf_pen_put_argument(pen, "unfinished", kerf_bool(true));
	kerf_pen_end(pen);
	writer->counts.calls++;
}

/* The rest of a resumed call would not nest among its thread's. */
static void write_calls(const KerfCall *calls, size_t count, void *data)
{
	Writer *writer = data;

	for (const KerfCall *call = calls; call < calls + count; call++)
		if (call->how != KERF_CALL_RESUMED && call->duration_ns >= writer->min_ns)
			write_call(writer, call);
}

static void begin_here(Writer *writer, const GString *head, uint64_t ns)
{
	kerf_pen_begin(&writer->pen, head, writer->sweep->thread->pid, writer->sweep->thread->tid,
		       ns);
}

static void write_probe(Writer *writer, const KerfEvent *event, uint64_t ns)
{
	const KerfSymbols *symbols = writer->sweep->recording->symbols;
	const KerfStoredProbe *probe = &g_array_index(symbols->probes, KerfStoredProbe, event->id);
	GString **head = get_slot(writer->probes, event->id);

	if (!*head) {
		g_autofree char *name = kerf_probe_format_event_name(probe->name, probe->kind);

		*head = kerf_pen_make_head(KERF_CHROME_INSTANT("probe"), name);
	}
	begin_here(writer, *head, ns);
	if (event->has_value)
		kerf_pen_put_argument(&writer->pen, "value", kerf_uint(*event->payload));
	kerf_pen_end(&writer->pen);
	writer->counts.probes++;
}

static void write_sample(Writer *writer, const KerfEvent *event, uint64_t ns)
{
	const KerfSymbols *symbols = writer->sweep->recording->symbols;
	uint32_t count, weight = *event->payload >> 32;
	const KerfStoredFrame *innermost = kerf_symbols_get_frames(
		symbols, g_array_index(symbols->stacks, KerfStoredStack, event->id).location,
		&count);

	begin_here(writer,
		   get_function_head(writer, writer->samples, KERF_CHROME_INSTANT("sample"),
				     writer->sweep->numbers[innermost->function]),
		   ns);
	kerf_pen_put_argument(&writer->pen, "weight", kerf_uint(weight));
	kerf_pen_end(&writer->pen);
	writer->counts.samples += weight;
}

static void write_live_bytes(Writer *writer, const KerfEvent *event, uint64_t ns)
{
	g_autoptr(GString) head = kerf_pen_make_head("\"ph\":\"C\",\"cat\":\"heap\"", "heap");

	begin_here(writer, head, ns);
	kerf_pen_put_argument(&writer->pen, "live_bytes", kerf_uint(*event->payload));
	kerf_pen_end(&writer->pen);
}

static void write_event(const KerfEvent *event, uint64_t ns, void *data)
{
	Writer *writer = data;

	if (event->class == KERF_EVENT_HEAP_LIVE)
		write_live_bytes(writer, event, ns);
	else if (event->class == KERF_EVENT_PROBE && !writer->min_ns)
		write_probe(writer, event, ns);
	else if (event->class == KERF_EVENT_SAMPLE && !writer->min_ns)
		write_sample(writer, event, ns);
}

static void write_imported(const KerfSourceEvent *event, uint64_t ns, void *data)
{
	Writer *writer = data;
	GString *head = g_hash_table_lookup(writer->kinds, event->kind);

	if (!head) {
		head = kerf_pen_make_head(KERF_CHROME_INSTANT("imported"), event->kind->name);
		g_hash_table_insert(writer->kinds, (gpointer)event->kind, head);
	}
	begin_here(writer, head, ns);
	kerf_pen_put_literal(&writer->pen, ",\"args\":");
	kerf_fields_append(writer->pen.text, event, NULL);
	kerf_pen_end(&writer->pen);
	writer->counts.imported_events++;
}

static void write_name(KerfPen *pen, const char *of_what, const KerfSweepThread *thread,
		       const char *name)
{
	g_autoptr(GString) head =
		kerf_pen_make_head("\"ph\":\"M\",\"cat\":\"__metadata\"", of_what);

	kerf_pen_begin(pen, head, thread->pid, thread->tid, 0);
	kerf_pen_put_argument(pen, "name", kerf_string(name));
	kerf_pen_end(pen);
}

/* A process goes by its main thread's name, which is known even if that has no events. */
static const char *name_process(const KerfSweep *sweep, const KerfSweepThread *first)
{
	const KerfStoredThread *main =
		sweep->recording ? g_hash_table_lookup(sweep->recording->symbols->threads,
						       kerf_hash_pair(first->pid, first->pid))
				 : NULL;

	return main                                                 ? main->name
	       : first->pid != KERF_FIRST_MADE_UP_ID && first->name ? first->name
								    : sweep->input->path;
}

static void write_names(KerfPen *pen, const KerfSweep *sweep)
{
	g_autoptr(GHashTable) named = kerf_hash_table_new(NULL);

	for (guint i = 0; i < sweep->threads->len; i++) {
		const KerfSweepThread *thread = sweep->threads->pdata[i];

		if (g_hash_table_add(named, GSIZE_TO_POINTER(thread->pid)))
			write_name(pen, "process_name", thread, name_process(sweep, thread));
		if (thread->name)
			write_name(pen, "thread_name", thread, thread->name);
	}
}

static void summarize(const Writer *writer, KerfProfile *result)
{
	const KerfChromeCounts *counts = &writer->counts;
	const struct {
		const char *name, *noun;
		uint64_t count;
	} figures[] = {
		{ "calls", "call", counts->calls },
		{ "probes", "probe hit", counts->probes },
		{ "transactions", "transaction", counts->transactions },
		{ "incomplete_transactions", "incomplete transaction",
		  counts->incomplete_transactions },
		{ "flows", "flow", counts->flows },
		{ "samples", "sample", counts->samples },
		{ "imported_events", "event", counts->imported_events },
	};
	g_autoptr(GString) list = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(figures); i++) {
		kerf_profile_set_summary(result, figures[i].name, kerf_uint(figures[i].count));
		if (figures[i].count)
			g_string_append_printf(list, "%s%s %s%s", list->len ? ", " : "",
					       kerf_format_count(figures[i].count).text,
					       figures[i].noun, figures[i].count == 1 ? "" : "s");
	}
	kerf_profile_set_headline(result, "exported %s",
				  list->len ? list->str : "no calls or other events");
	if (writer->pen.count > MANY_EVENTS)
		kerf_profile_add_note(
			result, "a viewer may run out of memory on so many events; --min-duration, "
				"--since, --until and --thread select fewer");
	if (counts->samples)
		kerf_profile_add_note(
			result, "a sample shows only its innermost function; --to speedscope or "
				"--to pprof gives the stacks");
}

static bool write_all(Writer *writer, KerfSweep *sweep, KerfProfile *result, GError **error)
{
	const KerfRecording *recording = sweep->recording;
	KerfSweepVisitors visitors = { tag_with_thread, write_calls, write_event,
				       writer->min_ns ? NULL : write_imported, writer };

	if (!kerf_sweep_run(sweep, &visitors, result, error))
		return false;
	if (recording && kerf_symbols_have_transactions(recording->symbols) &&
	    !kerf_chrome_write_transactions(&writer->pen, recording, sweep->options, writer->min_ns,
					    &writer->counts, error))
		return false;
	summarize(writer, result);
	write_names(&writer->pen, sweep);
	return true;
}

bool kerf_chrome_write(const KerfInput *input, const KerfReportOptions *options, uint64_t min_ns,
		       FILE *out, KerfProfile *result, GError **error)
{
	KerfCatalog *catalog = kerf_catalog_new(NULL);
	g_autoptr(KerfSweep) sweep = kerf_sweep_open(input, options, catalog, error);
	g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func(kerf_pen_free_head);
	g_autoptr(GPtrArray) samples = g_ptr_array_new_with_free_func(kerf_pen_free_head);
	g_autoptr(GPtrArray) probes = g_ptr_array_new_with_free_func(kerf_pen_free_head);
	g_autoptr(GHashTable) kinds = g_hash_table_new_full(NULL, NULL, NULL, kerf_pen_free_head);
	Writer writer = { kerf_pen_open(out), sweep, min_ns, { 0 }, calls, samples, probes, kinds };
	bool is_written = sweep && write_all(&writer, sweep, result, error);

	kerf_pen_close(&writer.pen, is_written);
	kerf_catalog_free(catalog);
	return is_written;
}
