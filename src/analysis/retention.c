#include "analysis/retention.h"

#include "base/units.h"
#include "timeline/scale.h"

#define COUNT(number) kerf_format_count(number).text
#define DURATION(ns) kerf_format_duration((double)(ns)).text

static uint64_t get_aged_until_ns(const KerfManifest *manifest)
{
	return manifest->aged_until ? kerf_scale_to_ns(kerf_scale(manifest), manifest->aged_until)
				    : 0;
}

void kerf_retention_add(KerfRetention *retention, const KerfManifest *manifest)
{
	retention->aged_events += manifest->aged_events;
	retention->aged_until_ns = MAX(retention->aged_until_ns, get_aged_until_ns(manifest));
	retention->left_out_events += manifest->left_out_events;
	retention->slow_transactions += manifest->slow_transactions;
}

void kerf_retention_set_summary(const KerfRetention *retention, KerfProfile *profile)
{
	kerf_profile_set_summary(profile, "aged_events", kerf_uint(retention->aged_events));
	kerf_profile_set_summary(
		profile, "aged_until_ns",
		kerf_if(retention->aged_events, kerf_uint(retention->aged_until_ns)));
	kerf_profile_set_summary(profile, "left_out_events", kerf_uint(retention->left_out_events));
	kerf_profile_set_summary(profile, "slow_transactions",
				 kerf_uint(retention->slow_transactions));
}

void kerf_retention_add_notes(const KerfManifest *manifest, const char *dir, KerfProfile *profile)
{
	uint64_t start_ns = get_aged_until_ns(manifest);
	uint64_t end_ns = MAX(manifest->wall_ns, start_ns);

	if (manifest->aged_events)
		kerf_profile_add_note(
			profile,
			"the oldest %s events of %s aged out under --max-size; those left are of "
			"the last %s, from %s after the start",
			COUNT(manifest->aged_events), dir, DURATION(end_ns - start_ns),
			DURATION(start_ns));
	if (manifest->keep_slower_than_ns)
		kerf_profile_add_note(
			profile,
			"%s has statistics of all transactions, but its events, calls and "
			"timelines are only those of the %s slower than %s; %s events were left "
			"out",
			dir, COUNT(manifest->slow_transactions),
			DURATION(manifest->keep_slower_than_ns), COUNT(manifest->left_out_events));
}
