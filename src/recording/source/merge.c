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

	if (kerf_source_next(merge->sources->pdata[index], head, &flaw)) {
		if (*head)
			kerf_queue_push(merge->queue, (KerfQueueEntry){ (*head)->time_ns, index });
		return true;
	}
	if (!merge->salvages) {
		g_propagate_error(error, g_steal_pointer(&flaw));
		return false;
	}
	kerf_source_add_note(&merge->base, "some events were skipped: %.*s",
			     (int)strcspn(flaw->message, "\n"), flaw->message);
	return true;
}

static bool next(KerfSource *source, const KerfSourceEvent **event, GError **error)
{
	Merge *merge = (Merge *)source;

	while (merge->first_due < merge->end_due) {
		if (!refill(merge, merge->first_due++, error))
			return false;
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
