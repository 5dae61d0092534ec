#include "runtime/hooks/readings.h"

#include <sys/resource.h>
#include <time.h>

#include "runtime/system.h"

/* In ticks of the events' clock: tens of milliseconds, over which a hypervisor steals little. */
#define MAX_CPU_TIME_AGE 50000000

/* An exit does not say whose it is, so the places of the last few entries are remembered. */
static bool is_bound(struct kerf_rt_thread *thread, uint32_t tag, uint64_t sp)
{
	uint32_t kind = tag & KERF_TAG_KIND;

	if (kind == KERF_TAG_ENTER && tag & KERF_TAG_BOUND)
		thread->bound_calls[thread->bound_call_count++ % KERF_RT_BOUND_CALLS] =
			(uint32_t)sp;
	for (unsigned i = 0; kind == KERF_TAG_EXIT && i < KERF_RT_BOUND_CALLS; i++) {
		if (thread->bound_calls[i] == (uint32_t)sp) {
			thread->bound_calls[i] = 0;
			return true;
		}
	}
	return tag & KERF_TAG_BOUND;
}

/*
 * Asking for the CPU time makes the scheduler look at the thread's slice, and so would move
 * preemptions out of transactions and to here. Without a switch it is the wall time anyway.
 */
static unsigned read_usage(struct kerf_rt_thread *thread, uint64_t now, uint64_t *readings)
{
	struct rusage usage;
	uint64_t *next = readings;

	usage.ru_nvcsw = usage.ru_nivcsw = usage.ru_minflt = usage.ru_majflt = 0;
	if (kerf_rt_syscall(SYS_getrusage, RUSAGE_THREAD, &usage))
		return 0;
	if (thread->switches != usage.ru_nvcsw + usage.ru_nivcsw ||
	    now - thread->cpu_time_read_at > MAX_CPU_TIME_AGE) {
		thread->switches = usage.ru_nvcsw + usage.ru_nivcsw;
		thread->cpu_time_read_at = now;
		*next++ = kerf_wire_pack_reading(KERF_READING_CPU_NS,
						 kerf_rt_read_clock(CLOCK_THREAD_CPUTIME_ID));
	}
	*next++ = kerf_wire_pack_reading(KERF_READING_FAULTS, usage.ru_minflt + usage.ru_majflt);
	*next++ = kerf_wire_pack_reading(KERF_READING_WAITS, usage.ru_nvcsw);
	*next++ = kerf_wire_pack_reading(KERF_READING_PREEMPTIONS, usage.ru_nivcsw);
	return next - readings;
}

static unsigned read_counters(struct kerf_rt_thread *thread, uint64_t *readings)
{
	struct kerf_rt_counters *counters = &thread->counters;
	bool were_open = counters->count;

	if (!thread->has_tried_counters) {
		thread->has_tried_counters = were_open = true;
		kerf_rt_counters_open(counters, &kerf_rt_session->settings);
	}
	if (!kerf_rt_counters_read(counters, readings)) {
		kerf_rt_session->uncounted_threads += were_open && !counters->count;
		return 0;
	}
	for (unsigned i = 0; i <= counters->count; i++)
		readings[i] = kerf_wire_pack_reading(KERF_READING_UNCOUNTED_NS + i, readings[i]);
	return 1 + counters->count;
}

unsigned kerf_rt_take_readings(struct kerf_rt_thread *thread, uint32_t tag, uint64_t sp,
			       uint64_t readings[KERF_READING_COUNT])
{
	uint64_t start = kerf_rt_now(), elapsed;
	unsigned count = 0;

	if (kerf_rt_session->settings.reads_usage && is_bound(thread, tag, sp))
		count += read_usage(thread, start, readings);
	if (kerf_rt_session->settings.counter_count)
		count += read_counters(thread, readings + count);
	elapsed = kerf_rt_now() - start;
	if (count && elapsed <= kerf_rt_session->reading_time - 1)
		kerf_rt_session->reading_time = elapsed;
	return count;
}

void kerf_rt_stop_readings(struct kerf_rt_thread *thread)
{
	thread->has_tried_counters = true;
	kerf_rt_counters_close(&thread->counters);
}
