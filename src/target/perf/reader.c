#include "target/perf/reader.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/time.h"
#include "target/perf/events.h"
#include "target/perf/existing.h"

#define POLL_MS 50
/* Records that are joined to the rings' must be converted while the clocks' offset is fresh. */
#define JOINING_POLL_MS 5
/* A record may be stamped this long before it shows in its buffer. */
#define SETTLE_NS 2000000
/* Each time that this much more is waiting, half as many samples are kept. */
#define BACKLOG_STEP_BYTES ((size_t)16 << 20)
#define MAX_HALVINGS 16
#define RECORDS_PER_READ 256
#define MAX_RECORD_BYTES 65536

struct KerfPerf {
	KerfPerfEvents events;
	GThread *reader;
	int stop_fd, poll_ms;
	GAsyncQueue *batches; /* GArray of KerfPerfRecord, in time order */
	_Atomic size_t backlog_bytes;
	_Atomic uint64_t passed_until; /* no later batch has a record from before it */

	/* The reader's. */
	GArray *unsettled;
	uint64_t sample_count;
	uint64_t unwrapped[MAX_RECORD_BYTES / sizeof(uint64_t)];

	/* The consumer's. */
	GArray *batch;
	guint batch_used;
	uint64_t horizon;
};

static size_t record_bytes(const KerfPerfRecord *record)
{
	return sizeof(*record) + (record->kind == KERF_PERF_SAMPLE
					  ? sizeof(*record->sample) + record->sample->stack_size
					  : 0);
}

static void keep(KerfPerf *perf, const KerfPerfRecord *record)
{
	perf->backlog_bytes += record_bytes(record);
	g_array_append_vals(perf->unsettled, record, 1);
}

static void keep_existing(const KerfPerfRecord *record, void *perf)
{
	keep(perf, record);
}

static bool should_keep_sample(KerfPerf *perf)
{
	size_t halvings = MIN(perf->backlog_bytes / BACKLOG_STEP_BYTES, MAX_HALVINGS);

	return perf->sample_count++ % (UINT64_C(1) << halvings) == 0;
}

static const struct perf_event_header *record_at(KerfPerf *perf, const KerfPerfBuffer *buffer,
						 uint64_t position)
{
	const char *data = (const char *)buffer->page + KERF_ARCH_PAGE_SIZE;
	size_t offset = position % buffer->size, before_end = buffer->size - offset;
	const struct perf_event_header *header = (const void *)(data + offset);

	if (header->size <= before_end)
		return header;
	memcpy(perf->unwrapped, header, before_end);
	memcpy((char *)perf->unwrapped + before_end, data, header->size - before_end);
	return (const void *)perf->unwrapped;
}

static void empty_buffer(KerfPerf *perf, const KerfPerfBuffer *buffer)
{
	uint64_t head = __atomic_load_n(&buffer->page->data_head, __ATOMIC_ACQUIRE);
	uint64_t first = buffer->page->data_tail, tail = first;
	bool has_samples = buffer->kind == KERF_BUFFER_SAMPLES;
	KerfPerfRecord record = { 0 };

	while (tail < head) {
		const struct perf_event_header *header = record_at(perf, buffer, tail);
		bool keeps = has_samples && header->type == PERF_RECORD_SAMPLE &&
			     should_keep_sample(perf);

		if (kerf_perf_decode(buffer, header, keeps, &record))
			keep(perf, &record);
		tail += header->size;
	}
	head = __atomic_load_n(&buffer->page->data_head, __ATOMIC_ACQUIRE);
	__atomic_store_n(&buffer->page->data_tail, tail, __ATOMIC_RELEASE);
	/* The kernel reports a loss with its next record, which is too late to explain a hole. */
	if (has_samples && buffer->size - (head - first) < 2 * perf->events.stack_bytes)
		keep(perf, &(KerfPerfRecord){ .kind = KERF_PERF_OVERFLOW,
					      .time = record.time,
					      .until = kerf_monotonic_ns() });
}

static int compare_times(const void *a, const void *b)
{
	uint64_t first = ((const KerfPerfRecord *)a)->time,
		 second = ((const KerfPerfRecord *)b)->time;

	return (first > second) - (first < second);
}

static void pass_on(KerfPerf *perf, uint64_t until)
{
	GArray *batch = perf->unsettled;
	guint count;

	for (guint i = 0; i < perf->events.buffers->len; i++)
		empty_buffer(perf, &g_array_index(perf->events.buffers, KerfPerfBuffer, i));
	g_array_sort(batch, compare_times);
	for (count = batch->len; count; count--)
		if (g_array_index(batch, KerfPerfRecord, count - 1).time <= until)
			break;
	if (!count)
		return;
	perf->unsettled = g_array_new(FALSE, FALSE, sizeof(KerfPerfRecord));
	g_array_append_vals(perf->unsettled, &g_array_index(batch, KerfPerfRecord, count),
			    batch->len - count);
	g_async_queue_push(perf->batches, g_array_set_size(batch, count));
}

static gpointer read_buffers(gpointer data)
{
	KerfPerf *perf = data;
	guint count = perf->events.buffers->len;
	g_autofree struct pollfd *fds = g_new0(struct pollfd, count + 1);

	for (guint i = 0; i <= count; i++) {
		fds[i].events = POLLIN;
		fds[i].fd = i < count ? g_array_index(perf->events.buffers, KerfPerfBuffer, i).fd
				      : perf->stop_fd;
	}
	while (!fds[count].revents) {
		uint64_t settled;

		poll(fds, count + 1, perf->poll_ms);
		for (guint i = 0; i < count; i++)
			if (fds[i].revents & POLLHUP)
				fds[i].fd = -1;
		settled = kerf_monotonic_ns() - SETTLE_NS;
		pass_on(perf, fds[count].revents ? UINT64_MAX : settled);
		perf->passed_until = settled;
	}
	return NULL;
}

char *kerf_perf_probe(void)
{
	KerfPerfEvents events;
	char *refusal = kerf_perf_events_open(
		&events, (KerfPerfTarget){ .period_ns = 1000000, .is_trial = true });

	kerf_perf_events_close(&events);
	return refusal;
}

KerfPerf *kerf_perf_open(KerfPerfTarget target, GError **error)
{
	g_autofree KerfPerf *perf = g_new0(KerfPerf, 1);
	g_autofree char *refusal = NULL;

	perf->stop_fd = eventfd(0, EFD_CLOEXEC);
	perf->poll_ms = target.watches_faults ? JOINING_POLL_MS : POLL_MS;
	refusal = kerf_perf_events_open(&perf->events, target);
	if (refusal) {
		(void)kerf_fail(error, "cannot use perf_event" KERF_CAUSE "%s", refusal);
		kerf_perf_events_close(&perf->events);
		close(perf->stop_fd);
		return NULL;
	}
	perf->batches = g_async_queue_new();
	perf->unsettled = g_array_new(FALSE, FALSE, sizeof(KerfPerfRecord));
	if (target.is_running)
		kerf_perf_describe_existing(target.pid, keep_existing, perf);
	perf->reader = g_thread_new("perf-reader", read_buffers, perf);
	return g_steal_pointer(&perf);
}

static void control(const KerfPerf *perf, unsigned long request)
{
	for (guint i = 0; i < perf->events.fds->len; i++)
		ioctl(g_array_index(perf->events.fds, int, i), request, 0);
}

void kerf_perf_start(KerfPerf *perf)
{
	control(perf, PERF_EVENT_IOC_ENABLE);
}

void kerf_perf_stop(KerfPerf *perf)
{
	if (!perf->reader)
		return;
	control(perf, PERF_EVENT_IOC_DISABLE);
	eventfd_write(perf->stop_fd, 1);
	g_thread_join(g_steal_pointer(&perf->reader));
}

void kerf_perf_free(KerfPerf *perf)
{
	if (!perf)
		return;
	kerf_perf_stop(perf);
	while (kerf_perf_read(perf, NULL, NULL))
		;
	kerf_perf_events_close(&perf->events);
	close(perf->stop_fd);
	g_async_queue_unref(perf->batches);
	g_array_unref(perf->unsettled);
	g_free(perf);
}

bool kerf_perf_sees_kernel(const KerfPerf *perf)
{
	return perf->events.sees_kernel;
}

bool kerf_perf_has_processes(const KerfPerf *perf)
{
	/* An event hangs up once its task, and all that inherited it, have ended. */
	struct pollfd fd = { .fd = g_array_index(perf->events.buffers, KerfPerfBuffer, 0).fd };

	return poll(&fd, 1, 0) == 0;
}

uint64_t kerf_perf_get_horizon(const KerfPerf *perf)
{
	return perf->horizon;
}

bool kerf_perf_read(KerfPerf *perf, KerfPerfVisitor visit, void *data)
{
	uint64_t passed_until = perf->passed_until;

	if (!perf->batch)
		perf->batch = g_async_queue_try_pop(perf->batches);
	if (!perf->batch) {
		perf->horizon = passed_until;
		return false;
	}
	for (guint i = 0; i < RECORDS_PER_READ && perf->batch_used < perf->batch->len; i++) {
		KerfPerfRecord *record =
			&g_array_index(perf->batch, KerfPerfRecord, perf->batch_used++);

		if (visit)
			visit(record, data);
		perf->horizon = record->time;
		perf->backlog_bytes -= record_bytes(record);
		if (record->kind == KERF_PERF_SAMPLE)
			g_free(record->sample);
		else if (record->kind == KERF_PERF_MAP)
			g_free(record->map);
	}
	if (perf->batch_used == perf->batch->len) {
		g_clear_pointer(&perf->batch, g_array_unref);
		perf->batch_used = 0;
	}
	return true;
}
