#include "target/session.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "wire/heap.h"

#define ALIGN_UP(value, to) (((value) + (to)-1) / (to) * (to))
#define DATA_ALIGNMENT (UINT64_C(2) << 20)
#define ARENA_BYTES (UINT64_C(256) << 20)
#define SMALL_RING_BYTES (UINT64_C(128) << 10)
#define LARGE_RINGS_BYTES (UINT64_C(512) << 20)

void kerf_futex_wake(_Atomic uint32_t *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, INT32_MAX);
}

void kerf_futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout_ns)
{
	struct timespec timeout = { (time_t)(timeout_ns / 1000000000),
				    (long)(timeout_ns % 1000000000) };

	syscall(SYS_futex, word, FUTEX_WAIT, expected, &timeout);
}

/*
 * Lives as long as the session. When this thread ends, even by SIGKILL, the kernel marks the one
 * word in its robust list, and the runtime stops waiting for Kerf.
 */
static gpointer keep_alive(gpointer data)
{
	static __thread struct robust_list_head list;
	static __thread struct robust_list entry;
	KerfSession *session = data;
	_Atomic uint32_t *word = &session->shared->collector.word;

	entry.next = &list.list;
	list.list.next = &entry;
	list.futex_offset = (char *)word - (char *)&entry;
	*word = gettid();
	syscall(SYS_set_robust_list, &list, sizeof(list));
	g_async_queue_push(session->from_keeper, session);
	return g_async_queue_pop(session->to_keeper);
}

static struct kerf_wire_layout plan_layout(uint64_t ring_bytes)
{
	uint64_t large = UINT64_C(1) << g_bit_storage(ring_bytes - 1);
	uint64_t count = MAX(LARGE_RINGS_BYTES / large, UINT64_C(2) * g_get_num_processors());

	return (struct kerf_wire_layout){
		.data = ALIGN_UP(sizeof(struct kerf_wire_session), DATA_ALIGNMENT),
		.large_size = large,
		.small_size = MIN(large, SMALL_RING_BYTES),
		.large_count = MIN(MAX(count, 16), 256),
	};
}

static bool attach(KerfSession *session, GError **error)
{
	int cause;

	session->segment = shmget(IPC_PRIVATE, session->size, IPC_CREAT | SHM_NORESERVE | 0600);
	if (session->segment >= 0)
		session->shared = shmat(session->segment, NULL, 0);
	cause = errno;
	if (session->segment >= 0)
		shmctl(session->segment, IPC_RMID, NULL);
	if (session->segment >= 0 && (intptr_t)session->shared != -1)
		return true;
	return kerf_fail(error,
			 "cannot reserve %s of address space to share with the program" KERF_CAUSE
			 "System V shared memory: %s" KERF_FIX
			 "raise ulimit -v or kernel.shmmax, or lower --buffer-size",
			 kerf_format_bytes((double)session->size).text, g_strerror(cause));
}

KerfSession *kerf_session_new(struct kerf_wire_settings settings, uint64_t ring_bytes,
			      GError **error)
{
	g_autofree KerfSession *session = g_new0(KerfSession, 1);

	session->layout = plan_layout(ring_bytes);
	session->arena_used = kerf_wire_ring_offset(&session->layout, KERF_RING_COUNT);
	if (settings.heap_mode) {
		session->layout.heap = session->arena_used;
		session->arena_used += sizeof(struct kerf_wire_heap);
	}
	session->size = session->arena_used + ARENA_BYTES;
	if (!attach(session, error))
		return NULL;
	/* Only the program's processes must count as its users. */
	madvise(session->shared, session->size, MADV_DONTFORK);
	session->shared->token = (uint64_t)g_random_int() << 31 | g_random_int() | 1;
	session->shared->version = KERF_WIRE_VERSION;
	session->shared->settings = settings;
	session->shared->layout = session->layout;
	session->published = g_hash_table_new(NULL, NULL);
	session->to_keeper = g_async_queue_new();
	session->from_keeper = g_async_queue_new();
	session->keeper = g_thread_new("keeper", keep_alive, session);
	g_async_queue_pop(session->from_keeper);
	return g_steal_pointer(&session);
}

void kerf_session_free(KerfSession *session)
{
	if (!session)
		return;
	kerf_session_set_state(session, KERF_SESSION_OVER);
	g_async_queue_push(session->to_keeper, session);
	g_thread_join(session->keeper);
	g_async_queue_unref(session->to_keeper);
	g_async_queue_unref(session->from_keeper);
	g_hash_table_unref(session->published);
	shmdt(session->shared);
	g_free(session);
}

char *kerf_session_format_address(const KerfSession *session)
{
	return g_strdup_printf("%d:%" PRIu64, session->segment, session->shared->token);
}

void kerf_session_set_state(KerfSession *session, enum kerf_wire_session_state state)
{
	session->shared->state = state;
}

uint64_t kerf_session_copy(KerfSession *session, const void *data, size_t size)
{
	uint64_t offset = session->arena_used;

	if (size > session->size - offset)
		return 0;
	memcpy((char *)session->shared + offset, data, size);
	session->arena_used += ALIGN_UP(size, KERF_CACHE_LINE);
	return offset;
}

uint64_t kerf_session_publish(KerfSession *session, GBytes *bytes)
{
	uint64_t offset = GPOINTER_TO_SIZE(g_hash_table_lookup(session->published, bytes));

	if (offset)
		return offset;
	offset = kerf_session_copy(session, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	g_hash_table_insert(session->published, bytes, GSIZE_TO_POINTER(offset));
	return offset;
}

void kerf_session_give_to(KerfSession *session, uid_t user)
{
	struct shmid_ds status;

	if (shmctl(session->segment, IPC_STAT, &status) < 0)
		return;
	status.shm_perm.uid = user;
	shmctl(session->segment, IPC_SET, &status);
}

void kerf_session_find_ended_threads(KerfSession *session)
{
	struct kerf_wire_ring *rings = session->shared->rings;
	unsigned used = session->shared->rings_used;

	used = MIN(used, KERF_RING_COUNT);
	session->next_to_check = (session->next_to_check + 1) % MAX(used, 1);
	for (unsigned i = 0; i < used; i++) {
		/* Most take their leave first. The others are checked in turn. */
		if (rings[i].state == KERF_RING_LIVE &&
		    (rings[i].ended_at || i == session->next_to_check) &&
		    tgkill((pid_t)rings[i].pid, (pid_t)rings[i].tid, 0) < 0 && errno == ESRCH)
			rings[i].life.word = FUTEX_OWNER_DIED;
	}
}

unsigned kerf_session_count_processes(const KerfSession *session)
{
	struct shmid_ds status;

	return shmctl(session->segment, IPC_STAT, &status) == 0 ? status.shm_nattch - 1 : 0;
}
