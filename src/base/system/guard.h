/* A process that sleeps until Kerf dies, even by SIGKILL, and then tidies up after it. */
#pragma once

#include <sys/types.h>

/* Zeroed, or if it could not start, there is none. */
typedef struct {
	pid_t pid;
	int lifeline;
} KerfGuard;

/* @tidy sees memory as it is now. Call these while this process has one thread. */
KerfGuard kerf_guard_start(void (*tidy)(const void *data), const void *data);

/*
 * Makes a new name of @path, which ends in XXXXXX, and guards it by removing the file or folder
 * of that name. The caller then creates it, and must not take over one that exists.
 */
KerfGuard kerf_guard_temporary(char *path);

/* It ends without doing anything. Keeps errno. */
void kerf_guard_dismiss(KerfGuard *guard);

/* What kerf_guard_temporary() does with @path, for a name that is the caller's already. */
void kerf_guard_remove(const void *path);
