/*
 * A time limit on any work that stops for Ctrl-C. When it expires, the running program gets
 * SIGTERM, and later SIGKILL, and it counts as an interruption until the limit is ended. Limits may
 * nest.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "target/run/strays.h"

typedef enum {
	KERF_LIMIT_ALL,
	KERF_LIMIT_PROGRAM, /* once the program has ended, Kerf may take its time */
} KerfLimitKind;

typedef struct {
	KerfLimitKind kind;
	timer_t timer;
	bool is_set;
	_Atomic bool is_due;
	_Atomic unsigned expiries;
	KerfStrays *strays;
} KerfLimit;

/* @limit must stay where it is until its end. With 0 ns it never expires. */
void kerf_limit_start(KerfLimit *limit, KerfLimitKind kind, uint64_t ns);

/* Returns whether it has expired. It ends what programs have left in the background. */
bool kerf_limit_end(KerfLimit *limit);

/* Whether a limit's time is up, even if no program was there to be told. */
bool kerf_limit_is_due(void);
