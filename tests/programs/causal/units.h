/* What the causal tests' programs share: units of work that go on for a given time. */
#pragma once

#include <pthread.h>
#include <unistd.h>

#include "../sample/burn.h"

#define EACH_UNIT for (double until = wall_ms() + get_run_ms(); wall_ms() < until; unit_done())

KEPT void unit_done(void)
{
	__asm__ volatile("");
}

static inline double wall_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static inline double get_run_ms(void)
{
	return getenv("RUN_MS") ? atoi(getenv("RUN_MS")) : 900;
}

static inline pthread_t start(void *(*run)(void *))
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, run, NULL));
	return thread;
}
