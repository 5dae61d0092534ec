#include "target/attach/restore.h"

#include <errno.h>

#include "base/error.h"
#include "base/time.h"
#include "target/attach/checks.h"
#include "target/attach/patches.h"

#define PATIENCE_NS (KERF_ATTACH_PATIENCE_SECONDS * KERF_NS_PER_SECOND)
#define NUDGE_US 50
#define NUDGES_PER_STOP 20
#define BREATH_US 20000
#define LAST_BREATHS 5

/* Lets those go that are still in Kerf's code, which they soon leave. Returns whether any was. */
static bool release_busy(const KerfBorrower *borrower, bool *is_suspended)
{
	GPtrArray *threads = borrower->tracer->threads;
	bool was_busy = false;

	for (guint i = threads->len; i--;) {
		KerfTracee *tracee = threads->pdata[i];

		*is_suspended |= tracee->is_suspended;
		if (tracee->is_checked ||
		    (tracee->is_checked = kerf_patches_bring_back(borrower->image, tracee)))
			continue;
		was_busy = true;
		kerf_tracer_release(borrower->tracer, tracee);
	}
	return was_busy;
}

static void cut_off_threads(const KerfBorrower *borrower)
{
	const KerfRemote *remote = borrower->image->remote;
	const struct kerf_wire_control *control = &borrower->image->control;

	for (guint i = 0; i < borrower->tracer->threads->len; i++) {
		const KerfTracee *tracee = borrower->tracer->threads->pdata[i];
		uint64_t pointer = kerf_arch_state_get_thread_pointer(&tracee->state);

		if (pointer && kerf_tracee_runs_code(tracee))
			kerf_remote_write(remote, pointer + control->writer_offset,
					  &control->no_writer, sizeof(uint64_t));
	}
	kerf_remote_write(remote, control->session_in_use, &control->closed_session,
			  sizeof(uint64_t));
}

static bool call(const KerfBorrower *borrower, KerfTracee *tracee, uint64_t function,
		 GError **error)
{
	int64_t result;

	return kerf_borrow_call(borrower, tracee, (KerfArchCall){ .function = function }, &result,
				error);
}

static bool leave(const KerfBorrower *borrower, KerfTracee *tracee, GError **error)
{
	const KerfImage *image = borrower->image;

	cut_off_threads(borrower);
	if (kerf_remote_count_filters(image->remote->pid) > image->remote->seccomp_filters)
		return kerf_attach_fail(image->remote->pid, error,
					"it has confined itself with seccomp" KERF_FIX
					"restart the program");
	/* A timer's signal would fail the system calls that the stop has interrupted. */
	if (image->control.has_timers && !call(borrower, tracee, image->control.stop_timers, error))
		return false;
	kerf_tracer_release_others(borrower->tracer, tracee);
	return call(borrower, tracee, image->control.leave, error);
}

/* With all threads stopped. A thread that was let go may have patched a new library meanwhile. */
static bool restore_code(const KerfBorrower *borrower, GError **error)
{
	if (!kerf_tracer_stop_all(borrower->tracer, error))
		return false;
	kerf_image_read_runtime(borrower->image);
	return kerf_patches_revert(borrower->image) ||
	       kerf_attach_fail(borrower->tracer->pid, error,
				"cannot write to its code: %s" KERF_FIX "restart the program",
				g_strerror(errno));
}

static KerfRestored restore(const KerfBorrower *borrower, GError **error)
{
	uint64_t deadline = kerf_monotonic_ns() + PATIENCE_NS;
	KerfRestored restored = KERF_RESTORED_NOTHING;
	bool is_suspended = false;

	for (unsigned round = 0; !is_suspended && kerf_monotonic_ns() < deadline; round++) {
		KerfTracee *helper;

		if (round % NUDGES_PER_STOP == 0) {
			kerf_tracer_release_others(borrower->tracer, NULL);
			if (round)
				g_usleep(BREATH_US);
			kerf_image_read_mappings(borrower->image);
		}
		if (!restore_code(borrower, error))
			return restored;
		restored = KERF_RESTORED_CODE;
		if (!borrower->image->control.session)
			return KERF_RESTORED_ALL;
		if (release_busy(borrower, &is_suspended))
			g_usleep(NUDGE_US);
		else if ((helper = kerf_borrow_held(borrower)))
			return leave(borrower, helper, error) ? KERF_RESTORED_ALL : restored;
	}
	kerf_attach_fail(borrower->tracer->pid, error, "%s" KERF_FIX "try again later",
			 is_suspended ? "it is stopped"
				      : "a thread stays inside Kerf's hooks or a signal handler");
	return restored;
}

/* At an exec or an exit, the threads end a little before their memory does. */
static bool is_going(const KerfRemote *remote)
{
	for (int i = 0; i < LAST_BREATHS && !kerf_remote_is_gone(remote); i++)
		g_usleep(BREATH_US);
	return kerf_remote_is_gone(remote);
}

KerfRestored kerf_restore(const KerfBorrower *borrower, GError **error)
{
	const KerfRemote *remote = borrower->image->remote;
	KerfRestored restored;

	if (!kerf_remote_read_control(remote).session)
		return KERF_RESTORED_ALL;
	restored = restore(borrower, error);
	kerf_tracer_release_others(borrower->tracer, NULL);
	if (restored != KERF_RESTORED_ALL && is_going(remote)) {
		g_clear_error(error);
		return KERF_RESTORED_ALL;
	}
	return restored;
}
