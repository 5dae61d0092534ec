#include "target/attach/borrow.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>

#include "base/error.h"
#include "base/time.h"
#include "target/attach/checks.h"
#include "target/attach/locks.h"
#include "target/proc.h"
#include "target/run/process.h"

#define PATIENCE_NS (KERF_ATTACH_PATIENCE_SECONDS * KERF_NS_PER_SECOND)
#define RETRY_US 300
#define LOOK_INTERVAL_NS (30 * KERF_NS_PER_MS)
#define MAX_FRAME_BYTES 4096 /* with the largest vector registers but tiles */

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))
/* A fault that is blocked kills; and setuid holds a lock of dlopen's until all threads answer 33.
 */
#define NEVER_BLOCKED                                                                              \
	(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) |      \
	 SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(33))

/* For a process that has ended or run another program. Returns false. */
static bool fail_gone(const KerfBorrower *borrower, GError **error)
{
	return kerf_attach_fail(borrower->tracer->pid, error,
				"it has just ended, or run another program" KERF_FIX
				"attach once it has settled");
}

/* A stack that is newer than the image's mappings is a thread's that has just started. */
static bool has_room_for_frame(const KerfImage *image, const KerfTracee *tracee)
{
	uint64_t sp = kerf_arch_state_get_registers(&tracee->state).value[KERF_ARCH_SP];

	for (guint i = 0; i < image->maps->len; i++) {
		const KerfProcMap *map = &g_array_index(image->maps, KerfProcMap, i);

		if (sp > map->start && sp <= map->end)
			return map->is_writable && sp - map->start >= MAX_FRAME_BYTES;
	}
	return false;
}

static bool can_call(const KerfImage *image, const KerfTracee *tracee)
{
	return !tracee->is_suspended && kerf_arch_state_get_thread_pointer(&tracee->state) &&
	       has_room_for_frame(image, tracee);
}

/* @found gets NULL if no thread will do just now. */
static bool try_threads(const KerfBorrower *borrower, const KerfLocks *locks, KerfTracee **found,
			GError **error)
{
	g_autoptr(GArray) tids = kerf_process_list_threads(borrower->tracer->pid);

	for (guint i = 0; i < tids->len; i++) {
		if (!kerf_tracer_stop(borrower->tracer, g_array_index(tids, uint32_t, i), found,
				      error))
			return false;
		if (*found && can_call(borrower->image, *found) &&
		    kerf_locks_are_free(locks, &(*found)->state) &&
		    !kerf_image_has_changed(borrower->image))
			return true;
		if (*found)
			kerf_tracer_release(borrower->tracer, g_steal_pointer(found));
	}
	return true;
}

static bool look_for_thread(const KerfBorrower *borrower, KerfTracee **found, GError **error)
{
	KerfImage *image = borrower->image;
	g_autoptr(KerfLocks) locks = NULL;

	kerf_image_read_mappings(image);
	kerf_image_read_runtime(image);
	locks = kerf_locks_new(image);
	for (uint64_t until = kerf_monotonic_ns() + LOOK_INTERVAL_NS;
	     !*found && kerf_monotonic_ns() < until;) {
		/* A program that is only starting may have no libc yet. */
		if (kerf_image_find_module(image, "libc.so.6") &&
		    !try_threads(borrower, locks, found, error))
			return false;
		if (kerf_remote_is_gone(image->remote))
			return fail_gone(borrower, error);
		if (!*found)
			g_usleep(RETRY_US);
	}
	return true;
}

KerfTracee *kerf_borrow_unlocked(const KerfBorrower *borrower, GError **error)
{
	uint64_t deadline = kerf_monotonic_ns() + PATIENCE_NS;
	KerfTracee *found = NULL;

	while (!found && kerf_monotonic_ns() < deadline)
		if (!look_for_thread(borrower, &found, error))
			return NULL;
	if (!found && !kerf_image_find_module(borrower->image, "libc.so.6"))
		kerf_attach_fail(borrower->tracer->pid, error,
				 "it has no glibc that Kerf can read, as after an upgrade or in "
				 "a container" KERF_FIX
				 "restart the program, or run Kerf in there");
	else if (!found)
		kerf_attach_fail(borrower->tracer->pid, error,
				 "for %d s each of its threads was in the allocator, the loader or "
				 "a signal handler, where it cannot load Kerf's runtime" KERF_FIX
				 "try again, or start it under Kerf",
				 KERF_ATTACH_PATIENCE_SECONDS);
	return found;
}

/* A signal stack may be too small for another frame. */
static bool is_in_handler(const KerfImage *image, const KerfTracee *tracee)
{
	g_autoptr(GArray) frames = kerf_image_walk(image, &tracee->state);

	for (guint i = 0; i < frames->len; i++)
		if (g_array_index(frames, KerfCodeFrame, i).saved_at)
			return true;
	return false;
}

KerfTracee *kerf_borrow_held(const KerfBorrower *borrower)
{
	const GPtrArray *threads = borrower->tracer->threads;

	for (guint i = 0; i < threads->len; i++)
		if (can_call(borrower->image, threads->pdata[i]) &&
		    !is_in_handler(borrower->image, threads->pdata[i]))
			return threads->pdata[i];
	return NULL;
}

/* The unused end of some module's last page of code, or 0. */
static uint64_t find_padding(const KerfImage *image, size_t size)
{
	/* These are never unloaded. */
	for (guint i = image->mappings->len; i--;) {
		const KerfMapping *mapping = &g_array_index(image->mappings, KerfMapping, i);
		const KerfBinaryInfo *info = kerf_binary_get_info(mapping->module->binary);
		uint64_t code_end = mapping->bias + info->code_end;

		if ((info->has_interpreter || g_str_has_prefix(info->name, "ld-linux")) &&
		    code_end > mapping->start && code_end + size <= mapping->end)
			return mapping->end - size;
	}
	return 0;
}

static bool await_result(const KerfBorrower *borrower, KerfTracee *tracee, const KerfArchCall *call,
			 int64_t *result)
{
	uint64_t deadline = kerf_monotonic_ns() + PATIENCE_NS;

	kerf_tracee_run_to_syscall(tracee);
	for (uint64_t now; (now = kerf_monotonic_ns()) < deadline;) {
		uint32_t rung = *borrower->tracer->doorbell;

		kerf_link_serve(borrower->link);
		deadline += kerf_monotonic_ns() - now;
		if (!kerf_tracee_poll(tracee)) {
			kerf_futex_wait(borrower->tracer->doorbell, rung, KERF_NS_PER_MS);
			continue;
		}
		if (tracee->phase == KERF_TRACEE_GONE)
			return false;
		if (tracee->phase == KERF_TRACEE_AT_SYSCALL &&
		    kerf_arch_call_intercept(call, &tracee->state, result))
			return kerf_arch_state_write((pid_t)tracee->tid, &tracee->state);
		kerf_tracee_run_to_syscall(tracee);
	}
	return false;
}

static bool set_signal_mask(const KerfTracee *tracee, uint64_t mask)
{
	return ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof(mask), &mask) == 0;
}

/* The registers come first here and last in end(), since they are what leads through the frame. */
static bool begin(const KerfRemote *remote, const KerfTracee *tracee, KerfArchCall *call,
		  GBytes *vectors)
{
	KerfThreadState start = tracee->state;
	g_autoptr(GBytes) stack = NULL;

	if (ptrace(PTRACE_GETSIGMASK, tracee->tid, sizeof(uint64_t), &call->signal_mask) < 0)
		return false;
	stack = kerf_arch_call_prepare(call, &start, vectors);
	return kerf_remote_write(remote, kerf_arch_state_get_registers(&start).value[KERF_ARCH_SP],
				 g_bytes_get_data(stack, NULL), g_bytes_get_size(stack)) &&
	       kerf_arch_state_write((pid_t)tracee->tid, &start) &&
	       set_signal_mask(tracee, call->signal_mask | ~NEVER_BLOCKED);
}

/* Unlike the frame, this lets the kernel resume a sleep for just the time that is left. */
static bool end(KerfTracee *tracee, const KerfThreadState *state, GBytes *vectors, uint64_t mask)
{
	tracee->state = *state;
	return kerf_arch_vectors_write((pid_t)tracee->tid, vectors) &&
	       set_signal_mask(tracee, mask) && kerf_arch_state_write((pid_t)tracee->tid, state);
}

static bool fail_call(const KerfBorrower *borrower, const KerfTracee *tracee, bool timed_out,
		      GError **error)
{
	int cause = errno;

	if (tracee->phase == KERF_TRACEE_GONE || (!timed_out && cause == ESRCH) ||
	    kerf_remote_is_gone(borrower->image->remote))
		return fail_gone(borrower, error);
	if (!timed_out)
		return kerf_attach_fail(borrower->tracer->pid, error,
					"cannot make its thread %u call a function: %s" KERF_FIX
					"start it under Kerf",
					tracee->tid, g_strerror(cause));
	return kerf_attach_fail(
		borrower->tracer->pid, error,
		"its thread %u still waits after %d s, as for the loader's lock; it "
		"will go on by itself once it has that" KERF_FIX "try again later",
		tracee->tid, KERF_ATTACH_PATIENCE_SECONDS);
}

bool kerf_borrow_call(const KerfBorrower *borrower, KerfTracee *tracee, KerfArchCall call,
		      int64_t *result, GError **error)
{
	const KerfImage *image = borrower->image;
	g_autoptr(GBytes) vectors = kerf_arch_vectors_read((pid_t)tracee->tid);
	KerfThreadState state = tracee->state;
	size_t size;
	const uint8_t *trampoline = kerf_arch_get_trampoline(&size);
	g_autofree uint8_t *padding = g_malloc(size);
	bool has_returned;

	call.trampoline = find_padding(image, size);
	call.errno_location = kerf_mapping_find_export(kerf_image_find_module(image, "libc.so.6"),
						       "__errno_location");
	errno = ENOEXEC;
	if (!vectors || !call.trampoline || !call.errno_location || !call.function ||
	    !kerf_remote_read(image->remote, call.trampoline, padding, size) ||
	    !kerf_remote_write(image->remote, call.trampoline, trampoline, size) ||
	    !begin(image->remote, tracee, &call, vectors))
		return fail_call(borrower, tracee, false, error);
	has_returned = await_result(borrower, tracee, &call, result);
	if (!kerf_tracer_interrupt(borrower->tracer, tracee) || !has_returned)
		return fail_call(borrower, tracee, true, error);
	if (!end(tracee, &state, vectors, call.signal_mask))
		return fail_call(borrower, tracee, false, error);
	kerf_remote_write(image->remote, call.trampoline, padding, size);
	return true;
}
