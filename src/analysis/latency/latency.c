#include "analysis/latency/latency.h"

#include "analysis/latency/bases.h"
#include "analysis/latency/reading.h"
#include "analysis/latency/tables.h"
#include "base/error.h"
#include "base/units.h"

#define DEFAULT_TAIL_PCT 99
#define DEFAULT_SLOWEST 10

#define COUNT(number) kerf_format_count(number).text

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

static GPtrArray *find_bases(const GPtrArray *recordings, const KerfReportOptions *options,
			     KerfLabels *labels)
{
	const char *conflate = options->latency.conflate;
	g_autoptr(KerfDigest) digest = NULL;

	if (!conflate || *conflate)
		return conflate ? kerf_bases_parse(conflate, labels) : NULL;
	digest = kerf_digest_new(labels, (KerfDigestOptions){ 0 });
	/* Conflating reads no digest, and only that can fail. */
	kerf_reading_read(&(KerfReading){ .options = options, .labels = labels, .digest = digest },
			  recordings, NULL);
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

static void account(const KerfTransactionCounts *counts, KerfProfile *profile)
{
	kerf_profile_set_summary(profile, "transactions", kerf_uint(counts->intact));
	kerf_profile_set_summary(profile, "incomplete_transactions", kerf_uint(counts->incomplete));
	kerf_profile_set_summary(profile, "events_read", kerf_uint(counts->events));
	kerf_profile_set_summary(profile, "events_in_intact", kerf_uint(counts->fates.intact));
	kerf_profile_set_summary(profile, "events_in_incomplete",
				 kerf_uint(counts->fates.incomplete));
	kerf_profile_set_summary(profile, "stray_events", kerf_uint(counts->fates.stray));
	kerf_profile_set_summary(profile, "unknown_events", kerf_uint(counts->unknown_events));
	if (counts->incomplete)
		kerf_profile_add_note(profile,
				      "incomplete transactions (%s) lack a beginning, an end or "
				      "dropped events, and are in no statistic",
				      COUNT(counts->incomplete));
	if (counts->unknown_events)
		kerf_profile_add_note(
			profile,
			"events of probes that this Kerf does not know (%s) are in no "
			"transaction",
			COUNT(counts->unknown_events));
}

static bool have_transactions(const GPtrArray *recordings)
{
	for (guint i = 0; i < recordings->len; i++) {
		const KerfSymbols *symbols = ((KerfRecording *)recordings->pdata[i])->symbols;

		if (symbols && kerf_symbols_have_transactions(symbols))
			return true;
	}
	return false;
}

void kerf_latency_set_aside(GPtrArray *recordings, KerfRecording *recording)
{
	/* Those of the first speak for all, unless this is the first to have transactions. */
	if (recordings->len && recording->manifest->is_finished &&
	    (!kerf_symbols_have_transactions(recording->symbols) || have_transactions(recordings)))
		g_clear_pointer(&recording->symbols, kerf_symbols_free);
	g_ptr_array_add(recordings, recording);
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

static bool has_keys(const KerfSymbols *symbols)
{
	for (guint i = 1; i < symbols->marks->len; i++)
		if (g_array_index(symbols->marks, KerfStoredMark, i).use == KERF_USE_KEY)
			return true;
	return false;
}

static bool check_options(const KerfReading *reading, bool has_transactions, GError **error)
{
	const KerfLatencyOptions *options = &reading->options->latency;

	if (!has_transactions && kerf_latency_options_are_set(options))
		return kerf_fail(error, "there are no transactions to select from" KERF_FIX
					"record with --txn, or with --probes on a program that has "
					"KERF_TXN_BEGIN");
	if (options->conflate && *options->conflate && !reading->digest->has_conflated)
		return kerf_fail(error,
				 "no route passes %s" KERF_FIX "list them with --table routes",
				 options->conflate);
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
	g_autoptr(KerfOverTime) over_time = kerf_over_time_new();
	KerfReading reading = { options,
				labels,
				digest,
				slowest,
				hits,
				profile,
				.counted = counters->len ? counted : NULL,
				.over_time = over_time };

	if (!kerf_reading_read(&reading, recordings, error) ||
	    !check_options(&reading, has_transactions, error))
		return false;
	if (!has_transactions)
		kerf_probe_hits_report(hits, profile);
	kerf_latency_add_tables(digest, chosen->tail_pct ?: DEFAULT_TAIL_PCT, profile);
	kerf_over_time_report(over_time, labels, profile);
	kerf_slowest_report(slowest, chosen->slowest, profile);
	if (has_transactions)
		kerf_table_set_on_request(kerf_probe_hits_report(hits, profile), true);
	kerf_counted_report(counted, profile);
	if (!recordings->len)
		return true;
	account(&reading.counts, profile);
	if (has_keys(((const KerfRecording *)recordings->pdata[0])->symbols) &&
	    kerf_profile_get_summary(profile, "stray_events").uint)
		kerf_profile_add_note(
			profile, "some steps are in no transaction: another thread's count only "
				 "within the second site, so name the function that holds them");
	describe_measurement(recordings->pdata[0], has_transactions, profile);
	return true;
}
