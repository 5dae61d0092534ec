#include "recording/source/merge.h"

#include "base/queue.h"

typedef struct {
	KerfSource base;
	GPtrArray *sources;
	bool salvages;
	const KerfSourceEvent **heads;
	GArray *queue;
	guint first_due, end_due; /* the sources whose next events are yet to be read */
} Merge;

static bool refill(Merge *merge, guint index, GError **error)
{
	const KerfSourceEvent **head = &merge->heads[index];
	g_autoptr(GError) flaw = NULL;

	if (kerf_source_next(merge->sources->pdata[index], head, &flaw))
		return true;
	*head = NULL;
	if (!merge->salvages) {
		g_propagate_error(error, g_steal_pointer(&flaw));
		return false;
	}
	kerf_source_add_note(&merge->base, "some events were skipped: %.*s",
			     (int)strcspn(flaw->message, "\n"), flaw->message);
	return true;
}

static bool comes_first(const Merge *merge, const KerfSourceEvent *event)
{
	return event && (!merge->queue->len ||
			 event->time_ns < g_array_index(merge->queue, KerfQueueEntry, 0).time);
}

static bool next(KerfSource *source, const KerfSourceEvent **event, GError **error)
{
	Merge *merge = (Merge *)source;

	while (merge->first_due < merge->end_due) {
		guint index = merge->first_due;

		if (!refill(merge, index, error))
			return false;
		/* One source often has many events in a row, and then they skip the queue. */
		if (index + 1 == merge->end_due && comes_first(merge, merge->heads[index])) {
			*event = merge->heads[index];
			return true;
		}
		if (merge->heads[index])
			kerf_queue_push(merge->queue,
					(KerfQueueEntry){ merge->heads[index]->time_ns, index });
		merge->first_due++;
	}
	if (merge->queue->len) {
		merge->first_due = kerf_queue_pop(merge->queue).index;
		merge->end_due = merge->first_due + 1;
		*event = merge->heads[merge->first_due];
	}
	return true;
}

static void clear(KerfSource *source)
{
	Merge *merge = (Merge *)source;

	g_ptr_array_unref(merge->sources);
	g_array_unref(merge->queue);
	g_free(merge->heads);
}

KerfSource *kerf_merge_new(GPtrArray *sources, bool salvages)
{
	Merge *merge = kerf_source_new(sizeof(Merge), NULL);

	merge->base.next = next;
	merge->base.clear = clear;
	merge->sources = g_ptr_array_ref(sources);
	merge->salvages = salvages;
	merge->heads = g_new0(const KerfSourceEvent *, sources->len);
	merge->queue = kerf_queue_new();
	merge->end_due = sources->len;
	return &merge->base;
}
