/*
 * Processes that outlive the parent that Kerf started, such as daemons. While a KerfStrays exists
 * they become Kerf's children, so that it can find and end them. Several may exist.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct KerfStrays KerfStrays;

/* Every later child of Kerf's counts as one, except the running program. */
KerfStrays *kerf_strays_new(void);
/* Leaves them running. */
void kerf_strays_free(KerfStrays *strays);

/* The pid_t of those that run, but for the @count in @spared. It reaps those that have ended. */
GArray *kerf_strays_list(const KerfStrays *strays, const pid_t *spared, size_t count);
void kerf_strays_reap(const KerfStrays *strays, pid_t spared);

/* With SIGTERM, and later SIGKILL. Returns whether there were any. */
bool kerf_strays_end(const KerfStrays *strays, pid_t spared);

/*
 * Sends @signal, unless it is 0, once to each process that @list ever gives. Returns whether the
 * list became empty in time.
 */
bool kerf_signal_until_gone(GArray *(*list)(void *data), void *data, int signal,
			    uint64_t patience_ns);
