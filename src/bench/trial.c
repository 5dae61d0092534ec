#include "bench/trial.h"

#include "base/error.h"
#include "target/affinity.h"

static void arm_free(gpointer data)
{
	KerfArm *arm = data;

	g_free(arm->name);
	g_free(arm->label);
	g_free(arm->version);
	g_free(arm->directory);
	g_free(arm->prepare);
	g_free(arm->setup);
	g_free(arm->command);
	g_array_unref(arm->outcomes);
	kerf_figures_free(arm->figures);
	g_free(arm);
}

KerfTrial *kerf_trial_new(const char *job, KerfParameters parameters, KerfRules rules)
{
	KerfTrial *trial = g_new(KerfTrial, 1);

	*trial = (KerfTrial){ .job = job,
			      .parameters = parameters,
			      .rules = rules,
			      .arms = g_ptr_array_new_with_free_func(arm_free) };
	return trial;
}

void kerf_trial_free(KerfTrial *trial)
{
	if (!trial)
		return;
	if (trial->free_data)
		trial->free_data(trial->data);
	g_ptr_array_unref(trial->arms);
	g_free(trial);
}

KerfArm *kerf_trial_add_arm(KerfTrial *trial, const char *name, KerfParameters places,
			    const char *command, const char *prepare, const char *setup)
{
	KerfArm *arm = g_new(KerfArm, 1);

	*arm = (KerfArm){
		.name = g_strdup(name),
		.label = kerf_parameters_label(trial->parameters, name),
		.command = kerf_parameters_fill(places, command),
		.prepare = prepare ? kerf_parameters_fill(places, prepare) : NULL,
		.setup = setup ? kerf_parameters_fill(places, setup) : NULL,
		.outcomes = g_array_new(FALSE, FALSE, sizeof(KerfOutcome)),
		.figures = kerf_figures_new(),
	};
	g_ptr_array_add(trial->arms, arm);
	return arm;
}

bool kerf_rules_parse_pin(KerfRules *rules, const char *text, GError **error)
{
	rules->pin = !g_ascii_strcasecmp(text, "auto")   ? KERF_PIN_AUTO
		     : !g_ascii_strcasecmp(text, "none") ? KERF_PIN_NONE
							 : KERF_PIN_LIST;
	return rules->pin != KERF_PIN_LIST || kerf_affinity_parse(text, &rules->cpus, error);
}
