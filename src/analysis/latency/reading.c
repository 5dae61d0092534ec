#include "analysis/latency/reading.h"

#include "analysis/events/select.h"
#include "base/hash.h"
#include "binary/names/pattern.h"
#include "recording/ordered.h"

static bool is_thread_wanted(const KerfReading *reading, uint32_t pid, uint32_t tid)
{
	const KerfStoredThread *thread;

	if (!reading->options->thread)
		return true;
	thread = g_hash_table_lookup(reading->symbols->threads, kerf_hash_pair(pid, tid));
	return kerf_select_thread(reading->options, &(uint64_t){ tid },
				  thread ? thread->name : NULL);
}

static bool is_in_range(const KerfReportOptions *options, uint64_t ns)
{
	return ns >= options->since_ns && (!options->until_ns || ns < options->until_ns);
}

static bool is_name_wanted(const KerfReading *reading, uint32_t name)
{
	const char *glob = reading->options->latency.name;

	return !glob || kerf_glob_matches(glob, kerf_labels_get(reading->labels, name));
}

static bool is_wanted(const KerfReading *reading, const KerfTransaction *transaction)
{
	const KerfLatencyOptions *options = &reading->options->latency;
	const KerfCategory *category = &transaction->category;

	return is_in_range(reading->options, transaction->start_ns) &&
	       is_thread_wanted(reading, transaction->pid, transaction->tid) &&
	       is_name_wanted(reading, transaction->name) &&
	       (!options->has_category ||
		(category->is_set && category->value == options->category)) &&
	       (transaction->is_broken ||
		(transaction->duration_ns >= options->min_ns &&
		 (!options->max_ns || transaction->duration_ns <= options->max_ns)));
}

/* What is left of a transaction that was not kept is no transaction. */
static void disown(KerfReading *reading, const KerfTransaction *transaction)
{
	KerfEventFates *fates = &reading->builder.flight.fates;

	*(transaction->is_broken ? &fates->incomplete : &fates->intact) -= transaction->events;
	fates->stray += transaction->events;
}

static void take_transaction(KerfTransaction *transaction, void *data)
{
	KerfReading *reading = data;
	bool is_counted = reading->kept.has_digest;
	KerfDigest *digest = is_counted ? reading->spare_digest : reading->digest;

	if (reading->kept.manifest && !kerf_kept_confirm(&reading->kept, transaction)) {
		disown(reading, transaction);
		return;
	}
	if (!is_wanted(reading, transaction))
		return;
	if (reading->visit) {
		reading->visit(transaction, reading->visit_data);
		return;
	}
	reading->counts.incomplete += transaction->is_broken;
	if (!kerf_digest_add(digest, transaction))
		return;
	reading->counts.intact += !is_counted;
	if (reading->over_time && !is_counted)
		kerf_over_time_add(reading->over_time, transaction);
	if (reading->slowest)
		kerf_slowest_offer(reading->slowest, transaction, digest);
}

static void feed(KerfReading *reading, const KerfPacket *packet, const KerfEvent *event)
{
	if (event && event->class == KERF_EVENT_SLOW && reading->kept.manifest)
		kerf_kept_add_mark(&reading->kept, event);
	else if (reading->counted)
		kerf_counted_feed(reading->counted, &reading->builder, packet, event);
	else
		kerf_builder_feed(packet, event, event != NULL, &reading->builder);
}

/* The builder needs every event, but only the selected ones count as hits. */
static void take_selected_events(const KerfPacket *packet, const KerfEvent *events, size_t count,
				 void *data)
{
	KerfReading *reading = data;
	KerfBuilder *builder = &reading->builder;
	bool is_selected =
		!reading->kept.has_digest && is_thread_wanted(reading, packet->pid, packet->tid);

	if (!count)
		feed(reading, packet, NULL);
	for (const KerfEvent *event = events; count--; event++) {
		builder->hit_weight =
			is_selected && is_in_range(reading->options,
						   kerf_scale_to_ns(reading->scale, event->time));
		feed(reading, packet, event);
	}
}

/* So that a transaction that never happened has its row. */
static void meet_cast(KerfReading *reading, const GArray *actors)
{
	for (guint i = 1; i < actors->len; i++) {
		const KerfActor *actor = &g_array_index(actors, KerfActor, i);

		reading->has_category_source |= actor->gives_category;
		if (actor->kind == KERF_PROBE_BEGIN && is_name_wanted(reading, actor->label))
			kerf_digest_get_family(reading->digest, actor->label);
		for (guint j = 0; actor->parts && j < actor->parts->len; j++) {
			const KerfPart *part = &g_array_index(actor->parts, KerfPart, j);

			if (is_name_wanted(reading, part->name))
				kerf_digest_get_family(reading->digest, part->name);
		}
	}
}

static void read_events(KerfReading *reading, const KerfRecording *recording, KerfCast *cast)
{
	const KerfReportOptions *options = reading->options;
	const KerfManifest *manifest = recording->manifest;
	KerfBuilder *builder = &reading->builder;
	KerfEventFates fates;

	kerf_builder_init(builder, cast, manifest, take_transaction, reading);
	kerf_builder_fit_recording(builder, manifest);
	if (reading->kept.has_digest)
		reading->spare_digest = kerf_digest_new(reading->labels, (KerfDigestOptions){ 0 });
	if (reading->counted)
		kerf_counted_restart(reading->counted,
				     kerf_symbols_have_transactions(recording->symbols));
	builder->flight.keeps_stays = reading->visit != NULL;
	if (reading->counted || reading->kept.manifest || options->thread || options->since_ns ||
	    options->until_ns)
		kerf_recording_read_in_order(recording, take_selected_events, reading);
	else
		kerf_recording_read_in_order(recording, kerf_builder_feed, builder);
	fates = kerf_builder_finish(builder);
	g_clear_pointer(&reading->spare_digest, kerf_digest_free);
	if (!reading->kept.has_digest)
		kerf_counts_add_events(&reading->counts, builder->events, fates,
				       builder->unknown_events);
}

static bool read_recording(KerfReading *reading, const KerfRecording *recording, GError **error)
{
	KerfCast *cast = kerf_cast_new(reading->labels, reading->options->latency.category_by);
	bool is_sound;

	reading->symbols = recording->symbols;
	reading->scale = kerf_scale(recording->manifest);
	reading->kept = (KerfKept){ 0 };
	kerf_cast_update(cast, recording->symbols);
	meet_cast(reading, cast->hooks);
	meet_cast(reading, cast->probes);
	is_sound = !recording->manifest->keep_slower_than_ns ||
		   kerf_kept_open(&reading->kept, recording, reading->options, reading->digest,
				  cast, &reading->counts, reading->profile, error);
	if (is_sound)
		read_events(reading, recording, cast);
	if (is_sound && reading->hits)
		kerf_probe_hits_add(reading->hits, recording->symbols, cast);
	kerf_cast_free(cast);
	return is_sound;
}

bool kerf_reading_read(KerfReading *reading, const GPtrArray *recordings, GError **error)
{
	for (guint i = 0; i < recordings->len; i++) {
		KerfRecording whole = *(KerfRecording *)recordings->pdata[i];
		g_autoptr(KerfSymbols) loaded =
			whole.symbols ? NULL : kerf_symbols_load(whole.dir, whole.manifest, error);

		whole.symbols = whole.symbols ?: loaded;
		if (!whole.symbols || !read_recording(reading, &whole, error))
			return false;
	}
	return true;
}
