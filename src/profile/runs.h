/* The tables of repeated measurements, whether Kerf made them or another tool. */
#pragma once

#include "profile/figures.h"

/* Parameters' names and values, in turn. */
typedef const char *const *KerfParameters;

/* What is not known is NaN. */
typedef struct {
	const char *name;          /* with its {parameters} not filled in */
	const char *version;       /* or NULL */
	KerfParameters parameters; /* or NULL */
	unsigned number;           /* from 1; those of a pair have the same */
	double wall_ns, cpu_ns, user_ns, system_ns, peak_rss_bytes;
	double exit_status;
} KerfRunRow;

/* Whether the table has a column @name of its own, which no parameter may then be called. */
bool kerf_runs_reserves(const char *name);

/* Adds the table "runs", with a column for each parameter in @rows, of KerfRunRow. */
void kerf_runs_add_table(KerfProfile *profile, const GArray *rows);

/* @name, numbered if it is in @seen, which then has it and borrows it. The caller owns the result.
 */
char *kerf_runs_make_unique(GHashTable *seen, const char *name);

/* @text with each {name} replaced. The caller owns it. */
char *kerf_parameters_fill(KerfParameters parameters, const char *text);
/* The same, followed by each parameter that it does not show. */
char *kerf_parameters_label(KerfParameters parameters, const char *text);
/* That for a row. */
char *kerf_runs_format_name(const KerfTable *runs, size_t row);

/* Adds a row to the table "results", which it adds if need be. */
void kerf_results_add(KerfProfile *profile, const char *name, const char *version,
		      const KerfFigure *like, double value);

/* Adds the medians of its runs and results, as the tables "timings" and "medians". */
void kerf_runs_summarize(KerfProfile *profile);
