/* Runs a program, or attaches to one, and writes its recording. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "recording/ranks.h"
#include "target/server/driver.h"
#include "wire/heap.h"

/* The usual rate, which is in step with nothing that is timed in milliseconds. */
#define KERF_SAMPLE_HZ 999

typedef struct KerfConductor KerfConductor;

/* How long some of the program's threads ran, and how long those waited for a CPU. */
typedef struct {
	uint64_t ran_ns, queued_ns;
} KerfQueueing;

typedef struct {
	char *const *command;
	uint32_t pid; /* of a running process, in place of @command */
	bool trusts_seccomp;
	const char *output;
	const KerfRank *rank; /* if set, @output is the folder of its job */
	unsigned sample_hz;   /* 0 for no sampling */
	enum kerf_wire_heap_mode heap;
	/* These end with NULL, or are NULL. */
	const char *const *sites;        /* functions to trace, and probes to switch on */
	const char *const *transactions; /* SITE or SITE..SITE */
	const char *const *counters;
	const char *const *wrappers; /* of allocators; only stored, for reports */
	const char *const *debug_dirs;
	bool reads_usage; /* for the stalls of transactions, in place of perf_event */
	bool drop_when_full;
	uint64_t buffer_bytes;        /* of each thread; 0 for the default */
	uint64_t max_size;            /* of the recording; 0 for no limit */
	uint64_t keep_slower_than_ns; /* 0 to keep all events */
	uint64_t delay_ns;
	uint64_t duration_ns; /* 0 for as long as the program runs */
	bool leaves_daemons;  /* do not wait for processes that outlive the program */
	const KerfServerOptions *server;
	const char *collector_cpus; /* or NULL */
	KerfQueueing *queueing;     /* filled in, unless it is NULL */
	/* For causal experiments: then sites and transactions are the progress points. */
	KerfConductor *conductor;
	uint64_t budget_ns; /* for as many runs as it needs; 0 for one whole run */
	void (*warn)(const char *text);
	void (*tell)(const char *text);
} KerfRecordOptions;

/* Those that write events, that is. */
static inline bool kerf_record_has_hooks(const KerfRecordOptions *options)
{
	return options->sites || options->transactions || options->conductor ||
	       options->heap == KERF_HEAP_EVENTS;
}

/* Whether the program does anything before measuring begins. */
static inline bool kerf_record_starts_late(const KerfRecordOptions *options)
{
	return options->pid || options->delay_ns || options->server->ready;
}

/* Whether they ask for probes or transactions, which no pause should disturb. */
bool kerf_record_is_for_latency(const KerfRecordOptions *options);

/*
 * Call it while this process has one thread. It returns only once a program that it started has
 * ended, and gives its status as a shell would; or else 0. A failure after the program has started
 * leaves the recording.
 */
bool kerf_record(const KerfRecordOptions *options, int *exit_status, GError **error);
