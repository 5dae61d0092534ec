#include "codelet/capture/take.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "base/file.h"
#include "base/time.h"
#include "base/units.h"
#include "codelet/capture/log.h"
#include "codelet/capture/ptrace/return.h"
#include "codelet/replay/job.h"
#include "target/attach/remote.h"

#define POLL_NS (20 * KERF_NS_PER_MS)
/* One that has not stopped by then is deep in the kernel, and will stop before it runs again. */
#define SIBLING_PATIENCE_NS (200 * KERF_NS_PER_MS)
#define SIBLING_POLL_US 20
#define FUTEX_PATIENCE_NS (250 * KERF_NS_PER_MS)
#define TIMER_PATIENCE_NS (250 * KERF_NS_PER_MS)
/* Taking this much back from the snapshot costs about 40 ms. */
#define MAX_UNSHARED_BYTES (UINT64_C(48) << 20)
#define SEARCHED_BYTES 65536
#define MAX_VDSO_FUNCTIONS 8

typedef struct {
	uint64_t address;
	uint8_t bytes[KERF_ARCH_CALL_STUB_SIZE];
} Patch;

typedef struct {
	const KerfTakeOptions *options;
	KerfTake *take;
	KerfLog log;
	KerfPuppet thread;
	KerfReturn watch;
	Patch patches[MAX_VDSO_FUNCTIONS];
	KerfSystemCall call; /* the last that it entered */
	bool is_in_call;
	uint64_t began_ns, stopped_ns, cpu_ns;
	uint64_t unawaited_ns; /* when no other process was last waiting for Kerf */
	int held_signal;       /* a timer's, which is blocked until the call is over */
	uint64_t held_at_ns;
} Run;

static bool G_GNUC_PRINTF(2, 3) refuse(Run *run, const char *format, ...)
{
	va_list arguments;

	g_free(run->take->codelet->reason);
	va_start(arguments, format);
	run->take->codelet->reason = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return false;
}

static bool refuse_signal(Run *run, int signal)
{
	return refuse(run, "a signal handler ran during it, for: %s", g_strsignal(signal));
}

static void stop_siblings(const GArray *siblings)
{
	uint64_t deadline = kerf_monotonic_ns() + SIBLING_PATIENCE_NS;

	for (guint i = 0; i < siblings->len; i++)
		ptrace(PTRACE_INTERRUPT, g_array_index(siblings, pid_t, i), NULL, NULL);
	for (guint i = 0; i < siblings->len; i++)
		while (!kerf_stop_is_pending(g_array_index(siblings, pid_t, i)) &&
		       kerf_monotonic_ns() < deadline)
			g_usleep(SIBLING_POLL_US);
}

/* Clocks then go through the log, and a replay needs nothing of this kernel's vdso. */
static void bypass_vdso(Run *run, uint64_t start)
{
	KerfBinary *vdso = run->options->vdso;

	for (unsigned i = 0; vdso && i < MAX_VDSO_FUNCTIONS && kerf_arch_vdso_functions[i].symbol;
	     i++) {
		uint8_t stub[KERF_ARCH_CALL_STUB_SIZE];
		Patch *patch = &run->patches[i];
		KerfFunction function;

		if (!kerf_binary_find_export(vdso, kerf_arch_vdso_functions[i].symbol, &function))
			continue;
		patch->address = start + function.address - kerf_binary_get_info(vdso)->start;
		kerf_arch_encode_call_stub(stub, kerf_arch_vdso_functions[i].call);
		if (kerf_file_read_at(run->log.memory, patch->bytes, sizeof(stub),
				      patch->address) <= 0 ||
		    pwrite(run->log.memory, stub, sizeof(stub), (off_t)patch->address) <= 0)
			patch->address = 0;
	}
}

static void restore_vdso(const Run *run)
{
	for (const Patch *patch = run->patches; patch < run->patches + MAX_VDSO_FUNCTIONS; patch++)
		if (patch->address && pwrite(run->log.memory, patch->bytes, sizeof(patch->bytes),
					     (off_t)patch->address) <= 0)
			return;
}

static void prepare_code(Run *run)
{
	g_autoptr(GArray) maps = kerf_frozen_read_maps(run->thread.tid);
	g_autofree uint8_t *bytes = g_malloc(SEARCHED_BYTES);

	for (guint i = 0; i < maps->len; i++)
		if (g_str_equal(g_array_index(maps, KerfProcMap, i).path, "[vdso]"))
			bypass_vdso(run, g_array_index(maps, KerfProcMap, i).start);
	for (guint i = maps->len; i-- && !run->thread.instruction;) {
		const KerfProcMap *map = &g_array_index(maps, KerfProcMap, i);

		for (uint64_t at = map->start;
		     map->is_code && at < map->end && !run->thread.instruction;
		     at += SEARCHED_BYTES) {
			ssize_t size = pread(run->log.memory, bytes,
					     MIN(map->end - at, SEARCHED_BYTES), (off_t)at);

			run->thread.instruction = kerf_arch_find_call_instruction(
				(KerfCode){ bytes, at, MAX(size, 0) });
		}
	}
}

static void find_rseq(pid_t tid, struct kerf_wire_range *range)
{
	struct __ptrace_rseq_configuration rseq;

	if (ptrace(PTRACE_GET_RSEQ_CONFIGURATION, tid, sizeof(rseq), &rseq) > 0)
		*range = (struct kerf_wire_range){ rseq.rseq_abi_pointer,
						   rseq.rseq_abi_pointer + rseq.rseq_abi_size };
}

static bool take_snapshot(Run *run, KerfFrozen **snapshot, struct kerf_arch_context *context)
{
	KerfPuppet *thread = &run->thread;
	int cause;

	if (!kerf_puppet_take(thread) ||
	    !kerf_arch_context_read(thread->tid, &thread->state, context))
		return refuse(run, KERF_ENDED_REASON);
	if (!run->log.brk)
		run->log.brk = kerf_puppet_call(thread, SYS_brk, 0);
	*snapshot = kerf_frozen_take(thread, run->log.memory);
	cause = errno;
	kerf_puppet_release(thread);
	return *snapshot ||
	       refuse(run, "the program cannot be forked for a snapshot: %s", g_strerror(cause));
}

static bool begin(Run *run)
{
	pid_t tid = run->thread.tid;
	g_autofree char *memory = g_strdup_printf("/proc/%d/mem", tid);
	g_autofree char *status = kerf_proc_read(tid, tid, "status");
	KerfTake *take = run->take;

	if (kerf_remote_count_filters(tid) > kerf_remote_count_filters(getpid()))
		return refuse(run, "the program has confined itself with seccomp, which may forbid "
				   "a snapshot");
	run->log.memory = open(memory, O_RDWR | O_CLOEXEC);
	if (run->log.memory < 0)
		return refuse(run, "the program's memory cannot be read: %s", g_strerror(errno));
	stop_siblings(run->options->siblings);
	prepare_code(run);
	if (!run->thread.instruction)
		return refuse(run, "the program's code cannot be read");
	find_rseq(tid, &take->codelet->masks[KERF_MASK_RSEQ]);
	if (!take_snapshot(run, &take->before, &take->codelet->context))
		return false;
	take->resident_bytes = kerf_proc_get_number(status, "RssAnon") << 10;
	take->has_own_pages = run->options->is_timed && take->resident_bytes <= MAX_UNSHARED_BYTES;
	if (take->has_own_pages)
		kerf_frozen_unshare(take->before, run->log.memory);
	run->began_ns = kerf_monotonic_ns();
	return kerf_return_watch(&run->watch, tid) ||
	       refuse(run, "this machine has no hardware watchpoint for its return");
}

/* The CPU time since the last stop, less what this one cost. */
static uint64_t take_time(Run *run, uint64_t stop_ns)
{
	uint64_t before_ns = run->cpu_ns;

	run->cpu_ns = kerf_stop_read_cpu_ns(run->thread.tid);
	return run->cpu_ns > before_ns + stop_ns ? run->cpu_ns - before_ns - stop_ns : 0;
}

static bool is_of_vdso(uint32_t number)
{
	for (const KerfVdsoFunction *function = kerf_arch_vdso_functions; function->symbol;
	     function++)
		if (function->call == number)
			return true;
	return false;
}

/* The kernel restarts a call only on its way out of a signal or an interruption. */
static bool restart_wait(pid_t tid)
{
	return kerf_stop_hide_interruption(tid) && ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0;
}

static bool follow_system_call(Run *run)
{
	uint64_t ns = take_time(run, run->thread.stop_ns);
	KerfThreadState state;
	KerfSystemCall call;

	if (!kerf_arch_state_read(run->thread.tid, &state))
		return refuse(run, KERF_ENDED_REASON);
	call = kerf_arch_state_get_call(&state);
	run->is_in_call = !run->is_in_call;
	if (run->is_in_call) {
		run->take->cpu_ns += ns;
		if (call.number != SYS_restart_syscall)
			run->call = call;
		/* These would show that it is held. */
		if (run->held_signal &&
		    (call.number == SYS_rt_sigprocmask || call.number == SYS_rt_sigpending ||
		     call.number == SYS_rt_sigaction))
			return refuse_signal(run, run->held_signal);
		return !(run->take->codelet->reason = kerf_log_refuse(&run->call));
	}
	run->call.result = call.result;
	if (call.result == -EINTR && restart_wait(run->thread.tid))
		return true;
	if (kerf_arch_call_restarts(call.result))
		return true;
	if (kerf_log_add(&run->log, &run->call))
		run->take->cpu_ns += ns;
	else if (!is_of_vdso(run->call.number))
		run->take->served_ns += ns;
	return !run->log.is_full || refuse(run, "its system calls move more than %s",
					   kerf_format_bytes(KERF_CODELET_MAX_LOG_BYTES).text);
}

static bool has_handler(pid_t tid, int signal)
{
	g_autofree char *status = kerf_proc_read(tid, tid, "status");
	const char *line = status ? strstr(status, "\nSigCgt:") : NULL;

	return line && g_ascii_strtoull(strchr(line, ':') + 1, NULL, 16) >> (signal - 1) & 1;
}

/* A fast timer always fires during the snapshot. The kernel queues a signal again if it is blocked.
 */
static bool hold_timer_signal(Run *run, const KerfStop *stop)
{
	bool is_of_itimer =
		stop->signal == SIGALRM || stop->signal == SIGVTALRM || stop->signal == SIGPROF;
	siginfo_t signal;

	if (run->held_signal || ptrace(PTRACE_GETSIGINFO, stop->tid, NULL, &signal) < 0 ||
	    !(signal.si_code == SI_TIMER || (is_of_itimer && signal.si_code == SI_KERNEL)))
		return false;
	run->held_signal = stop->signal;
	run->held_at_ns = run->stopped_ns;
	return kerf_stop_set_blocked(stop->tid, stop->signal, true);
}

static bool has_patience(Run *run)
{
	uint64_t now = kerf_monotonic_ns();
	bool has_siblings = run->options->siblings->len;
	g_autofree char *name = NULL;

	if (run->held_signal && now - run->held_at_ns > TIMER_PATIENCE_NS)
		return refuse_signal(run, run->held_signal);
	if (has_siblings && run->is_in_call && run->call.number == SYS_futex &&
	    now - run->stopped_ns > FUTEX_PATIENCE_NS)
		return refuse(run, "it waits for another thread");
	/* Another process may be what it waits for, and that may be waiting for Kerf. */
	if (!has_siblings && !kerf_stop_is_pending(0))
		run->unawaited_ns = now;
	if (now == run->unawaited_ns || now - run->unawaited_ns < run->options->timeout_ns)
		return true;
	if (!has_siblings)
		return refuse(run,
			      "it timed out after %s with another process stopped, and may wait "
			      "for it (--timeout allows more)",
			      kerf_format_duration((double)run->options->timeout_ns).text);
	name = run->is_in_call ? kerf_arch_name_call(run->call.number) : NULL;
	return refuse(
		run,
		"it timed out after %s with the other threads stopped, and may wait for another "
		"thread%s%s (--timeout allows more)",
		kerf_format_duration((double)run->options->timeout_ns).text,
		name ? " in " : " by spinning", name ?: "");
}

/* Returns whether to go on. */
static bool follow_stop(Run *run, const KerfStop *stop)
{
	if (stop->kind == KERF_STOP_GONE)
		return refuse(run, KERF_ENDED_REASON);
	run->stopped_ns = kerf_monotonic_ns();
	if (stop->kind == KERF_STOP_SYSTEM_CALL)
		return follow_system_call(run) && has_patience(run);
	run->take->cpu_ns += take_time(run, run->options->stop_ns);
	if (stop->signal && has_handler(stop->tid, stop->signal) && !hold_timer_signal(run, stop))
		return refuse_signal(run, stop->signal);
	if (stop->kind != KERF_STOP_TRIPPED)
		return true;
	run->options->note(stop, run->options->data);
	switch (kerf_return_check(&run->watch, stop)) {
	case KERF_RETURN_SKIPPED:
		return refuse(run, "it never returns: an exception or longjmp leaves it");
	case KERF_RETURN_DONE:
		return false;
	default:
		return true;
	}
}

static bool is_at_door(const Run *run, const KerfStop *stop)
{
	for (unsigned slot = 0; slot < KERF_ARCH_WATCHPOINTS; slot++)
		if (run->options->doors[slot] && stop->slots >> slot & 1)
			return true;
	return false;
}

static void watch_doors(const Run *run, bool watches)
{
	for (unsigned slot = 0; slot < KERF_ARCH_WATCHPOINTS; slot++) {
		if (run->options->doors[slot] && watches)
			kerf_arch_watch(run->thread.tid, slot, run->options->doors[slot], false);
		else if (run->options->doors[slot])
			kerf_arch_unwatch(run->thread.tid, slot);
	}
}

/* The team runs as it would without Kerf, and nothing more is logged. */
static KerfStop follow_team(Run *run, KerfStop stop)
{
	const KerfTakeOptions *options = run->options;
	g_autofree char *status = NULL;

	restore_vdso(run);
	memset(run->patches, 0, sizeof(run->patches));
	watch_doors(run, false);
	do {
		kerf_stop_resume(&stop, false);
		while ((stop = kerf_stop_await(0, POLL_NS)).tid != options->tid) {
			if (!stop.kind && kerf_stop_is_pending(options->tid))
				stop = kerf_stop_await(options->tid, 0);
			if (stop.tid == options->tid)
				break;
			options->serve(stop, options->data);
		}
	} while (!stop.kind || follow_stop(run, &stop));
	status = kerf_proc_read(options->tid, options->tid, "status");
	run->take->codelet->threads =
		CLAMP(kerf_proc_get_number(status, "Threads"), 1, KERF_MAX_TEAM);
	return stop;
}

static KerfStop follow(Run *run, KerfStop stop)
{
	run->cpu_ns = kerf_stop_read_cpu_ns(stop.tid);
	run->stopped_ns = run->unawaited_ns = run->began_ns;
	watch_doors(run, true);
	kerf_stop_keep_quiet();
	do {
		if (run->options->is_at_door || is_at_door(run, &stop))
			return follow_team(run, stop);
		kerf_stop_resume(&stop, true);
		while (!(stop = kerf_stop_await(stop.tid, POLL_NS)).kind) {
			if (has_patience(run))
				continue;
			ptrace(PTRACE_INTERRUPT, stop.tid, NULL, NULL);
			stop = kerf_stop_await(stop.tid,
					       run->options->timeout_ns + KERF_NS_PER_SECOND);
			if (stop.kind == KERF_STOP_SYSTEM_CALL)
				restart_wait(stop.tid);
			return stop;
		}
	} while (follow_stop(run, &stop));
	return stop;
}

static uint64_t count_faults(pid_t tid)
{
	g_autofree char *status = kerf_proc_read(tid, tid, "stat");
	const char *name_end = status ? strrchr(status, ')') : NULL;
	uint64_t faults = 0;

	return name_end && sscanf(name_end, ") %*c %*d %*d %*d %*d %*d %*u %" SCNu64, &faults) == 1
		       ? faults
		       : 0;
}

KerfStop kerf_take_call(const KerfTakeOptions *options, KerfTake *take)
{
	KerfCodelet *codelet = take->codelet;
	KerfStop stop = { .kind = KERF_STOP_PLAIN, .tid = options->tid };
	struct kerf_arch_context after = { 0 };
	Run run = {
		.options = options,
		.take = take,
		.log = { .codelet = codelet, .memory = -1 },
		.thread = { .tid = options->tid, .is_timed = true },
	};

	kerf_stop_tie_to_kerf(options->tid, true);
	if (begin(&run)) {
		uint64_t faults = count_faults(options->tid);

		stop = follow(&run, stop);
		take->faults = count_faults(options->tid) - faults;
	}
	kerf_return_unwatch(&run.watch, options->tid);
	watch_doors(&run, false);
	if (!codelet->reason && take_snapshot(&run, &take->after, &after))
		codelet->outcome = kerf_arch_get_outcome(&after);
	/* Its end makes any step fail, or leaves a snapshot incomplete. */
	if (stop.kind && !kerf_arch_state_read(options->tid, &run.thread.state))
		refuse(&run, KERF_ENDED_REASON);
	if (run.held_signal)
		kerf_stop_set_blocked(options->tid, run.held_signal, false);
	restore_vdso(&run);
	close(run.log.memory);
	kerf_stop_tie_to_kerf(options->tid, false);
	kerf_ranges_merge(codelet->remapped);
	return stop;
}

void kerf_take_clear(KerfTake *take)
{
	g_clear_pointer(&take->codelet, kerf_codelet_free);
	g_clear_pointer(&take->before, kerf_frozen_free);
	g_clear_pointer(&take->after, kerf_frozen_free);
}
