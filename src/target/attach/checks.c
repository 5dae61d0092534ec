#include "target/attach/checks.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pwd.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "binary/binary.h"
#include "target/features.h"
#include "target/proc.h"
#include "target/run/process.h"
#include "target/run/program.h"

#define OR_SAMPLE KERF_OR "use --sample alone, where kerf doctor finds perf_event"
#define OR_LAUNCH KERF_OR "start it under Kerf: kerf record -- PROGRAM"

bool kerf_attach_fail(uint32_t pid, GError **error, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	g_autofree char *cause = g_strdup_vprintf(format, values);
	va_end(values);
	return kerf_fail(error, "cannot attach to process %u" KERF_CAUSE "%s", pid, cause);
}

static bool check_owner(uint32_t pid, const char *directory, const char *status, GError **error)
{
	g_autofree char *maps = g_build_filename(directory, "maps", NULL);
	uid_t owner = kerf_proc_get_owner(status);
	int fd = open(maps, O_RDONLY | O_CLOEXEC);
	const struct passwd *user;

	if (fd >= 0)
		return close(fd) == 0;
	if (owner == geteuid())
		return kerf_attach_fail(
			pid, error,
			"the system shields it from you: it is set-uid, has changed its user or "
			"group, or has cleared PR_SET_DUMPABLE" KERF_FIX
			"run Kerf as root, or have it call prctl(PR_SET_DUMPABLE, 1)");
	user = getpwuid(owner);
	return kerf_attach_fail(pid, error,
				"it belongs to another user, %s (%u)" KERF_FIX
				"run Kerf as that user, or as root",
				user ? user->pw_name : "who has no name", owner);
}

bool kerf_attach_check_process(uint32_t pid, GError **error)
{
	g_autofree char *directory = kerf_proc_find_directory(pid);
	g_autofree char *status = kerf_proc_read_in(directory, "status", NULL);
	uint32_t process = kerf_proc_get_number(status, "Tgid");

	if (kerf_proc_has_ended(status))
		return kerf_attach_fail(pid, error, "%s" KERF_FIX "find its id with: pgrep -a NAME",
					status ? "it has ended" : "there is no such process");
	if (process != pid)
		return kerf_attach_fail(pid, error,
					"that is a thread of process %u" KERF_FIX "use -p %u",
					process, process);
	if (!check_owner(pid, directory, status, error))
		return false;
	if (kerf_proc_get_state(status) == 'T')
		return kerf_attach_fail(pid, error,
					"it is stopped" KERF_FIX "let it run: kill -CONT %u", pid);
	return true;
}

static bool check_untraced(uint32_t pid, GError **error)
{
	g_autoptr(GArray) tids = kerf_process_list_threads(pid);

	for (guint i = 0; i < tids->len; i++) {
		g_autofree char *status =
			kerf_proc_read(pid, g_array_index(tids, uint32_t, i), "status");
		uint32_t tracer = kerf_proc_get_number(status, "TracerPid");
		g_autofree char *name = tracer ? kerf_proc_read(tracer, tracer, "comm") : NULL;

		if (name && tracer != (uint32_t)gettid())
			return kerf_attach_fail(pid, error,
						"it is already traced by %s (%u)" KERF_FIX
						"detach that first" OR_SAMPLE,
						g_strchomp(name), tracer);
	}
	return true;
}

/* Of a process that Kerf does not trace, the kernel says that there is none. A filter does not. */
static bool ptrace_is_reachable(void)
{
	return ptrace(PTRACE_CONT, getpid(), NULL, NULL) < 0 && errno == ESRCH;
}

bool kerf_attach_fail_ptrace(uint32_t pid, int errno_value, GError **error)
{
	KerfRefusal refusal = { "a seccomp filter refuses ptrace",
				"start the container with --cap-add SYS_PTRACE" };

	if (!check_untraced(pid, error))
		return false;
	if (ptrace_is_reachable() && !kerf_features_diagnose_yama(0, &refusal)) {
		g_snprintf(refusal.cause, sizeof(refusal.cause), "ptrace: %s",
			   g_strerror(errno_value));
		g_strlcpy(refusal.fix, "check SELinux or AppArmor, and that the process is yours",
			  sizeof(refusal.fix));
	}
	return kerf_attach_fail(pid, error, "%s" KERF_FIX "%s" OR_LAUNCH, refusal.cause,
				refusal.fix);
}

static bool check_program(uint32_t pid, const char *directory, GError **error)
{
	g_autofree char *exe = g_build_filename(directory, "exe", NULL);
	g_autoptr(KerfBinary) binary = kerf_binary_open(exe, NULL, NULL, NULL);
	KerfProgramKind kind = kerf_program_classify(exe);

	if (binary && kerf_binary_get_info(binary)->is_go)
		return kerf_attach_fail(
			pid, error,
			"it is a Go program, whose stacks Kerf's runtime cannot run on" KERF_FIX
			"use --sample alone, where kerf doctor finds perf_event");
	if (kind == KERF_PROGRAM_ORDINARY || kind == KERF_PROGRAM_PRIVILEGED)
		return true;
	return kerf_attach_fail(
		pid, error, "it is %s" KERF_FIX "link it dynamically against glibc" OR_SAMPLE,
		kerf_program_describe(kind == KERF_PROGRAM_STATIC ? kind : KERF_PROGRAM_FOREIGN));
}

static bool check_namespace(uint32_t pid, const char *directory, const char *kind, GError **error)
{
	g_autofree char *their_path = g_build_filename(directory, "ns", kind, NULL);
	g_autofree char *our_path = g_build_filename("/proc/self/ns", kind, NULL);
	struct stat theirs, ours;

	if (stat(their_path, &theirs) < 0 || stat(our_path, &ours) < 0 ||
	    theirs.st_ino == ours.st_ino)
		return true;
	return kerf_attach_fail(pid, error,
				"it is in another %s namespace, as in a container" KERF_FIX
				"run Kerf in there" OR_SAMPLE,
				kind);
}

/* Only root may read a filter. As many as Kerf has itself are taken to be the container's. */
static bool check_seccomp(const KerfRemote *remote, bool is_trusted, GError **error)
{
	if (remote->seccomp_filters == G_MAXUINT)
		return kerf_attach_fail(remote->pid, error,
					"it is in seccomp's strict mode, where loading a library "
					"would kill it" KERF_FIX
					"use --sample alone, where kerf doctor finds perf_event");
	if (is_trusted || remote->seccomp_filters <= kerf_remote_count_filters(getpid()))
		return true;
	return kerf_attach_fail(
		remote->pid, error,
		"a seccomp filter confines it, and might kill it for loading Kerf's "
		"runtime" KERF_FIX
		"add --trust-seccomp if the filter allows dlopen, shmat and timers" OR_SAMPLE);
}

static bool is_being_recorded(const KerfRemote *remote)
{
	uint64_t session = kerf_remote_read_control(remote).session;
	uint32_t state, life;

	return session &&
	       kerf_remote_read(remote, session + offsetof(struct kerf_wire_session, state), &state,
				sizeof(state)) &&
	       kerf_remote_read(remote,
				session + offsetof(struct kerf_wire_session, collector.word), &life,
				sizeof(life)) &&
	       state != KERF_SESSION_OVER && !(life & FUTEX_OWNER_DIED);
}

static bool fail_taken(uint32_t pid, GError **error)
{
	return kerf_attach_fail(pid, error,
				"another Kerf is recording it" KERF_FIX
				"wait for that one, or end it" OR_SAMPLE);
}

static bool check_opened(uint32_t pid, KerfRemote *remote, int cause, GError **error)
{
	if (!remote && cause == EWOULDBLOCK)
		return fail_taken(pid, error);
	if (!remote || !ptrace_is_reachable())
		return kerf_attach_fail_ptrace(pid, cause, error);
	if (!check_untraced(pid, error) || !kerf_remote_find_runtime(remote, error))
		return false;
	return !is_being_recorded(remote) || fail_taken(pid, error);
}

KerfRemote *kerf_attach_check_runtime(uint32_t pid, bool trusts_seccomp, GError **error)
{
	g_autofree char *directory = kerf_proc_find_directory(pid);
	g_autoptr(KerfRemote) remote = kerf_remote_open(pid);
	int cause = errno;

	if (!check_program(pid, directory, error) || !check_opened(pid, remote, cause, error) ||
	    !check_namespace(pid, directory, "pid", error) ||
	    !check_namespace(pid, directory, "ipc", error) ||
	    !check_seccomp(remote, trusts_seccomp, error))
		return NULL;
	return g_steal_pointer(&remote);
}
