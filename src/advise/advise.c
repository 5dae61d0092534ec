#include "advise/advise.h"

#include <unistd.h>

#include "advise/steps.h"
#include "base/time.h"
#include "base/units.h"
#include "target/machine.h"
#include "target/run/process.h"
#include "target/run/program.h"

static void inquiry_clear(KerfInquiry *inquiry)
{
	kerf_reruns_free(inquiry->reruns);
	g_clear_pointer(&inquiry->rows, g_hash_table_unref);
	kerf_profile_free(inquiry->samples);
	kerf_profile_free(inquiry->causal);
	g_free(inquiry->point);
	g_ptr_array_unref(inquiry->leads);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KerfInquiry, inquiry_clear)

static bool take_steps(KerfInquiry *inquiry, GError **error)
{
	const KerfAdviseOptions *options = inquiry->options;
	g_autofree char *warning = g_strdup_printf(
		"%s will be run several times, for up to %s in all; Ctrl-C keeps what is known by "
		"then",
		options->command[0], kerf_format_duration((double)options->budget_ns).text);

	options->tell(warning);
	json_object_put(inquiry->profile->meta);
	inquiry->profile->meta = kerf_machine_describe_run(options->command);
	inquiry->reruns = kerf_reruns_new(options->dir, options->server->shows_output);
	if (!kerf_advise_sample(inquiry, error))
		return false;
	kerf_advise_choose_point(inquiry);
	if (!kerf_advise_weigh(inquiry, error))
		return false;
	kerf_advise_prove(inquiry);
	kerf_advise_conclude(inquiry);
	return kerf_advise_save(inquiry, error);
}

bool kerf_advise(const KerfAdviseOptions *options, KerfProfile *profile, GError **error)
{
	g_auto(KerfInquiry) inquiry = {
		options, profile, .deadline_ns = kerf_monotonic_ns() + options->budget_ns,
		.leads = g_ptr_array_new_with_free_func((GDestroyNotify)kerf_lead_free)
	};
	g_autofree char *program = kerf_program_find(options->command[0], error);
	bool is_done;
	int lock;

	kerf_process_catch_interruptions();
	if (!program || !kerf_process_check_rerun(options->command[0], error) ||
	    (lock = kerf_advise_claim_folder(&inquiry, error)) < 0)
		return false;
	is_done = take_steps(&inquiry, error);
	close(lock);
	return is_done;
}
