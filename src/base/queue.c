#include "base/queue.h"

#include <stdbool.h>

static bool is_before(KerfQueueEntry a, KerfQueueEntry b)
{
	return a.time != b.time ? a.time < b.time : a.index < b.index;
}

GArray *kerf_queue_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(KerfQueueEntry));
}

void kerf_queue_push(GArray *queue, KerfQueueEntry entry)
{
	guint hole = queue->len;
	KerfQueueEntry *heap = (KerfQueueEntry *)g_array_append_val(queue, entry)->data;

	for (; hole && is_before(entry, heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
		heap[hole] = heap[(hole - 1) / 2];
	heap[hole] = entry;
}

KerfQueueEntry kerf_queue_pop(GArray *queue)
{
	KerfQueueEntry *heap = (KerfQueueEntry *)queue->data;
	guint count = queue->len - 1, hole = 0;
	KerfQueueEntry first = heap[0], last = heap[count];

	for (guint child = 1; child < count; hole = child, child = 2 * hole + 1) {
		child += child + 1 < count && is_before(heap[child + 1], heap[child]);
		if (!is_before(heap[child], last))
			break;
		heap[hole] = heap[child];
	}
	heap[hole] = last;
	g_array_set_size(queue, count);
	return first;
}
