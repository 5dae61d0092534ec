/* Recognising and opening what a user names: a recording, or something that Kerf can import. */
#pragma once

#include "analysis/report.h"

/* When a text file is a plain table. */
typedef enum {
	KERF_TABLES_NEVER,
	KERF_TABLES_UNLESS_LOG, /* if it is called CSV, and has no columns time and name */
	KERF_TABLES_ALWAYS,
} KerfTableRule;

typedef struct {
	KerfTableRule tables;
	bool as_events;    /* take a file for an event log, whatever it looks like */
	bool as_folded;    /* or for folded stacks */
	uint64_t unit_ns;  /* of an event log's times; 0 if the user has not said */
	int64_t offset_ns; /* added to event logs' times, or if there are none, to traces' */
} KerfInputOptions;

/* Whether kerf_inputs_open() would take @path. It does not drain a pipe. */
bool kerf_input_is_known(const char *path, const KerfInputOptions *options);

/* Returns a KerfInput for each of @paths, which end with NULL and must outlive them. */
GPtrArray *kerf_inputs_open(const char *const *paths, const KerfInputOptions *options,
			    GError **error);
