/*
 * Watching a process and its descendants with perf_event's software events. A thread of Kerf's
 * empties the kernel's buffers and sorts their records by time, so that slow unwinding or
 * symbol loading costs memory and not samples.
 */
#pragma once

#include <glib.h>

#include "arch/cpu.h"

typedef enum {
	KERF_PERF_SAMPLE,
	KERF_PERF_SKIPPED_SAMPLE, /* left out because too many were waiting */
	KERF_PERF_MAP,
	KERF_PERF_NAME,
	KERF_PERF_EXEC,
	KERF_PERF_FORK,
	KERF_PERF_EXIT,
	KERF_PERF_SWITCH_IN,
	KERF_PERF_SWITCH_OUT,
	KERF_PERF_FAULT,
	KERF_PERF_FAULT_END,
	KERF_PERF_LOST_FAULTS,
	KERF_PERF_LOST_SAMPLES,
	KERF_PERF_LOST_OTHERS,
	KERF_PERF_OVERFLOW, /* samples may have been lost from now until @until */
} KerfPerfKind;

typedef struct {
	bool in_kernel;
	bool has_registers;
	struct kerf_arch_registers registers;
	size_t stack_size;
	uint8_t stack[]; /* from the stack pointer up */
} KerfPerfSample;

typedef struct {
	uint64_t start, size, offset;
	char path[];
} KerfPerfMap;

typedef struct {
	uint64_t time; /* CLOCK_MONOTONIC */
	KerfPerfKind kind;
	uint32_t cpu;
	uint32_t pid, tid;
	union {
		KerfPerfSample *sample;
		KerfPerfMap *map;
		char name[16];
		struct {
			uint32_t pid, tid;
		} parent;
		bool was_preempted;
		uint64_t count;
		uint64_t until;
	};
} KerfPerfRecord;

typedef struct {
	pid_t pid;
	uint64_t period_ns; /* 0 for no samples */
	bool watches_faults;
	bool starts_late;
	bool is_running; /* already, with any number of threads; it then starts late */
	bool is_trial;   /* take the smallest buffers that would do */
} KerfPerfTarget;

typedef struct KerfPerf KerfPerf;
typedef void (*KerfPerfVisitor)(const KerfPerfRecord *record, void *data);

/* Tries it on this process. Returns NULL if it works, or else the cause and the fix in a line. */
char *kerf_perf_probe(void);

/* Samples and faults start at the process's exec, or else late. */
KerfPerf *kerf_perf_open(KerfPerfTarget target, GError **error);
void kerf_perf_free(KerfPerf *perf);

void kerf_perf_start(KerfPerf *perf);
/* Stops sampling, and makes every record so far available. */
void kerf_perf_stop(KerfPerf *perf);

/* Whether time in the kernel is sampled too, with the user's stack above it. */
bool kerf_perf_sees_kernel(const KerfPerf *perf);
bool kerf_perf_has_processes(const KerfPerf *perf);

/* All records from before this time on the monotonic clock have been visited. */
uint64_t kerf_perf_get_horizon(const KerfPerf *perf);

/* Visits some of the waiting records in time order. Returns false if there were none. */
bool kerf_perf_read(KerfPerf *perf, KerfPerfVisitor visit, void *data);
