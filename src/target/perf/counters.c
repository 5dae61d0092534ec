#include "target/perf/counters.h"

#include <errno.h>
#include <perfmon/pfmlib_perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "target/features.h"

#define CANNOT_COUNT "cannot count \"%s\"" KERF_CAUSE

static bool encode(const char *name, struct perf_event_attr *attr, GError **error)
{
	pfm_perf_encode_arg_t encoding = { .attr = attr, .size = sizeof(encoding) };
	int result = pfm_initialize();

	*attr = (struct perf_event_attr){ .size = sizeof(*attr) };
	if (result == PFM_SUCCESS)
		result = pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT, &encoding);
	if (result != PFM_SUCCESS)
		return kerf_fail(error,
				 CANNOT_COUNT
				 "libpfm4 says: %s" KERF_FIX
				 "use a name such as cycles, instructions, cache-misses "
				 "or page-faults, or one that libpfm4 has for this CPU",
				 name, pfm_strerror(result));
	/* These happen only in the kernel, and would stay 0. */
	if (attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
						 attr->config == PERF_COUNT_SW_CPU_MIGRATIONS))
		attr->exclude_kernel = 0;
	attr->exclude_guest = attr->exclude_host = 0;
	attr->read_format =
		PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	return true;
}

static int open_here(const struct perf_event_attr *attr, int leader)
{
	return (int)syscall(SYS_perf_event_open, attr, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

static bool explain(const char *name, const struct perf_event_attr *attr, GError **error)
{
	int alone = open_here(attr, -1), cause = errno;
	KerfRefusal refusal;

	if (alone >= 0) {
		close(alone);
		return kerf_fail(error,
				 CANNOT_COUNT "the CPU cannot count it together with those before "
					      "it" KERF_FIX "record it in another run",
				 name);
	}
	if (cause == ENOENT || cause == EOPNOTSUPP || cause == EINVAL || cause == ENODEV)
		return kerf_fail(error,
				 CANNOT_COUNT "this machine has no such counter; a virtual one "
					      "often has none in hardware" KERF_FIX
					      "count page-faults or task-clock, or see kerf doctor",
				 name);
	refusal = kerf_features_diagnose_perf(cause, !attr->exclude_kernel);
	return kerf_fail(error, CANNOT_COUNT "%s" KERF_FIX "%s", name, refusal.cause,
			 *refusal.fix ? refusal.fix : "record without --counters");
}

bool kerf_counters_resolve(const char *const *names, struct kerf_wire_settings *settings,
			   GError **error)
{
	int fds[KERF_MAX_COUNTERS];
	uint32_t count = 0;

	if (g_strv_length((char **)names) > KERF_MAX_COUNTERS)
		return kerf_fail(error,
				 "there are more than %d counters" KERF_FIX
				 "record the rest in another run",
				 KERF_MAX_COUNTERS);
	for (; names[count] && encode(names[count], &settings->counters[count], error); count++) {
		settings->counters[count].disabled = !count;
		fds[count] = open_here(&settings->counters[count], count ? fds[0] : -1);
		if (fds[count] < 0) {
			explain(names[count], &settings->counters[count], error);
			break;
		}
	}
	for (uint32_t i = 0; i < count; i++)
		close(fds[i]);
	settings->counter_count = count;
	return !names[count];
}
