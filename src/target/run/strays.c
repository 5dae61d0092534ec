#include "target/run/strays.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/time.h"
#include "target/run/process.h"

#define GRACE_NS (2 * KERF_NS_PER_SECOND)
#define WAIT_US 2000

struct KerfStrays {
	GArray *earlier_children;
};

typedef struct {
	const KerfStrays *strays;
	pid_t spared;
	bool has_found;
} Search;

static unsigned adopters;

KerfStrays *kerf_strays_new(void)
{
	KerfStrays strays = { kerf_process_list_children(getpid()) };

	if (!adopters++)
		prctl(PR_SET_CHILD_SUBREAPER, 1);
	return g_memdup2(&strays, sizeof(strays));
}

void kerf_strays_free(KerfStrays *strays)
{
	if (!strays)
		return;
	if (!--adopters)
		prctl(PR_SET_CHILD_SUBREAPER, 0);
	g_array_unref(strays->earlier_children);
	g_free(strays);
}

static bool is_among(pid_t pid, const pid_t *pids, size_t count)
{
	while (count--)
		if (pids[count] == pid)
			return true;
	return false;
}

GArray *kerf_strays_list(const KerfStrays *strays, const pid_t *spared, size_t count)
{
	const GArray *earlier = strays->earlier_children;
	GArray *pids = kerf_process_list_children(getpid());
	bool has_reaped = false;

	for (guint i = pids->len; i--;) {
		pid_t pid = g_array_index(pids, pid_t, i);
		bool is_stray = pid != kerf_process_get_program() &&
				!is_among(pid, spared, count) &&
				!is_among(pid, (const pid_t *)earlier->data, earlier->len);
		bool has_ended = is_stray && kerf_process_is_zombie(pid);

		has_reaped |= has_ended && waitpid(pid, NULL, __WALL) > 0;
		if (!is_stray || has_ended)
			g_array_remove_index_fast(pids, i);
	}
	if (!has_reaped || pids->len)
		return pids;
	/* One that ended only just now has left children that the list lacks. */
	g_array_unref(pids);
	return kerf_strays_list(strays, spared, count);
}

void kerf_strays_reap(const KerfStrays *strays, pid_t spared)
{
	if (kerf_process_is_zombie(0))
		g_array_unref(kerf_strays_list(strays, &spared, 1));
}

static GArray *search_strays(void *data)
{
	Search *search = data;
	GArray *pids = kerf_strays_list(search->strays, &search->spared, 1);

	search->has_found |= pids->len > 0;
	return pids;
}

bool kerf_strays_end(const KerfStrays *strays, pid_t spared)
{
	Search search = { .strays = strays, .spared = spared };

	if (!kerf_signal_until_gone(search_strays, &search, SIGTERM, GRACE_NS))
		kerf_signal_until_gone(search_strays, &search, SIGKILL, GRACE_NS);
	return search.has_found;
}

bool kerf_signal_until_gone(GArray *(*list)(void *data), void *data, int signal,
			    uint64_t patience_ns)
{
	g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
	uint64_t deadline = kerf_monotonic_ns() + patience_ns;

	for (;; g_usleep(WAIT_US)) {
		g_autoptr(GArray) pids = list(data);

		if (!pids->len || kerf_monotonic_ns() >= deadline)
			return !pids->len;
		for (guint i = 0; i < pids->len; i++)
			if (g_hash_table_add(told, GINT_TO_POINTER(g_array_index(pids, pid_t, i))))
				kill(g_array_index(pids, pid_t, i), signal);
	}
}
