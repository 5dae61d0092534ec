/* Reads recordings, and other tracers' events, into a profile. */
#pragma once

#include "analysis/heap/options.h"
#include "analysis/latency/options.h"
#include "profile/profile.h"
#include "recording/source/source.h"

typedef struct {
	const char *thread;          /* a glob on threads' names and ids, or NULL */
	uint64_t since_ns, until_ns; /* from the program's start; an @until_ns of 0 is its end */
	const char *function;        /* a site: the functions to report on, or NULL */
	bool skips_stacks;           /* that table can be very large */
	bool salvages;               /* report on what is intact in a damaged recording */
	bool lists_events;           /* instead of summing them */
	const char **names;          /* globs on the listed events' names and functions, or NULL */
	KerfLatencyOptions latency;
	KerfHeapOptions heap;
	const char *const *debug_dirs;
	const char *repeated; /* further options for a suggested report, each after a space */
} KerfReportOptions;

typedef struct {
	const char *path;
	KerfSource *source; /* NULL if @path is a recording */
} KerfInput;

/* Pools @inputs, of KerfInput. */
KerfProfile *kerf_report_make_from(const GPtrArray *inputs, const KerfReportOptions *options,
				   GError **error);

/* Pools the recordings in @dirs, which ends with NULL. With none, the tables are empty. */
KerfProfile *kerf_report_make(const char *const *dirs, const KerfReportOptions *options,
			      GError **error);

/* The tables that a causal recording gives, with no rows. */
KerfProfile *kerf_report_make_blank_causal(void);

/* Says what was recorded without reading the events, so it has no tables. */
KerfProfile *kerf_report_make_brief(const char *dir, GError **error);

/* The command that gives the report on @dirs, less its focus. */
char *kerf_report_format_command(const char *const *dirs, const KerfReportOptions *options);
