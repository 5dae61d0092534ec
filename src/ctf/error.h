/* Reporting failures through kerf_ctf_error(). */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Sets the calling thread's message, and returns false. */
bool kerf_ctf_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Whether @object is not NULL. A NULL comes from an earlier failure, whose message is kept. */
bool kerf_ctf_exists(const void *object);
