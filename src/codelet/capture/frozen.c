#include "codelet/capture/frozen.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/time.h"
#include "codelet/codelet.h"

#define PAGE KERF_ARCH_PAGE_SIZE
#define BATCH_PAGES 256
#define BIRTH_PATIENCE_NS (60 * KERF_NS_PER_SECOND)
/* The program waits while these are copied. Any more are left out. */
#define MAX_SHARED_BYTES (UINT64_C(256) << 20)

#define PAGEMAP_PRESENT (UINT64_C(1) << 63)
#define PAGEMAP_SWAPPED (UINT64_C(1) << 62)
#define PAGEMAP_OF_FILE (UINT64_C(1) << 61)

GArray *kerf_frozen_read_maps(pid_t tid)
{
	GArray *maps = kerf_proc_read_maps(tid);

	for (guint i = maps->len; i--;) {
		const KerfProcMap *map = &g_array_index(maps, KerfProcMap, i);

		if (g_str_has_prefix(map->path, "[vvar") || map->end > KERF_ARCH_USER_END)
			g_array_remove_index(maps, i);
	}
	return maps;
}

static int open_in_proc(pid_t pid, const char *name, int flags)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);

	return open(path, flags | O_CLOEXEC);
}

static void end(pid_t pid)
{
	int status = 0;

	kill(pid, SIGKILL);
	while (TEMP_FAILURE_RETRY(waitpid(pid, &status, __WALL)) > 0 && WIFSTOPPED(status))
		;
}

/* The child sends no signal when it ends, so wait() does not see it. Returns its pid or -errno. */
static int64_t start_child(KerfPuppet *parent, uint64_t flags, KerfPuppet *child)
{
	int64_t pid = kerf_puppet_call(parent, SYS_clone, flags);

	*child = (KerfPuppet){ .tid = parent->child, .instruction = parent->instruction };
	parent->child = 0;
	/* Its parent was killed, and it must not run on in its place. */
	if (pid < 0 && child->tid)
		end(child->tid);
	if (pid > 0 && kerf_stop_await(child->tid, BIRTH_PATIENCE_NS).kind > KERF_STOP_GONE)
		kerf_puppet_take(child);
	return pid;
}

/* A go-between that shares the memory, and so is quick to make, leaves the copy an orphan. */
static int64_t fork_orphan(KerfPuppet *thread, KerfPuppet *orphan)
{
	KerfPuppet between;
	int64_t known_as = start_child(thread, CLONE_VM | CLONE_FILES | CLONE_FS, &between), result;
	int was_reaper = 0;

	if (known_as < 0)
		return known_as;
	result = start_child(&between, 0, orphan);
	prctl(PR_GET_CHILD_SUBREAPER, &was_reaper);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	end(between.tid);
	prctl(PR_SET_CHILD_SUBREAPER, was_reaper);
	kerf_puppet_call(thread, SYS_wait4, known_as, 0, __WALL);
	return result;
}

static void close_descriptors(KerfPuppet *copy)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/fd", copy->tid);
	g_autoptr(GDir) left = NULL;
	const char *name;

	if (kerf_puppet_call(copy, SYS_close_range, 0, UINT32_MAX) == 0)
		return;
	for (left = g_dir_open(path, 0, NULL); left && (name = g_dir_read_name(left));)
		kerf_puppet_call(copy, SYS_close, g_ascii_strtoull(name, NULL, 10));
}

static bool copy_memory(int from, int to, uint64_t start, uint64_t stop)
{
	static uint8_t bytes[BATCH_PAGES * PAGE];

	for (uint64_t at = start; at < stop; at += sizeof(bytes)) {
		ssize_t size = kerf_file_read_at(from, bytes, MIN(stop - at, sizeof(bytes)), at);

		if (size <= 0 || pwrite(to, bytes, size, (off_t)at) != size)
			return false;
	}
	return true;
}

/* A fork does not freeze shared memory. */
static void copy_shared(KerfFrozen *snapshot, KerfPuppet *copy, int memory)
{
	uint64_t room = MAX_SHARED_BYTES;

	for (guint i = 0; i < snapshot->maps->len; i++) {
		const KerfProcMap *map = &g_array_index(snapshot->maps, KerfProcMap, i);
		uint64_t size = map->end - map->start;

		if (!map->is_shared || !map->is_writable)
			continue;
		kerf_puppet_call(copy, SYS_munmap, map->start, size);
		if (size > room)
			continue;
		room -= size;
		kerf_puppet_call(copy, SYS_mmap, map->start, size, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, UINT64_MAX);
		copy_memory(memory, snapshot->memory, map->start, map->end);
	}
}

KerfFrozen *kerf_frozen_take(KerfPuppet *thread, int memory)
{
	KerfPuppet copy;
	int64_t result = fork_orphan(thread, &copy);
	KerfFrozen *snapshot;

	if (result < 0) {
		errno = (int)-result;
		return NULL;
	}
	snapshot = g_new0(KerfFrozen, 1);
	snapshot->pid = copy.tid;
	snapshot->memory = open_in_proc(copy.tid, "mem", O_RDWR);
	snapshot->maps = kerf_frozen_read_maps(thread->tid);
	close_descriptors(&copy);
	copy_shared(snapshot, &copy, memory);
	return snapshot;
}

void kerf_frozen_free(KerfFrozen *snapshot)
{
	if (!snapshot)
		return;
	end(snapshot->pid);
	close(snapshot->memory);
	g_array_unref(snapshot->maps);
	g_clear_pointer(&snapshot->residency, g_ptr_array_unref);
	g_free(snapshot);
}

/* A byte for each page: whether it has contents that are the process's own. */
static uint8_t *read_residency(int pagemap, const KerfProcMap *map)
{
	size_t count = (map->end - map->start) / PAGE;
	uint8_t *is_own = g_malloc0(count);
	uint64_t entries[16 * BATCH_PAGES];

	for (size_t first = 0; first < count; first += G_N_ELEMENTS(entries)) {
		ssize_t size = kerf_file_read_at(pagemap, entries,
						 MIN(count - first, G_N_ELEMENTS(entries)) *
							 sizeof(*entries),
						 (map->start / PAGE + first) * sizeof(*entries));

		for (ssize_t i = 0; i < size / (ssize_t)sizeof(*entries); i++)
			if (entries[i] & (PAGEMAP_PRESENT | PAGEMAP_SWAPPED) &&
			    !(entries[i] & PAGEMAP_OF_FILE))
				is_own[first + i] = true;
	}
	return is_own;
}

static bool is_too_large(const KerfFrozen *snapshot)
{
	uint64_t size = 0;

	for (guint i = 0; i < snapshot->maps->len; i++) {
		const KerfProcMap *map = &g_array_index(snapshot->maps, KerfProcMap, i);

		size += map->is_readable ? map->end - map->start : 0;
	}
	return size > KERF_CODELET_MAX_MAPPED;
}

void kerf_frozen_unshare(KerfFrozen *snapshot, int memory)
{
	int pagemap = open_in_proc(snapshot->pid, "pagemap", O_RDONLY);

	for (guint i = is_too_large(snapshot) ? 0 : snapshot->maps->len; i--;) {
		const KerfProcMap *map = &g_array_index(snapshot->maps, KerfProcMap, i);
		g_autofree uint8_t *is_own =
			map->is_writable && !map->is_shared ? read_residency(pagemap, map) : NULL;
		size_t count = is_own ? (map->end - map->start) / PAGE : 0;

		for (size_t first = 0, last; first < count; first = last + 1) {
			for (last = first; last < count && is_own[last];)
				last++;
			copy_memory(memory, memory, map->start + first * PAGE,
				    map->start + last * PAGE);
		}
	}
	close(pagemap);
}

bool kerf_frozen_survey(KerfFrozen *snapshot)
{
	int pagemap;

	if (is_too_large(snapshot))
		return false;
	pagemap = open_in_proc(snapshot->pid, "pagemap", O_RDONLY);
	snapshot->residency = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < snapshot->maps->len; i++) {
		const KerfProcMap *map = &g_array_index(snapshot->maps, KerfProcMap, i);

		g_ptr_array_add(snapshot->residency,
				pagemap >= 0 && map->is_readable && kerf_map_is_anonymous(map)
					? read_residency(pagemap, map)
					: NULL);
	}
	close(pagemap);
	return true;
}

static int compare_with_map(const void *address, const void *element)
{
	const KerfProcMap *map = element;

	return (*(const uint64_t *)address >= map->end) - (*(const uint64_t *)address < map->start);
}

const KerfProcMap *kerf_frozen_find_map(const KerfFrozen *snapshot, uint64_t address)
{
	return bsearch(&address, snapshot->maps->data, snapshot->maps->len, sizeof(KerfProcMap),
		       compare_with_map);
}

bool kerf_frozen_has_contents(const KerfFrozen *snapshot, uint64_t page)
{
	const KerfProcMap *map = kerf_frozen_find_map(snapshot, page);
	const uint8_t *residency =
		map ? snapshot->residency->pdata[map - (KerfProcMap *)snapshot->maps->data] : NULL;

	if (residency)
		return residency[(page - map->start) / PAGE];
	return map && (map->is_readable || !kerf_map_is_anonymous(map));
}

void kerf_frozen_read(const KerfFrozen *snapshot, uint64_t page, size_t count, uint8_t *bytes)
{
	while (count) {
		size_t run = 0;
		ssize_t size;

		while (run < count && kerf_frozen_has_contents(snapshot, page + run * PAGE))
			run++;
		size = run ? pread(snapshot->memory, bytes, run * PAGE, (off_t)page) : 0;
		if (size <= 0)
			memset(bytes, 0, size = PAGE);
		page += size;
		bytes += size;
		count -= size / PAGE;
	}
}

GHashTable *kerf_frozen_find_huge_maps(const KerfFrozen *snapshot)
{
	g_autofree char *text = kerf_proc_read(snapshot->pid, snapshot->pid, "smaps");
	GHashTable *starts = kerf_hash_table_new(NULL);
	uint64_t start = 0, resident = 0, number, stop;

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		if (sscanf(line, "%" SCNx64 "-%" SCNx64, &number, &stop) == 2)
			start = number;
		else if (sscanf(line, "Rss: %" SCNu64, &number) == 1)
			resident = number;
		else if (sscanf(line, "AnonHugePages: %" SCNu64, &number) == 1 &&
			 2 * number > resident)
			g_hash_table_add(starts, GSIZE_TO_POINTER(start));
	}
	return starts;
}
