#include "record/threads.h"

#include "base/hash.h"
#include "target/run/process.h"

#define MAX_QUEUEING_READS 16

KerfThreads *kerf_threads_new(void)
{
	return kerf_hash_table_new(g_free);
}

static KerfThread *find_or_add(KerfThreads *threads, uint32_t pid, uint32_t tid)
{
	KerfThread *thread = g_hash_table_lookup(threads, kerf_hash_pair(pid, tid));

	if (!thread) {
		thread = g_new0(KerfThread, 1);
		thread->pid = pid;
		thread->tid = tid;
		g_hash_table_insert(threads, kerf_hash_pair(pid, tid), thread);
	}
	return thread;
}

KerfThread *kerf_threads_get(KerfThreads *threads, uint32_t pid, uint32_t tid)
{
	KerfThread *thread = find_or_add(threads, pid, tid);

	thread->is_seen = true;
	return thread;
}

void kerf_thread_set_name(KerfThread *thread, const char name[KERF_THREAD_NAME_BYTES])
{
	char ended[KERF_THREAD_NAME_BYTES] = "";

	memcpy(ended, name, sizeof(ended) - 1);
	thread->is_stored &= g_str_equal(ended, thread->name);
	memcpy(thread->name, ended, sizeof(ended));
}

static char *read_task_file(const KerfThread *thread, const char *name)
{
	g_autofree char *path =
		g_strdup_printf("/proc/%u/task/%u/%s", thread->pid, thread->tid, name);
	char *text = NULL;

	g_file_get_contents(path, &text, NULL, NULL);
	return text;
}

/* Returns false, and leaves @queueing as it is, if the thread is gone. */
static bool read_queueing(const KerfThread *thread, KerfQueueing *queueing)
{
	g_autofree char *times = read_task_file(thread, "schedstat");
	char *rest;

	if (!times)
		return false;
	queueing->ran_ns = g_ascii_strtoull(times, &rest, 10);
	queueing->queued_ns = g_ascii_strtoull(rest, NULL, 10);
	return true;
}

static uint64_t read_cpu_time(const KerfThread *thread)
{
	KerfQueueing times = { 0 };

	read_queueing(thread, &times);
	return times.ran_ns;
}

double kerf_thread_read_queued_share(const KerfThread *thread)
{
	KerfQueueing times = { 0 };

	read_queueing(thread, &times);
	return times.queued_ns ? (double)times.queued_ns / (double)(times.ran_ns + times.queued_ns)
			       : 0;
}

void kerf_thread_set_cpu_time(KerfThread *thread, uint64_t total_ns)
{
	thread->cpu_ns = MAX(thread->cpu_ns, total_ns - MIN(total_ns, thread->earlier_cpu_ns));
}

static void start_timing(KerfThreads *threads, uint32_t pid, GArray *children)
{
	g_autoptr(GArray) tids = kerf_process_list_threads(pid);

	for (guint i = 0; i < tids->len; i++) {
		KerfThread *thread = find_or_add(threads, pid, g_array_index(tids, uint32_t, i));
		g_autofree char *list = read_task_file(thread, "children");
		uint32_t child;

		thread->earlier_cpu_ns = read_cpu_time(thread);
		for (char *next = list; next && (child = g_ascii_strtoull(next, &next, 10));)
			g_array_append_val(children, child);
	}
}

void kerf_threads_start_timing(KerfThreads *threads, uint32_t pid)
{
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	g_array_append_val(pids, pid);
	for (guint i = 0; i < pids->len; i++)
		start_timing(threads, g_array_index(pids, uint32_t, i), pids);
}

void kerf_thread_refresh(KerfThread *thread)
{
	g_autofree char *comm = read_task_file(thread, "comm");
	char name[KERF_THREAD_NAME_BYTES] = "";

	if (comm && *comm) {
		g_strlcpy(name, comm, MIN(strlen(comm), sizeof(name)));
		kerf_thread_set_name(thread, name);
	}
	kerf_thread_set_cpu_time(thread, read_cpu_time(thread));
}

KerfQueueing kerf_threads_read_queueing(KerfThreads *threads)
{
	KerfQueueing sum = { 0 };
	unsigned reads = 0;
	GHashTableIter all;
	gpointer value;

	g_hash_table_iter_init(&all, threads);
	while (g_hash_table_iter_next(&all, NULL, &value)) {
		KerfThread *thread = value;

		if (!thread->is_gone && reads++ < MAX_QUEUEING_READS)
			thread->is_gone = !read_queueing(thread, &thread->queueing);
		sum.ran_ns += thread->queueing.ran_ns;
		sum.queued_ns += thread->queueing.queued_ns;
	}
	return sum;
}

void kerf_threads_store(KerfThreads *threads, KerfSymbolLog *log, bool is_last)
{
	GHashTableIter all;
	gpointer value;

	g_hash_table_iter_init(&all, threads);
	while (g_hash_table_iter_next(&all, NULL, &value)) {
		KerfThread *thread = value;
		uint64_t tolerance = is_last ? 0 : thread->stored_cpu_ns / 8;

		if (!thread->is_seen ||
		    (thread->is_stored && thread->cpu_ns <= thread->stored_cpu_ns + tolerance))
			continue;
		kerf_symbol_log_set_thread(log, &(KerfStoredThread){ thread->pid, thread->tid,
								     MIN(thread->cpu_ns, INT64_MAX),
								     thread->name });
		thread->is_stored = true;
		thread->stored_cpu_ns = thread->cpu_ns;
	}
}
