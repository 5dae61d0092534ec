#include "analysis/latency/kept.h"

#include "base/error.h"
#include "base/units.h"
#include "timeline/txn/stored/stored.h"

/* The collector may have rounded times from another origin. */
#define TOLERANCE_NS 2

static bool needs_events(const KerfReportOptions *options)
{
	const KerfLatencyOptions *latency = &options->latency;

	return options->thread || options->since_ns || options->until_ns || latency->category_by ||
	       latency->conflate || latency->route || latency->has_category || latency->min_ns ||
	       latency->max_ns;
}

static void count_category(KerfTransactionCounts *counts, const KerfCategoryTotals *totals)
{
	counts->intact += totals->durations.count;
	counts->incomplete += totals->incomplete;
}

static KerfTransactionCounts count_transactions(const KerfDigest *digest)
{
	KerfTransactionCounts counts = { 0 };

	for (guint name = 0; name < digest->families->len; name++) {
		const KerfFamily *family = digest->families->pdata[name];
		GHashTableIter categories;
		gpointer totals;

		if (!family)
			continue;
		count_category(&counts, &family->uncategorized);
		g_hash_table_iter_init(&categories, family->categories);
		while (g_hash_table_iter_next(&categories, NULL, &totals))
			count_category(&counts, totals);
	}
	return counts;
}

static bool refuse(const KerfRecording *recording, const char *cause, bool can_salvage,
		   GError **error)
{
	return kerf_fail(error,
			 "%s/" KERF_DIGEST_FILE " is damaged" KERF_CAUSE "%s" KERF_FIX
			 "copy the recording again from its source%s",
			 recording->dir, cause,
			 can_salvage ? KERF_OR
				 "add --salvage, to report on the slow transactions alone"
				     : "");
}

static bool check_digest(const KerfRecording *recording, GError **flaw)
{
	return recording->digest
		       ? kerf_digest_check(recording->digest, recording->manifest->uuid, flaw)
		       : kerf_fail(flaw, "it is missing, or cannot be read");
}

bool kerf_kept_open(KerfKept *kept, const KerfRecording *recording,
		    const KerfReportOptions *options, KerfDigest *digest, KerfCast *cast,
		    KerfTransactionCounts *counts, KerfProfile *profile, GError **error)
{
	KerfTransactionCounts before = count_transactions(digest), after;
	g_autoptr(GError) flaw = NULL;
	KerfDigestFacts facts;

	*kept = (KerfKept){ .manifest = recording->manifest, .until = UINT64_MAX };
	kept->has_digest = !needs_events(options) && check_digest(recording, &flaw);
	if (flaw && !options->salvages)
		return refuse(recording, flaw->message, true, error);
	if (!kept->has_digest && profile)
		kerf_profile_add_note(
			profile,
			"%s, so all figures from %s are of its transactions slower than %s alone",
			flaw ? "the digest is damaged" : "that selection needs events",
			recording->dir,
			kerf_format_duration((double)kept->manifest->keep_slower_than_ns).text);
	if (!kept->has_digest)
		return true;
	if (!kerf_digest_load(digest, cast, recording->digest, options->latency.name, &facts))
		return refuse(recording, "its contents make no sense", false, error);
	after = count_transactions(digest);
	counts->intact += after.intact - before.intact;
	counts->incomplete += after.incomplete - before.incomplete;
	kerf_counts_add_events(counts,
			       facts.fates.intact + facts.fates.incomplete + facts.fates.stray,
			       facts.fates, facts.unknown_events);
	kept->until = facts.until;
	return true;
}

void kerf_kept_add_mark(KerfKept *kept, const KerfEvent *event)
{
	/* Later ones would be slower than the slowest in the statistics. */
	if (event->time <= kept->until)
		kept->marks[kept->next_mark++ % KERF_RECENT_MARKS] =
			(KerfSlowMark){ kerf_scale_to_ns(kerf_digest_scale(kept->manifest),
							 event->time),
					*event->payload, event->time };
}

static bool is_near(uint64_t first, uint64_t second)
{
	return MAX(first, second) - MIN(first, second) <= TOLERANCE_NS;
}

static void shift(KerfTransaction *transaction, uint64_t ns)
{
	transaction->start_ns += ns;
	for (KerfStep *step = transaction->steps;
	     step < transaction->steps + transaction->step_count; step++)
		step->ns += kerf_point_get_kind(step->point) == KERF_POINT_STALL ? 0 : ns;
	if (transaction->early)
		transaction->early->last.ns += ns;
}

bool kerf_kept_confirm(const KerfKept *kept, KerfTransaction *transaction)
{
	uint64_t end_ns = transaction->start_ns + transaction->duration_ns;

	for (unsigned age = 1; !transaction->is_broken && age <= KERF_RECENT_MARKS; age++) {
		const KerfSlowMark *mark =
			&kept->marks[(kept->next_mark - age) % KERF_RECENT_MARKS];

		if (mark->end_ns + TOLERANCE_NS < end_ns)
			break;
		if (is_near(mark->end_ns, end_ns) &&
		    is_near(mark->duration_ns, transaction->duration_ns)) {
			uint64_t true_ns = kerf_scale_to_ns(kerf_scale(kept->manifest), mark->time);

			shift(transaction, MAX(true_ns, transaction->duration_ns) - end_ns);
			return true;
		}
	}
	return false;
}
