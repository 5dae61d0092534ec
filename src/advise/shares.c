/* What the samples alone say: whose the time is, and by Amdahl's law what halving it would gain. */
#include "advise/steps.h"
#include "base/text.h"
#include "causal/causal.h"
#include "causal/rules.h"
#include "profile/cells.h"

#define MAX_LEADS 8
#define LEAST_OWN_PCT 2
#define INTERVAL_FACTOR 1.96
#define NOTABLE_CALLEE_SHARE 0.3
#define SHOWN_NAME_WIDTH 60
#define NO_SYMBOL "+0x"

typedef struct {
	const char *name;
	double weight;
} Share;

KerfGain kerf_advise_gain_by_share(const KerfInquiry *inquiry, double cpu_pct, double speedup_pct)
{
	double samples = (double)kerf_profile_get_summary(inquiry->samples, "samples").uint;
	double factor = inquiry->busy_share * speedup_pct / 100;
	double margin = kerf_advise_is_one_thread(inquiry)
				? INTERVAL_FACTOR * sqrt(cpu_pct * fmax(100 - cpu_pct, 0) / samples)
				: NAN;

	return (KerfGain){ factor * cpu_pct, factor * (cpu_pct - margin),
			   factor * (cpu_pct + margin) };
}

static const char *get_module(const KerfInquiry *inquiry, const char *name)
{
	gssize row = kerf_advise_find_function(inquiry, name);

	return row < 0 ? "" : kerf_cells_get_text(inquiry->functions, row, "module");
}

bool kerf_advise_is_system(const KerfInquiry *inquiry, const char *name)
{
	gssize row = kerf_advise_find_function(inquiry, name);
	const char *file = row < 0 ? "" : kerf_cells_get_text(inquiry->functions, row, "file");
	/* A library that comes as a header is compiled with the user's flags, as the user's own. */
	bool is_users = g_str_has_prefix(file, "/usr/include/") &&
			!kerf_cells_get(inquiry->functions, row, "inlined").uint;

	return !*get_module(inquiry, name) ||
	       kerf_is_system_function(name, get_module(inquiry, name), is_users ? NULL : file);
}

/* As in experiments, time in the system's code goes to the caller, and so does that of a function
 * with no name. Returns NULL if none of @frames is the user's. */
static char **find_owner(const KerfInquiry *inquiry, GStrv frames)
{
	char **owner = NULL;

	/* Spinning is waiting. */
	if (*frames &&
	    kerf_is_spinning_library(get_module(inquiry, frames[g_strv_length(frames) - 1])))
		return NULL;
	for (char **frame = frames; *frame; frame++)
		if (!kerf_advise_is_system(inquiry, *frame) &&
		    (!owner || !strstr(*frame, NO_SYMBOL) || strstr(*owner, NO_SYMBOL) ||
		     !g_str_equal(get_module(inquiry, *frame), get_module(inquiry, *owner))))
			owner = frame;
	return owner;
}

static void add_weight(GArray *shares, const char *name, double weight)
{
	guint i = 0;

	name = g_intern_string(name);
	while (i < shares->len && g_array_index(shares, Share, i).name != name)
		i++;
	if (i == shares->len)
		g_array_append_val(shares, ((Share){ name, 0 }));
	g_array_index(shares, Share, i).weight += weight;
}

static int compare_shares(gconstpointer a, gconstpointer b)
{
	double first = ((const Share *)a)->weight, second = ((const Share *)b)->weight;

	return (first < second) - (first > second);
}

static bool has_lead(const KerfInquiry *inquiry, GStrv frames)
{
	for (guint i = 0; i < inquiry->leads->len; i++)
		if (g_strv_contains((const char *const *)frames,
				    ((KerfLead *)inquiry->leads->pdata[i])->name))
			return true;
	return false;
}

void kerf_advise_add_leads_by_share(KerfInquiry *inquiry)
{
	const KerfTable *stacks = kerf_profile_get_table(inquiry->samples, "stacks");
	g_autoptr(GArray) shares = g_array_new(FALSE, FALSE, sizeof(Share));
	double all = 0;

	for (size_t row = 0; row < kerf_cells_count_rows(stacks); row++) {
		g_auto(GStrv) frames =
			g_strsplit(kerf_cells_get_text(stacks, row, "stack"), ";", -1);
		char **owner = has_lead(inquiry, frames) ? NULL : find_owner(inquiry, frames);

		all += kerf_cells_get_number(stacks, row, "weight");
		if (owner)
			add_weight(shares, *owner, kerf_cells_get_number(stacks, row, "weight"));
	}
	g_array_sort(shares, compare_shares);
	for (guint i = 0; i < MIN(shares->len, MAX_LEADS); i++) {
		const Share *share = &g_array_index(shares, Share, i);
		double pct = 100 * share->weight / all;
		KerfLead *lead;

		if (pct < LEAST_OWN_PCT)
			break;
		lead = kerf_inquiry_add_lead(
			inquiry, share->name, pct,
			kerf_advise_gain_by_share(inquiry, pct, KERF_SCREENING_PCT));
		lead->is_by_share = true;
		kerf_lead_add_evidence(
			lead,
			"its own code, with the system's that it calls, has %.0f%% of the CPU time",
			pct);
	}
}

/* A function's gain includes its callees', and the work may well be in one of those. */
void kerf_advise_name_busiest_callee(const KerfInquiry *inquiry, KerfLead *lead)
{
	const KerfTable *stacks = kerf_profile_get_table(inquiry->samples, "stacks");
	g_autoptr(GArray) shares = g_array_new(FALSE, FALSE, sizeof(Share));
	g_autofree char *callee_name = NULL;
	const Share *busiest;
	double all = 0;

	for (size_t row = 0; row < kerf_cells_count_rows(stacks); row++) {
		g_auto(GStrv) frames =
			g_strsplit(kerf_cells_get_text(stacks, row, "stack"), ";", -1);
		char **owner = find_owner(inquiry, frames), **callee = owner;

		if (!owner || !g_strv_contains((const char *const *)frames, lead->name) ||
		    (lead->is_by_share && !g_str_equal(*owner, lead->name)))
			continue;
		all += kerf_cells_get_number(stacks, row, "weight");
		/* What it called says more than where that went on to. */
		if (callee[1] && !strstr(callee[1], NO_SYMBOL))
			callee++;
		add_weight(shares, *callee, kerf_cells_get_number(stacks, row, "weight"));
	}
	g_array_sort(shares, compare_shares);
	busiest = shares->len ? &g_array_index(shares, Share, 0) : NULL;
	callee_name = busiest ? kerf_text_shorten(busiest->name, SHOWN_NAME_WIDTH) : NULL;
	if (busiest && !g_str_equal(busiest->name, lead->name) &&
	    busiest->weight >= NOTABLE_CALLEE_SHARE * all)
		kerf_lead_add_evidence(lead, "%.0f%% of its CPU time is in %s",
				       100 * busiest->weight / all, callee_name);
}
