#include "analysis/heap/allocated.h"

#include "base/hash.h"
#include "base/time.h"

/* Of several events for one thing, the latest counts. */
typedef struct {
	uint64_t time;
	union {
		KerfHeapTotal total;
		struct kerf_wire_heap_size size;
	};
} Latest;

typedef struct {
	KerfAllocated *allocated;
	const KerfRecording *recording;
	Latest *totals; /* by stack */
	Latest sizes[KERF_HEAP_SIZE_CLASSES];
} Pass;

static guint hash_site(gconstpointer key)
{
	const KerfHeapFrame *frame = key;

	return kerf_hash_number(kerf_hash_pair(frame->function, frame->line));
}

static gboolean are_same_site(gconstpointer a, gconstpointer b)
{
	return memcmp(a, b, sizeof(KerfHeapFrame)) == 0;
}

KerfAllocated *kerf_allocated_new(KerfCatalog *catalog, const KerfReportOptions *options,
				  GError **error)
{
	KerfFrameRules *rules = kerf_frame_rules_new(catalog, &options->heap, error);
	KerfAllocated *allocated;

	if (!rules)
		return NULL;
	allocated = g_new(KerfAllocated, 1);
	*allocated = (KerfAllocated){
		.options = options,
		.catalog = catalog,
		.rules = rules,
		.sites = g_hash_table_new_full(hash_site, are_same_site, g_free, NULL),
		.stacks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.points = g_array_new(FALSE, FALSE, sizeof(KerfHeapPoint)),
	};
	return allocated;
}

void kerf_allocated_free(KerfAllocated *allocated)
{
	if (!allocated)
		return;
	kerf_frame_rules_free(allocated->rules);
	g_hash_table_unref(allocated->sites);
	g_hash_table_unref(allocated->stacks);
	g_array_unref(allocated->points);
	g_free(allocated);
}

static void keep_latest(Latest *latest, const KerfEvent *event, size_t size)
{
	if (event->time < latest->time)
		return;
	latest->time = event->time;
	memcpy(&latest->total, event->payload + 1, size);
}

static void take_point(Pass *pass, const KerfEvent *event)
{
	const KerfManifest *manifest = pass->recording->manifest;
	const KerfReportOptions *options = pass->allocated->options;
	uint64_t ns = (uint64_t)((unsigned __int128)(event->time -
						     MIN(event->time, manifest->start_time)) *
				 KERF_NS_PER_SECOND / manifest->clock_hz);
	KerfHeapPoint point = { pass->allocated->earlier_ns + ns, event->payload[0],
				event->payload[1] };

	if (ns >= options->since_ns && (!options->until_ns || ns < options->until_ns))
		g_array_append_val(pass->allocated->points, point);
}

static bool take_packet(const KerfPacket *packet, void *data)
{
	Pass *pass = data;
	KerfEventCursor cursor = kerf_events_begin(packet);
	KerfEvent event;

	while (kerf_events_next(&cursor, &event)) {
		if (event.class == KERF_EVENT_HEAP_SIZE)
			keep_latest(&pass->sizes[MIN(g_bit_storage(event.payload[0]),
						     KERF_HEAP_SIZE_CLASSES) -
						 1],
				    &event, sizeof(struct kerf_wire_heap_size));
		else if (event.class == KERF_EVENT_HEAP_LIVE)
			take_point(pass, &event);
		else if (event.class == KERF_EVENT_HEAP_TOTAL &&
			 event.id < pass->recording->symbols->stacks->len)
			keep_latest(&pass->totals[event.id], &event, sizeof(KerfHeapTotal));
		else if (event.class == KERF_EVENT_HEAP_TOTAL)
			return false;
	}
	return cursor.next == cursor.end;
}

static void add_folded(KerfAllocated *allocated, const GArray *frames, const KerfHeapTotal *total)
{
	g_autoptr(GString) text = g_string_new(NULL);
	KerfHeapTotal *sum;

	for (guint i = frames->len; i--;)
		kerf_catalog_fold(allocated->catalog,
				  g_array_index(frames, KerfHeapFrame, i).function, text);
	sum = g_hash_table_lookup(allocated->stacks, text->str);
	if (!sum)
		g_hash_table_insert(allocated->stacks, g_strdup(text->str),
				    sum = g_new0(KerfHeapTotal, 1));
	kerf_heap_total_add(sum, total);
}

static void add_stack(KerfAllocated *allocated, const GArray *frames, const KerfHeapTotal *total)
{
	KerfHeapSite *site = g_hash_table_lookup(allocated->sites, frames->data);

	if (!site) {
		site = g_new0(KerfHeapSite, 1);
		site->frame = g_array_index(frames, KerfHeapFrame, 0);
		g_hash_table_add(allocated->sites, site);
	}
	kerf_heap_total_add(&site->total, total);
	kerf_heap_total_add(&allocated->all, total);
	if (!allocated->options->skips_stacks)
		add_folded(allocated, frames, total);
	if (allocated->visit_stack)
		allocated->visit_stack(frames, total, allocated->stack_data);
}

bool kerf_allocated_add(KerfAllocated *allocated, const KerfRecording *recording,
			const uint32_t *numbers, GError **error)
{
	const KerfSymbols *symbols = recording->symbols;
	g_autofree Latest *totals = NULL;
	Pass pass = { .allocated = allocated, .recording = recording };
	g_autoptr(GPtrArray) damage = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(KerfHeapFrame));

	if (!recording->manifest->heap)
		return true;
	pass.totals = totals = g_new0(Latest, symbols->stacks->len);
	if (!kerf_frame_rules_add_wrappers(allocated->rules, recording->manifest->wrappers,
					   error) ||
	    !kerf_recording_read(recording, take_packet, &pass,
				 allocated->options->salvages ? damage : NULL, error))
		return false;
	for (uint32_t id = 1; id < symbols->stacks->len; id++) {
		if (!totals[id].total.allocations)
			continue;
		if (kerf_frame_rules_apply(allocated->rules, symbols, numbers, id, frames))
			add_stack(allocated, frames, &totals[id].total);
		else
			kerf_heap_total_add(&allocated->left_out, &totals[id].total);
	}
	for (unsigned bits = 0; bits < KERF_HEAP_SIZE_CLASSES; bits++) {
		allocated->sizes[bits].allocations += pass.sizes[bits].size.allocations;
		allocated->sizes[bits].bytes += pass.sizes[bits].size.bytes;
	}
	allocated->recordings++;
	allocated->earlier_ns += recording->manifest->wall_ns;
	allocated->is_sampled |=
		g_str_equal(recording->manifest->heap, kerf_heap_name_mode(KERF_HEAP_SAMPLED));
	return true;
}
