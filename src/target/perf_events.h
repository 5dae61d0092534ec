/* Opening perf_event's buffers, and decoding what is in them. */
#pragma once

#include <linux/perf_event.h>

#include "target/perf.h"

typedef struct {
	int fd;
	uint32_t cpu;
	bool has_samples; /* or else everything but samples, which a flood of them cannot push out
			   */
	struct perf_event_mmap_page *page;
	size_t size;
} KerfPerfBuffer;

typedef struct {
	GArray *buffers; /* of KerfPerfBuffer */
	size_t stack_bytes;
	bool sees_kernel;
} KerfPerfEvents;

typedef struct {
	pid_t pid;
	uint64_t period_ns;
	bool starts_late;
	bool is_trial; /* take the smallest buffers that would do */
} KerfPerfTarget;

/* Returns NULL, or else the cause and the fix in a line. */
char *kerf_perf_events_open(KerfPerfEvents *events, KerfPerfTarget target);
void kerf_perf_events_close(KerfPerfEvents *events);

/* Returns false for a record that Kerf has no use for. A sample is copied only if @keeps_sample. */
bool kerf_perf_decode(const KerfPerfBuffer *buffer, const struct perf_event_header *header,
		      bool keeps_sample, KerfPerfRecord *record);
