/*
 * The collector, with this process as a program that writes anything to the shared memory. An input
 * is a series of steps, each an Action, an index, a 16-bit offset, a size, and that many bytes.
 * Whatever they do, the recording must open afterwards.
 */
#include <linux/futex.h>
#include <unistd.h>

#include "analysis/report.h"
#include "base/cursor.h"
#include "base/hash.h"
#include "base/time.h"
#include "harness.h"
#include "record/run.h"

#define DIRECTORY "run.kerf"
#define PROGRAM "subject"
#define BIAS 0x10000
#define HEAP_ITEMS 4
#define MAX_SIZE (1 << 20)
#define KEEP_SLOWER_THAN_NS 100
/* No process has a pid with this bit. */
#define NOBODY (1u << 30)

typedef enum {
	COLLECT,
	START_RING,
	END_RING,
	APPEND,
	SCRIBBLE_RING,
	SCRIBBLE_DATA,
	SCRIBBLE_SESSION,
	ASK,
	SCRIBBLE_HEAP,
	SCRIBBLE_PROCESS,
	SCRIBBLE_ACCOUNT,
	SCRIBBLE_OWNERS,
	SCRIBBLE_CELLS,
	ACTION_COUNT,
} Action;

typedef struct {
	unsigned action, index, offset, size;
	const uint8_t *bytes;
} Step;

static void scribble(void *area, size_t area_size, const Step *step)
{
	for (size_t i = 0; i < step->size; i++)
		((uint8_t *)area)[(step->offset + i) % area_size] = step->bytes[i];
}

/* Kerf looks at the processes and files that it is told of, so those are ours or do not exist. */
static uint32_t confine_pid(uint32_t pid)
{
	return pid <= 1 ? pid * getpid() : pid % NOBODY | NOBODY;
}

static void ask(struct kerf_wire_mailbox *mailbox, const Step *step)
{
	struct kerf_wire_request *request = &mailbox->request;

	scribble(request, sizeof(*request), step);
	for (size_t i = 0; i < sizeof(request->path); i++)
		if (request->path[i] == '/')
			request->path[i] = '_';
	mailbox->pid = confine_pid(step->index / KERF_MAILBOX_COUNT + 1);
	mailbox->state = KERF_MAILBOX_ASKED;
}

static void write_heap(struct kerf_wire_heap *heap, const Step *step)
{
	struct kerf_wire_heap_process *process = &heap->processes[step->index % HEAP_ITEMS];

	if (step->action == SCRIBBLE_HEAP)
		scribble(heap, offsetof(struct kerf_wire_heap, processes), step);
	if (step->action == SCRIBBLE_PROCESS) {
		scribble(process, sizeof(*process), step);
		process->pid = confine_pid(process->pid);
	}
	if (step->action == SCRIBBLE_ACCOUNT)
		scribble(&heap->accounts[step->index], sizeof(*heap->accounts), step);
	if (step->action == SCRIBBLE_OWNERS)
		scribble(heap->owners, HEAP_ITEMS * sizeof(*heap->owners), step);
	if (step->action == SCRIBBLE_CELLS)
		scribble(heap->cells, sizeof(*heap->cells) * HEAP_ITEMS * KERF_HEAP_CHUNK_CELLS,
			 step);
}

static void write_shared(const KerfSession *session, Step step)
{
	struct kerf_wire_session *shared = session->shared;
	struct kerf_wire_ring *ring = &shared->rings[step.index];
	uint8_t *data = (uint8_t *)shared + kerf_wire_ring_offset(&session->layout, step.index);

	switch (step.action) {
	case START_RING:
		ring->pid = ring->tid = NOBODY + step.index;
		ring->space = step.offset;
		ring->life.word = 0;
		ring->state = KERF_RING_LIVE;
		shared->rings_used = MAX(shared->rings_used, step.index + 1);
		break;
	case END_RING:
		ring->life.word = FUTEX_OWNER_DIED;
		break;
	case APPEND:
		step.offset = ring->head % KERF_RING_MIN_BYTES;
		step.size -= step.size % KERF_SLOT_SIZE;
		scribble(data, KERF_RING_MIN_BYTES, &step);
		ring->head += step.size;
		break;
	case SCRIBBLE_RING:
		scribble(ring, sizeof(*ring), &step);
		ring->pid = confine_pid(ring->pid);
		break;
	case SCRIBBLE_DATA:
		scribble(data, KERF_RING_MIN_BYTES, &step);
		break;
	case SCRIBBLE_SESSION:
		scribble(shared, offsetof(struct kerf_wire_session, mailboxes), &step);
		break;
	case ASK:
		ask(&shared->mailboxes[step.index % KERF_MAILBOX_COUNT], &step);
		break;
	default:
		if (session->layout.heap)
			write_heap((void *)((char *)shared + session->layout.heap), &step);
	}
}

static void collect(KerfRun *run)
{
	KerfCollector *collector = &run->collector;

	kerf_link_serve(collector->link);
	g_assert_true(kerf_rings_learn_hooks(run->rings, NULL));
	kerf_rings_drain(run->rings);
	if (collector->heap)
		kerf_heap_step(collector->heap, NOBODY);
	if (run->sieve)
		kerf_sieve_advance(run->sieve, kerf_rings_get_horizon(run->rings));
}

static void announce_program(KerfRun *run)
{
	struct kerf_wire_mailbox *mailbox = run->collector.link->session->shared->mailboxes;
	const KerfModule *module = kerf_modules_open(run->collector.modules, PROGRAM, 0, 0);

	mailbox->request = (struct kerf_wire_request){
		.kind = KERF_REQUEST_PROGRAM,
		.bias = BIAS,
		.address = BIAS + kerf_binary_get_info(module->binary)->dynamic,
		.path = PROGRAM,
	};
	mailbox->pid = NOBODY;
	mailbox->state = KERF_MAILBOX_ASKED;
	collect(run);
}

static void ignore(const char *text G_GNUC_UNUSED)
{
}

enum {
	PLAIN,
	WITH_HEAP,
	WITH_MAX_SIZE,
	WITH_SIEVE,
	VARIANT_COUNT
};

/* The window opens at time 1 of the monotonic clock, so that small numbers are valid times. */
static void describe(KerfCollector *collector, unsigned variant)
{
	KerfManifest *manifest = collector->writer->manifest;

	collector->clock = (KerfClock){ .opens = 1, .closes = UINT64_MAX };
	kerf_clock_calibrate(&collector->clock, manifest);
	collector->notes.kept = manifest->notes;
	g_ptr_array_add(manifest->command, g_strdup(PROGRAM));
	manifest->machine = json_object_new_object();
	manifest->clock = g_strdup("monotonic");
	manifest->start_time = 1;
	manifest->sampler = g_strdup(KERF_SAMPLER_TIMERS);
	manifest->sample_period_ns = KERF_NS_PER_MS;
	manifest->heap = variant == WITH_HEAP ? g_strdup("events") : NULL;
}

static void begin(KerfRun *run, unsigned variant)
{
	static const char *const sites[] = { "sum@arg1", "serve", "main", "probe:*", NULL };
	struct kerf_wire_settings settings = {
		.sample_period_ns = KERF_NS_PER_MS,
		.heap_mode = variant == WITH_HEAP ? KERF_HEAP_EVENTS : KERF_HEAP_OFF,
	};
	KerfCollector *collector = &run->collector;

	g_assert_no_errno(symlink(FUZZ_SUBJECT, PROGRAM));
	*collector = (KerfCollector){ .writer = kerf_writer_create(DIRECTORY, NULL),
				      .notes.warn = ignore,
				      .modules = kerf_modules_new(NULL, PROGRAM ".so"),
				      .threads = kerf_threads_new(),
				      .thunks_by_pid = kerf_hash_table_new(NULL),
				      .thunks_by_image = kerf_hash_table_new(NULL) };
	describe(collector, variant);
	collector->planner = kerf_planner_new(sites, NULL, &collector->notes, NULL);
	collector->hooks = kerf_planner_get_hooks(collector->planner);
	collector->namer = kerf_namer_new(collector->writer->symbols);
	if (variant == WITH_MAX_SIZE)
		kerf_writer_limit(collector->writer, MAX_SIZE);
	if (variant == WITH_SIEVE)
		run->sieve = kerf_sieve_new(collector->writer, KEEP_SLOWER_THAN_NS);
	collector->link = kerf_link_new(settings, KERF_RING_MIN_BYTES, collector->modules,
					collector->planner, &collector->notes, NULL);
	collector->heap = variant == WITH_HEAP ? kerf_heap_new(collector) : NULL;
	run->rings = kerf_rings_new(collector);
	announce_program(run);
}

static bool never(void *data G_GNUC_UNUSED)
{
	return false;
}

static void finish(KerfRun *run)
{
	KerfCollector *collector = &run->collector;

	collector->writer->manifest->wall_ns = collector->clock.closes = kerf_monotonic_ns();
	kerf_rings_finish(run->rings);
	if (collector->heap)
		kerf_heap_finish(collector->heap, NOBODY);
	if (run->sieve)
		kerf_sieve_finish(run->sieve, collector->clock.closes);
	kerf_run_checkpoint(run, false);
	kerf_namer_add_sources(collector->namer, never, NULL);
	kerf_run_checkpoint(run, true);
	g_assert_no_error(run->write_error);
	kerf_run_clear(run);
}

static void run(GBytes *input, unsigned variant)
{
	KerfCursor cursor = kerf_cursor(g_bytes_get_data(input, NULL), g_bytes_get_size(input));
	KerfRun recording = { .job_lock = -1 };
	g_autoptr(GError) error = NULL;

	begin(&recording, variant);
	for (;;) {
		const uint8_t *head = kerf_cursor_take(&cursor, 5);
		const uint8_t *bytes = head ? kerf_cursor_take(&cursor, head[4]) : NULL;

		if (!bytes)
			break;
		if (head[0] % ACTION_COUNT == COLLECT)
			collect(&recording);
		else
			write_shared(recording.collector.link->session,
				     (Step){ head[0] % ACTION_COUNT, head[1],
					     head[2] | head[3] << 8, head[4], bytes });
	}
	finish(&recording);
	kerf_profile_free(kerf_report_make((const char *[]){ DIRECTORY, NULL },
					   &(KerfReportOptions){ 0 }, &error));
	g_assert_no_error(error);
}

const FuzzTarget fuzz_collector = { "collector", run, VARIANT_COUNT };
