/* The payload of a slice event: what one short causal experiment saw at one progress point. */
#pragma once

#include <stdint.h>

/* The times run from a visit to a visit. docs/recordings.md says what each field means. */
#define KERF_SLICE_FIELDS(FIELD)                                                                   \
	FIELD(number)                                                                              \
	FIELD(run)                                                                                 \
	FIELD(target)                                                                              \
	FIELD(speedup_pct)                                                                         \
	FIELD(stretch)                                                                             \
	FIELD(span_ns)                                                                             \
	FIELD(runnable)                                                                            \
	FIELD(point)                                                                               \
	FIELD(visits)                                                                              \
	FIELD(real_ns)                                                                             \
	FIELD(virtual_ns)                                                                          \
	FIELD(work_ns)                                                                             \
	FIELD(target_ns)                                                                           \
	FIELD(paused_ns)                                                                           \
	FIELD(latency_ns)                                                                          \
	FIELD(in_flight)

#define KERF_SLICE_MEMBER(name) int64_t name;

typedef struct {
	KERF_SLICE_FIELDS(KERF_SLICE_MEMBER)
} KerfSlice;

#define KERF_SLICE_WORDS (sizeof(KerfSlice) / sizeof(uint64_t))
