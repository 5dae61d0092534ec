#include "target/affinity.h"

#include "base/error.h"
#include "target/run/process.h"

static bool parse_cpu(const char *text, guint64 *cpu)
{
	return g_ascii_string_to_unsigned(text, 10, 0, CPU_SETSIZE - 1, cpu, NULL);
}

static bool parse_list(const char *list, cpu_set_t *cpus)
{
	g_auto(GStrv) ranges = g_strsplit(list, ",", -1);

	CPU_ZERO(cpus);
	for (char **range = ranges; *range; range++) {
		char *dash = strchr(*range, '-');
		guint64 first, last;

		if (dash)
			*dash = '\0';
		if (!parse_cpu(*range, &first) || !parse_cpu(dash ? dash + 1 : *range, &last) ||
		    first > last)
			return false;
		for (guint64 cpu = first; cpu <= last; cpu++)
			CPU_SET(cpu, cpus);
	}
	return CPU_COUNT(cpus);
}

bool kerf_affinity_parse(const char *list, cpu_set_t *cpus, GError **error)
{
	cpu_set_t own, granted;

	if (!parse_list(list, cpus))
		return kerf_fail(
			error, "\"%s\" is not a list of CPUs" KERF_FIX "write it as in 3 or 0,4-7",
			list);
	/* Only trying tells what the cpuset allows. */
	sched_getaffinity(0, sizeof(own), &own);
	if (sched_setaffinity(0, sizeof(*cpus), cpus) < 0 ||
	    sched_getaffinity(0, sizeof(granted), &granted) < 0)
		CPU_ZERO(&granted);
	sched_setaffinity(0, sizeof(own), &own);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, cpus) && !CPU_ISSET(cpu, &granted))
			return kerf_fail(error,
					 "cannot run on CPU %d" KERF_CAUSE
					 "it is absent, offline or outside your cpuset" KERF_FIX
					 "choose among those that lscpu -e shows as online",
					 cpu);
	return true;
}

bool kerf_affinity_confine(KerfAffinity *affinity, const char *list, GError **error)
{
	if (!kerf_affinity_parse(list, &affinity->cpus, error))
		return false;
	sched_setaffinity(0, sizeof(cpu_set_t), &affinity->cpus);
	affinity->list = list;
	return true;
}

static bool may_run_on(uint32_t tid, const cpu_set_t *cpus)
{
	cpu_set_t allowed;

	if (sched_getaffinity((pid_t)tid, sizeof(allowed), &allowed) < 0)
		return false;
	CPU_AND(&allowed, &allowed, cpus);
	return CPU_COUNT(&allowed);
}

static bool overlaps(uint32_t pid, const cpu_set_t *cpus)
{
	g_autoptr(GArray) tids = kerf_process_list_threads(pid);
	g_autoptr(GArray) children = kerf_process_list_children(pid);

	for (guint i = 0; i < tids->len; i++)
		if (may_run_on(g_array_index(tids, uint32_t, i), cpus))
			return true;
	for (guint i = 0; i < children->len; i++)
		if (overlaps(g_array_index(children, uint32_t, i), cpus))
			return true;
	return false;
}

void kerf_affinity_look(KerfAffinity *affinity, uint32_t pid)
{
	if (!affinity->list)
		return;
	affinity->overlapped = overlaps(pid, &affinity->cpus);
	affinity->overlaps += affinity->overlapped;
	affinity->looks++;
}
