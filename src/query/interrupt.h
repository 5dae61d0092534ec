/* Ctrl-C, SIGTERM and SIGHUP as a request to stop, so that no result is left half written. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

extern volatile sig_atomic_t kerf_is_interrupted;

/* From now on such a signal sets the flag. A second of the same ends Kerf at once. */
void kerf_interrupt_catch(void);

/* Fails if the flag is set. */
bool kerf_interrupt_check(GError **error);
