/*
 * One line on stderr that says how long work is going. It appears only on a terminal, and only
 * once the work has lasted long enough to need it. Not thread-safe.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct KerfProgress KerfProgress;

/* @activity is Kerf's own text, such as "reading events". @total is 0 if it is not known. */
KerfProgress *kerf_progress_new(const char *activity, uint64_t total);
/* Clears the line. */
void kerf_progress_free(KerfProgress *progress);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfProgress, kerf_progress_free)

/*
 * Shows @done as a share of the total, or else as a count. It reads the clock, so call it for each
 * batch and not for each event. @progress may be NULL.
 */
void kerf_progress_update(KerfProgress *progress, uint64_t done);

/* The same with sanitized @text in place of the activity and the count. */
void kerf_progress_show(KerfProgress *progress, const char *text);

/* Clears any progress line, to make way for a message. The next update brings it back. */
void kerf_progress_clear(void);
