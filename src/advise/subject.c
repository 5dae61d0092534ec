/* Which function to capture for a lead: itself, or if it has no ordinary call, its nearest caller.
 */
#include "advise/steps.h"
#include "binary/names/demangle.h"
#include "binary/site.h"
#include "profile/cells.h"

static bool is_clone(const KerfInquiry *inquiry, const char *name, const char *module)
{
	g_autoptr(GPtrArray) binaries = kerf_advise_open_modules(inquiry, module);
	g_autoptr(KerfSite) site = kerf_site_parse(name, NULL);

	for (guint i = 0; site && i < binaries->len; i++) {
		g_autoptr(GPtrArray) functions = kerf_site_match(site, binaries->pdata[i], NULL);

		for (guint k = 0; k < functions->len; k++) {
			const KerfFunction *function = functions->pdata[k];

			if (function->symbol &&
			    kerf_symbol_split(function->symbol).has_own_signature)
				return true;
		}
	}
	return false;
}

typedef struct {
	const char *fact, *reason;
} Obstacle;

#define OBSTACLE(fact, fix)                                                                        \
	{                                                                                          \
		fact, fact ", and no caller can stand in for it; " fix                             \
	}

/* What stands in the way of compiling its calls anew, or NULL. It must be in the samples. */
static const Obstacle *find_obstacle(const KerfInquiry *inquiry, const char *name)
{
	static const Obstacle inlined = OBSTACLE("it is inlined", "mark it noinline");
	static const Obstacle clone =
		OBSTACLE("the compiler has given it other arguments than its source has",
			 "build with -fno-ipa-cp -fno-ipa-sra -fno-partial-inlining");
	gssize row = kerf_advise_find_function(inquiry, name);

	if (kerf_cells_get(inquiry->functions, row, "inlined").uint)
		return &inlined;
	return is_clone(inquiry, name, kerf_cells_get_text(inquiry->functions, row, "module"))
		       ? &clone
		       : NULL;
}

/* Why no flags can be tried on it or on a caller, or NULL. */
static const char *rule_out(const KerfInquiry *inquiry, const KerfLead *lead)
{
	gssize row = kerf_advise_find_function(inquiry, lead->name);
	const char *file = row < 0 ? "" : kerf_cells_get_text(inquiry->functions, row, "file");

	if (row < 0 || lead->mostly_waits)
		return "it mostly waits, which no flags change; have it wait less often";
	if (kerf_advise_is_system(inquiry, lead->name))
		return "it is the system's code; call it less often";
	if (g_str_has_suffix(file, ".rs"))
		return "Kerf cannot compile Rust anew; try -C opt-level=3 -C target-cpu=native, "
		       "and compare the builds with kerf bench";
	if (!*file && !inquiry->options->compile)
		return "it has no debug information to find its source by; build it with -g";
	if (g_str_equal(lead->name, "main") || g_str_equal(lead->name, "MAIN__"))
		return "its one call is the whole run; move its loop to a function of its own";
	return NULL;
}

/* The frames of the heaviest stack that has @name, outermost first; or NULL. */
static GStrv find_stack(const KerfInquiry *inquiry, const char *name)
{
	KerfTable *stacks = kerf_profile_get_table(inquiry->samples, "stacks");

	kerf_table_sort(stacks, "weight", KERF_DESCENDING);
	for (size_t row = 0; row < kerf_table_count_rows(stacks); row++) {
		g_auto(GStrv) frames =
			g_strsplit(kerf_cells_get_text(stacks, row, "stack"), ";", -1);

		if (g_strv_contains((const char *const *)frames, name))
			return g_steal_pointer(&frames);
	}
	return NULL;
}

const char *kerf_advise_choose_subject(const KerfInquiry *inquiry, KerfLead *lead)
{
	const char *reason = rule_out(inquiry, lead), *caller = NULL;
	const Obstacle *obstacle = reason ? NULL : find_obstacle(inquiry, lead->name);
	g_auto(GStrv) frames = obstacle ? find_stack(inquiry, lead->name) : NULL;
	bool is_within_root = false;

	/* The outermost of the user's functions, such as main, has one call as long as the run. */
	for (char **frame = frames; frames && !g_str_equal(*frame, lead->name); frame++) {
		if (kerf_advise_is_system(inquiry, *frame))
			continue;
		if (is_within_root && !find_obstacle(inquiry, *frame))
			caller = *frame;
		is_within_root = true;
	}
	if (reason || (obstacle && !caller))
		return reason ?: obstacle->reason;
	lead->subject = g_strdup(caller ?: lead->name);
	if (caller)
		kerf_lead_add_evidence(lead, "%s, so its caller %s stands in for it",
				       obstacle->fact, caller);
	return NULL;
}
