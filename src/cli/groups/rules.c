#include "cli/groups/rules.h"

#include "base/error.h"
#include "base/units.h"

static struct {
	int64_t runs, warmups, seed;
	uint64_t budget_ns;
	const char *threshold, *pin, **jobs;
	bool has_budget, has_warmups, has_seed, shows_output;
} chosen = { .warmups = 1 };

static const KerfOption options[] = {
	{ "runs", "N",
	  "Run each command N times at most; a comparison still stops once it is clear",
	  KERF_INTEGER(&chosen.runs, 1, KERF_MAX_ROUNDS) },
	{ "budget", "T", "Measure for T at most", KERF_DURATION(&chosen.budget_ns),
	  .given = &chosen.has_budget },
	{ "threshold", "PCT",
	  "The least change that matters (default: " G_STRINGIFY(KERF_DEFAULT_THRESHOLD_PCT) ")",
	  KERF_STRING(&chosen.threshold) },
	{ "pin", "auto|none|LIST",
	  "The CPUs to run on; auto, the default, gives one to a program that proves "
	  "single-threaded",
	  KERF_STRING(&chosen.pin) },
	{ "warmup", "N", "Run each command N times before measuring (default: 1)",
	  KERF_INTEGER(&chosen.warmups, 0, KERF_MAX_ROUNDS), .given = &chosen.has_warmups },
	{ "seed", "N", "Draw the order of the runs from N",
	  KERF_INTEGER(&chosen.seed, 0, G_MAXUINT32), .given = &chosen.has_seed },
	{ "show-output", NULL, "Show what the commands print, even if they do not fail",
	  KERF_FLAG(&chosen.shows_output) },
	{ NULL },
};

static const KerfOption job_options[] = {
	{ "job", "NAME", "Only this job", KERF_STRINGS(&chosen.jobs) },
	{ NULL },
};

const KerfOptionGroup kerf_rules_job_options = { "Measuring", job_options };
const KerfOptionGroup kerf_rules_options = { "Measuring", options };

bool kerf_rules_get_options(KerfMeasuring *measuring, GError **error)
{
	*measuring = (KerfMeasuring){
		.rules = { .threshold_pct = KERF_DEFAULT_THRESHOLD_PCT,
			   .warmups = chosen.warmups,
			   .most_rounds = chosen.runs },
		.has_threshold = chosen.threshold,
		.has_pin = chosen.pin,
		.has_warmups = chosen.has_warmups,
		.budget_ns = chosen.budget_ns,
		.seed = chosen.has_seed ? chosen.seed : g_random_int(),
		.shows_output = chosen.shows_output,
	};
	if (chosen.has_budget && !chosen.budget_ns)
		return kerf_fail(error, "--budget is 0" KERF_FIX "leave it out, or give it time");
	if (chosen.threshold &&
	    !kerf_parse_percent(chosen.threshold, &measuring->rules.threshold_pct, error))
		g_prefix_error(error, "--threshold: ");
	else if (chosen.pin && !kerf_rules_parse_pin(&measuring->rules, chosen.pin, error))
		g_prefix_error(error, "--pin: ");
	else
		return true;
	return false;
}

const char *const *kerf_rules_get_jobs(void)
{
	return chosen.jobs;
}
