#include "runtime/attach.h"

#include <link.h>
#include <pthread.h>

#include "runtime/heap/sums.h"
#include "runtime/modules.h"
#include "runtime/sampler.h"
#include "runtime/session.h"
#include "runtime/system.h"
#include "runtime/thread.h"

/* pthread_atfork wants it. The start files that define it would add calls into libc at exit. */
void *__dso_handle;

/*
 * For calls that return through a thunk when there is no session. It is not causal, so it can do
 * without that part, whose 11 MB would count against the program's data limit.
 */
static _Alignas(
	struct kerf_wire_session) char closed_session[offsetof(struct kerf_wire_session, causal)];

static long leave(void)
{
	uint64_t session = kerf_rt_control.session;

	kerf_rt_session = (struct kerf_wire_session *)closed_session;
	kerf_rt_heap_forget();
	kerf_rt_threads_forget();
	kerf_rt_modules_forget();
	kerf_rt_control.session = 0;
	/* The rings of a program that Kerf started stay in its threads' robust lists. */
	if (session && kerf_rt_control.is_attached)
		kerf_rt_syscall(SYS_shmdt, session);
	return 0;
}

static long stop_timers(void)
{
	kerf_rt_sampler_finish();
	return 0;
}

static void after_fork(void)
{
	kerf_rt_thread_after_fork();
	kerf_rt_heap_after_fork();
	if (!kerf_rt_control.is_attached) {
		kerf_rt_sampler_start_thread();
		return;
	}
	/* Kerf restores only the process that it attached to. */
	kerf_rt_writer = &kerf_rt_no_writer;
	if (kerf_rt_control.has_timers)
		stop_timers();
	if (kerf_rt_control.session && kerf_rt_modules_unpatch())
		leave();
}

bool kerf_rt_set_up(void)
{
	static bool is_done;

	if (is_done || !kerf_rt_threads_init())
		return is_done;
	((struct kerf_wire_session *)closed_session)->state = KERF_SESSION_OVER;
	kerf_rt_control.writer_offset = (char *)&kerf_rt_writer - kerf_arch_thread_pointer();
	kerf_rt_system_init();
	pthread_atfork(NULL, NULL, after_fork);
	is_done = true;
	return true;
}

/* While this runs, the loader cannot change its lists. */
static int announce(struct dl_phdr_info *info, size_t size, void *program_name)
{
	(void)info;
	(void)size;
	return kerf_rt_modules_prepare(program_name) ? 1 : -1;
}

static long join(struct kerf_wire_invitation *invitation)
{
	if (!kerf_rt_control.session) {
		long error;

		kerf_rt_control.is_attached = true;
		error = kerf_rt_set_up() ? kerf_rt_session_join_by_number(invitation->segment,
									  invitation->token)
					 : -ENOMEM;
		if (error)
			return error;
		kerf_rt_heap_init();
	}
	/* This may be the late call of a Kerf that was killed. */
	if (kerf_rt_session->token != invitation->token)
		return -ESTALE;
	return dl_iterate_phdr(announce, invitation->program_name) > 0 ? 0 : -EBUSY;
}

static long start_timers(const struct kerf_wire_thread *threads, uint64_t count)
{
	kerf_rt_sampler_init();
	for (uint64_t i = 0; i < count; i++)
		kerf_rt_sampler_start_other_thread(&threads[i]);
	return 0;
}

struct kerf_wire_control kerf_rt_control = {
	.version = KERF_WIRE_VERSION,
	.hooked = (uintptr_t)kerf_rt_hooked,
	.thunks = (uintptr_t)kerf_arch_thunks,
	.thunk_returns = (uintptr_t)kerf_rt_thunk_returns,
	.no_writer = (uintptr_t)&kerf_rt_no_writer,
	.session_in_use = (uintptr_t)&kerf_rt_session,
	.closed_session = (uintptr_t)closed_session,
	.join = (uintptr_t)join,
	.start_timers = (uintptr_t)start_timers,
	.stop_timers = (uintptr_t)stop_timers,
	.leave = (uintptr_t)leave,
};
