/*
 * libkerf-rt.so: the part of Kerf that is loaded into the program. It applies Kerf's plans and
 * writes to shared memory. It never exits the program, writes to its streams or keeps a descriptor.
 */
#include "runtime/attach.h"
#include "runtime/causal/samples.h"
#include "runtime/exec.h"
#include "runtime/heap/sums.h"
#include "runtime/hooks/calls.h"
#include "runtime/hooks/readings.h"
#include "runtime/modules.h"
#include "runtime/sampler.h"
#include "runtime/sandbox.h"
#include "runtime/session.h"
#include "runtime/system.h"
#include "runtime/thread.h"

void kerf_rt_on_notice(const struct kerf_wire_hook *hook, struct kerf_arch_entry *entry,
		       uint64_t *sp)
{
	switch (hook->tag) {
	case KERF_NOTICE_MODULES_CHANGED:
		kerf_rt_modules_update();
		break;
	case KERF_NOTICE_THREAD_STARTS:
		kerf_rt_sampler_start_thread();
		break;
	case KERF_NOTICE_THREAD_ENDS:
		kerf_rt_sampler_stop_thread();
		if (kerf_rt_thread_get())
			kerf_rt_stop_readings(kerf_rt_thread_get());
		kerf_rt_heap_end_thread();
		kerf_rt_thread_take_leave();
		break;
	case KERF_NOTICE_PROCESS_ENDS:
		kerf_rt_causal_end();
		kerf_rt_heap_end_process();
		kerf_rt_process_take_leave();
		break;
	case KERF_NOTICE_SIGACTION:
		kerf_rt_sampler_guard_handler(entry);
		break;
	case KERF_NOTICE_PRCTL:
		kerf_rt_sandbox_watch(SYS_prctl, entry->arguments);
		break;
	case KERF_NOTICE_SYSCALL:
		kerf_rt_sandbox_watch((long)entry->arguments[0], entry->arguments + 1);
		break;
	case KERF_NOTICE_READS_CALLER:
		kerf_rt_leave_thunk(sp);
		break;
	default:
		break;
	}
}

/* Linked with -z initfirst, so when preloaded this runs before any other constructor. */
__attribute__((constructor)) static void start(int argc, char **argv, char **environment)
{
	const char *session = kerf_rt_find_session(environment);

	kerf_rt_control.is_loaded = true;
	if (!session || !kerf_rt_session_join(session) || !kerf_rt_set_up())
		return;
	kerf_rt_exec_init(environment);
	kerf_rt_heap_init();
	if (kerf_rt_modules_init(argc ? argv[0] : ""))
		kerf_rt_hide_variables(environment);
	kerf_rt_sampler_init();
	kerf_rt_sampler_start_thread();
}

/* AddressSanitizer asks for this, and would otherwise refuse to be second in the library list. */
__attribute__((visibility("default"))) const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
