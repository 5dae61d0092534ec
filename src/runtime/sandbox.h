/*
 * A program that confines itself with seccomp allows the system calls that it makes, not those of
 * the runtime. So the runtime reads each filter first, and does without what it may forbid.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Call it before the program makes the system call @number. */
void kerf_rt_sandbox_watch(long number, const uint64_t *arguments);

/* Whether any system call that the runtime uses is forbidden. */
bool kerf_rt_sandbox_hampers(void);
