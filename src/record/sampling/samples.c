#include "record/sampling/samples.h"

#include "base/time.h"
#include "record/sampling/unwinder.h"

#define MAX_VANISHED_PERIODS 4
/* Two faults further apart than this say nothing of what entering the kernel costs. */
#define MAX_FAULT_OVERHEAD_NS 5000

typedef struct {
	const KerfSpace *space;
	const KerfSpace *inherited_runtime_space;
	bool is_in_exec; /* its new program has mapped nothing yet */
} Process;

typedef struct {
	KerfThread *thread;
	KerfTrack track;
	uint64_t running_since; /* 0 while it is off the CPU */
	int64_t unsampled_ns;   /* CPU time that no sample stands for yet */
	uint64_t cpus;          /* a bit for each on which it has run */
	uint64_t fault_ended;
	uint32_t skipped; /* samples whose weight goes to its next one */
} Task;

struct KerfSamples {
	KerfCollector *collector;
	KerfPerf *perf;
	KerfSpaces *spaces;
	GHashTable *processes, *tasks; /* by pid and by tid */
	int64_t period_ns;             /* 0 without samples */
	uint64_t overflow_until;
	int64_t vanished_ns; /* CPU time whose ticks went with tasks that ended */
	uint64_t reported_losses, inferred_losses;
	uint64_t unkept; /* skipped, with no later sample to take their weight */
	KerfStack stack;
};

static void task_free(gpointer data)
{
	Task *task = data;

	kerf_track_close(&task->track);
	g_free(task);
}

KerfSamples *kerf_samples_new(KerfCollector *collector, KerfPerf *perf)
{
	KerfSamples *samples = g_new0(KerfSamples, 1);

	samples->collector = collector;
	samples->perf = perf;
	samples->period_ns = (int64_t)collector->writer->manifest->sample_period_ns;
	samples->spaces = kerf_spaces_new();
	samples->processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	samples->tasks = g_hash_table_new_full(NULL, NULL, NULL, task_free);
	return samples;
}

void kerf_samples_free(KerfSamples *samples)
{
	if (!samples)
		return;
	g_hash_table_unref(samples->tasks);
	g_hash_table_unref(samples->processes);
	g_ptr_array_unref(samples->spaces);
	g_free(samples);
}

static Process *get_process(KerfSamples *samples, uint32_t pid)
{
	Process *process = g_hash_table_lookup(samples->processes, GUINT_TO_POINTER(pid));

	if (!process) {
		process = g_new0(Process, 1);
		g_hash_table_insert(samples->processes, GUINT_TO_POINTER(pid), process);
	}
	return process;
}

static Task *get_task(KerfSamples *samples, uint32_t pid, uint32_t tid)
{
	Task *task = g_hash_table_lookup(samples->tasks, GUINT_TO_POINTER(tid));

	if (!task) {
		task = g_new0(Task, 1);
		task->thread = kerf_threads_get(samples->collector->threads, pid, tid);
		kerf_track_init(&task->track, samples->collector->writer->streams, KERF_LANE_PERF,
				pid, tid);
		g_hash_table_insert(samples->tasks, GUINT_TO_POINTER(tid), task);
	}
	return task;
}

static const KerfSpace *get_runtime_space(KerfSamples *samples, uint32_t pid)
{
	const KerfLink *link = samples->collector->link;
	const KerfSpace *own = link ? kerf_link_get_space(link, pid) : NULL;

	return own ? own : get_process(samples, pid)->inherited_runtime_space;
}

static void add_mapping(KerfSamples *samples, const KerfPerfRecord *record)
{
	const KerfPerfMap *map = record->map;
	KerfModules *modules = samples->collector->modules;
	Process *process = get_process(samples, record->pid);
	const KerfMapping *old = kerf_space_find(process->space, map->start);
	KerfMapping mapping = { KERF_MAPPING_ANONYMOUS, .start = map->start,
				.end = map->start + map->size };
	uint64_t mapped_unix_ns =
		kerf_clock_ns(CLOCK_REALTIME) - kerf_monotonic_ns() + record->time;

	process->is_in_exec = false;
	if (!samples->period_ns)
		return;
	if (g_str_equal(map->path, "[vdso]"))
		mapping.module = kerf_modules_get_vdso(modules);
	else if (map->path[0] == '/' && map->path[1] != '/')
		mapping.module = kerf_modules_open(modules, map->path, record->pid, mapped_unix_ns);
	if (mapping.module) {
		mapping.kind = KERF_MAPPING_MODULE;
		if (!mapping.module->binary ||
		    !kerf_binary_find_bias(mapping.module->binary, map->start, map->offset,
					   &mapping.bias))
			mapping.bias = map->start - map->offset;
	}
	/* JITs and patching change the protection of the same pages over and over. */
	if (old ? old->module != mapping.module || old->bias != mapping.bias ||
			    old->end < mapping.end
		: mapping.module != NULL)
		process->space = kerf_spaces_extend(samples->spaces, process->space, mapping);
}

static void store(KerfSamples *samples, Task *task, uint64_t time, bool in_kernel, uint32_t weight)
{
	KerfCollector *collector = samples->collector;

	kerf_track_add_sample(&task->track, time,
			      kerf_stack_store(&samples->stack, collector->namer,
					       collector->writer->symbols, in_kernel),
			      weight);
}

/*
 * Without the right to sample the kernel, a tick that falls in it leaves no trace. So the CPU time
 * that no sample accounts for is the kernel's, less what each CPU's timer may still be counting.
 */
static void account_missing_ticks(KerfSamples *samples, Task *task, uint64_t since, uint64_t time)
{
	int64_t period = samples->period_ns;
	int64_t pending = (__builtin_popcountll(task->cpus) - 1) * period + period / 4;
	int64_t missing = (task->unsampled_ns - pending) / period, vanished;

	if (missing <= 0)
		return;
	task->unsampled_ns -= missing * period;
	if (since < samples->overflow_until) {
		samples->inferred_losses += missing;
		return;
	}
	vanished = MIN(missing, samples->vanished_ns / period);
	samples->vanished_ns -= vanished * period;
	missing -= vanished;
	if (missing && !kerf_perf_sees_kernel(samples->perf)) {
		samples->stack.count = 0;
		store(samples, task, time, true, (uint32_t)MIN(missing, UINT32_MAX));
	}
}

/* Accounts for the task's running until @ns, by when @ticks samples of it were due. */
static void run_until(KerfSamples *samples, Task *task, uint64_t ns, int64_t ticks)
{
	const KerfCollector *collector = samples->collector;
	const KerfClock *clock = &collector->clock;
	uint64_t since = task->running_since ? task->running_since : ns;
	uint64_t from = MAX(kerf_clock_from_monotonic(clock, since), clock->opens);
	uint64_t to = MIN(kerf_clock_from_monotonic(clock, ns), clock->closes - 1);
	int64_t ran_ns =
		to > from ? (int64_t)((double)(to - from) * KERF_NS_PER_SECOND / (double)clock->hz)
			  : 0;

	task->running_since = ns;
	task->thread->cpu_ns += ran_ns;
	task->unsampled_ns += ran_ns - ticks * samples->period_ns;
	if (ran_ns && samples->period_ns)
		account_missing_ticks(samples, task, since, to);
}

static void add_sample(KerfSamples *samples, Task *task, const KerfPerfRecord *record)
{
	KerfCollector *collector = samples->collector;
	uint64_t time = kerf_clock_from_monotonic(&collector->clock, record->time);
	KerfUnwindContext context = { record->pid, get_process(samples, record->pid)->space,
				      get_runtime_space(samples, record->pid) };

	if (!kerf_clock_is_open(&collector->clock, time))
		return;
	run_until(samples, task, record->time, 1);
	if (record->kind == KERF_PERF_SKIPPED_SAMPLE) {
		task->skipped++;
		return;
	}
	kerf_unwind_sample(collector, context, record->sample, &samples->stack);
	store(samples, task, time, record->sample->in_kernel, 1 + task->skipped);
	collector->writer->manifest->skipped_samples += task->skipped;
	task->skipped = 0;
}

static void start_task(KerfSamples *samples, const KerfPerfRecord *record)
{
	const Task *parent = get_task(samples, record->parent.pid, record->parent.tid);

	kerf_thread_set_name(get_task(samples, record->pid, record->tid)->thread,
			     parent->thread->name);
	if (record->pid != record->parent.pid)
		*get_process(samples, record->pid) =
			(Process){ get_process(samples, record->parent.pid)->space,
				   get_runtime_space(samples, record->parent.pid), false };
}

static void end_task(KerfSamples *samples, Task *task, uint64_t ns)
{
	int64_t period = samples->period_ns;

	run_until(samples, task, ns, 0);
	/*
	 * Related tasks hand one timer over when they switch, so an ending task takes along half a
	 * period, on average, that another had run up. That must not pass for the kernel's time.
	 */
	samples->vanished_ns =
		MIN(samples->vanished_ns + period / 2, MAX_VANISHED_PERIODS * period);
	samples->unkept += task->skipped;
}

static void add_stall(KerfSamples *samples, Task *task, KerfEventClass class, uint64_t ns)
{
	const KerfCollector *collector = samples->collector;
	uint64_t time = kerf_clock_from_monotonic(&collector->clock, ns);

	if (collector->hooks->has_transactions && collector->writer->manifest->has_stalls &&
	    kerf_clock_is_open(&collector->clock, time))
		kerf_track_add_event(&task->track, class, time, 0);
}

/* Between two faults in a row lie only the way out of the kernel and the way back in. */
static void measure_fault_overhead(KerfSamples *samples, const Task *task, uint64_t ns)
{
	uint64_t *least = &samples->collector->writer->manifest->fault_overhead_ns;

	if (ns - task->fault_ended < (*least ? *least : MAX_FAULT_OVERHEAD_NS))
		*least = ns - task->fault_ended;
}

static void take_task_record(KerfSamples *samples, const KerfPerfRecord *record)
{
	Task *task = get_task(samples, record->pid, record->tid);

	task->cpus |= UINT64_C(1) << record->cpu % 64;
	switch (record->kind) {
	case KERF_PERF_EXEC:
		*get_process(samples, record->pid) = (Process){ .is_in_exec = true };
		run_until(samples, task, record->time, 0);
		kerf_thread_set_name(task->thread, record->name);
		break;
	case KERF_PERF_NAME:
		kerf_thread_set_name(task->thread, record->name);
		break;
	case KERF_PERF_SWITCH_IN:
		task->running_since = record->time;
		add_stall(samples, task, KERF_EVENT_RUNNING, record->time);
		break;
	case KERF_PERF_SWITCH_OUT:
		run_until(samples, task, record->time, 0);
		task->running_since = 0;
		add_stall(samples, task,
			  record->was_preempted ? KERF_EVENT_PREEMPTED : KERF_EVENT_BLOCKED,
			  record->time);
		break;
	case KERF_PERF_FAULT:
		measure_fault_overhead(samples, task, record->time);
		add_stall(samples, task, KERF_EVENT_FAULT, record->time);
		break;
	case KERF_PERF_FAULT_END:
		task->fault_ended = record->time;
		add_stall(samples, task, KERF_EVENT_FAULT_END, record->time);
		break;
	case KERF_PERF_EXIT:
		/* This is how the kernel lets go of a program that the user may not look into. */
		if (get_process(samples, record->pid)->is_in_exec && samples->period_ns)
			kerf_notes_add(
				&samples->collector->notes,
				"%s and its children were not sampled: it is set-uid, set-gid "
				"or unreadable, so the system shields it from you",
				task->thread->name);
		end_task(samples, task, record->time);
		g_hash_table_remove(samples->tasks, GUINT_TO_POINTER(record->tid));
		break;
	default:
		add_sample(samples, task, record);
	}
}

/* Some switch may be among the lost records, so nobody's time on the CPU is known. */
static void forget_who_runs(KerfSamples *samples)
{
	GHashTableIter tasks;
	gpointer task;

	g_hash_table_iter_init(&tasks, samples->tasks);
	while (g_hash_table_iter_next(&tasks, NULL, &task)) {
		((Task *)task)->running_since = 0;
		((Task *)task)->unsampled_ns = 0;
	}
	kerf_notes_add(&samples->collector->notes,
		       "the kernel dropped records of thread switches or mappings, so CPU times "
		       "and waits may "
		       "be low and some code may be " KERF_FRAME_UNKNOWN);
}

static void take_record(const KerfPerfRecord *record, void *data)
{
	KerfSamples *samples = data;

	switch (record->kind) {
	case KERF_PERF_MAP:
		add_mapping(samples, record);
		break;
	case KERF_PERF_FORK:
		start_task(samples, record);
		break;
	case KERF_PERF_OVERFLOW:
		samples->overflow_until = MAX(samples->overflow_until, record->until);
		break;
	case KERF_PERF_LOST_SAMPLES:
		samples->reported_losses += record->count;
		break;
	case KERF_PERF_LOST_FAULTS:
		kerf_notes_add(&samples->collector->notes,
			       "the kernel dropped records of page faults, so some of their time "
			       "counts as the program's own");
		break;
	case KERF_PERF_LOST_OTHERS:
		forget_who_runs(samples);
		break;
	default:
		/* A task that has been reaped has no ids any more. */
		if ((int32_t)record->tid > 0 && (int32_t)record->pid > 0)
			take_task_record(samples, record);
	}
}

static void count_losses(const KerfSamples *samples)
{
	samples->collector->writer->manifest->lost_samples =
		MAX(samples->reported_losses, samples->inferred_losses) + samples->unkept;
}

bool kerf_samples_drain(KerfSamples *samples)
{
	bool had_records;

	kerf_clock_refresh(&samples->collector->clock);
	had_records = kerf_perf_read(samples->perf, take_record, samples);
	count_losses(samples);
	return had_records;
}

static uint64_t get_horizon(const KerfSamples *samples)
{
	uint64_t ns = kerf_perf_get_horizon(samples->perf);

	return ns ? kerf_clock_from_monotonic(&samples->collector->clock, ns) : 0;
}

uint64_t kerf_samples_catch_up(KerfSamples *samples, uint64_t time)
{
	while (get_horizon(samples) < time && kerf_samples_drain(samples))
		;
	return MIN(get_horizon(samples), time);
}

void kerf_samples_finish(KerfSamples *samples)
{
	uint64_t now = kerf_monotonic_ns();
	GHashTableIter tasks;
	gpointer task;

	kerf_perf_stop(samples->perf);
	while (kerf_samples_drain(samples))
		;
	g_hash_table_iter_init(&tasks, samples->tasks);
	while (g_hash_table_iter_next(&tasks, NULL, &task))
		end_task(samples, task, now);
	g_hash_table_remove_all(samples->tasks);
	count_losses(samples);
}
