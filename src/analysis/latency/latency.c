#include "analysis/latency/latency.h"

#include "analysis/events/select.h"
#include "analysis/latency/bases.h"
#include "analysis/latency/counters.h"
#include "analysis/latency/probes.h"
#include "analysis/latency/slowest.h"
#include "analysis/latency/tables.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/units.h"
#include "binary/names/pattern.h"
#include "recording/ordered.h"
#include "timeline/txn/builder.h"

#define DEFAULT_TAIL_PCT 99
#define DEFAULT_SLOWEST 10

#define COUNT(number) kerf_format_count(number).text

/* One reading of all the recordings. */
typedef struct {
	const KerfReportOptions *options;
	KerfLabels *labels;
	KerfDigest *digest;
	KerfSlowest *slowest; /* these two are NULL in a reading that only finds routes */
	KerfProbeHits *hits;
	KerfCounted *counted;       /* NULL without counters */
	const KerfSymbols *symbols; /* of the recording at hand */
	KerfBuilder builder;
	bool has_category_source;
	uint64_t intact, incomplete, events, unknown_events;
	KerfEventFates fates;
} Reading;

static bool has_probes_or_marks(const KerfRecording *recording)
{
	return recording->symbols->probes->len > 1 || recording->symbols->marks->len > 1;
}

bool kerf_latency_is_in(const KerfRecording *recording)
{
	return has_probes_or_marks(recording) || recording->manifest->counters->len;
}

bool kerf_latency_leads(const GPtrArray *recordings)
{
	return recordings->len && has_probes_or_marks(recordings->pdata[0]);
}

static bool is_thread_wanted(const Reading *reading, uint32_t pid, uint32_t tid)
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

static bool is_name_wanted(const Reading *reading, uint32_t name)
{
	const char *glob = reading->options->latency.name;

	return !glob || kerf_glob_matches(glob, kerf_labels_get(reading->labels, name));
}

static bool is_wanted(const Reading *reading, const KerfTransaction *transaction)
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

static void take_transaction(KerfTransaction *transaction, void *data)
{
	Reading *reading = data;

	if (!is_wanted(reading, transaction))
		return;
	reading->incomplete += transaction->is_broken;
	if (!kerf_digest_add(reading->digest, transaction))
		return;
	reading->intact++;
	if (reading->slowest)
		kerf_slowest_offer(reading->slowest, transaction, reading->digest);
}

static void feed(Reading *reading, const KerfPacket *packet, const KerfEvent *event)
{
	if (reading->counted)
		kerf_counted_feed(reading->counted, &reading->builder, packet, event);
	else
		kerf_builder_feed(packet, event, event != NULL, &reading->builder);
}

/* The builder needs every event, but only the selected ones count as hits. */
static void take_selected_events(const KerfPacket *packet, const KerfEvent *events, size_t count,
				 void *data)
{
	Reading *reading = data;
	KerfBuilder *builder = &reading->builder;
	bool is_selected = is_thread_wanted(reading, packet->pid, packet->tid);

	if (!count)
		feed(reading, packet, NULL);
	for (const KerfEvent *event = events; count--; event++) {
		builder->hit_weight =
			is_selected && is_in_range(reading->options,
						   kerf_scale_to_ns(builder->scale, event->time));
		feed(reading, packet, event);
	}
}

/* So that a transaction that never happened has its row. */
static void meet_cast(Reading *reading, const GArray *actors)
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

static void read_recording(Reading *reading, const KerfRecording *recording)
{
	const KerfReportOptions *options = reading->options;
	KerfCast *cast = kerf_cast_new(reading->labels, options->latency.category_by);
	KerfBuilder *builder = &reading->builder;
	KerfEventFates fates;

	reading->symbols = recording->symbols;
	kerf_cast_update(cast, recording->symbols);
	meet_cast(reading, cast->hooks);
	meet_cast(reading, cast->probes);
	kerf_builder_init(builder, cast, recording->manifest, take_transaction, reading);
	if (reading->counted)
		kerf_counted_restart(reading->counted,
				     kerf_symbols_have_transactions(recording->symbols));
	if (reading->counted || options->thread || options->since_ns || options->until_ns)
		kerf_recording_read_in_order(recording, take_selected_events, reading);
	else
		kerf_recording_read_in_order(recording, kerf_builder_feed, builder);
	fates = kerf_builder_finish(builder);
	reading->fates.intact += fates.intact;
	reading->fates.incomplete += fates.incomplete;
	reading->fates.stray += fates.stray;
	reading->events += builder->events;
	reading->unknown_events += builder->unknown_events;
	if (reading->hits)
		kerf_probe_hits_add(reading->hits, recording->symbols, cast);
	kerf_cast_free(cast);
}

static void read_all(Reading *reading, const GPtrArray *recordings)
{
	for (guint i = 0; i < recordings->len; i++)
		read_recording(reading, recordings->pdata[i]);
}

static GPtrArray *find_bases(const GPtrArray *recordings, const KerfReportOptions *options,
			     KerfLabels *labels)
{
	const char *conflate = options->latency.conflate;
	g_autoptr(KerfDigest) digest = NULL;

	if (!conflate || *conflate)
		return conflate ? kerf_bases_parse(conflate, labels) : NULL;
	digest = kerf_digest_new(labels, (KerfDigestOptions){ 0 });
	read_all(&(Reading){ .options = options, .labels = labels, .digest = digest }, recordings);
	return kerf_bases_choose(digest);
}

static void describe_measurement(const KerfRecording *recording, bool has_transactions,
				 KerfProfile *profile)
{
	const KerfManifest *manifest = recording->manifest;
	double cost = (double)manifest->probe_cost_ps / 1000;
	double reading = (double)manifest->reading_cost_ps / 1000;
	double step = (double)manifest->clock_step_ps / 1000;

	kerf_profile_set_summary(profile, "probe_cost_ns", kerf_if(cost, kerf_real(cost)));
	kerf_profile_set_summary(profile, "clock_resolution_ns", kerf_if(step, kerf_real(step)));
	kerf_profile_set_summary(profile, "reading_cost_ns", kerf_if(reading, kerf_real(reading)));
	if (reading && manifest->counters->len)
		kerf_profile_add_note(
			profile,
			"reading the counters adds at least %s to each event within a "
			"call or a transaction, and they count that too",
			kerf_format_duration(reading).text);
	if (!has_transactions)
		return;
	if (cost && step)
		kerf_profile_add_note(
			profile,
			"times include about %s for each probe, entry and return, and "
			"the clock advances in steps of %s",
			kerf_format_duration(cost).text, kerf_format_duration(step).text);
	if (manifest->fault_cost_ns)
		kerf_profile_add_note(
			profile,
			"stalls are from getrusage, which costs the program at least %s "
			"at each end of a transaction; a page fault is taken to be %s",
			kerf_format_duration(reading).text,
			kerf_format_duration((double)manifest->fault_cost_ns).text);
	else if (!manifest->has_stalls)
		kerf_profile_add_note(
			profile, "perf_event was refused, so preemption, blocking and page faults "
				 "count as the code that they held up; record with --rusage to "
				 "tell them apart, or see kerf doctor");
}

static void account(const Reading *reading, KerfProfile *profile)
{
	kerf_profile_set_summary(profile, "transactions", kerf_uint(reading->intact));
	kerf_profile_set_summary(profile, "incomplete_transactions",
				 kerf_uint(reading->incomplete));
	kerf_profile_set_summary(profile, "events_read", kerf_uint(reading->events));
	kerf_profile_set_summary(profile, "events_in_intact", kerf_uint(reading->fates.intact));
	kerf_profile_set_summary(profile, "events_in_incomplete",
				 kerf_uint(reading->fates.incomplete));
	kerf_profile_set_summary(profile, "stray_events", kerf_uint(reading->fates.stray));
	kerf_profile_set_summary(profile, "unknown_events", kerf_uint(reading->unknown_events));
	if (reading->incomplete)
		kerf_profile_add_note(profile,
				      "incomplete transactions (%s) lack a beginning, an end or "
				      "dropped events, and are in no statistic",
				      COUNT(reading->incomplete));
	if (reading->unknown_events)
		kerf_profile_add_note(
			profile,
			"events of probes that this Kerf does not know (%s) are in no "
			"transaction",
			COUNT(reading->unknown_events));
}

static bool have_transactions(const GPtrArray *recordings)
{
	for (guint i = 0; i < recordings->len; i++)
		if (kerf_symbols_have_transactions(
			    ((KerfRecording *)recordings->pdata[i])->symbols))
			return true;
	return false;
}

/* Lends their names. None if the recordings differ in them. */
static const GPtrArray *find_counters(const GPtrArray *recordings, KerfProfile *profile)
{
	static const GPtrArray none;
	const KerfRecording *const *all = (const KerfRecording *const *)recordings->pdata;

	for (guint i = 1; i < recordings->len; i++) {
		if (!kerf_manifest_has_same_counters(all[0]->manifest, all[i]->manifest)) {
			kerf_profile_add_note(profile, "the recordings have different counters, so "
						       "those are left out");
			return &none;
		}
	}
	return recordings->len ? all[0]->manifest->counters : &none;
}

static bool check_options(const Reading *reading, bool has_transactions, GError **error)
{
	const KerfLatencyOptions *options = &reading->options->latency;

	if (!has_transactions && kerf_latency_options_are_set(options))
		return kerf_fail(error, "there are no transactions to select from" KERF_FIX
					"record with --txn, or with --probes on a program that has "
					"KERF_TXN_BEGIN");
	if (options->category_by && !reading->has_category_source)
		return kerf_fail(error,
				 "no probe or traced function is called %s" KERF_FIX
				 "list them with --table probes or --table calls",
				 options->category_by);
	return true;
}

bool kerf_latency_report(const GPtrArray *recordings, const KerfReportOptions *options,
			 KerfProfile *profile, GError **error)
{
	const KerfLatencyOptions *chosen = &options->latency;
	bool has_transactions = have_transactions(recordings);
	g_autoptr(KerfLabels) labels = kerf_labels_new();
	g_autoptr(GPtrArray) bases = find_bases(recordings, options, labels);
	g_autoptr(KerfDigest) digest = kerf_digest_new(
		labels, (KerfDigestOptions){ bases, bases && !*chosen->conflate, chosen->route });
	g_autoptr(KerfSlowest) slowest =
		kerf_slowest_new(labels, chosen->slowest ?: DEFAULT_SLOWEST);
	g_autoptr(KerfProbeHits) hits = kerf_probe_hits_new();
	const GPtrArray *counters = find_counters(recordings, profile);
	g_autoptr(KerfCounted) counted = kerf_counted_new(counters, labels);
	Reading reading = { options, labels, digest,
			    slowest, hits,   .counted = counters->len ? counted : NULL };

	read_all(&reading, recordings);
	if (!check_options(&reading, has_transactions, error))
		return false;
	if (!has_transactions)
		kerf_probe_hits_report(hits, profile);
	kerf_latency_add_tables(digest, chosen->tail_pct ?: DEFAULT_TAIL_PCT, profile);
	kerf_slowest_report(slowest, chosen->slowest, profile);
	if (has_transactions)
		kerf_table_set_on_request(kerf_probe_hits_report(hits, profile), true);
	kerf_counted_report(counted, profile);
	if (!recordings->len)
		return true;
	account(&reading, profile);
	describe_measurement(recordings->pdata[0], has_transactions, profile);
	return true;
}
