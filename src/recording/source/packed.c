#include "recording/source/packed.h"

#include "base/hash.h"
#include "base/time.h"
#include "wire/reading.h"

#define MAX_LEAVES ((int)KERF_SLICE_WORDS + 1)

/* A payload is the function, if the event is a call's, a probe or a sample, and then these. */
static const struct {
	const char *name;
	struct {
		const char *name;
		KerfFieldKind kind;
		unsigned base; /* unless it is 10 */
	} fields[MAX_LEAVES - 1];
} classes[] = {
	[KERF_EVENT_ENTER] = { .name = "enter" },
	[KERF_EVENT_EXIT] = { .name = "exit" },
	[KERF_EVENT_ENTER_ARGUMENT] = { "enter_with_argument",
					{ { "argument", KERF_FIELD_SIGNED } } },
	[KERF_EVENT_SAMPLE] = { "sample",
				{ { "weight", KERF_FIELD_UNSIGNED },
				  { "stack", KERF_FIELD_STRING } } },
	[KERF_EVENT_LEAVE] = { "leave", { { "reason", KERF_FIELD_STRING } } },
	[KERF_EVENT_LATE_EXIT] = { "late_exit",
				   { { "entered_ns", KERF_FIELD_SIGNED },
				     { "left_ns", KERF_FIELD_SIGNED } } },
	[KERF_EVENT_UNTIMED_CALL] = { "untimed_call",
				      { { "has_argument", KERF_FIELD_UNSIGNED },
					{ "argument", KERF_FIELD_SIGNED } } },
	[KERF_EVENT_PREEMPTED] = { .name = "preempted" },
	[KERF_EVENT_BLOCKED] = { .name = "blocked" },
	[KERF_EVENT_RUNNING] = { .name = "running" },
	[KERF_EVENT_FAULT] = { .name = "page_fault" },
	[KERF_EVENT_FAULT_END] = { .name = "page_fault_end" },
	[KERF_EVENT_READING] = { "reading",
				 { { "of", KERF_FIELD_STRING },
				   { "total", KERF_FIELD_UNSIGNED } } },
	[KERF_EVENT_SLOW] = { "slow_transaction", { { "duration_ns", KERF_FIELD_UNSIGNED } } },
#define SLICE_FIELD(name) { #name, KERF_FIELD_SIGNED },
	[KERF_EVENT_SLICE] = { "slice", { KERF_SLICE_FIELDS(SLICE_FIELD) } },
#define WORD(name) { #name, KERF_FIELD_UNSIGNED },
#define BLOCK { "address", KERF_FIELD_UNSIGNED, 16 }, WORD(size)
	[KERF_EVENT_HEAP_TOTAL] = { "heap_total",
				    { KERF_HEAP_TOTAL_FIELDS(WORD){ "stack",
								    KERF_FIELD_STRING } } },
	[KERF_EVENT_ALLOCATION] = { "allocation",
				    { { "allocator", KERF_FIELD_STRING },
				      BLOCK{ "stack", KERF_FIELD_STRING } } },
	[KERF_EVENT_FREE] = { "free", { BLOCK } },
	[KERF_EVENT_HEAP_SIZE] = { "heap_size", { KERF_HEAP_SIZE_FIELDS(WORD) } },
	[KERF_EVENT_HEAP_LIVE] = { "heap_live", { KERF_HEAP_LIVE_FIELDS(WORD) } },
};

#define ALLOCATOR_NAME(id, name) name,
static const char *const allocators[] = { KERF_FRAME_UNKNOWN, KERF_ALLOCATORS(ALLOCATOR_NAME) };

static const char *const reasons[] = {
	[KERF_LEAVE_SKIPPED] = "skipped",
	[KERF_LEAVE_UNWOUND] = "unwound",
	[KERF_LEAVE_ENDED] = "ended",
};

typedef struct {
	KerfSource base;
	const KerfRecording *recording;
	KerfStreamReader *reader;
	GHashTable *kinds;                             /* by class */
	const KerfKind *fixed_kinds[KERF_EVENT_PROBE]; /* the same, sooner, for all but probes */
	uint64_t *words;
	KerfEventCursor cursor;
	bool has_packet;
	GError *flaw; /* of the next packet: the one at hand is still good */
	KerfSourceEvent event;
	KerfLeaf author[3], payload[MAX_LEAVES];
	GPtrArray *frames;
	GString *stack;
} Packed;

bool kerf_packed_is_known(const KerfSymbols *symbols, const KerfEvent *event)
{
	if (event->class == KERF_EVENT_PROBE)
		return event->id && event->id < symbols->probes->len;
	return event->id <
	       (kerf_event_has_stack(event->class) ? symbols->stacks : symbols->hooks)->len;
}

uint32_t kerf_packed_get_class(const KerfEvent *event)
{
	return event->class == KERF_EVENT_PROBE ? kerf_probe_class(event->id, event->has_value)
						: event->class;
}

char *kerf_packed_format_name(const KerfSymbols *symbols, const KerfEvent *event)
{
	const KerfStoredProbe *probe;

	if (event->class != KERF_EVENT_PROBE)
		return g_strdup(classes[event->class].name);
	probe = &g_array_index(symbols->probes, KerfStoredProbe, event->id);
	return kerf_probe_format_event_name(probe->name, probe->kind);
}

int64_t kerf_packed_to_unix_ns(const KerfManifest *manifest, uint64_t time)
{
	__int128 elapsed = (__int128)time - manifest->start_time;

	return (int64_t)(manifest->start_unix_ns +
			 elapsed * KERF_NS_PER_SECOND / manifest->clock_hz);
}

static const char *name_frame(const KerfSymbols *symbols, const KerfStoredFrame *frame)
{
	return g_array_index(symbols->functions, KerfStoredFunction, frame->function).name;
}

/* The function that holds a hook or a probe. */
static const char *name_holder(const KerfSymbols *symbols, const KerfEvent *event)
{
	uint32_t count,
		location =
			event->class == KERF_EVENT_PROBE
				? g_array_index(symbols->probes, KerfStoredProbe, event->id)
					  .location
				: g_array_index(symbols->hooks, KerfStoredHook, event->id).location;
	const KerfStoredFrame *frames;

	if (!location)
		return KERF_FRAME_UNKNOWN;
	frames = kerf_symbols_get_frames(symbols, location, &count);
	return name_frame(symbols, &frames[count - 1]);
}

/* Spells the stack as the table of stacks does, and returns its innermost function. */
static const char *name_stack(Packed *packed, uint64_t id)
{
	const KerfSymbols *symbols = packed->recording->symbols;
	GPtrArray *names = packed->frames;

	g_ptr_array_set_size(names, 0);
	while (id) {
		const KerfStoredStack *stack = &g_array_index(symbols->stacks, KerfStoredStack, id);
		uint32_t count;
		const KerfStoredFrame *frames =
			kerf_symbols_get_frames(symbols, stack->location, &count);

		for (uint32_t i = 0; i < count; i++)
			g_ptr_array_add(names, (gpointer)name_frame(symbols, &frames[i]));
		id = stack->caller;
	}
	g_string_truncate(packed->stack, 0);
	for (guint i = names->len; i--;) {
		size_t start = packed->stack->len;

		g_string_append(packed->stack, names->pdata[i]);
		g_strdelimit(packed->stack->str + start, ";", ',');
		g_string_append(packed->stack, i ? ";" : "");
	}
	return names->len ? names->pdata[0] : KERF_FRAME_UNKNOWN;
}

static const KerfKind *get_kind(Packed *packed, const KerfEvent *event)
{
	gpointer class = GUINT_TO_POINTER(kerf_packed_get_class(event));
	KerfKind *kind = g_hash_table_lookup(packed->kinds, class);
	g_autofree char *name = NULL;

	if (kind)
		return kind;
	name = kerf_packed_format_name(packed->recording->symbols, event);
	kind = kerf_source_add_kind(&packed->base, packed->event.channel->layout, name);
	g_hash_table_insert(packed->kinds, class, kind);
	if (kerf_event_starts_with_id(event->class) || event->class == KERF_EVENT_PROBE)
		kerf_field_add(kind->payload, KERF_FIELD_STRING, KERF_FUNCTION_FIELD);
	if (event->has_value)
		kerf_field_add(kind->payload, KERF_FIELD_UNSIGNED, "value");
	for (int i = 0; event->class != KERF_EVENT_PROBE && i < MAX_LEAVES - 1; i++) {
		if (classes[event->class].fields[i].name)
			kerf_field_add(kind->payload, classes[event->class].fields[i].kind,
				       classes[event->class].fields[i].name)
				->base = classes[event->class].fields[i].base ?: 10;
	}
	return kind;
}

static const char *name_reading(const KerfManifest *manifest, unsigned id)
{
	static const char *const fixed[KERF_READING_COUNTER] = { "cpu_ns", "faults", "waits",
								 "preemptions", "uncounted_ns" };

	if (id < KERF_READING_COUNTER)
		return fixed[id];
	id -= KERF_READING_COUNTER;
	return id < manifest->counters->len ? manifest->counters->pdata[id] : KERF_FRAME_UNKNOWN;
}

static void unpack(Packed *packed, const KerfEvent *event)
{
	const KerfManifest *manifest = packed->recording->manifest;
	KerfLeaf *payload = packed->payload;
	uint32_t choice;

	if (event->class == KERF_EVENT_PROBE)
		packed->event.kind = get_kind(packed, event);
	else if (!(packed->event.kind = packed->fixed_kinds[event->class]))
		packed->event.kind = packed->fixed_kinds[event->class] = get_kind(packed, event);
	packed->event.time_ns = kerf_packed_to_unix_ns(manifest, event->time);
	payload[0].string = kerf_event_has_stack(event->class)
				    ? name_stack(packed, event->id)
				    : name_holder(packed->recording->symbols, event);
	switch (event->class) {
	case KERF_EVENT_ENTER_ARGUMENT:
		payload[1].uint = event->payload[0];
		break;
	case KERF_EVENT_PROBE:
		payload[1].uint = event->has_value ? event->payload[0] : 0;
		break;
	case KERF_EVENT_SLICE:
	case KERF_EVENT_SLOW:
	case KERF_EVENT_FREE:
	case KERF_EVENT_HEAP_SIZE:
	case KERF_EVENT_HEAP_LIVE:
		memcpy(payload, event->payload,
		       (packed->cursor.next - event->payload) * sizeof(*payload));
		break;
	case KERF_EVENT_HEAP_TOTAL:
		memcpy(payload + 1, event->payload + 1, sizeof(KerfHeapTotal));
		payload[1 + KERF_HEAP_TOTAL_WORDS].string = packed->stack->str;
		break;
	case KERF_EVENT_ALLOCATION:
		choice = event->payload[0] >> 32;
		payload[1].string = allocators[choice < KERF_ALLOCATOR_COUNT ? choice : 0];
		payload[2].uint = event->payload[1];
		payload[3].uint = event->payload[2];
		payload[4].string = packed->stack->str;
		break;
	case KERF_EVENT_READING:
		payload[0].string =
			name_reading(manifest, kerf_wire_get_reading_id(*event->payload));
		payload[1].uint = *event->payload >> KERF_READING_ID_BITS;
		break;
	case KERF_EVENT_SAMPLE:
		payload[1].uint = event->payload[0] >> 32;
		payload[2].string = packed->stack->str;
		break;
	case KERF_EVENT_LEAVE:
		choice = event->payload[0] >> 32;
		payload[1].string = choice < G_N_ELEMENTS(reasons) ? reasons[choice] : "";
		break;
	case KERF_EVENT_LATE_EXIT:
		payload[1].sint = kerf_packed_to_unix_ns(manifest, event->payload[1]);
		payload[2].sint = kerf_packed_to_unix_ns(manifest, event->payload[2]);
		break;
	case KERF_EVENT_UNTIMED_CALL:
		payload[1].uint = event->payload[0] >> 32;
		payload[2].uint = event->payload[1];
		break;
	default:
		break;
	}
}

static bool take_packet(const KerfPacket *packet, void *data)
{
	Packed *packed = data;
	const KerfSymbols *symbols = packed->recording->symbols;
	const KerfStoredThread *thread =
		g_hash_table_lookup(symbols->threads, kerf_hash_pair(packet->pid, packet->tid));
	KerfEventCursor cursor = kerf_events_begin(packet);
	KerfEvent event;

	while (kerf_events_next(&cursor, &event)) {
		if (!kerf_packed_is_known(symbols, &event))
			return false;
	}
	if (cursor.next != cursor.end)
		return false;
	packed->words = g_renew(uint64_t, packed->words, packet->word_count + 1);
	memcpy(packed->words, packet->words, packet->word_count * sizeof(uint64_t));
	packed->cursor = (KerfEventCursor){ packed->words, packed->words + packet->word_count,
					    packet->begin };
	packed->author[0].uint = packet->pid;
	packed->author[1].uint = packet->tid;
	packed->author[2].string = thread ? thread->name : "";
	packed->event.kind = NULL;
	packed->event.lost = packet->lost_before;
	packed->event.time_ns = kerf_packed_to_unix_ns(packed->recording->manifest, packet->begin);
	return packed->has_packet = true;
}

static bool next(KerfSource *source, const KerfSourceEvent **result, GError **error)
{
	Packed *packed = (Packed *)source;
	KerfEvent event;

	packed->event.lost = 0;
	while (!packed->event.lost) {
		if (kerf_events_next(&packed->cursor, &event)) {
			unpack(packed, &event);
			break;
		}
		packed->has_packet = false;
		if (!packed->flaw)
			kerf_stream_reader_step(packed->reader, take_packet, packed, &packed->flaw);
		if (packed->has_packet)
			continue;
		if (packed->flaw)
			g_propagate_error(error, g_error_copy(packed->flaw));
		return !packed->flaw;
	}
	*result = &packed->event;
	return true;
}

static void clear(KerfSource *source)
{
	Packed *packed = (Packed *)source;

	kerf_stream_reader_free(packed->reader);
	g_hash_table_unref(packed->kinds);
	g_ptr_array_unref(packed->frames);
	g_string_free(packed->stack, TRUE);
	g_free(packed->words);
	g_clear_error(&packed->flaw);
}

KerfSource *kerf_packed_open(const KerfRecording *recording, unsigned number)
{
	Packed *packed = kerf_source_new(sizeof(Packed), recording->dir);
	KerfLayout *layout = kerf_source_add_layout(&packed->base, true);

	kerf_field_add(layout->common, KERF_FIELD_UNSIGNED, "pid");
	kerf_field_add(layout->common, KERF_FIELD_UNSIGNED, "tid");
	kerf_field_add(layout->common, KERF_FIELD_STRING, "procname");
	packed->kinds = g_hash_table_new(NULL, NULL);
	packed->base.next = next;
	packed->base.clear = clear;
	packed->recording = recording;
	packed->reader = kerf_stream_reader_new(recording, number);
	packed->frames = g_ptr_array_new();
	packed->stack = g_string_new(NULL);
	packed->event.channel = kerf_source_add_channel(&packed->base, layout, "");
	packed->event.leaves[KERF_SCOPE_COMMON] = packed->author;
	packed->event.leaves[KERF_SCOPE_PAYLOAD] = packed->payload;
	return &packed->base;
}
