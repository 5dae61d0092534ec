#include "target/features.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CLOCK_SOURCE_PATH "/sys/devices/system/clocksource/clocksource0/current_clocksource"

/* The highest kernel.perf_event_paranoid at which an ordinary user may see each. */
enum {
	PARANOID_FOR_KERNEL = 1,
	PARANOID_FOR_USER = 2,
};

static char *read_setting(const char *path)
{
	char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

/* Reads an integer setting such as "kernel/yama/ptrace_scope"; false if this kernel has none. */
static bool read_sysctl(const char *name, int *value)
{
	g_autofree char *path = g_build_filename("/proc/sys", name, NULL);
	g_autofree char *text = read_setting(path);
	gint64 number;

	if (!text || !g_ascii_string_to_signed(text, 10, G_MININT, G_MAXINT, &number, NULL))
		return false;
	*value = (int)number;
	return true;
}

bool kerf_features_has_seccomp_filter(void)
{
	return prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER;
}

static bool user_chose_monotonic_clock(void)
{
	return g_strcmp0(g_getenv("KERF_CLOCK"), "monotonic") == 0;
}

bool kerf_features_tsc_is_clock(void)
{
	g_autofree char *source = read_setting(CLOCK_SOURCE_PATH);

	return !user_chose_monotonic_clock() && g_strcmp0(source, "tsc") == 0;
}

KerfRefusal kerf_features_diagnose_tsc(void)
{
	if (user_chose_monotonic_clock())
		return (KerfRefusal){ "KERF_CLOCK is monotonic", "unset KERF_CLOCK" };

	g_autofree char *source = read_setting(CLOCK_SOURCE_PATH);

	if (!source)
		return (KerfRefusal){ "the kernel's clock source cannot be read", "mount /sys" };

	KerfRefusal refusal = {
		.fix = "boot with clocksource=tsc, if this machine's TSC is stable"
	};

	g_snprintf(refusal.cause, sizeof(refusal.cause), "the kernel's clock source is %s", source);
	return refusal;
}

/*
 * The kernel rejects unknown flags before it looks at permissions. Any other answer means that the
 * call never got there, whichever errno a filter chose.
 */
static bool perf_event_open_is_reachable(void)
{
	return syscall(SYS_perf_event_open, NULL, 0, -1, -1, ~0UL) < 0 && errno == EINVAL;
}

static KerfRefusal diagnose_perf_permission(bool includes_kernel)
{
	int needed = includes_kernel ? PARANOID_FOR_KERNEL : PARANOID_FOR_USER;
	int level;
	KerfRefusal refusal;

	if (!read_sysctl("kernel/perf_event_paranoid", &level) || level <= needed)
		return (KerfRefusal){ "the kernel denies perf_event for this process",
				      "check SELinux or AppArmor, and that the process is yours" };
	g_snprintf(refusal.cause, sizeof(refusal.cause), "kernel.perf_event_paranoid is %d", level);
	g_snprintf(refusal.fix, sizeof(refusal.fix), "sudo sysctl kernel.perf_event_paranoid=%d",
		   needed);
	return refusal;
}

KerfRefusal kerf_features_diagnose_perf(int errno_value, bool includes_kernel)
{
	if (!perf_event_open_is_reachable()) {
		bool kernel_has_it = access("/proc/sys/kernel/perf_event_paranoid", F_OK) == 0;

		if (kerf_features_has_seccomp_filter() && (kernel_has_it || errno_value != ENOSYS))
			return (KerfRefusal){ "a seccomp filter refuses perf_event_open",
					      "start the container with --cap-add PERFMON" };
		return (KerfRefusal){ "this kernel has no perf_event",
				      "use a kernel built with CONFIG_PERF_EVENTS" };
	}
	switch (errno_value) {
	case EACCES:
	case EPERM:
		return diagnose_perf_permission(includes_kernel);
	case ENOENT:
	case ENODEV:
	case EOPNOTSUPP:
		return (KerfRefusal){ "the kernel offers no such counter here",
				      "in a virtual machine, turn on its virtual PMU" };
	case EMFILE:
		return (KerfRefusal){ "too many files are open", "raise ulimit -n" };
	default: {
		KerfRefusal refusal = { 0 };

		g_snprintf(refusal.cause, sizeof(refusal.cause), "perf_event_open: %s",
			   g_strerror(errno_value));
		return refusal;
	}
	}
}

char *kerf_features_explain_perf_refusal(int errno_value)
{
	KerfRefusal refusal = kerf_features_diagnose_perf(errno_value, false);

	if (!*refusal.fix)
		return g_strdup(refusal.cause);
	return g_strdup_printf("%s (fix: %s)", refusal.cause, refusal.fix);
}

bool kerf_features_diagnose_yama(int highest_scope, KerfRefusal *refusal)
{
	enum {
		SCOPE_LOCKED = 3
	};
	int scope;

	if (!read_sysctl("kernel/yama/ptrace_scope", &scope) || scope <= highest_scope)
		return false;
	g_snprintf(refusal->cause, sizeof(refusal->cause), "kernel.yama.ptrace_scope is %d", scope);
	g_snprintf(refusal->fix, sizeof(refusal->fix), "%s kernel.yama.ptrace_scope=%d",
		   scope == SCOPE_LOCKED ? "reboot with" : "sudo sysctl", highest_scope);
	return true;
}
