#include <inttypes.h>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"
#include "cli/command.h"
#include "cli/groups/debug_files.h"
#include "cli/groups/ranks.h"
#include "cli/groups/result.h"
#include "cli/groups/server.h"
#include "cli/message.h"
#include "codelet/capture/capture.h"
#include "codelet/report.h"
#include "codelet/store.h"

#define DEFAULT_OUTPUT "call" KERF_CODELET_SUFFIX
#define MAX_CALLS 256
#define FAILED "%s ended with status %d"

static struct {
	const char *output;
	const char **calls;
	int64_t thread;
	KerfCaptureOptions capture;
} chosen = { .output = DEFAULT_OUTPUT };

static const KerfOption options[] = {
	{ "call", "N[,N...]", "Which call, counting from 1 within one thread (default: 1)",
	  KERF_STRINGS(&chosen.calls) },
	{ "thread", "K",
	  "Count the calls of the Kth thread created; 1 is the main one (default: the first to get "
	  "there)",
	  KERF_INTEGER(&chosen.thread, 1, G_MAXINT) },
	{ "output", "DIR",
	  "Write the codelet to DIR (default: " DEFAULT_OUTPUT
	  "); or several, to DIR/call-N.codelet",
	  KERF_PATH(&chosen.output), .letter = 'o' },
	{ "delay", "T", "Start counting T after the program starts, or is ready",
	  KERF_DURATION(&chosen.capture.delay_ns) },
	{ "timeout", "T",
	  "Give a call up once it has kept the other threads stopped for T (default: " G_STRINGIFY(
		  KERF_CAPTURE_TIMEOUT_SECONDS) " s)",
	  KERF_DURATION(&chosen.capture.timeout_ns) },
	{ NULL },
};

static const KerfOptionGroup group = { "Capturing", options };

static void wish_clear(gpointer data)
{
	KerfWish *wish = data;

	g_free(wish->miss);
	g_free((char *)wish->output);
}

static bool add_wish(GArray *wishes, const char *site, char *number, GError **error)
{
	KerfWish wish = { .site = site, .thread = chosen.thread };

	if (!g_ascii_string_to_unsigned(g_strstrip(number), 10, 1, G_MAXINT64, &wish.call, NULL))
		return kerf_fail(error,
				 "invalid call \"%s\"" KERF_FIX
				 "give numbers from 1, as in --call 3 or --call 3,50",
				 number);
	for (guint i = 0; i < wishes->len; i++)
		if (g_array_index(wishes, KerfWish, i).call == wish.call)
			return true;
	g_array_append_val(wishes, wish);
	return wishes->len <= MAX_CALLS ||
	       kerf_fail(error,
			 "there are more than %d calls" KERF_FIX "capture the rest in another run",
			 MAX_CALLS);
}

static bool make_wishes(GArray *wishes, const char *site, GError **error)
{
	g_autofree char *all =
		chosen.calls ? g_strjoinv(",", (char **)chosen.calls) : g_strdup("1");

	for (char *rest = all, *number; (number = strsep(&rest, ","));)
		if (!add_wish(wishes, site, number, error))
			return false;
	for (guint i = 0; i < wishes->len; i++) {
		KerfWish *wish = &g_array_index(wishes, KerfWish, i);

		wish->output = wishes->len == 1
				       ? g_strdup(chosen.output)
				       : g_strdup_printf("%s/call-%" PRIu64 KERF_CODELET_SUFFIX,
							 chosen.output, wish->call);
	}
	return wishes->len == 1 || !kerf_codelet_exists(chosen.output) ||
	       kerf_fail(error,
			 "%s is one codelet, and several need a folder" KERF_FIX
			 "choose another name with -o",
			 chosen.output);
}

static KerfProfile *report(const GArray *wishes, const KerfNotes *notes, GError **error)
{
	g_autoptr(KerfProfile) profile = kerf_replays_new_profile("capture", NULL);
	g_autoptr(GPtrArray) saved = g_ptr_array_new();
	g_autofree char *output = kerf_text_quote(chosen.output);

	for (guint i = 0; i < wishes->len; i++)
		if (g_array_index(wishes, KerfWish, i).is_saved)
			g_ptr_array_add(saved, (gpointer)g_array_index(wishes, KerfWish, i).output);
	if (!kerf_replays_run(profile, saved,
			      &(KerfReplayOptions){ .warmup = KERF_WARMUP_AUTO, .repeat = 1 }, NULL,
			      error))
		return NULL;
	for (guint i = 0; i < notes->kept->len; i++)
		kerf_profile_add_note(profile, "%s", (const char *)notes->kept->pdata[i]);
	if (kerf_profile_get_summary(profile, "unverified").uint < saved->len)
		kerf_profile_set_next(profile, "kerf replay %s", output);
	return g_steal_pointer(&profile);
}

static int run(const KerfArguments *arguments, GError **error)
{
	g_autoptr(KerfProfile) blank = kerf_replays_new_profile("capture", NULL);
	g_autoptr(KerfProfile) profile = NULL;
	g_autoptr(GArray) wishes = g_array_new(FALSE, FALSE, sizeof(KerfWish));
	g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func(g_free);
	KerfNotes notes = { kept, kerf_print_plain_warning };
	int status;

	g_array_set_clear_func(wishes, wish_clear);
	chosen.capture.command = arguments->program;
	chosen.capture.debug_dirs = kerf_debug_files_get_directories();
	chosen.capture.notes = &notes;
	if (!(chosen.capture.server = kerf_server_get_options(error)) ||
	    !kerf_result_check_options(blank, error) ||
	    !make_wishes(wishes, arguments->operands[0], error) ||
	    (chosen.capture.server->load && !kerf_rank_check_is_alone("--load", error)) ||
	    !kerf_rank_options_apply(arguments->program, error) ||
	    !kerf_capture(&chosen.capture, (KerfWish *)wishes->data, wishes->len, &status, error))
		return KERF_EXIT_ERROR;
	if (status)
		kerf_notes_add(&notes, FAILED, arguments->program[0], status);
	profile = report(wishes, &notes, error);
	if (!profile)
		return KERF_EXIT_ERROR;
	kerf_profile_set_summary(profile, "exit_status", kerf_int(status));
	if (kerf_profile_get_summary(profile, "codelets").uint &&
	    !kerf_result_show(profile, stderr, error))
		return KERF_EXIT_ERROR;
	/* No result carries the note then, and it may be why the call never came. */
	if (status && !kerf_profile_get_summary(profile, "codelets").uint)
		kerf_print_warning(FAILED, arguments->program[0], status);
	for (guint i = 0; i < wishes->len; i++) {
		const KerfWish *wish = &g_array_index(wishes, KerfWish, i);

		if (!wish->is_saved)
			return kerf_fail(error, "cannot capture call %" PRIu64 " of %s%s",
					 wish->call, wish->site, wish->miss);
	}
	return kerf_profile_get_summary(profile, "unverified").uint ? KERF_EXIT_CHECK_FAILED
								    : KERF_EXIT_OK;
}

const KerfCommand kerf_command_capture = {
	.name = "capture",
	.summary = "Save one call of a function, to replay it alone",
	.usage = "SITE [OPTION...] -- PROGRAM [ARGUMENT...]",
	.description =
		"Runs the program, and saves a call of SITE as a codelet: its registers, the "
		"memory "
		"that it uses, its system calls and its outcome. The program runs on, and keeps "
		"stdin "
		"and stdout. Kerf then replays the codelet, and says why if that does not "
		"verify.\n\n"
		"A codelet holds some of the program's memory, so only its owner can read it.",
	.groups = KERF_GROUPS(&group, &kerf_rank_options, &kerf_server_options,
			      &kerf_result_options, &kerf_debug_file_options),
	.examples = KERF_EXAMPLES({ "kerf capture relax --call 100 -o relax.codelet -- ./solver",
				    "Save the 100th call of relax." },
				  { "kerf capture deflate --call 1,20,400 -o calls -- ./app",
				    "Save three calls of a library's function." }),
	.operands = { "SITE", 1, 1 },
	.runs_program = true,
	.has_check = true,
	.run = run,
};
