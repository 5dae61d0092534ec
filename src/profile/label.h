/* Columns and numbers in words, for cells and headlines alike. The caller owns the results. */
#pragma once

#include "profile/schema.h"
#include "profile/value.h"

/* Its heading, or its name less a suffix that the unit shows. Not sanitized. */
char *kerf_label_column(const KerfColumn *column);

/* "12.3 µs" or "8,400". Only ns, bytes and % are shown; @unit may be another, or NULL. */
char *kerf_label_number(const char *unit, KerfValue number);

/* The same with a plus, if it is above zero once rounded. */
char *kerf_label_change(const char *unit, KerfValue number);

/* As kerf_label_number(), but with kerf_format_significant() where it shows no unit. */
char *kerf_label_significant(const char *unit, KerfValue number);

/* Lends the unit that a column's name ends in, as "ns" in "wall_ns", or returns NULL. */
const char *kerf_label_guess_unit(const char *name);
