#include "codelet/capture/finish.h"

#include <inttypes.h>

#include "base/error.h"
#include "codelet/capture/estimate.h"
#include "codelet/capture/trim.h"
#include "codelet/relink/origin.h"
#include "codelet/replay/job.h"
#include "codelet/replay/replay.h"
#include "codelet/store.h"

/* A colder warm-up must be this much closer to be chosen. */
#define PREFERENCE_PCT 4

static void add_address(json_object *object, const char *name, uint64_t address)
{
	g_autofree char *text = g_strdup_printf("0x%" PRIx64, address);

	json_object_object_add(object, name, json_object_new_string(text));
}

static json_object *describe_modules(const GArray *modules)
{
	json_object *all = json_object_new_array();

	for (guint i = 0; i < modules->len; i++) {
		const KerfLoaded *loaded = &g_array_index(modules, KerfLoaded, i);
		const KerfBinaryInfo *info = kerf_binary_get_info(loaded->module->binary);
		json_object *module = json_object_new_object();

		json_object_object_add(module, "name",
				       json_object_new_string(loaded->module->name));
		json_object_object_add(module, "path", json_object_new_string(loaded->path));
		json_object_object_add(module, "build_id",
				       info->build_id ? json_object_new_string(info->build_id)
						      : NULL);
		add_address(module, "bias", loaded->bias);
		add_address(module, "start", loaded->bias + info->start);
		add_address(module, "end", loaded->bias + info->end);
		json_object_array_add(all, module);
	}
	return all;
}

/* Kerf has not seen how much else the program touches between two calls. */
static void choose_distance(KerfCodelet *codelet, double *median_ns)
{
	double wanted_ns = (double)codelet->in_program_ns,
	       distant_ns = median_ns[KERF_WARMUP_COUNT];

	codelet->is_distant =
		!codelet->is_rough && wanted_ns &&
		kerf_replay_get_error_pct(distant_ns, wanted_ns) <
			kerf_replay_get_error_pct(median_ns[KERF_WARMUP_TRACE], wanted_ns);
	if (codelet->is_distant)
		median_ns[KERF_WARMUP_TRACE] = distant_ns;
}

static enum kerf_wire_warmup choose_warmup(const KerfCodelet *codelet, const double *median_ns)
{
	enum kerf_wire_warmup best = KERF_WARMUP_WARM;
	double wanted_ns = (double)codelet->in_program_ns;

	if (!codelet->in_program_ns || codelet->is_rough)
		return KERF_WARMUP_TRACE;
	for (enum kerf_wire_warmup warmup = best + 1; warmup < KERF_WARMUP_COUNT; warmup++)
		if (kerf_replay_get_error_pct(median_ns[warmup], wanted_ns) + PREFERENCE_PCT <
		    kerf_replay_get_error_pct(median_ns[best], wanted_ns))
			best = warmup;
	return best;
}

static bool verify(KerfCatch *catch, uint64_t timeout_ns, GError **error)
{
	KerfCodelet *codelet = catch->take.codelet;
	double median_ns[KERF_WARMUP_COUNT + 1];
	bool is_comparable = true;

	codelet->replay_ns = catch->wish->known_ns ?: catch->take.cpu_ns;
	if (!kerf_replay_try_warmups(codelet, timeout_ns, median_ns, &codelet->reason, error))
		return false;
	/* A reduction verifies on more threads only with a tolerance. */
	if (codelet->reason && codelet->threads > 1) {
		g_clear_pointer(&codelet->reason, g_free);
		codelet->threads = 1;
		is_comparable = false;
		if (!kerf_replay_try_warmups(codelet, timeout_ns, median_ns, &codelet->reason,
					     error))
			return false;
	}
	if (codelet->reason && g_str_has_prefix(codelet->reason, KERF_DIFFERS)) {
		g_autofree char *difference = codelet->reason;

		codelet->reason = g_strconcat(difference,
					      ", as when it reads the cycle counter, or memory "
					      "that another process writes",
					      NULL);
	}
	if (codelet->reason)
		return true;
	codelet->in_program_ns = catch->wish->known_ns;
	if (!codelet->in_program_ns)
		kerf_estimate_time(&catch->take, catch->earlier_ns, catch->later_ns, median_ns);
	if (!is_comparable)
		codelet->in_program_ns = 0;
	choose_distance(codelet, median_ns);
	codelet->warmup = choose_warmup(codelet, median_ns);
	codelet->replay_ns = (uint64_t)median_ns[codelet->warmup];
	catch->wish->least_ns = (uint64_t)median_ns[KERF_WARMUP_WARM];
	catch->wish->most_ns = catch->take.cpu_ns + catch->take.served_ns;
	return true;
}

bool kerf_catch_save(const KerfHunt *hunt, KerfCatch *catch, json_object *meta, GError **error)
{
	KerfTake *take = &catch->take;
	KerfCodelet *codelet = take->codelet;
	uint64_t timeout_ns = MAX(hunt->options->timeout_ns, kerf_job_choose_timeout(take->cpu_ns));
	bool is_fine = true;

	json_object_deep_copy(meta, &codelet->meta, NULL);
	if (!codelet->reason) {
		g_autoptr(GArray) modules = kerf_sights_list_modules(
			take->before->maps, take->before->pid, hunt->modules);

		json_object_object_add(codelet->meta, "modules", describe_modules(modules));
		is_fine = kerf_trim(take, modules, timeout_ns, error) &&
			  (codelet->reason || verify(catch, timeout_ns, error));
		kerf_codelet_note_origin(codelet, modules, take->after->memory);
	}
	if (!g_strcmp0(codelet->reason, KERF_INTERRUPTED_REASON))
		catch->wish->miss =
			g_strdup(KERF_CAUSE KERF_INTERRUPTED_REASON " while it saved the call");
	else if (is_fine)
		is_fine = catch->wish->is_saved =
			kerf_codelet_save(codelet, catch->wish->output, error);
	kerf_take_clear(take);
	catch->state = KERF_CATCH_OVER;
	return is_fine;
}
