#include "target/perf/events.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

#include "base/cursor.h"
#include "target/features.h"

#define MAX_STACK_BYTES 65528 /* the kernel's limit */
#define MIN_BUFFER_BYTES ((size_t)128 << 10)
#define MAX_BUFFER_BYTES ((size_t)4 << 20)
#define MAX_TOTAL_BYTES ((size_t)128 << 20)
#define MIN_SAMPLES_IN_BUFFER 16
#define SIDE_BUFFER_DIVISOR 4

/* What sample_id_all appends to the other records: pid, tid and time. */
#define TRAILER_BYTES 16

static struct perf_event_attr describe_event(const KerfPerfEvents *events, KerfPerfTarget target,
					     const KerfPerfBuffer *buffer)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.disabled = 1,
		.enable_on_exec = 1,
		.inherit = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.watermark = 1,
		.wakeup_watermark = buffer->size / 3,
	};

	if (buffer->kind == KERF_BUFFER_TASKS) {
		attr.mmap = attr.comm = attr.comm_exec = attr.task = attr.context_switch = 1;
		return attr;
	}
	attr.enable_on_exec = !target.starts_late;
	if (buffer->kind == KERF_BUFFER_FAULTS) {
		attr.config = PERF_COUNT_SW_PAGE_FAULTS;
		attr.sample_period = 1;
		attr.sample_type |= PERF_SAMPLE_ADDR;
		return attr;
	}
	attr.config = PERF_COUNT_SW_CPU_CLOCK;
	attr.sample_period = target.period_ns;
	attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr.sample_regs_user = KERF_ARCH_PERF_REGISTERS;
	attr.sample_stack_user = events->stack_bytes;
	attr.exclude_kernel = !events->sees_kernel;
	return attr;
}

typedef enum {
	OPENED,
	REFUSED,
	NO_MEMORY
} Outcome;

static int open_event(KerfPerfEvents *events, struct perf_event_attr *attr, pid_t pid, uint32_t cpu)
{
	int fd = (int)syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd >= 0)
		g_array_append_val(events->fds, fd);
	return fd;
}

/* The kernel counts a fault as it begins, and as minor or major once it has been served. */
static bool add_fault_ends(KerfPerfEvents *events, struct perf_event_attr attr, pid_t pid,
			   const KerfPerfBuffer *buffer)
{
	static const uint64_t ends[] = { PERF_COUNT_SW_PAGE_FAULTS_MIN,
					 PERF_COUNT_SW_PAGE_FAULTS_MAJ };

	attr.sample_type &= ~(uint64_t)PERF_SAMPLE_ADDR;
	for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
		int fd;

		attr.config = ends[i];
		fd = open_event(events, &attr, pid, buffer->cpu);
		if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer->fd) < 0)
			return false;
	}
	return true;
}

static Outcome add_buffer(KerfPerfEvents *events, KerfPerfTarget target, KerfPerfBuffer buffer)
{
	struct perf_event_attr attr = describe_event(events, target, &buffer);

	buffer.fd = open_event(events, &attr, target.pid, buffer.cpu);
	if (buffer.fd < 0)
		return errno == ENODEV && events->buffers->len ? OPENED /* an offline CPU */
							       : REFUSED;
	buffer.page = mmap(NULL, KERF_ARCH_PAGE_SIZE + buffer.size, PROT_READ | PROT_WRITE,
			   MAP_SHARED, buffer.fd, 0);
	if (buffer.page == MAP_FAILED)
		return NO_MEMORY;
	g_array_append_val(events->buffers, buffer);
	return buffer.kind != KERF_BUFFER_FAULTS ||
			       add_fault_ends(events, attr, target.pid, &buffer)
		       ? OPENED
		       : REFUSED;
}

static void buffer_clear(gpointer data)
{
	KerfPerfBuffer *buffer = data;

	munmap(buffer->page, KERF_ARCH_PAGE_SIZE + buffer->size);
}

static void fd_clear(gpointer fd)
{
	close(*(int *)fd);
}

/* An event that children inherit can be mapped only for one CPU. */
static Outcome open_all(KerfPerfEvents *events, KerfPerfTarget target, size_t size)
{
	Outcome outcome = OPENED;

	g_array_set_size(events->buffers, 0);
	g_array_set_size(events->fds, 0);
	events->stack_bytes = MIN(size / MIN_SAMPLES_IN_BUFFER, MAX_STACK_BYTES);
	for (int cpu = 0; cpu < get_nprocs_conf() && outcome == OPENED; cpu++) {
		KerfPerfBuffer side = { .cpu = cpu, .size = size / SIDE_BUFFER_DIVISOR };
		KerfPerfBuffer samples = { .cpu = cpu, .kind = KERF_BUFFER_SAMPLES, .size = size };

		outcome = add_buffer(events, target, side);
		if (outcome == OPENED && target.period_ns)
			outcome = add_buffer(events, target, samples);
		side.kind = KERF_BUFFER_FAULTS;
		if (outcome == OPENED && target.watches_faults)
			outcome = add_buffer(events, target, side);
	}
	return outcome;
}

char *kerf_perf_events_open(KerfPerfEvents *events, KerfPerfTarget target)
{
	size_t size = target.is_trial ? MIN_BUFFER_BYTES : MAX_BUFFER_BYTES;

	events->buffers = g_array_new(FALSE, FALSE, sizeof(KerfPerfBuffer));
	g_array_set_clear_func(events->buffers, buffer_clear);
	events->fds = g_array_new(FALSE, FALSE, sizeof(int));
	g_array_set_clear_func(events->fds, fd_clear);
	events->sees_kernel = true;
	while (size > MIN_BUFFER_BYTES && size * get_nprocs() > MAX_TOTAL_BYTES)
		size /= 2;
	for (;;) {
		Outcome outcome = open_all(events, target, size);

		if (outcome == OPENED)
			return NULL;
		if (outcome == REFUSED && !events->sees_kernel)
			return kerf_features_explain_perf_refusal(errno);
		if (outcome == NO_MEMORY && size == MIN_BUFFER_BYTES)
			return g_strdup(
				"no locked memory is left for its buffers (fix: raise ulimit -l)");
		if (outcome == REFUSED)
			events->sees_kernel = false;
		else
			size /= 2;
	}
}

void kerf_perf_events_close(KerfPerfEvents *events)
{
	g_clear_pointer(&events->buffers, g_array_unref);
	g_clear_pointer(&events->fds, g_array_unref);
}

static KerfPerfSample *copy_sample(KerfCursor *cursor, const struct perf_event_header *header)
{
	uint64_t abi = kerf_cursor_u64(cursor);
	const uint64_t *registers =
		abi ? kerf_cursor_take(cursor, sizeof(struct kerf_arch_registers)) : NULL;
	uint64_t reserved = kerf_cursor_u64(cursor);
	const void *stack = kerf_cursor_take(cursor, reserved);
	uint64_t filled = reserved ? kerf_cursor_u64(cursor) : 0;
	KerfPerfSample *sample;

	filled = cursor->failed ? 0 : MIN(filled, reserved);
	sample = g_malloc(sizeof(*sample) + filled);
	sample->in_kernel =
		(header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	sample->has_registers = registers != NULL;
	if (registers)
		kerf_arch_registers_from_perf(&sample->registers, registers);
	sample->stack_size = abi == PERF_SAMPLE_REGS_ABI_64 ? filled : 0;
	if (filled)
		memcpy(sample->stack, stack, filled);
	return sample;
}

static KerfPerfMap *copy_map(KerfCursor *cursor)
{
	uint64_t start = kerf_cursor_u64(cursor), size = kerf_cursor_u64(cursor);
	uint64_t offset = kerf_cursor_u64(cursor);
	const char *path = kerf_cursor_string(cursor);
	KerfPerfMap *map = g_malloc(sizeof(*map) + strlen(path) + 1);

	*map = (KerfPerfMap){ start, size, offset };
	memcpy(map->path, path, strlen(path) + 1);
	return map;
}

static void read_identity(KerfCursor *cursor, KerfPerfRecord *record)
{
	record->pid = kerf_cursor_u32(cursor);
	record->tid = kerf_cursor_u32(cursor);
}

bool kerf_perf_decode(const KerfPerfBuffer *buffer, const struct perf_event_header *header,
		      bool keeps_sample, KerfPerfRecord *record)
{
	static const KerfPerfKind losses[] = { [KERF_BUFFER_TASKS] = KERF_PERF_LOST_OTHERS,
					       [KERF_BUFFER_SAMPLES] = KERF_PERF_LOST_SAMPLES,
					       [KERF_BUFFER_FAULTS] = KERF_PERF_LOST_FAULTS };
	KerfCursor cursor = kerf_cursor(header + 1, header->size - sizeof(*header));
	KerfCursor identity = cursor;

	*record = (KerfPerfRecord){ .cpu = buffer->cpu };
	if (header->type != PERF_RECORD_SAMPLE)
		kerf_cursor_take(&identity, cursor.size - TRAILER_BYTES);
	read_identity(&identity, record);
	record->time = kerf_cursor_u64(&identity);

	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		if (buffer->kind == KERF_BUFFER_FAULTS) {
			/* Only a fault's beginning has an address. */
			record->kind =
				kerf_cursor_left(&identity) ? KERF_PERF_FAULT : KERF_PERF_FAULT_END;
			return true;
		}
		record->kind = keeps_sample ? KERF_PERF_SAMPLE : KERF_PERF_SKIPPED_SAMPLE;
		record->sample = keeps_sample ? copy_sample(&identity, header) : NULL;
		return true;
	case PERF_RECORD_MMAP:
		record->kind = KERF_PERF_MAP;
		read_identity(&cursor, record);
		record->map = copy_map(&cursor);
		return true;
	case PERF_RECORD_COMM:
		record->kind =
			header->misc & PERF_RECORD_MISC_COMM_EXEC ? KERF_PERF_EXEC : KERF_PERF_NAME;
		read_identity(&cursor, record);
		g_strlcpy(record->name, kerf_cursor_string(&cursor), sizeof(record->name));
		return true;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		record->kind = header->type == PERF_RECORD_FORK ? KERF_PERF_FORK : KERF_PERF_EXIT;
		record->pid = kerf_cursor_u32(&cursor);
		record->parent.pid = kerf_cursor_u32(&cursor);
		record->tid = kerf_cursor_u32(&cursor);
		record->parent.tid = kerf_cursor_u32(&cursor);
		return true;
	case PERF_RECORD_SWITCH:
		record->kind = header->misc & PERF_RECORD_MISC_SWITCH_OUT ? KERF_PERF_SWITCH_OUT
									  : KERF_PERF_SWITCH_IN;
		record->was_preempted = header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
		return true;
	case PERF_RECORD_LOST:
		record->kind = losses[buffer->kind];
		kerf_cursor_u64(&cursor);
		record->count = kerf_cursor_u64(&cursor);
		return true;
	case PERF_RECORD_THROTTLE:
		/* The kernel lifts it at its next tick, which is at most this far off. */
		record->kind = KERF_PERF_OVERFLOW;
		record->until = record->time + 10000000;
		return true;
	default:
		return false;
	}
}
