/* What the user should know about a run. Each note is kept once, and a warning is also told now. */
#pragma once

#include <glib.h>

typedef struct {
	GPtrArray *kept; /* of char * */
	void (*warn)(const char *text);
} KerfNotes;

void kerf_notes_add(KerfNotes *notes, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* For what the user may want to stop the run for. */
void kerf_notes_warn(KerfNotes *notes, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A listener for a run that is one step of some larger work. */
void kerf_notes_ignore(const char *text);
