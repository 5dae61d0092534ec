/*
 * What Kerf says on stderr. Text may come from anywhere: it is made safe for a terminal, and any
 * progress line is cleared first.
 */
#pragma once

#include <glib.h>

/* "kerf: error: ...". Commands return their errors; main prints them. */
void kerf_print_error(const GError *error);
/* "kerf: warning: ...". KERF_CAUSE and KERF_FIX work here too. */
void kerf_print_warning(const char *format, ...) G_GNUC_PRINTF(1, 2);
void kerf_print_plain_warning(const char *text);
/* "kerf: note: ...". */
void kerf_print_note(const char *text);
