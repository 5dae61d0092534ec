/* Which function to capture for a lead: itself, or if it has no ordinary call, its nearest caller.
 */
#include "advise/steps.h"
#include "binary/names/demangle.h"
#include "binary/site.h"
#include "causal/rules.h"
#include "profile/cells.h"
#include "recording/recording.h"

static bool is_clone(const KerfInquiry *inquiry, const char *name, const char *module)
{
	g_autofree char *dir = kerf_inquiry_locate(inquiry, KERF_SAMPLES_DIR);
	g_autoptr(KerfRecording) samples = kerf_recording_open(dir, NULL);
	g_autoptr(KerfSite) site = kerf_site_parse(name, NULL);

	for (guint i = 1; samples && site && i < samples->symbols->modules->len; i++) {
		const KerfStoredModule *stored =
			&g_array_index(samples->symbols->modules, KerfStoredModule, i);
		g_autoptr(KerfBinary) binary =
			stored->path && !g_strcmp0(stored->name, module)
				? kerf_binary_open(stored->path, NULL, inquiry->options->debug_dirs,
						   NULL)
				: NULL;
		g_autoptr(GPtrArray) functions =
			binary ? kerf_site_match(site, binary, NULL) : NULL;

		for (guint k = 0; functions && k < functions->len; k++) {
			const KerfFunction *function = functions->pdata[k];

			if (function->symbol &&
			    kerf_symbol_split(function->symbol).has_own_signature)
				return true;
		}
	}
	return false;
}

/* What it is, if that stands in the way of compiling its calls anew; or NULL. */
static const char *find_obstacle(const KerfInquiry *inquiry, const char *name)
{
	const KerfTable *functions = kerf_profile_get_table(inquiry->samples, "functions");
	gssize row = kerf_advise_find_function(inquiry, name);

	if (row < 0)
		return "it waits, and does not compute";
	if (kerf_cells_get(functions, row, "inlined").uint)
		return "it is inlined";
	if (is_clone(inquiry, name, kerf_cells_get_text(functions, row, "module")))
		return "the compiler has given it other arguments than its source has";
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

static bool is_system(const KerfInquiry *inquiry, const char *name)
{
	gssize row = kerf_advise_find_function(inquiry, name);

	return row < 0 ||
	       kerf_is_system_function(
		       name,
		       kerf_cells_get_text(kerf_profile_get_table(inquiry->samples, "functions"),
					   row, "module"),
		       NULL);
}

const char *kerf_advise_choose_subject(const KerfInquiry *inquiry, KerfLead *lead)
{
	const char *obstacle = find_obstacle(inquiry, lead->name), *caller = NULL;
	g_auto(GStrv) frames = obstacle ? find_stack(inquiry, lead->name) : NULL;
	bool is_within_root = false;

	/* The outermost of the user's functions, such as main, has one call as long as the run. */
	for (char **frame = frames; frames && !g_str_equal(*frame, lead->name); frame++) {
		if (is_system(inquiry, *frame))
			continue;
		if (is_within_root && !find_obstacle(inquiry, *frame))
			caller = *frame;
		is_within_root = true;
	}
	if (obstacle && !caller)
		return obstacle;
	lead->subject = g_strdup(caller ?: lead->name);
	if (caller)
		kerf_lead_add_evidence(lead, "%s, so its caller %s stands in for it", obstacle,
				       caller);
	return NULL;
}
