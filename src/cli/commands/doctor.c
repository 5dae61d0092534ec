#include "target/doctor.h"
#include "cli/command.h"
#include "cli/groups/result.h"

static int run(G_GNUC_UNUSED const KerfArguments *arguments, GError **error)
{
	g_autoptr(KerfProfile) profile = kerf_doctor_examine();

	return kerf_result_check_options(profile, error) && kerf_result_show(profile, stdout, error)
		       ? KERF_EXIT_OK
		       : KERF_EXIT_ERROR;
}

const KerfCommand kerf_command_doctor = {
	.name = "doctor",
	.summary = "Say what this machine allows, and how to get more",
	.usage = "[OPTION...]",
	.description = "Tries each kernel feature that Kerf can use, as the current user. For each "
		       "one that is missing it gives the cause, what Kerf does without it and the "
		       "smallest fix. It changes nothing, and a missing feature is not an error.",
	.groups = KERF_GROUPS(&kerf_result_file_options, &kerf_result_options),
	.examples = KERF_EXAMPLES({ "kerf doctor", "See what is missing here." },
				  { "kerf doctor -o machine.json", "Save it for a bug report." }),
	.run = run,
};
