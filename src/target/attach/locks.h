/* Judges from a thread's stack whether it may hold a lock of the allocator, the loader or libc. */
#pragma once

#include "target/attach/image.h"

typedef struct KerfLocks KerfLocks;

/* It is good until @image reads its mappings again. */
KerfLocks *kerf_locks_new(const KerfImage *image);
void kerf_locks_free(KerfLocks *locks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfLocks, kerf_locks_free)

/* Whether a thread that is stopped at @state can be made to call dlopen. */
bool kerf_locks_are_free(const KerfLocks *locks, const KerfThreadState *state);
