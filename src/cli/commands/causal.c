#include "causal/causal.h"
#include "analysis/report.h"
#include "base/error.h"
#include "base/time.h"
#include "cli/command.h"
#include "cli/groups/debug_files.h"
#include "cli/groups/expect.h"
#include "cli/groups/result.h"
#include "cli/groups/server.h"
#include "cli/message.h"

#define DEFAULT_OUTPUT "causal.kerf"
#define DEFAULT_SPEEDUPS "25,50,75"
#define END_TO_END_BUDGET_SECONDS 60

static const char *const unit_names[] = { "function", "line", NULL };

static struct {
	KerfCausalOptions causal;
	const char **progress, **latency, **targets, **scope, **excluded, **idle;
	const char *speedups;
	int64_t sample_hz;
	int unit;
	bool has_budget, has_duration;
} chosen = { .causal.record.output = DEFAULT_OUTPUT, .speedups = DEFAULT_SPEEDUPS };

static const KerfOption points[] = {
	{ "progress", "SITE", "Count each call of SITE as a unit of work done",
	  KERF_STRINGS(&chosen.progress) },
	{ "latency", "SITE[..SITE]",
	  "Follow the time of each call, or from the first site's entry to the second's return",
	  KERF_STRINGS(&chosen.latency) },
	{ "end-to-end", NULL,
	  "Follow the time of whole runs, with one experiment in each (default "
	  "budget: " G_STRINGIFY(END_TO_END_BUDGET_SECONDS) " s)",
	  KERF_FLAG(&chosen.causal.is_end_to_end) },
	{ NULL },
};

static const KerfOption experiments[] = {
	{ "by", NULL, "What to rank (default: function)", KERF_CHOICE(&chosen.unit, unit_names) },
	{ "target", "SITE", "Measure these functions or lines, instead of finding candidates",
	  KERF_STRINGS(&chosen.targets) },
	{ "scope", "SITE",
	  "Find candidates only here; also takes a module, or a glob on source files (default: "
	  "all but the system's libraries)",
	  KERF_STRINGS(&chosen.scope) },
	{ "exclude", "SITE", "Leave these out; takes what --scope does",
	  KERF_STRINGS(&chosen.excluded) },
	{ "idle", "SITE", "Take time here for waiting on another thread, as in a spin loop",
	  KERF_STRINGS(&chosen.idle) },
	{ "speedups", "LIST",
	  "The shares of a target's time to take away, in per cent (default: " DEFAULT_SPEEDUPS ")",
	  KERF_STRING(&chosen.speedups) },
	{ "sample", "HZ",
	  "Sample so many times a second: more is truer for short calls under a lock, and costs "
	  "more (default: 769)",
	  KERF_INTEGER(&chosen.sample_hz, 100, 10000) },
	{ NULL },
};

static const KerfOption controls[] = {
	{ "output", "DIR",
	  "Write the recording to DIR (default: " DEFAULT_OUTPUT
	  "); one that is there becomes DIR.old",
	  KERF_PATH(&chosen.causal.record.output), .letter = 'o' },
	{ "budget", "T",
	  "Rerun the program until the ranking is clear or T is over, and then end it with SIGTERM "
	  "(default: one whole run)",
	  KERF_DURATION(&chosen.causal.record.budget_ns), .given = &chosen.has_budget },
	{ "delay", "T", "Start experimenting T after the program starts, or is ready",
	  KERF_DURATION(&chosen.causal.record.delay_ns) },
	{ "duration", "T", "Stop experimenting after T; the program runs on",
	  KERF_DURATION(&chosen.causal.record.duration_ns), .given = &chosen.has_duration },
	{ "collector-cpus", "LIST", "Keep Kerf and its commands on these CPUs, such as 0,4-7",
	  KERF_STRING(&chosen.causal.record.collector_cpus) },
	{ "no-wait", NULL, "Finish when the program ends, even if processes that it started run on",
	  KERF_FLAG(&chosen.causal.record.leaves_daemons) },
	{ NULL },
};

static const KerfOptionGroup point_group = { "Progress", points };
static const KerfOptionGroup experiment_group = { "Experiments", experiments };
static const KerfOptionGroup control_group = { "Running", controls };

/* 0 may be listed, but is always measured. */
static bool parse_speedups(unsigned *speedups_pct, GError **error)
{
	g_auto(GStrv) words = g_strsplit(chosen.speedups, ",", -1);
	bool is_listed[101] = { false };
	unsigned count = 0;

	for (char **word = words; *word; word++) {
		guint64 pct;

		if (!g_ascii_string_to_unsigned(g_strstrip(g_strdelimit(*word, "%", ' ')), 10, 0,
						100, &pct, NULL))
			return kerf_fail(error,
					 "invalid speed-up \"%s\"" KERF_FIX
					 "give whole per cents up to 100, as in "
					 "--speedups " DEFAULT_SPEEDUPS,
					 *word);
		is_listed[pct] = true;
	}
	for (unsigned pct = 1; pct <= 100 && count <= KERF_MAX_SPEEDUPS; pct++)
		if (is_listed[pct])
			speedups_pct[count++] = pct;
	return (count && count <= KERF_MAX_SPEEDUPS) ||
	       kerf_fail(error,
			 "--speedups needs from 1 to %d speed-ups above 0" KERF_FIX
			 "write it as in --speedups " DEFAULT_SPEEDUPS,
			 KERF_MAX_SPEEDUPS);
}

static bool check_times(const KerfRecordOptions *record, GError **error)
{
	if ((chosen.has_budget && !record->budget_ns) ||
	    (chosen.has_duration && !record->duration_ns))
		return kerf_fail(error, "%s is 0" KERF_FIX "leave it out to measure one whole run",
				 chosen.has_budget && !record->budget_ns ? "--budget"
									 : "--duration");
	if (record->duration_ns && record->budget_ns)
		return kerf_fail(error,
				 "--duration lets the program run on, and %s ends it" KERF_FIX
				 "give only one of them",
				 chosen.has_budget ? "--budget" : "--end-to-end");
	if (record->budget_ns && record->delay_ns >= record->budget_ns)
		return kerf_fail(error, "--delay takes up the whole budget" KERF_FIX
					"give a --budget that is longer than --delay");
	return true;
}

static bool complete_options(const KerfArguments *arguments, GError **error)
{
	g_autoptr(KerfProfile) blank = kerf_report_make_blank_causal();
	KerfCausalOptions *causal = &chosen.causal;
	KerfRecordOptions *record = &causal->record;

	if (causal->is_end_to_end && (chosen.progress || chosen.latency))
		return kerf_fail(error, "--end-to-end takes the place of progress points" KERF_FIX
					"leave out either it, or --progress and --latency");
	if (chosen.targets && chosen.scope)
		return kerf_fail(
			error, "--scope is for finding candidates, and --target names them" KERF_FIX
			       "give only one of them");
	if (causal->is_end_to_end && !chosen.has_budget)
		record->budget_ns = END_TO_END_BUDGET_SECONDS * KERF_NS_PER_SECOND;
	causal->is_by_line = chosen.unit;
	causal->targets = chosen.targets;
	causal->scope = chosen.scope;
	causal->excluded = chosen.excluded;
	causal->idle = chosen.idle;
	record->command = arguments->program;
	record->sample_hz = (unsigned)chosen.sample_hz;
	record->sites = chosen.progress;
	record->transactions = chosen.latency;
	record->debug_dirs = kerf_debug_files_get_directories();
	record->warn = kerf_print_plain_warning;
	record->tell = kerf_print_note;
	record->server = kerf_server_get_options(error);
	return record->server && check_times(record, error) &&
	       parse_speedups(causal->speedups_pct, error) && kerf_expect_check_options(error) &&
	       kerf_result_check_options(blank, error);
}

static int run(const KerfArguments *arguments, GError **error)
{
	const char *dirs[] = { chosen.causal.record.output, NULL };
	KerfReportOptions options = { .skips_stacks = !kerf_result_may_show("stacks") };
	g_autoptr(KerfProfile) profile = NULL;
	int program_status = 0, status;

	if (!complete_options(arguments, error))
		return KERF_EXIT_ERROR;
	if (!kerf_causal(&chosen.causal, &program_status, error)) {
		/* This may well be why no point was reached. */
		if (program_status && !kerf_process_count_interruptions())
			kerf_print_warning("%s ended with status %d", arguments->program[0],
					   program_status);
		return KERF_EXIT_ERROR;
	}
	profile = kerf_report_make(dirs, &options, error);
	status = profile ? kerf_expect_show(profile, stderr, error) : KERF_EXIT_ERROR;
	if (status == KERF_EXIT_ERROR || !program_status || kerf_process_count_interruptions())
		return status;
	(void)kerf_fail(error,
			"%s ended with status %d; what was measured is kept" KERF_FIX
			"check that it succeeds without Kerf",
			arguments->program[0], program_status);
	return KERF_EXIT_ERROR;
}

const KerfCommand kerf_command_causal = {
	.name = "causal",
	.summary = "Find the code that, made faster, makes the program faster",
	.usage = "[OPTION...] -- PROGRAM [ARGUMENT...]",
	.description =
		"Ranks functions or lines by what speeding them up would gain. Kerf tries each "
		"speed-up for a moment, by pausing all other threads while that code runs, and "
		"sees "
		"how the rate of progress changes. The program keeps stdin and stdout; the ranking "
		"goes to stderr, and kerf report shows it again.\n\n"
		"Progress is what --progress, --latency or --end-to-end names, and any "
		"KERF_PROGRESS, transaction or coz.h point in the program. A speed-up is the share "
		"of the target's time that is taken away, so 50 is twice as fast. A gain is the "
		"cut "
		"in the time for a unit of work, or in latency.",
	.groups = KERF_GROUPS(&point_group, &experiment_group, &control_group, &kerf_server_options,
			      &kerf_expect_options, &kerf_result_options, &kerf_debug_file_options),
	.examples = KERF_EXAMPLES(
		{ "kerf causal --progress send_reply --budget 10 -- ./app",
		  "Rank functions by what they would gain in throughput." },
		{ "kerf causal --latency handle --by line -- ./app",
		  "Rank lines by what they would take off each call of handle." },
		{ "kerf causal --end-to-end --target parse -- ./app input.txt",
		  "See what a faster parse would take off the whole run." },
		{ "kerf causal --progress call --ready './ping' --load './client' -- ./server",
		  "Rank the functions of a server under load." }),
	.runs_program = true,
	.has_check = true,
	.refuses_ranks = true,
	.run = run,
};
