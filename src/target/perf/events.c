#include "target/perf/events.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

#include "target/features.h"
#include "target/run/process.h"

#define MAX_STACK_BYTES 65528 /* the kernel's limit */
#define MIN_BUFFER_BYTES ((size_t)128 << 10)
#define MAX_BUFFER_BYTES ((size_t)4 << 20)
#define MAX_TOTAL_BYTES ((size_t)128 << 20)
#define MIN_SAMPLES_IN_BUFFER 16
#define SIDE_BUFFER_DIVISOR 4
#define MAX_ATTEMPTS 4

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
		.disabled = !target.is_running || buffer->kind != KERF_BUFFER_TASKS,
		.enable_on_exec = !target.is_running,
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
	attr.enable_on_exec &= !target.starts_late;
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

struct perf_event_attr kerf_perf_describe_own_ticks(uint64_t period_ns)
{
	return (struct perf_event_attr){ .size = sizeof(struct perf_event_attr),
					 .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_CPU_CLOCK,
					 .sample_period = period_ns,
					 .exclude_kernel = 1,
					 .exclude_hv = 1 };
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

static bool add_event(KerfPerfEvents *events, struct perf_event_attr *attr, pid_t tid,
		      const KerfPerfBuffer *buffer)
{
	int fd = open_event(events, attr, tid, buffer->cpu);

	return fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer->fd) == 0;
}

/* The kernel counts a fault as it begins, and as minor or major once it has been served. */
static bool add_fault_ends(KerfPerfEvents *events, struct perf_event_attr attr, pid_t tid,
			   const KerfPerfBuffer *buffer)
{
	if (buffer->kind != KERF_BUFFER_FAULTS)
		return true;
	attr.sample_type &= ~(uint64_t)PERF_SAMPLE_ADDR;
	attr.config = PERF_COUNT_SW_PAGE_FAULTS_MIN;
	if (!add_event(events, &attr, tid, buffer))
		return false;
	attr.config = PERF_COUNT_SW_PAGE_FAULTS_MAJ;
	return add_event(events, &attr, tid, buffer);
}

/* Any thread of a running process may end, so its buffers belong to an idle event of Kerf's. */
static struct perf_event_attr describe_owner(const struct perf_event_attr *user)
{
	return (struct perf_event_attr){
		.size = sizeof(*user),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.use_clockid = 1,
		.clockid = user->clockid,
		.disabled = 1,
		.exclude_kernel = user->exclude_kernel,
		.exclude_hv = 1,
		.watermark = 1,
		.wakeup_watermark = user->wakeup_watermark,
	};
}

static Outcome add_buffer(KerfPerfEvents *events, KerfPerfTarget target, KerfPerfBuffer buffer)
{
	struct perf_event_attr attr = describe_event(events, target, &buffer);

	if (target.is_running)
		attr = describe_owner(&attr);
	buffer.fd = open_event(events, &attr, target.is_running ? 0 : target.pid, buffer.cpu);
	if (buffer.fd < 0)
		return errno == ENODEV && events->buffers->len ? OPENED /* an offline CPU */
							       : REFUSED;
	buffer.page = mmap(NULL, KERF_ARCH_PAGE_SIZE + buffer.size, PROT_READ | PROT_WRITE,
			   MAP_SHARED, buffer.fd, 0);
	if (buffer.page == MAP_FAILED)
		return NO_MEMORY;
	g_array_append_val(events->buffers, buffer);
	return target.is_running || add_fault_ends(events, attr, target.pid, &buffer) ? OPENED
										      : REFUSED;
}

static bool watch_thread(KerfPerfEvents *events, KerfPerfTarget target, pid_t tid)
{
	for (guint i = 0; i < events->buffers->len; i++) {
		const KerfPerfBuffer *buffer = &g_array_index(events->buffers, KerfPerfBuffer, i);
		struct perf_event_attr attr = describe_event(events, target, buffer);

		if (!add_event(events, &attr, tid, buffer) ||
		    !add_fault_ends(events, attr, tid, buffer))
			return errno == ESRCH;
	}
	return true;
}

static bool has_new_thread(pid_t pid, GHashTable *known)
{
	g_autoptr(GArray) tids = kerf_process_list_threads(pid);

	for (guint i = 0; i < tids->len; i++)
		if (!g_hash_table_contains(known,
					   GUINT_TO_POINTER(g_array_index(tids, uint32_t, i))))
			return true;
	return false;
}

/*
 * A thread that starts meanwhile may have inherited the events or not, and opening them again would
 * count it twice. So then all are opened anew, a few times at most.
 */
static Outcome watch_threads(KerfPerfEvents *events, KerfPerfTarget target)
{
	guint owners = events->fds->len;

	for (int attempt = 1;; attempt++) {
		g_autoptr(GArray) tids = kerf_process_list_threads(target.pid);
		g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);

		for (guint i = 0; i < tids->len; i++) {
			g_hash_table_add(known, GINT_TO_POINTER(g_array_index(tids, pid_t, i)));
			if (!watch_thread(events, target, g_array_index(tids, pid_t, i)))
				return REFUSED;
		}
		if (attempt == MAX_ATTEMPTS || !has_new_thread(target.pid, known))
			return OPENED;
		g_array_set_size(events->fds, owners);
	}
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
	return outcome == OPENED && target.is_running ? watch_threads(events, target) : outcome;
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
