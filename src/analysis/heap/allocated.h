/* The heap profiles of a report's recordings, pooled by site and by stack. */
#pragma once

#include "analysis/heap/frames.h"
#include "analysis/report.h"
#include "recording/heap.h"
#include "recording/recording.h"

typedef struct {
	KerfHeapFrame frame;
	KerfHeapTotal total;
} KerfHeapSite;

typedef struct {
	uint64_t ns, live_bytes, highest_bytes;
} KerfHeapPoint;

typedef struct {
	const KerfReportOptions *options;
	KerfCatalog *catalog;
	KerfFrameRules *rules;
	unsigned recordings;
	bool is_sampled;
	KerfHeapTotal all, left_out;
	GHashTable *sites;  /* a set of KerfHeapSite */
	GHashTable *stacks; /* KerfHeapTotal, by folded stack */
	struct kerf_wire_heap_size sizes[KERF_HEAP_SIZE_CLASSES];
	GArray *points; /* of KerfHeapPoint; each recording's follow the last one's */
	uint64_t earlier_ns;
	/* May be NULL. Gets each stack that counts, as KerfHeapFrame from the site outward. */
	void (*visit_stack)(const GArray *frames, const KerfHeapTotal *total, void *data);
	void *stack_data;
} KerfAllocated;

KerfAllocated *kerf_allocated_new(KerfCatalog *catalog, const KerfReportOptions *options,
				  GError **error);
void kerf_allocated_free(KerfAllocated *allocated);

/* Does nothing for a recording with no heap profile. */
bool kerf_allocated_add(KerfAllocated *allocated, const KerfRecording *recording,
			const uint32_t *numbers, GError **error);

/* Adds the tables, the summary's figures and the notes. */
bool kerf_allocated_report(const KerfAllocated *allocated, KerfProfile *profile, GError **error);
/* Sets the headline and the next step. @again is the command that gives this report. */
void kerf_allocated_conclude(const KerfAllocated *allocated, const char *again,
			     KerfProfile *profile);
