/* Reporting failures through kerf_ctf_error(). */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Sets the calling thread's message and errno to EINVAL, and returns false. */
bool kerf_ctf_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same for a failed system call: keeps errno, and ends the message with its text. */
bool kerf_ctf_fail_system(const char *format, ...) __attribute__((format(printf, 1, 2)));

bool kerf_ctf_fail_memory(void);

/* A failure, put aside while cleaning up after it. */
struct kerf_ctf_failure {
	char message[1024];
	int number;
};

void kerf_ctf_save_failure(struct kerf_ctf_failure *failure);
void kerf_ctf_restore_failure(const struct kerf_ctf_failure *failure);

/* Whether @object is not NULL. A NULL comes from an earlier failure, whose message is kept. */
bool kerf_ctf_exists(const void *object);
