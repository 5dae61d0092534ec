#include "target/doctor.h"

#include "base/system/install.h"
#include "base/units.h"
#include "target/features.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <linux/userfaultfd.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* For each CPU. The smaller is what the kernel grants everyone by default. */
#define SMALLEST_PERF_BUFFER ((size_t)512 << 10)
#define LARGEST_PERF_BUFFER ((size_t)2 << 20)
#define SHARED_MEMORY_TRIAL ((size_t)64 << 20)

typedef struct {
	bool available;
	char *detail; /* the cause if it is not; otherwise optional */
	char *fix;    /* or NULL */
} Finding;

static Finding available(const char *detail)
{
	return (Finding){ .available = true, .detail = g_strdup(detail) };
}

static Finding missing(const char *cause, const char *fix)
{
	return (Finding){ .detail = g_strdup(cause), .fix = fix && *fix ? g_strdup(fix) : NULL };
}

static Finding refused(KerfRefusal refusal)
{
	return missing(refusal.cause, refusal.fix);
}

static Finding failed_call(const char *call, int errno_value, const char *fix)
{
	g_autofree char *cause = g_strdup_printf("%s: %s", call, g_strerror(errno_value));

	return missing(cause, fix);
}

static Finding try_runtime(void)
{
	g_autofree char *path = kerf_install_find_runtime(NULL);

	if (!path)
		return missing("libkerf-rt.so is not in its place beside kerf",
			       "reinstall Kerf; to put kerf elsewhere, link to it");
	return available(path);
}

static Finding try_shared_memory(void)
{
	const char *fix = "raise kernel.shmmax, kernel.shmall or kernel.shmmni, and allow System V "
			  "IPC in any sandbox";
	int id = shmget(IPC_PRIVATE, SHARED_MEMORY_TRIAL, IPC_CREAT | SHM_NORESERVE | 0600);

	if (id < 0)
		return failed_call("shmget", errno, fix);

	void *memory = shmat(id, NULL, 0);
	int attach_errno = errno;

	shmctl(id, IPC_RMID, NULL);
	if ((intptr_t)memory == -1)
		return failed_call("shmat", attach_errno, fix);
	shmdt(memory);
	return available("System V segments attach");
}

/* A sampling event on this thread, left disabled. */
static int open_event(uint32_t type, uint64_t config, bool includes_kernel)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = type,
		.config = config,
		.sample_period = 1000000,
		.sample_type = PERF_SAMPLE_IP,
		.disabled = true,
		.exclude_kernel = !includes_kernel,
		.exclude_hv = true,
	};

	return (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static Finding try_event(uint32_t type, uint64_t config, bool includes_kernel, const char *detail)
{
	int fd = open_event(type, config, includes_kernel);

	if (fd < 0)
		return refused(kerf_features_diagnose_perf(errno, includes_kernel));
	close(fd);
	return available(detail);
}

static Finding try_user_samples(void)
{
	return try_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, false,
			 "the CPU clock samples user code");
}

static Finding try_kernel_samples(void)
{
	return try_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, true,
			 "the CPU clock samples system calls too");
}

static Finding try_pmu(void)
{
	return try_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, false,
			 "the cycle counter opens");
}

/* Maps a buffer of @size for each CPU, all at once. Returns 0 or an errno. */
static int map_perf_buffers(size_t size)
{
	size_t mapped_size = size + (size_t)getpagesize();
	g_autoptr(GPtrArray) buffers = g_ptr_array_new();
	int failure = 0;

	for (long cpus = sysconf(_SC_NPROCESSORS_ONLN); cpus > 0 && !failure; cpus--) {
		int fd = open_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, false);
		void *buffer =
			fd < 0 ? MAP_FAILED
			       : mmap(NULL, mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

		if (buffer == MAP_FAILED)
			failure = errno;
		else
			g_ptr_array_add(buffers, buffer);
		if (fd >= 0)
			close(fd);
	}
	for (guint i = 0; i < buffers->len; i++)
		munmap(buffers->pdata[i], mapped_size);
	return failure;
}

static Finding try_locked_memory(void)
{
	int fd = open_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, false);
	int failure = 0;

	if (fd < 0)
		return refused(kerf_features_diagnose_perf(errno, false));
	close(fd);
	for (size_t size = LARGEST_PERF_BUFFER; size >= SMALLEST_PERF_BUFFER; size /= 2) {
		failure = map_perf_buffers(size);
		if (failure)
			continue;

		g_autofree char *detail = g_strdup_printf("a perf buffer of %s maps for each CPU",
							  kerf_format_bytes((double)size).text);

		return available(detail);
	}
	return failed_call("mapping perf buffers", failure,
			   "raise ulimit -l or kernel.perf_event_mlock_kb");
}

static Finding try_tsc(void)
{
	if (!kerf_features_tsc_is_clock())
		return refused(kerf_features_diagnose_tsc());
	return available("the kernel keeps time with it");
}

static int seize(pid_t pid)
{
	return ptrace(PTRACE_SEIZE, pid, NULL, NULL) == 0 ? 0 : errno;
}

/* Yama lets a process trace only its descendants, so a sibling stands for any other process. */
static int seize_from_sibling(pid_t pid)
{
	/* Not the exit status, which is lost if the user's SIGCHLD is ignored. */
	int *answer =
		mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (answer == MAP_FAILED)
		return errno;
	*answer = EPERM;

	pid_t sibling = fork();

	if (sibling == 0) {
		*answer = seize(pid);
		_exit(0);
	}
	if (sibling < 0)
		*answer = errno;
	else
		TEMP_FAILURE_RETRY(waitpid(sibling, NULL, 0));

	int failure = *answer;

	munmap(answer, sizeof(int));
	return failure;
}

/* Runs @attach on a new, idle child. Returns 0 or an errno. */
static int attach_to_idle_child(int (*attach)(pid_t))
{
	pid_t parent = getpid();
	pid_t child = fork();

	if (child < 0)
		return errno;
	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		while (getppid() == parent)
			pause();
		_exit(0);
	}

	int failure = attach(child);

	kill(child, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	return failure;
}

/* @highest_scope is the highest kernel.yama.ptrace_scope at which @attach can work. */
static Finding try_tracing(int (*attach)(pid_t), int highest_scope, const char *detail)
{
	int failure = attach_to_idle_child(attach);
	KerfRefusal refusal;

	if (!failure)
		return available(detail);
	if (kerf_features_diagnose_yama(highest_scope, &refusal))
		return missing(refusal.cause, refusal.fix);
	return failed_call("ptrace", failure,
			   kerf_features_has_seccomp_filter()
				   ? "start the container with --cap-add SYS_PTRACE"
				   : "check SELinux or AppArmor, and that nothing is tracing Kerf");
}

static Finding try_ptrace_child(void)
{
	return try_tracing(seize, 1, "Kerf can trace a program that it starts");
}

static Finding try_ptrace_other(void)
{
	return try_tracing(seize_from_sibling, 0, "Kerf can trace your other processes");
}

static Finding try_userfaultfd(void)
{
	int fd = (int)syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY);

	/* Linux before 5.11 does not know the flag. */
	if (fd < 0 && errno == EINVAL)
		fd = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
	if (fd < 0) {
		int failure = errno;

		return failed_call("userfaultfd", failure,
				   kerf_features_has_seccomp_filter()
					   ? "allow userfaultfd in the container's seccomp profile"
					   : "use Linux 5.11 or later, with CONFIG_USERFAULTFD");
	}

	struct uffdio_api handshake = { .api = UFFD_API };
	int failure = ioctl(fd, UFFDIO_API, &handshake) == 0 ? 0 : errno;

	close(fd);
	if (failure)
		return failed_call("UFFDIO_API", failure, NULL);
	return available("page faults can be handled in user space");
}

typedef struct {
	const char *name;
	Finding (*try)(void);
	const char *without; /* what Kerf does then */
} Check;

static const Check checks[] = {
	{ "runtime", try_runtime, "Kerf cannot trace calls, and samples only through perf_event" },
	{ "shared_memory", try_shared_memory,
	  "Kerf cannot trace calls, and samples only through perf_event" },
	{ "perf_event", try_user_samples,
	  "Kerf samples with timers, which static programs do not allow" },
	{ "perf_event_kernel", try_kernel_samples,
	  "Kerf works out system time from each thread's CPU time" },
	{ "locked_memory", try_locked_memory, "sampling through perf_event has less room or none" },
	{ "pmu", try_pmu, "Kerf measures with software clocks" },
	{ "tsc", try_tsc, "Kerf reads CLOCK_MONOTONIC, so each traced call costs more" },
	{ "ptrace", try_ptrace_child, "Kerf still samples and traces, but cannot capture a call" },
	{ "ptrace_attach", try_ptrace_other, "Kerf has to start the program itself" },
	{ "userfaultfd", try_userfaultfd, "kerf capture is slower, and may keep more pages" },
};

static const KerfColumn columns[] = {
	{ "name", KERF_STRING, .key = true, .heading = "check" },
	{ "available", KERF_BOOLEAN, .better = KERF_HIGHER },
	{ "detail", KERF_STRING, .show = KERF_SHOW_NORMAL },
	{ "without", KERF_STRING, .show = KERF_SHOW_NEVER },
	{ "fix", KERF_STRING, .show = KERF_SHOW_NEVER },
};
static const KerfSchema schema = { "checks", KERF_COLUMNS(columns) };

KerfProfile *kerf_doctor_examine(void)
{
	KerfProfile *profile = kerf_profile_new("doctor");
	KerfTable *table = kerf_profile_add_table(profile, &schema);
	size_t total = G_N_ELEMENTS(checks), passed = 0;

	for (const Check *check = checks; check < checks + total; check++) {
		Finding finding = check->try();

		kerf_table_add(table, kerf_string(check->name), kerf_bool(finding.available),
			       kerf_string(finding.detail), kerf_string(check->without),
			       kerf_string(finding.fix));
		if (finding.available)
			passed++;
		else
			kerf_profile_add_note(profile, "without %s, %s%s%s", check->name,
					      check->without, finding.fix ? "; to get it: " : "",
					      finding.fix ? finding.fix : "");
		g_free(finding.detail);
		g_free(finding.fix);
	}
	kerf_profile_set_headline(profile, "%zu of the %zu features that Kerf checks are available",
				  passed, total);
	kerf_profile_set_summary(profile, "available", kerf_uint(passed));
	kerf_profile_set_summary(profile, "missing", kerf_uint(total - passed));
	kerf_profile_set_next(profile, "kerf record -- PROGRAM");
	return profile;
}
