/* manifest.json: what was run, on what, and what the other files held when it was last written. */
#pragma once

#include <glib.h>
#include <json.h>
#include <stdbool.h>
#include <stdint.h>

#include "recording/ranks.h"

#define KERF_SAMPLER_PERF "perf_event"
#define KERF_SAMPLER_TIMERS "timers"

typedef struct {
	uint64_t time;
	uint64_t monotonic_ns;
} KerfClockPair;

typedef struct {
	char *uuid; /* the CTF trace's, which each packet repeats */
	bool is_finished;
	bool was_cut_short;    /* by a failure to write */
	GPtrArray *command;    /* of char * */
	uint64_t attached_pid; /* 0 if Kerf started the program */
	char *commit;          /* that was checked out where it ran, or NULL */
	json_object *machine;  /* or NULL */
	uint64_t runs;         /* how often Kerf started it */
	KerfRank rank;         /* its job is NULL unless a launcher started Kerf */
	bool is_causal;
	uint64_t usable_cpus; /* by a causal run */

	char *clock;         /* "tsc" or "monotonic" */
	uint64_t clock_hz;   /* measured over the run */
	uint64_t start_time; /* when the program was started, in the events' clock */
	int64_t start_unix_ns;
	GArray *clock_pairs; /* of KerfClockPair */

	uint64_t delay_ns; /* from the start until measuring began */
	uint64_t wall_ns;  /* from the start until it ended */
	uint64_t user_ns, system_ns;
	int exit_status; /* as a shell gives it; negative until the program has ended */

	char *sampler; /* NULL without sampling */
	uint64_t sample_period_ns;
	GPtrArray *sites; /* of char *: what was traced */

	char *heap;          /* the mode of its profile, or NULL */
	GPtrArray *wrappers; /* of char *: the user's wrappers of allocators */

	/* For transactions. Each is 0 if it was not measured. */
	uint64_t probe_cost_ps, clock_step_ps;
	bool has_stalls;            /* switches and page faults were watched */
	uint64_t fault_overhead_ns; /* what a fault costs outside its two events */
	uint64_t fault_cost_ns;     /* all of one; set if getrusage was read */
	uint64_t reading_cost_ps;
	GPtrArray *counters; /* of char * */

	uint64_t events;
	uint64_t lost_events;
	uint64_t lost_samples;
	uint64_t skipped_samples; /* left out to keep up; the next sample took their weight */
	GPtrArray *notes;         /* of char * */

	/* Under --max-size. What has aged out is not among the events, nor among the lost. */
	uint64_t max_size;
	uint64_t aged_events, aged_drops; /* the second are the lost that those streams told of */
	uint64_t aged_until;              /* the time of the latest */

	/* Under --keep-slower-than. */
	uint64_t keep_slower_than_ns;
	uint64_t digest_clock_hz; /* the rate that the collector went by */
	uint64_t left_out_events;
	uint64_t slow_transactions; /* each has added one event of Kerf's own */

	uint64_t packets;     /* ever written */
	uint64_t whole_until; /* all calls and probes from before this time have been written */

	/* The files may since have grown, but never shrunk. */
	uint64_t first_stream;
	GArray *stream_sizes; /* of uint64_t */
	uint64_t symbols_size;
	char *symbols_sha1; /* of that many bytes */

	/* Empty unless kerf import made the recording. */
	GPtrArray *inputs; /* of char * */
	GPtrArray
		*imported_streams; /* of char *: the files in ctf/ that are not in Kerf's layout */
	GArray *imported_sizes;    /* of uint64_t: theirs */
} KerfManifest;

KerfManifest *kerf_manifest_new(void);
void kerf_manifest_free(KerfManifest *manifest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfManifest, kerf_manifest_free)

KerfManifest *kerf_manifest_load(const char *dir, GError **error);
size_t kerf_manifest_measure(const KerfManifest *manifest);
/* Replaces the file in one step. */
bool kerf_manifest_save(const KerfManifest *manifest, const char *dir, GError **error);

/* Copies those of @notes that the manifest does not have yet. */
void kerf_manifest_add_notes(KerfManifest *manifest, const GPtrArray *notes);

bool kerf_manifest_has_same_counters(const KerfManifest *a, const KerfManifest *b);

/* Whether @dir holds a manifest of Kerf's, of any version and even if it is cut short. */
bool kerf_manifest_exists(const char *dir);

#define KERF_UUID_TEXT_SIZE 37

void kerf_format_uuid(const uint8_t *uuid, char text[KERF_UUID_TEXT_SIZE]);
