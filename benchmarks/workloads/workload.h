// Shared by the workloads: a fixed amount of CPU work, the SHORTEN setting,
// arguments, thread placement, the unit counter and the throughput line.
#ifndef WORKLOAD_H
#define WORKLOAD_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef WITH_COZ
#include <coz.h>
#endif

#if defined(__clang__)
#define NOINLINE __attribute__((noinline))
#else
#define NOINLINE __attribute__((noipa))
#endif

// One step is a dependent multiply and add; a tick takes about a microsecond.
#define STEPS_PER_TICK 800

// A macro, so that all of the work belongs to the source line that uses it.
#define BURN(ticks)                                                                                \
	for (uint64_t burn_left = (uint64_t)(ticks)*STEPS_PER_TICK, burn_state = 1; burn_left > 0; \
	     burn_left--) {                                                                        \
		burn_state = burn_state * 6364136223846793005u + 1;                                \
		__asm__ volatile("" : "+r"(burn_state));                                           \
	}

static atomic_long units_done;

NOINLINE void unit_done(void)
{
	atomic_fetch_add_explicit(&units_done, 1, memory_order_relaxed);
#ifdef WITH_COZ
	COZ_PROGRESS;
#endif
}

static inline void die(const char *what)
{
	fprintf(stderr, "error: %s\n", what);
	exit(2);
}

static inline long parse_number(const char *text, long min, long max)
{
	char *end;
	long value = strtol(text, &end, 10);
	if (end == text || *end != '\0' || value < min || value > max)
		die("number missing or out of range");
	return value;
}

static inline long argument(int argc, char **argv, int index, long fallback, long max)
{
	return index < argc ? parse_number(argv[index], 1, max) : fallback;
}

// SHORTEN=function:percent takes that share off the function's cost.
static inline long cost_of(const char *function, long full_cost)
{
	const char *setting = getenv("SHORTEN");
	size_t length = strlen(function);
	if (!setting || strncmp(setting, function, length) != 0 || setting[length] != ':')
		return full_cost;
	return full_cost * (100 - parse_number(setting + length + 1, 0, 100)) / 100;
}

// The first two allowed CPUs, as they were at the first call.
static inline const cpu_set_t *get_cpus(void)
{
	static cpu_set_t cpus[2];
	static int found;
	if (!found) {
		cpu_set_t allowed;
		if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
			die("cannot list the allowed CPUs");
		for (int cpu = 0; cpu < CPU_SETSIZE && found < 2; cpu++)
			if (CPU_ISSET(cpu, &allowed)) {
				CPU_SET(cpu, &cpus[found]);
				found++;
			}
		if (found < 2)
			die("two CPUs are needed");
	}
	return cpus;
}

static inline void pin_to(int which)
{
	sched_setaffinity(0, sizeof(cpu_set_t), &get_cpus()[which]);
}

// Pins the caller and its partner. Left to the scheduler, a new or woken thread often waits behind
// the one that woke it.
static inline pthread_t start_partner(void *(*run)(void *))
{
	static int is_pinned;
	const cpu_set_t *cpus = get_cpus();
	if (!is_pinned)
		pin_to(0);
	is_pinned = 1;

	pthread_attr_t attributes;
	pthread_t thread;
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof cpus[1], &cpus[1]);
	if (pthread_create(&thread, &attributes, run, NULL) != 0)
		die("cannot start a thread");
	pthread_attr_destroy(&attributes);
	return thread;
}

static inline double seconds_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline void print_throughput(double start)
{
	double seconds = seconds_now() - start;
	long units = atomic_load(&units_done);
	printf("units=%ld seconds=%.4f throughput=%.2f\n", units, seconds, (double)units / seconds);
}

#endif
