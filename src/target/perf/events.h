/* Opening perf_event's buffers, and decoding what is in them. */
#pragma once

#include <linux/perf_event.h>

#include "target/perf/reader.h"

/* Each has its own, so that a flood of one kind cannot push the others out. */
typedef enum {
	KERF_BUFFER_TASKS,
	KERF_BUFFER_SAMPLES,
	KERF_BUFFER_FAULTS,
} KerfPerfBufferKind;

typedef struct {
	int fd;
	uint32_t cpu;
	KerfPerfBufferKind kind;
	struct perf_event_mmap_page *page;
	size_t size;
} KerfPerfBuffer;

typedef struct {
	GArray *buffers; /* of KerfPerfBuffer; the first is for tasks */
	GArray *fds;     /* of every event, since several may share a buffer */
	size_t stack_bytes;
	bool sees_kernel;
} KerfPerfEvents;

/* For a thread to open on itself: it ticks once in each @period_ns, and only in user code. */
struct perf_event_attr kerf_perf_describe_own_ticks(uint64_t period_ns);

/* Returns NULL, or else the cause and the fix in a line. */
char *kerf_perf_events_open(KerfPerfEvents *events, KerfPerfTarget target);
void kerf_perf_events_close(KerfPerfEvents *events);

KerfPerfMap *kerf_perf_map_new(uint64_t start, uint64_t size, uint64_t offset, const char *path);

/* Returns false for a record that Kerf has no use for. A sample is copied only if @keeps_sample. */
bool kerf_perf_decode(const KerfPerfBuffer *buffer, const struct perf_event_header *header,
		      bool keeps_sample, KerfPerfRecord *record);
