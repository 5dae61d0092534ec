#include "target/attach/attach.h"

#include <dlfcn.h>
#include <errno.h>

#include "base/error.h"
#include "base/time.h"
#include "target/attach/checks.h"
#include "target/attach/patches.h"
#include "target/attach/restore.h"
#include "target/proc.h"

#define PATIENCE_NS (KERF_ATTACH_PATIENCE_SECONDS * KERF_NS_PER_SECOND)
#define RETRY_US 1000
#define MAX_MESSAGE_BYTES 512

typedef enum {
	FAILED,
	TRY_AGAIN,
	DONE,
} Outcome;

KerfAttachment *kerf_attachment_new(KerfRemote *remote, KerfLink *link)
{
	KerfAttachment *attachment = g_new0(KerfAttachment, 1);

	attachment->image = (KerfImage){ .remote = remote, .modules = link->modules };
	attachment->link = link;
	return attachment;
}

void kerf_attachment_free(KerfAttachment *attachment)
{
	if (!attachment)
		return;
	kerf_detach(attachment);
	kerf_image_clear(&attachment->image);
	kerf_remote_free(attachment->image.remote);
	g_free(attachment);
}

static uint64_t find_in_libc(const KerfImage *image, const char *symbol)
{
	return kerf_mapping_find_export(kerf_image_find_module(image, "libc.so.6"), symbol);
}

/* Asking also clears the error, which the program must not find. */
static bool fail_to_load(const KerfBorrower *borrower, KerfTracee *tracee, GError **error)
{
	const KerfRemote *remote = borrower->image->remote;
	KerfArchCall call = { .function = find_in_libc(borrower->image, "dlerror") };
	char message[MAX_MESSAGE_BYTES] = "dlopen failed";
	int64_t address = 0;

	if (call.function && !kerf_borrow_call(borrower, tracee, call, &address, error))
		return false;
	for (size_t i = 0; address > 0 && i + 1 < sizeof(message); i++)
		if (!kerf_remote_read(remote, address + i, &message[i], 1) || !message[i])
			break;
	return kerf_attach_fail(remote->pid, error,
				"it cannot load Kerf's runtime: %s" KERF_FIX
				"install Kerf where the process can read it, and check its limits",
				message);
}

static bool load_runtime(const KerfBorrower *borrower, GError **error)
{
	KerfImage *image = borrower->image;
	const char *path = kerf_modules_get_runtime(image->modules)->path;
	KerfArchCall call = { .data = path,
			      .data_size = strlen(path) + 1,
			      .arguments[1] = RTLD_NOW };
	KerfTracee *tracee = kerf_borrow_unlocked(borrower, error);
	int64_t handle;

	if (!tracee)
		return false;
	/* Before glibc 2.34, dlopen is in a library that the program may not have. */
	call.function = find_in_libc(image, "dlopen");
	if (!call.function)
		call.function = find_in_libc(image, "__libc_dlopen_mode");
	if (!kerf_borrow_call(borrower, tracee, call, &handle, error))
		return false;
	if (handle <= 0)
		return fail_to_load(borrower, tracee, error);
	kerf_tracer_release(borrower->tracer, tracee);
	return kerf_remote_find_runtime(image->remote, error);
}

static struct kerf_wire_invitation make_invitation(const KerfAttachment *attachment)
{
	const KerfSession *session = attachment->link->session;
	g_auto(GStrv) command = kerf_proc_read_command(attachment->image.remote->pid);
	struct kerf_wire_invitation invitation = { session->segment, session->shared->token, "" };

	/* A server may have added its address to its name. */
	g_strlcpy(invitation.program_name, command[0], sizeof(invitation.program_name));
	invitation.program_name[strcspn(invitation.program_name, " ")] = '\0';
	return invitation;
}

/* Plans are kept, so making them now spares the borrowed thread the wait. */
static void plan_ahead(const KerfAttachment *attachment, const char *program_name)
{
	const KerfImage *image = &attachment->image;
	g_autofree char *directory = kerf_proc_find_directory(image->remote->pid);
	g_autofree char *exe = g_build_filename(directory, "exe", NULL);
	g_autofree char *path = g_file_read_link(exe, NULL);
	g_autofree char *name = g_path_get_basename(program_name);
	KerfModule *program =
		path ? kerf_modules_open(image->modules, path, image->remote->pid, 0) : NULL;
	KerfPlanner *planner = attachment->link->planner;

	if (!program || !program->binary || !kerf_binary_get_info(program->binary)->has_interpreter)
		return;
	kerf_planner_plan(planner, program, name, program);
	for (guint i = 0; i < image->mappings->len; i++) {
		KerfModule *module = g_array_index(image->mappings, KerfMapping, i).module;

		if (module != program && !module->is_runtime && module->path[0] == '/')
			kerf_planner_plan(planner, module, module->name, program);
	}
}

static Outcome join(const KerfBorrower *borrower, const struct kerf_wire_invitation *invitation,
		    GError **error)
{
	KerfTracee *tracee = kerf_borrow_unlocked(borrower, error);
	KerfArchCall call = { .function = borrower->image->control.join,
			      .data = invitation,
			      .data_size = sizeof(*invitation) };
	int64_t result;

	if (!tracee || !kerf_borrow_call(borrower, tracee, call, &result, error))
		return FAILED;
	kerf_tracer_release(borrower->tracer, tracee);
	if (!result || result == -EBUSY)
		return result ? TRY_AGAIN : DONE;
	kerf_attach_fail(borrower->tracer->pid, error,
			 "it cannot map Kerf's buffers: %s" KERF_FIX
			 "raise its limits on address space and locked memory with prlimit",
			 g_strerror((int)-result));
	return FAILED;
}

static Outcome start_timers(const KerfBorrower *borrower, GError **error)
{
	const GPtrArray *held = borrower->tracer->threads;
	KerfTracee *helper = kerf_borrow_held(borrower);
	g_autofree struct kerf_wire_thread *threads = g_new(struct kerf_wire_thread, held->len);
	KerfArchCall call = { .function = borrower->image->control.start_timers };
	uint64_t count = 0, offset;
	guint first;
	int64_t result;

	if (!helper)
		return TRY_AGAIN;
	/* The helper's own timer comes last, so that it does not fire on this work. */
	g_ptr_array_find(borrower->tracer->threads, helper, &first);
	for (guint i = 1; i <= held->len; i++) {
		const KerfTracee *tracee = held->pdata[(first + i) % held->len];
		uint64_t pointer = kerf_arch_state_get_thread_pointer(&tracee->state);

		if (pointer && kerf_tracee_runs_code(tracee))
			threads[count++] = (struct kerf_wire_thread){ tracee->tid, pointer };
	}
	offset = kerf_session_copy(borrower->link->session, threads, count * sizeof(*threads));
	call.arguments[0] = borrower->image->control.session + offset;
	call.arguments[1] = offset ? count : 0;
	return kerf_borrow_call(borrower, helper, call, &result, error) ? DONE : FAILED;
}

static Outcome patch_stopped(const KerfBorrower *borrower, GError **error)
{
	KerfImage *image = borrower->image;
	const GPtrArray *threads = borrower->tracer->threads;
	Outcome outcome = DONE;
	unsigned skipped;

	/* Until the loader is hooked, the runtime does not notice libraries come and go. */
	if (kerf_remote_is_gone(image->remote) || kerf_image_has_changed(image))
		return TRY_AGAIN;
	for (guint i = 0; i < threads->len; i++)
		if (!kerf_patches_make_way(image, threads->pdata[i]))
			return TRY_AGAIN;
	if (borrower->link->sends_unwind_tables)
		outcome = start_timers(borrower, error);
	if (outcome != DONE)
		return outcome;
	if (!kerf_patches_apply(image, &skipped)) {
		kerf_attach_fail(image->remote->pid, error,
				 "cannot write to its code: %s" KERF_FIX "start it under Kerf",
				 g_strerror(errno));
		return FAILED;
	}
	if (skipped)
		kerf_notes_warn(borrower->link->notes,
				"%u functions are not traced: their code in memory is not the "
				"file's, as under a debugger",
				skipped);
	return DONE;
}

static Outcome patch(KerfAttachment *attachment, const KerfBorrower *borrower, GError **error)
{
	uint64_t start;
	Outcome outcome;

	kerf_image_read_runtime(borrower->image);
	start = kerf_monotonic_ns();
	outcome = kerf_tracer_stop_all(borrower->tracer, error) ? patch_stopped(borrower, error)
								: FAILED;
	attachment->thread_count = borrower->tracer->threads->len;
	kerf_tracer_release_others(borrower->tracer, NULL);
	/* Nothing is patched then, and detaching would wait for the same thread again. */
	if (outcome == FAILED && borrower->tracer->threads->len)
		attachment->has_joined = false;
	attachment->stopped_ns += kerf_monotonic_ns() - start;
	return outcome;
}

static KerfTracer *make_tracer(const KerfAttachment *attachment)
{
	return kerf_tracer_new(attachment->image.remote->pid,
			       &attachment->link->session->shared->doorbell);
}

bool kerf_attach(KerfAttachment *attachment, GError **error)
{
	g_autoptr(KerfTracer) tracer = make_tracer(attachment);
	KerfBorrower borrower = { &attachment->image, tracer, attachment->link };
	struct kerf_wire_invitation invitation = make_invitation(attachment);
	g_autofree char *status = kerf_proc_read(tracer->pid, tracer->pid, "status");
	Outcome outcome = TRY_AGAIN;
	uint64_t deadline;

	kerf_session_give_to(attachment->link->session, kerf_proc_get_owner(status));
	kerf_image_read_mappings(borrower.image);
	plan_ahead(attachment, invitation.program_name);
	if (kerf_restore(&borrower, error) != KERF_RESTORED_ALL ||
	    (!kerf_remote_read_control(borrower.image->remote).is_loaded &&
	     !load_runtime(&borrower, error)))
		return false;
	attachment->has_joined = true;
	deadline = kerf_monotonic_ns() + PATIENCE_NS;
	do {
		outcome = join(&borrower, &invitation, error);
		if (outcome == DONE)
			outcome = patch(attachment, &borrower, error);
		if (outcome != TRY_AGAIN)
			return outcome == DONE;
		g_usleep(RETRY_US);
	} while (kerf_monotonic_ns() < deadline);
	return kerf_attach_fail(tracer->pid, error,
				"for %d s it was loading libraries, or running the very bytes to "
				"be patched" KERF_FIX "try again",
				KERF_ATTACH_PATIENCE_SECONDS);
}

void kerf_detach(KerfAttachment *attachment)
{
	g_autoptr(KerfTracer) tracer = NULL;
	g_autoptr(GError) error = NULL;
	g_autofree char *cause = NULL;
	KerfRestored restored;

	if (!attachment->has_joined)
		return;
	attachment->has_joined = false;
	kerf_session_set_state(attachment->link->session, KERF_SESSION_OVER);
	tracer = make_tracer(attachment);
	restored = kerf_restore(&(KerfBorrower){ &attachment->image, tracer, attachment->link },
				&error);
	if (restored == KERF_RESTORED_ALL)
		return;
	cause = kerf_error_get_cause(error->message);
	kerf_notes_warn(attachment->link->notes, "process %u keeps %s until the next attach: %s",
			tracer->pid,
			restored == KERF_RESTORED_CODE ? "Kerf's buffers, but not its hooks,"
						       : "Kerf's hooks, which now record nothing,",
			cause);
}

uint64_t *kerf_attachment_read_thunks(const KerfAttachment *attachment)
{
	uint64_t *returns = g_new0(uint64_t, KERF_THUNK_COUNT);

	kerf_remote_read(attachment->image.remote, attachment->image.control.thunk_returns, returns,
			 KERF_THUNK_COUNT * sizeof(*returns));
	return returns;
}
