/* mlockall, less Kerf's own memory, which would break the program's limit or pin a gigabyte. */
#pragma once

#include <stdint.h>

int kerf_rt_mlockall(int flags);

/*
 * For a program that called mlockall before Kerf came: a mapping that is made between these two is
 * neither brought in nor left locked. The second takes what the first returned.
 */
int kerf_rt_postpone_locking(void);
void kerf_rt_resume_locking(int flags, long mapping, uint64_t size);
