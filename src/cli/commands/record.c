#include "record/record.h"
#include "analysis/report.h"
#include "base/error.h"
#include "base/time.h"
#include "base/units.h"
#include "binary/site.h"
#include "cli/command.h"
#include "cli/groups/debug_files.h"
#include "cli/groups/heap.h"
#include "cli/groups/ranks.h"
#include "cli/groups/result.h"
#include "cli/groups/server.h"
#include "cli/message.h"
#include "recording/heap.h"
#include "recording/streams/files.h"
#include "target/session.h"

/* Reading more events than this for the summary would keep the user waiting. */
#define MAX_SUMMARIZED_EVENTS 4000000
/* Rank 0 sums up all ranks of a job this small, if they end about when it does. */
#define MAX_SUMMARIZED_RANKS 64
#define RANK_PATIENCE_NS (2 * KERF_NS_PER_SECOND)

enum {
	ON_FULL_WAIT,
	ON_FULL_DROP
};
static const char *const on_full_names[] = {
	[ON_FULL_WAIT] = "wait", [ON_FULL_DROP] = "drop", NULL
};

static const char *const heap_modes[] = { KERF_HEAP_MODE_NAMES, NULL };

static struct {
	KerfRecordOptions record;
	const char **sites, **probes, **transactions, **counters;
	int64_t hz, pid;
	int on_full, heap;
	bool has_on_full, has_buffer_size, has_duration, has_pid, is_quiet;
	bool has_max_size, has_threshold, has_heap;
} chosen = { .record.output = KERF_DEFAULT_RECORDING };

static const KerfOption sources[] = {
	{ "sample", "HZ", "Take call stacks of all threads; the default when no source is given",
	  KERF_INTEGER(&chosen.hz, 1, 50000), .implied = G_STRINGIFY(KERF_SAMPLE_HZ) },
	{ "trace", "SITE",
	  "Record every call of the functions that SITE names; SITE@argN keeps "
	  "that argument as the call's size",
	  KERF_STRINGS(&chosen.sites) },
	{ "probes", "GLOB", "Switch on the probes and transactions of <kerf/probe.h>",
	  KERF_STRINGS(&chosen.probes), .implied = "*" },
	{ "txn", "SITE[..SITE]",
	  "Make a transaction of each call, or from the first site's entry to the second's return. "
	  "@argN on one site is the category; on both, the key that pairs them across threads",
	  KERF_STRINGS(&chosen.transactions) },
	{ "heap", NULL,
	  "Sum allocations by stack: all of them, a cheap sample, or all with an event for each",
	  KERF_CHOICE(&chosen.heap, heap_modes), .implied = "exact", .given = &chosen.has_heap },
	{ "counters", "LIST",
	  "Read these counters at each call and probe, such as cycles,instructions or page-faults",
	  KERF_STRINGS(&chosen.counters) },
	{ "rusage", NULL,
	  "Find transactions' waits and page faults with getrusage, where perf_event is refused",
	  KERF_FLAG(&chosen.record.reads_usage) },
	{ NULL },
};

static const KerfOption controls[] = {
	{ "output", "DIR",
	  "Write the recording to DIR (default: " KERF_DEFAULT_RECORDING
	  "); one that is there becomes DIR.old",
	  KERF_PATH(&chosen.record.output), .letter = 'o' },
	{ "delay", "T", "Start measuring T after the program starts, or is ready",
	  KERF_DURATION(&chosen.record.delay_ns) },
	{ "duration", "T", "Stop measuring after T; the program runs on",
	  KERF_DURATION(&chosen.record.duration_ns), .given = &chosen.has_duration },
	{ "on-full", NULL,
	  "What a thread does when its buffer is full (default: drop with --txn or --probes, "
	  "else wait)",
	  KERF_CHOICE(&chosen.on_full, on_full_names), .given = &chosen.has_on_full },
	{ "buffer-size", "BYTES", "Each thread's buffer (default: 4M to wait, 32M to drop)",
	  KERF_BYTES(&chosen.record.buffer_bytes), .given = &chosen.has_buffer_size },
	{ "max-size", "BYTES", "Keep the recording within BYTES, by dropping its oldest events",
	  KERF_BYTES(&chosen.record.max_size), .given = &chosen.has_max_size },
	{ "keep-slower-than", "T",
	  "Keep statistics of every transaction, but events only of those slower than T",
	  KERF_DURATION(&chosen.record.keep_slower_than_ns), .given = &chosen.has_threshold },
	{ "collector-cpus", "LIST", "Keep Kerf and its commands on these CPUs, such as 0,4-7",
	  KERF_STRING(&chosen.record.collector_cpus) },
	{ "no-wait", NULL, "Finish when the program ends, even if processes that it started run on",
	  KERF_FLAG(&chosen.record.leaves_daemons) },
	{ "quiet", NULL, "Print no summary", KERF_FLAG(&chosen.is_quiet), .letter = 'q' },
	{ NULL },
};

static const KerfOption attaching[] = {
	{ "pid", "PID", "Record this running process, and leave it as it was",
	  KERF_INTEGER(&chosen.pid, 1, INT32_MAX), .letter = 'p', .given = &chosen.has_pid },
	{ "trust-seccomp", NULL, "Load Kerf's runtime into it although a seccomp filter may object",
	  KERF_FLAG(&chosen.record.trusts_seccomp) },
	{ NULL },
};

static const KerfOptionGroup attach_group = { "Attaching", attaching };
static const KerfOptionGroup source_group = { "Sources", sources };
static const KerfOptionGroup control_group = { "Recording", controls };

static bool speaks_for_job(void)
{
	return !chosen.record.rank || !chosen.record.rank->number;
}

/* Those of --trace and those of --probes, which may also be a list. NULL if there are none. */
static GStrv list_sites(void)
{
	g_autoptr(GStrvBuilder) sites = g_strv_builder_new();

	if (chosen.sites)
		g_strv_builder_addv(sites, chosen.sites);
	for (const char **list = chosen.probes; list && *list; list++) {
		g_auto(GStrv) globs = g_strsplit(**list ? *list : "*", ",", -1);

		for (char **glob = globs; *glob; glob++) {
			g_autofree char *site = g_strconcat(
				g_str_has_prefix(*glob, "probe:") ? "" : "probe:", *glob, NULL);

			g_strv_builder_add(sites, site);
		}
	}
	return chosen.sites || chosen.probes ? g_strv_builder_end(sites) : NULL;
}

/* Each once. NULL if there are none. */
static GStrv list_counters(void)
{
	g_autofree char *all = chosen.counters ? g_strjoinv(",", (char **)chosen.counters) : NULL;
	GStrv names = all ? g_strsplit(*all ? all : " ", ",", -1) : NULL;
	size_t kept = 0;

	for (size_t i = 0; names && names[i]; i++) {
		char *name = g_steal_pointer(&names[i]);

		if (g_strv_contains((const char *const *)names, g_strchomp(g_strchug(name))))
			g_free(name);
		else
			names[kept++] = name;
	}
	return names;
}

static bool check_readings(const KerfRecordOptions *record, GError **error)
{
	if (record->counters && !record->sites && !record->transactions)
		return kerf_fail(error, "--counters has nowhere to be read" KERF_FIX
					"add --trace, --probes or --txn");
	if (record->reads_usage && !kerf_record_is_for_latency(record))
		return kerf_fail(error,
				 "--rusage is for transactions" KERF_FIX "add --txn or --probes");
	return true;
}

static bool check_heap(const KerfRecordOptions *record, GError **error)
{
	for (const char *const *text = record->wrappers; text && *text; text++) {
		g_autoptr(KerfSite) site = kerf_site_parse(*text, error);

		if (!site)
			return false;
	}
	if (record->wrappers && !record->heap)
		return kerf_fail(error, "--wrapper is for heap profiles" KERF_FIX "add --heap");
	if (record->heap && chosen.has_threshold)
		return kerf_fail(error, "--heap does not go with --keep-slower-than" KERF_FIX
					"bound the recording with --max-size instead");
	return true;
}

static bool check_retention(const KerfRecordOptions *record, GError **error)
{
	if (chosen.has_max_size && record->max_size < KERF_LEAST_MAX_SIZE)
		return kerf_fail(error,
				 "--max-size leaves no room for events" KERF_FIX "give %s or more",
				 kerf_format_bytes(KERF_LEAST_MAX_SIZE).text);
	if (!chosen.has_threshold)
		return true;
	if (!record->keep_slower_than_ns)
		return kerf_fail(error, "--keep-slower-than is 0" KERF_FIX
					"leave it out to keep all events");
	if (!kerf_record_is_for_latency(record))
		return kerf_fail(error, "--keep-slower-than is for transactions" KERF_FIX
					"add --txn or --probes");
	if (record->counters)
		return kerf_fail(
			error,
			"--counters needs the events that --keep-slower-than leaves out" KERF_FIX
			"bound the recording with --max-size instead");
	return true;
}

static bool complete_options(const KerfArguments *arguments, GError **error)
{
	g_autoptr(KerfProfile) blank =
		kerf_report_make((const char *[]){ NULL }, &(KerfReportOptions){ 0 }, NULL);
	KerfRecordOptions *record = &chosen.record;

	if (chosen.has_duration && !record->duration_ns)
		return kerf_fail(error,
				 "--duration is 0" KERF_FIX "leave it out to measure to the end");
	if (record->buffer_bytes > KERF_RING_MAX_BYTES ||
	    (chosen.has_buffer_size && !record->buffer_bytes))
		return kerf_fail(error,
				 "--buffer-size is out of range" KERF_FIX "give from %s to %s",
				 kerf_format_bytes(KERF_RING_MIN_BYTES).text,
				 kerf_format_bytes(KERF_RING_MAX_BYTES).text);
	if (chosen.has_buffer_size && record->buffer_bytes < KERF_RING_MIN_BYTES) {
		record->buffer_bytes = KERF_RING_MIN_BYTES;
		kerf_print_warning("using a --buffer-size of %s, the least that works",
				   kerf_format_bytes(KERF_RING_MIN_BYTES).text);
	}
	record->command = arguments->program;
	record->rank = kerf_rank_find_own();
	record->pid = chosen.pid;
	record->transactions = chosen.transactions;
	record->heap = chosen.has_heap ? KERF_HEAP_EXACT + chosen.heap : KERF_HEAP_OFF;
	record->wrappers = kerf_heap_get_options().wrappers;
	record->sample_hz = chosen.hz || record->heap || kerf_record_has_hooks(record)
				    ? chosen.hz
				    : KERF_SAMPLE_HZ;
	record->drop_when_full = chosen.has_on_full ? chosen.on_full == ON_FULL_DROP
						    : kerf_record_is_for_latency(record);
	record->debug_dirs = kerf_debug_files_get_directories();
	record->warn = kerf_print_plain_warning;
	record->tell = kerf_print_note;
	record->server = kerf_server_get_options(error);
	if (record->server && record->server->load && !kerf_rank_check_is_alone("--load", error))
		return false;
	return record->server && check_readings(record, error) && check_heap(record, error) &&
	       check_retention(record, error) && kerf_result_check_options(blank, error);
}

static bool can_sum_up_job(const KerfProfile *own)
{
	const KerfRank *rank = chosen.record.rank;

	return rank->count <= MAX_SUMMARIZED_RANKS &&
	       kerf_profile_get_summary(own, "events").uint * rank->count <=
		       MAX_SUMMARIZED_EVENTS &&
	       kerf_ranks_await(chosen.record.output, rank, RANK_PATIENCE_NS);
}

static void point_to_all_ranks(KerfProfile *profile)
{
	g_autofree char *report = kerf_report_format_command(
		(const char *[]){ chosen.record.output, NULL }, &(KerfReportOptions){ 0 });

	kerf_profile_add_note(profile, "this is rank 0 alone");
	kerf_profile_set_next(profile, "%s   (all ranks)", report);
}

static bool summarize(GError **error)
{
	const KerfRank *rank = chosen.record.rank;
	g_autofree char *own = rank ? kerf_ranks_locate(chosen.record.output, rank->number)
				    : g_strdup(chosen.record.output);
	const char *dirs[] = { own, NULL };
	KerfReportOptions options = { .skips_stacks = !kerf_result_may_show_stacks() };
	g_autoptr(KerfProfile) profile = kerf_report_make_brief(dirs[0], error);

	if (profile && rank && can_sum_up_job(profile))
		dirs[0] = chosen.record.output;
	if (profile &&
	    (kerf_result_may_show("threads") ||
	     kerf_profile_get_summary(profile, "events").uint <= MAX_SUMMARIZED_EVENTS)) {
		kerf_profile_free(profile);
		profile = kerf_report_make(dirs, &options, error);
	}
	if (profile && rank && dirs[0] == own)
		point_to_all_ranks(profile);
	return profile && kerf_result_show(profile, stderr, error);
}

static int run(const KerfArguments *arguments, GError **error)
{
	g_autoptr(GError) unshown = NULL;
	g_auto(GStrv) sites = list_sites();
	g_auto(GStrv) counters = list_counters();
	int exit_status;

	chosen.record.counters = (const char *const *)counters;
	chosen.record.sites = (const char *const *)sites;
	if (!complete_options(arguments, error) ||
	    !kerf_record(&chosen.record, &exit_status, error))
		return KERF_EXIT_WRAPPER_ERROR;
	/* The recording is safe, so the program's status stands even if stderr is gone. */
	if (!chosen.is_quiet && speaks_for_job() && !summarize(&unshown))
		kerf_print_warning("%s", unshown->message);
	return exit_status;
}

const KerfCommand kerf_command_record = {
	.name = "record",
	.summary = "Run a program and record where its time goes",
	.usage = "[OPTION...] -- PROGRAM [ARGUMENT...]\n[OPTION...] -p PID",
	.description =
		"Runs PROGRAM as it is, with its threads and child processes, and writes a "
		"recording "
		"that kerf report reads. The program keeps stdin and stdout; the summary goes to "
		"stderr. Ctrl-C reaches the program, and what was measured is kept.\n\n"
		"With -p it attaches to a running process instead, and says so once it records. "
		"After "
		"--duration, the load or Ctrl-C it restores the process's code, and exits with "
		"0.\n\n"
		"Under mpirun or srun each rank writes DIR/rank-N, and kerf report DIR merges "
		"them.\n\n"
		"A SITE is a function (parse, Book::add), a glob ('sqlite3_*'), either of those "
		"within a module (libz.so.1:deflate), a function with no symbol (sqlite3+0x1a40) "
		"or "
		"the function that holds a line (src/a.c:120). kerf list shows what a site "
		"matches.",
	.groups = KERF_GROUPS(&source_group, &kerf_heap_wrapper_options, &control_group,
			      &attach_group, &kerf_server_options, &kerf_result_options,
			      &kerf_debug_file_options),
	.examples = KERF_EXAMPLES(
		{ "kerf record -- ./app input.txt", "See which functions use the CPU." },
		{ "kerf record --trace 'parse*' -- ./app", "Count and time every call." },
		{ "kerf record --heap -- ./app", "See what allocates memory, and what leaks." },
		{ "kerf record --trace malloc@arg1 -- ./app",
		  "Time malloc by the size asked for." },
		{ "kerf record --txn handle --ready './ping' --load './client -n 1000' -- ./server",
		  "Time each request of a server under load." },
		{ "mpirun -n 4 kerf record -- ./solver",
		  "Find the rank that holds up the others." },
		{ "kerf record -p 1234 --duration 10 --txn handle",
		  "Time the requests of a server that is running." }),
	.runs_program = true,
	.has_process = &chosen.has_pid,
	.failure_status = KERF_EXIT_WRAPPER_ERROR,
	.run = run,
};
