#include "codelet/capture/capture.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "base/error.h"
#include "base/progress.h"
#include "base/system/guard.h"
#include "base/system/install.h"
#include "base/time.h"
#include "base/units.h"
#include "codelet/capture/finish.h"
#include "codelet/store.h"
#include "target/features.h"
#include "target/machine.h"
#include "target/run/program.h"

#define STEP_NS (20 * KERF_NS_PER_MS)
#define WARNING_AFTER_NS KERF_NS_PER_SECOND
/* Snapshots wait for the end of the hunt, unless they could come to hold this share of the memory.
 */
#define MEMORY_SHARE 4

typedef struct {
	const KerfCaptureOptions *options;
	KerfHunt *hunt;
	KerfDriver *driver;
	KerfProcess *process;
	KerfGuard guard;
	json_object *meta;
	GError *failure;
} Run;

static void run_clear(Run *run)
{
	kerf_guard_dismiss(&run->guard);
	kerf_hunt_free(run->hunt);
	kerf_driver_free(run->driver);
	kerf_process_free(run->process);
	json_object_put(run->meta);
	g_clear_error(&run->failure);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

static bool check_before_running(Run *run, const char *path, GError **error)
{
	KerfModule *program = kerf_modules_open(run->hunt->modules, path, 0, 0);
	KerfProgramKind kind = kerf_program_classify(path);
	g_autofree char *replayer = kerf_install_find_replayer(error);

	if (!replayer)
		return false;
	if (kind == KERF_PROGRAM_PRIVILEGED)
		return kerf_fail(error,
				 "cannot capture from %s" KERF_CAUSE
				 "it is %s, which ptrace would undo" KERF_FIX
				 "run a plain copy of it",
				 path, kerf_program_describe(kind));
	for (size_t i = 0; i < run->hunt->catch_count; i++) {
		KerfCatch *catch = &run->hunt->catches[i];

		if (program->binary)
			kerf_quarry_match(catch->quarry, program, path);
		if (catch->quarry->problem)
			return kerf_fail(error, "cannot capture %s%s", catch->wish->site,
					 catch->quarry->problem);
		if (!kerf_codelet_check_place(catch->wish->output, error))
			return false;
	}
	return true;
}

static bool fail_ptrace(const char *path, int cause, GError **error)
{
	KerfRefusal refusal = {
		.fix = "check SELinux or AppArmor, and that nothing is tracing Kerf"
	};

	if (!kerf_features_diagnose_yama(1, &refusal)) {
		g_snprintf(refusal.cause, sizeof(refusal.cause), "ptrace is refused: %s",
			   g_strerror(cause));
		if (kerf_features_has_seccomp_filter())
			g_strlcpy(refusal.fix, "start the container with --cap-add SYS_PTRACE",
				  sizeof(refusal.fix));
	}
	return kerf_fail(error, "cannot capture from %s" KERF_CAUSE "%s" KERF_FIX "%s", path,
			 refusal.cause, refusal.fix);
}

/* A tripwire's SIGSTOP that Kerf did not live to take would stop a process for good. */
static void wake(uint32_t pid)
{
	g_autoptr(GArray) children = kerf_process_list_children(pid);

	kill((pid_t)pid, SIGCONT);
	for (guint i = 0; i < children->len; i++)
		wake(g_array_index(children, uint32_t, i));
}

static void wake_program(const void *process)
{
	wake(((const KerfProcess *)process)->pid);
}

static bool start(Run *run, const char *path, GError **error)
{
	g_auto(GStrv) environment = g_get_environ();

	run->process = kerf_process_prepare(path, run->options->command, environment, NULL, error);
	if (!run->process)
		return false;
	if (!kerf_hunt_seize(run->hunt, run->process))
		return fail_ptrace(path, errno, error);
	run->guard = kerf_guard_start(wake_program, run->process);
	kerf_driver_take(run->driver, run->process);
	/* The first stop comes after the exec, and so before any of the program's code. */
	run->hunt->is_counting = !run->options->server->ready && !run->options->delay_ns;
	return kerf_process_release(run->process, error);
}

static char *explain_no_match(const KerfHunt *hunt, const KerfQuarry *quarry)
{
	g_autofree char *hint = kerf_modules_explain_miss(hunt->modules, quarry->site);

	return g_strconcat(
		KERF_CAUSE,
		hint ?: "no function in the program, its libraries or its children has that name",
		NULL);
}

static void warn_of_no_match(const Run *run)
{
	for (guint i = 0; i < run->hunt->quarries->len; i++) {
		const KerfQuarry *quarry = run->hunt->quarries->pdata[i];
		g_autofree char *cause =
			quarry->has_matched ? NULL : explain_no_match(run->hunt, quarry);
		g_autofree char *warning = g_strdup_printf(
			"%s matches no function so far; a later dlopen or exec may bring it%s",
			kerf_site_get_text(quarry->site), cause ?: "");

		if (cause)
			run->options->notes->warn(warning);
	}
}

static uint64_t count_held_bytes(const KerfHunt *hunt)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < hunt->catch_count; i++)
		bytes += hunt->catches[i].state == KERF_CATCH_TAKEN
				 ? 2 * hunt->catches[i].take.resident_bytes
				 : 0;
	return bytes;
}

static void save_taken(Run *run, bool is_over)
{
	g_autoptr(KerfProgress) progress =
		kerf_progress_new("saving codelets", run->hunt->catch_count);

	for (size_t i = 0; i < run->hunt->catch_count && !run->failure; i++) {
		KerfCatch *catch = &run->hunt->catches[i];

		kerf_progress_update(progress, i);
		if (catch->state == KERF_CATCH_TAKEN ||
		    (is_over && catch->state == KERF_CATCH_TIMING))
			kerf_catch_save(run->hunt, catch, run->meta, &run->failure);
	}
}

static void follow(Run *run)
{
	uint64_t room = (uint64_t)sysconf(_SC_PHYS_PAGES) * KERF_ARCH_PAGE_SIZE / MEMORY_SHARE;
	uint64_t began = kerf_monotonic_ns(), stepped = 0, counts_from = UINT64_MAX;
	KerfServerPhase phase = KERF_SERVER_STARTING;
	bool has_warned = false;

	while (phase != KERF_SERVER_DONE && !run->failure && kerf_hunt_step(run->hunt, STEP_NS)) {
		uint64_t now = kerf_monotonic_ns();

		if (now - stepped < STEP_NS / 2)
			continue;
		stepped = now;
		phase = kerf_driver_step(run->driver);
		if (phase == KERF_SERVER_READY)
			counts_from = now + run->options->delay_ns;
		if (!run->hunt->is_counting && now >= counts_from)
			kerf_hunt_start_counting(run->hunt);
		if (!has_warned && now - began > WARNING_AFTER_NS) {
			warn_of_no_match(run);
			has_warned = true;
		}
		if (count_held_bytes(run->hunt) > room)
			save_taken(run, false);
	}
}

static char *explain_miss(const KerfHunt *hunt, const KerfCatch *catch)
{
	const KerfQuarry *quarry = catch->quarry;
	g_autofree char *cause = NULL;

	if (quarry->problem)
		return g_strdup(quarry->problem);
	if (hunt->lacks_breakpoints)
		return g_strdup(
			KERF_CAUSE
			"neither perf_event nor ptrace gives a hardware breakpoint here" KERF_FIX
			"use a machine that has debug registers, and no debugger");
	if (kerf_process_count_interruptions())
		return g_strdup(KERF_CAUSE "Kerf was interrupted before that call came");
	if (!quarry->has_matched) {
		cause = explain_no_match(hunt, quarry);
		return g_strconcat(cause, KERF_FIX "see its functions with: kerf list PROGRAM",
				   NULL);
	}
	cause = catch->wish->thread ? g_strdup_printf("thread %" PRIu64, catch->wish->thread)
				    : g_strdup("any one thread");
	if (!quarry->most_calls)
		return g_strdup_printf(
			KERF_CAUSE
			"it was not called by %s; a call that is inlined does not count" KERF_FIX
			"capture its caller, or see who calls it with: kerf record --trace",
			cause);
	return g_strdup_printf(KERF_CAUSE "the last call by %s was number %s" KERF_FIX
					  "give a lower --call",
			       cause, kerf_format_count(quarry->most_calls).text);
}

static void hunt(Run *run)
{
	sigset_t child, old;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, &old);
	follow(run);
	kerf_hunt_leave(run->hunt);
	kerf_guard_dismiss(&run->guard);
	sigprocmask(SIG_SETMASK, &old, NULL);
	save_taken(run, true);
	for (KerfCatch *catch = run->hunt->catches;
	     catch < run->hunt->catches + run->hunt->catch_count; catch ++) {
		kerf_take_clear(&catch->take);
		if (!catch->wish->is_saved && !catch->wish->miss)
			catch->wish->miss = explain_miss(run->hunt, catch);
	}
}

bool kerf_capture(const KerfCaptureOptions *options, KerfWish *wishes, size_t count,
		  int *exit_status, GError **error)
{
	g_auto(Run) run = { .options = options };
	g_autofree char *path = NULL;

	kerf_process_save_inheritance();
	if (!(run.hunt = kerf_hunt_new(options, wishes, count, error)) ||
	    !(path = kerf_program_find(options->command[0], error)) ||
	    !check_before_running(&run, path, error) ||
	    !(run.driver = kerf_driver_new(options->server, options->notes, error)))
		return false;
	run.meta = kerf_machine_describe_run(options->command);
	if (!start(&run, path, error))
		return false;
	hunt(&run);
	kerf_driver_finish(run.driver, run.failure ? NULL : &run.failure);
	kerf_process_reap(run.process, true);
	*exit_status = run.process->status;
	if (!run.failure)
		return true;
	g_propagate_error(error, g_steal_pointer(&run.failure));
	return false;
}
