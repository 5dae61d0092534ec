#include "target/plan/services.h"

#define NOTIFY(name) .service = KERF_SERVICE_NOTIFY, .notice = KERF_NOTICE_##name

static const KerfService services[] = {
	/* The loader's breakpoint for debuggers. Wrapping dlopen would change its search path. */
	{ "_dl_debug_state", NOTIFY(MODULES_CHANGED),
	  .loss = "libraries that are loaded later are not seen" },
	{ "execve", KERF_SERVICE_EXECVE,
	  .loss = "a program run with a new environment is not seen" },
	{ "execveat", .service = KERF_SERVICE_EXECVEAT },
	{ "fexecve", .service = KERF_SERVICE_FEXECVE },
	/* Each thread calls these two, however it was created and however it ends. */
	{ "__ctype_init", NOTIFY(THREAD_STARTS), .for_timers_only = true,
	  .loss = "only each process's main thread is sampled" },
	{ "__call_tls_dtors", NOTIFY(THREAD_ENDS) },
	{ "_exit", NOTIFY(PROCESS_ENDS) },
	{ "__libc_sigaction", NOTIFY(SIGACTION), .for_timers_only = true,
	  .loss = "a process is not sampled after it cancels a thread" },
	{ "mlockall", .service = KERF_SERVICE_MLOCKALL },
	/* The two ways to install a seccomp filter. */
	{ "prctl", NOTIFY(PRCTL) },
	{ "syscall", NOTIFY(SYSCALL) },
	{ "dlopen", NOTIFY(READS_CALLER), .for_tracing_only = true },
	{ "dlmopen", NOTIFY(READS_CALLER), .for_tracing_only = true },
	{ "dlsym", NOTIFY(READS_CALLER), .for_tracing_only = true },
	{ "dlvsym", NOTIFY(READS_CALLER), .for_tracing_only = true },
};

static bool is_glibc(const char *name)
{
	return g_str_has_prefix(name, "ld-linux") || g_str_equal(name, "libc.so.6") ||
	       g_str_equal(name, "libdl.so.2");
}

GArray *kerf_services_find(KerfBinary *binary, bool traces, bool uses_timers)
{
	GArray *uses = g_array_new(FALSE, FALSE, sizeof(KerfServiceUse));

	if (!is_glibc(kerf_binary_get_info(binary)->name))
		return uses;
	for (const KerfService *service = services; service < services + G_N_ELEMENTS(services);
	     service++) {
		KerfServiceUse use = { .service = service };
		KerfFunction export;

		if ((service->for_timers_only && !uses_timers) ||
		    (service->for_tracing_only && !traces) ||
		    !kerf_binary_find_export(binary, service->symbol, &export))
			continue;
		use.function = kerf_binary_find_function(binary, export.address);
		if (use.function && use.function->address == export.address)
			g_array_append_val(uses, use);
	}
	return uses;
}
