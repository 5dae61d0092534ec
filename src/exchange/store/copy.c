#include "exchange/store/copy.h"

#include "base/error.h"
#include "base/units.h"
#include "recording/source/packed.h"

#define POOL_THEM KERF_FIX "give them to kerf report, which pools them"

typedef struct {
	const KerfRecording *recording;
	KerfWriter *writer;
	int64_t zero_ns;
	uint32_t *stacks, *hooks, *probes; /* new ids, by the old ones */
} Copy;

static uint32_t *copy_functions(const KerfSymbols *symbols, KerfSymbolLog *log)
{
	g_autofree uint32_t *modules = g_new0(uint32_t, symbols->modules->len);
	uint32_t *functions = g_new0(uint32_t, symbols->functions->len);

	for (guint id = 1; id < symbols->modules->len; id++) {
		const KerfStoredModule *module =
			&g_array_index(symbols->modules, KerfStoredModule, id);

		modules[id] = kerf_symbol_log_add_module(log, module->name, module->path,
							 module->build_id, module->has_symbols);
	}
	for (guint id = 1; id < symbols->functions->len; id++) {
		const KerfStoredFunction *function =
			&g_array_index(symbols->functions, KerfStoredFunction, id);

		functions[id] = kerf_symbol_log_intern_function(log, modules[function->module],
								function->name, function->file,
								function->line);
	}
	return functions;
}

static uint32_t *copy_locations(const KerfSymbols *symbols, KerfSymbolLog *log)
{
	g_autofree uint32_t *functions = copy_functions(symbols, log);
	uint32_t *locations = g_new0(uint32_t, symbols->locations->len);

	for (guint id = 1; id < symbols->locations->len; id++) {
		const KerfStoredLocation *location =
			&g_array_index(symbols->locations, KerfStoredLocation, id);
		uint32_t count;
		const KerfStoredFrame *frames = kerf_symbols_get_frames(symbols, id, &count);

		locations[id] = kerf_symbol_log_add_location(
			log, functions[frames[count - 1].function], location->address);
		for (uint32_t i = 0; location->has_source && i < count; i++)
			kerf_symbol_log_add_frame(log, locations[id], functions[frames[i].function],
						  frames[i].file, frames[i].line);
	}
	return locations;
}

/* Each --txn of all the recordings gets a number of its own. */
static bool copy_probes(Copy *copy, const uint32_t *locations, uint32_t *options)
{
	const KerfSymbols *symbols = copy->recording->symbols;
	uint32_t earlier_options = *options;

	for (guint id = 1; id < symbols->probes->len; id++) {
		KerfStoredProbe probe = g_array_index(symbols->probes, KerfStoredProbe, id);

		probe.location = locations[probe.location];
		probe.hook = copy->hooks[probe.hook];
		copy->probes[id] = kerf_symbol_log_add_probe(copy->writer->symbols, &probe);
		if (copy->probes[id] > KERF_MAX_PROBES ||
		    (!probe.hook &&
		     !kerf_metadata_add_probe(copy->writer->metadata, copy->probes[id], probe.name,
					      probe.kind)))
			return false;
	}
	for (guint id = 1; id < symbols->marks->len; id++) {
		KerfStoredMark mark = g_array_index(symbols->marks, KerfStoredMark, id);

		mark.option += earlier_options;
		mark.hook = copy->hooks[mark.hook];
		mark.probe = copy->probes[mark.probe];
		*options = MAX(*options, mark.option);
		kerf_symbol_log_add_mark(copy->writer->symbols, &mark);
	}
	return true;
}

/* Returns false if the ids run out. */
static bool copy_symbols(Copy *copy, uint32_t *options)
{
	const KerfSymbols *symbols = copy->recording->symbols;
	KerfSymbolLog *log = copy->writer->symbols;
	g_autofree uint32_t *locations = copy_locations(symbols, log);
	GHashTableIter threads;
	gpointer thread;

	for (guint id = 1; id < symbols->stacks->len; id++) {
		const KerfStoredStack *stack = &g_array_index(symbols->stacks, KerfStoredStack, id);

		copy->stacks[id] = kerf_symbol_log_intern_stack(log, copy->stacks[stack->caller],
								locations[stack->location]);
	}
	for (guint id = 1; id < symbols->hooks->len; id++) {
		KerfStoredHook hook = g_array_index(symbols->hooks, KerfStoredHook, id);

		hook.location = locations[hook.location];
		copy->hooks[id] = kerf_symbol_log_add_hook(log, hook);
	}
	g_hash_table_iter_init(&threads, symbols->threads);
	while (g_hash_table_iter_next(&threads, NULL, &thread))
		kerf_symbol_log_set_thread(log, thread);
	return copy->hooks[symbols->hooks->len - 1] <= KERF_MAX_HOOKS &&
	       copy_probes(copy, locations, options);
}

static uint64_t convert_time(const Copy *copy, uint64_t time)
{
	int64_t ns = kerf_packed_to_unix_ns(copy->recording->manifest, time);

	return (uint64_t)MAX(ns, copy->zero_ns) - copy->zero_ns;
}

static bool copy_event(const Copy *copy, KerfTrack *track, KerfEvent event, size_t words)
{
	const uint32_t *ids = kerf_event_has_stack(event.class) ? copy->stacks
			      : event.class == KERF_EVENT_PROBE ? copy->probes
								: copy->hooks;
	uint64_t time = convert_time(copy, event.time), *head, *payload;

	if (!kerf_packed_is_known(copy->recording->symbols, &event))
		return false;
	event.id = ids[event.id];
	head = kerf_track_reserve(track, &time, 1 + words);
	payload = memcpy(head + 1, event.payload, words * sizeof(*payload));
	if (event.class <= KERF_EVENT_ENTER_ARGUMENT) {
		*head = kerf_pack_call(event.class, time, event.id);
		return true;
	}
	*head = kerf_pack_event(kerf_packed_get_class(&event), time);
	if (words && kerf_event_starts_with_id(event.class))
		payload[0] = kerf_pack_pair(event.id, payload[0] >> 32);
	if (event.class == KERF_EVENT_LATE_EXIT) {
		payload[1] = convert_time(copy, payload[1]);
		payload[2] = convert_time(copy, payload[2]);
	}
	return true;
}

static bool copy_packet(const KerfPacket *packet, void *data)
{
	const Copy *copy = data;
	KerfEventCursor cursor = kerf_events_begin(packet);
	bool is_sound = true;
	KerfEvent event;
	KerfTrack track;

	kerf_track_init(&track, copy->writer->streams, KERF_LANE_RINGS, packet->pid, packet->tid);
	if (packet->lost_before)
		kerf_track_add_gap(&track, convert_time(copy, packet->begin),
				   convert_time(copy, packet->end), packet->lost_before);
	while (is_sound && kerf_events_next(&cursor, &event))
		is_sound = copy_event(copy, &track, event, cursor.next - event.payload);
	kerf_track_close(&track);
	return is_sound && cursor.next == cursor.end;
}

static void copy_strings(GPtrArray *to, const GPtrArray *from)
{
	for (guint i = 0; i < from->len; i++)
		g_ptr_array_add(to, g_strdup(from->pdata[i]));
}

static void add_account(KerfManifest *to, const KerfManifest *from)
{
	if (!to->command->len && from->command->len) {
		copy_strings(to->command, from->command);
		to->machine = json_object_get(from->machine);
	}
	if (!to->sampler && from->sampler) {
		to->sampler = g_strdup(from->sampler);
		to->sample_period_ns = from->sample_period_ns;
	}
	if (from->heap) {
		to->heap = g_strdup(from->heap);
		copy_strings(to->wrappers, from->wrappers);
	}
	if (to->exit_status <= 0)
		to->exit_status = MAX(to->exit_status, from->exit_status);
	to->was_cut_short |= from->was_cut_short || !from->is_finished;
	to->probe_cost_ps = MAX(to->probe_cost_ps, from->probe_cost_ps);
	to->clock_step_ps = MAX(to->clock_step_ps, from->clock_step_ps);
	to->fault_overhead_ns = MAX(to->fault_overhead_ns, from->fault_overhead_ns);
	to->fault_cost_ns = MAX(to->fault_cost_ns, from->fault_cost_ns);
	to->reading_cost_ps = MAX(to->reading_cost_ps, from->reading_cost_ps);
	if (!to->counters->len)
		copy_strings(to->counters, from->counters);
	to->has_stalls |= from->has_stalls;
	to->user_ns += from->user_ns;
	to->system_ns += from->system_ns;
	to->lost_events += from->lost_events;
	to->aged_events += from->aged_events;
	to->lost_samples += from->lost_samples;
	to->skipped_samples += from->skipped_samples;
	copy_strings(to->sites, from->sites);
	kerf_manifest_add_notes(to, from->notes);
}

static bool copy_recording(const KerfRecording *recording, KerfWriter *writer, int64_t zero_ns,
			   uint32_t *options, GError **error)
{
	const KerfManifest *from = recording->manifest, *to = writer->manifest;
	g_autofree uint32_t *stacks = g_new0(uint32_t, recording->symbols->stacks->len);
	g_autofree uint32_t *hooks = g_new0(uint32_t, recording->symbols->hooks->len);
	g_autofree uint32_t *probes = g_new0(uint32_t, recording->symbols->probes->len);
	Copy copy = { recording, writer, zero_ns, stacks, hooks, probes };

	if (from->is_causal)
		return kerf_fail(
			error,
			"cannot import %s" KERF_CAUSE
			"it is a causal recording, whose times the experiments distort" KERF_FIX
			"give it to kerf report, which can pool it with others",
			recording->dir);
	if (from->keep_slower_than_ns)
		return kerf_fail(error,
				 "cannot import %s" KERF_CAUSE
				 "it was made with --keep-slower-than, so most of its transactions "
				 "have no events to copy" KERF_FIX
				 "give it to kerf report, which can pool it with others",
				 recording->dir);
	if (to->sampler && from->sampler && to->sample_period_ns != from->sample_period_ns)
		return kerf_fail(error,
				 "cannot merge %s" KERF_CAUSE
				 "it has a sample each %s, and an earlier input each %s" POOL_THEM,
				 recording->dir,
				 kerf_format_duration((double)from->sample_period_ns).text,
				 kerf_format_duration((double)to->sample_period_ns).text);
	if (to->counters->len && from->counters->len && !kerf_manifest_has_same_counters(to, from))
		return kerf_fail(error,
				 "cannot merge %s" KERF_CAUSE
				 "it has other counters than an earlier input" POOL_THEM,
				 recording->dir);
	if (to->heap && from->heap)
		return kerf_fail(error,
				 "cannot merge %s" KERF_CAUSE
				 "it has a heap profile, as has an earlier input" POOL_THEM,
				 recording->dir);
	if (!copy_symbols(&copy, options))
		return kerf_fail(error,
				 "cannot merge %s" KERF_CAUSE
				 "the inputs have more probes or traced functions than one "
				 "recording holds" POOL_THEM,
				 recording->dir);
	add_account(writer->manifest, from);
	if (from->aged_until)
		writer->manifest->aged_until =
			MAX(to->aged_until, convert_time(&copy, from->aged_until));
	return kerf_recording_read(recording, copy_packet, &copy, NULL, error);
}

bool kerf_copy_recordings(const GPtrArray *recordings, KerfWriter *writer, int64_t zero_ns,
			  GError **error)
{
	uint32_t options = 0;

	for (guint i = 0; i < recordings->len; i++) {
		if (!copy_recording(recordings->pdata[i], writer, zero_ns, &options, error))
			return false;
	}
	return true;
}
