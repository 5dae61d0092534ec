/* A priority queue for merging things that are each in time order. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
	int64_t time;
	unsigned index; /* the caller's; of equal times, the lower index is first */
} KerfQueueEntry;

/* The queue is a binary heap of KerfQueueEntry, whose element 0 is the earliest. */
GArray *kerf_queue_new(void);
void kerf_queue_push(GArray *queue, KerfQueueEntry entry);
/* The queue must not be empty. */
KerfQueueEntry kerf_queue_pop(GArray *queue);
