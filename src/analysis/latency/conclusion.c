/* The headline and the next step of a report that has probes or transactions. */
#include "analysis/latency/latency.h"
#include "base/text.h"
#include "base/units.h"

#define DURATION(value) kerf_format_duration(kerf_value_to_double(value)).text

static KerfValue get(const KerfTable *table, size_t row, const char *column)
{
	return kerf_table_get(table, row, kerf_table_find_column(table, column));
}

static void lead_with_probes(const KerfTable *probes, const char *target, KerfProfile *profile)
{
	const char *name = get(probes, 0, "name").string;
	uint64_t hits = get(probes, 0, "hits").uint;
	g_autofree char *site = g_strconcat("probe:", name, NULL);
	g_autofree char *quoted = kerf_text_quote(site);

	if (!hits) {
		kerf_profile_set_headline(profile, "no probe was hit");
		return;
	}
	kerf_profile_set_headline(profile, "%s is the commonest probe, with %s %s", name,
				  kerf_format_count(hits).text, hits == 1 ? "hit" : "hits");
	kerf_profile_set_next(profile, "kerf record --txn %s %s   (how long between hits?)", quoted,
			      target);
}

static void lead_with_transactions(const KerfLatencyOptions *options, const char *report,
				   KerfProfile *profile)
{
	const KerfTable *tail = kerf_profile_get_table(profile, "tail");
	const char *name = kerf_profile_get_summary(profile, "txn").string;
	g_autoptr(GString) headline = g_string_new(NULL);

	g_string_printf(headline, "%s takes %s at the median and %s at p99", name,
			DURATION(kerf_profile_get_summary(profile, "txn_p50_ns")),
			DURATION(kerf_profile_get_summary(profile, "txn_p99_ns")));
	for (size_t row = 0; row < kerf_table_count_rows(tail); row++) {
		if (g_strcmp0(get(tail, row, "txn").string, name) != 0)
			continue;
		g_string_append_printf(headline, "; %.0f%% of its tail's extra time is %s",
				       kerf_value_to_double(get(tail, row, "share_pct")),
				       get(tail, row, "cause").string);
		break;
	}
	kerf_profile_set_headline(profile, "%s", headline->str);
	if (options->slowest)
		kerf_profile_set_next(
			profile, "%s --table routes --table segments   (and the rest?)", report);
	else
		kerf_profile_set_next(profile, "%s --slowest 3   (what did those do?)", report);
}

void kerf_latency_conclude(const KerfReportOptions *options, const char *report, const char *target,
			   KerfProfile *profile)
{
	const KerfTable *probes = kerf_profile_get_table(profile, "probes");
	bool has_others = kerf_profile_get_summary(profile, "calls").uint ||
			  kerf_profile_get_summary(profile, "samples").uint;

	if (options->function || !probes)
		return;
	if (kerf_profile_get_summary(profile, "transactions").uint)
		lead_with_transactions(&options->latency, report, profile);
	else if (kerf_profile_get_summary(profile, "txn").string)
		kerf_profile_set_headline(
			profile, "no transaction%s was seen from beginning to end",
			kerf_latency_options_are_set(&options->latency) ? " within that selection"
									: "");
	else if (!has_others && kerf_table_count_rows(probes))
		lead_with_probes(probes, target, profile);
}
