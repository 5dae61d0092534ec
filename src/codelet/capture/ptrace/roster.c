#include "codelet/capture/ptrace/roster.h"

#include <sys/wait.h>

void kerf_hunted_free(KerfHunted *thread)
{
	kerf_hunted_clear_wires(thread);
	g_rc_box_release(thread->family);
	g_free(thread);
}

KerfHunted *kerf_roster_get(KerfHunt *hunt, pid_t tid)
{
	KerfHunted *thread = g_hash_table_lookup(hunt->threads, GINT_TO_POINTER(tid)), *leader;
	g_autofree char *status = NULL;

	if (thread)
		return thread;
	status = kerf_proc_read(tid, tid, "status");
	thread = g_new0(KerfHunted, 1);
	thread->tid = tid;
	thread->pid = (pid_t)kerf_proc_get_number(status, "Tgid");
	leader = g_hash_table_lookup(hunt->threads, GINT_TO_POINTER(thread->pid));
	thread->family = leader ? g_rc_box_acquire(leader->family) : g_rc_box_new0(KerfFamily);
	thread->ordinal = ++thread->family->thread_count;
	/* The first is still a copy of Kerf. */
	if (!leader && g_hash_table_size(hunt->threads))
		thread->family->sights = kerf_sights_find(tid, hunt->modules, hunt->quarries);
	g_hash_table_insert(hunt->threads, GINT_TO_POINTER(tid), thread);
	return thread;
}

KerfHunted *kerf_roster_renew(KerfHunt *hunt, pid_t tid)
{
	g_autoptr(GArray) siblings = kerf_hunted_list_siblings(hunt, kerf_roster_get(hunt, tid));
	KerfHunted *thread;

	for (guint i = 0; i < siblings->len; i++)
		g_hash_table_remove(hunt->threads,
				    GINT_TO_POINTER(g_array_index(siblings, pid_t, i)));
	g_hash_table_remove(hunt->threads, GINT_TO_POINTER(tid));
	thread = kerf_roster_get(hunt, tid);
	thread->family->sights = kerf_sights_find(tid, hunt->modules, hunt->quarries);
	return thread;
}

void kerf_roster_reap(KerfHunt *hunt, const KerfHunted *kept)
{
	GHashTableIter threads;
	gpointer value;

	g_hash_table_iter_init(&threads, hunt->threads);
	while (g_hash_table_iter_next(&threads, NULL, &value)) {
		KerfHunted *thread = value;
		bool is_program = thread->tid == hunt->program->pid;

		if (thread == kept)
			continue;
		if (is_program ? !kerf_process_reap(hunt->program, false)
			       : !kerf_stop_is_gone(thread->tid) &&
					 !kerf_process_is_zombie(thread->tid))
			continue;
		kerf_hunted_count_calls(hunt, thread,
					&(KerfStop){ .kind = KERF_STOP_GONE, .tid = thread->tid });
		if (!is_program)
			waitpid(thread->tid, NULL, WNOHANG | __WALL);
		g_hash_table_iter_remove(&threads);
	}
}

GArray *kerf_hunted_list_siblings(const KerfHunt *hunt, const KerfHunted *thread)
{
	GArray *siblings = g_array_new(FALSE, FALSE, sizeof(pid_t));
	GHashTableIter threads;
	gpointer other;

	g_hash_table_iter_init(&threads, hunt->threads);
	while (g_hash_table_iter_next(&threads, NULL, &other))
		if (other != thread && ((KerfHunted *)other)->pid == thread->pid)
			g_array_append_val(siblings, ((KerfHunted *)other)->tid);
	return siblings;
}

KerfCallCount *kerf_hunted_get_tally(const KerfHunt *hunt, KerfHunted *thread,
				     const KerfQuarry *quarry)
{
	guint index = 0;

	g_ptr_array_find(hunt->quarries, quarry, &index);
	return &thread->tallies[index];
}

bool kerf_hunted_may_serve(const KerfHunted *thread, const KerfCatch *catch)
{
	return catch->state == KERF_CATCH_AWAITED &&
	       (!catch->wish->thread || catch->wish->thread == thread->ordinal);
}

uint64_t kerf_hunted_find_next_stop(const KerfHunt *hunt, KerfHunted *thread,
				    const KerfQuarry *quarry, uint64_t from)
{
	/* On some CPUs a breakpoint slows all code near it, so none stays set that can be spared.
	 */
	bool is_in_call = thread->watch.slot;
	uint64_t next = UINT64_MAX;

	for (const KerfCatch *catch = hunt->catches; catch < hunt->catches + hunt->catch_count;
	     catch ++) {
		uint64_t call = catch->wish->call,
			 lead = catch->wish->known_ns ? 0 : MIN(KERF_NEIGHBOURS, call - 1);

		if (catch->quarry != quarry)
			continue;
		if (kerf_hunted_may_serve(thread, catch) && call >= from)
			next = MIN(next, MAX(from, call - lead));
		/* The very next call pays for the snapshot. */
		if (catch->state == KERF_CATCH_TIMING && catch->tid == thread->tid && !is_in_call)
			next = MIN(next, MAX(from, call + 2));
	}
	return next == UINT64_MAX ? 0 : next;
}

const KerfSpot *kerf_hunted_count_calls(KerfHunt *hunt, KerfHunted *thread, const KerfStop *stop)
{
	const KerfSpot *reached = NULL;

	for (unsigned i = 0; i < KERF_TRIPWIRES; i++) {
		const KerfSpot *spot = &thread->sights.spots[i];
		uint64_t visits = kerf_tripwire_take_visits(&thread->wires[i], i, stop);
		KerfThreadState state;

		if (!visits ||
		    (spot->body &&
		     (!kerf_arch_state_read(thread->tid, &state) ||
		      kerf_arch_state_get_registers(&state).value[KERF_ARCH_FIRST_ARGUMENT] !=
			      spot->body)))
			continue;
		if (spot->quarry) {
			uint64_t calls = kerf_hunted_get_tally(hunt, thread, spot->quarry)->calls +=
				visits;

			spot->quarry->most_calls = MAX(spot->quarry->most_calls, calls);
		}
		if (!thread->wires[i].period ||
		    (kerf_arch_state_read(thread->tid, &state) &&
		     kerf_arch_state_get_registers(&state).value[KERF_ARCH_PC] == spot->address))
			reached = spot;
	}
	return reached;
}

/* 0 if it needs no wire. */
static uint64_t count_visits_to_stop(const KerfHunt *hunt, KerfHunted *thread, const KerfSpot *spot)
{
	uint64_t calls, next;
	unsigned sharers = 0;

	if (!spot->quarry)
		return spot->address != 0;
	calls = kerf_hunted_get_tally(hunt, thread, spot->quarry)->calls;
	next = hunt->is_counting ? kerf_hunted_find_next_stop(hunt, thread, spot->quarry, calls + 1)
				 : 0;
	if (spot->body)
		return next != 0;
	for (unsigned i = 0; i < KERF_TRIPWIRES; i++)
		sharers += thread->sights.spots[i].quarry == spot->quarry;
	/* Until one of them has had its share of the calls, their sum is short. */
	return next ? (next - calls + sharers - 1) / sharers : 0;
}

void kerf_hunted_set_wires(KerfHunt *hunt, KerfHunted *thread)
{
	thread->sights = thread->family->sights;
	for (unsigned i = 0; i < KERF_TRIPWIRES; i++) {
		const KerfSpot *spot = &thread->sights.spots[i];
		uint64_t visits = count_visits_to_stop(hunt, thread, spot);

		if (!visits)
			kerf_tripwire_clear(&thread->wires[i], thread->tid, i);
		else if (!kerf_tripwire_set(&thread->wires[i], thread->tid, i, spot->address,
					    visits))
			hunt->lacks_breakpoints = true;
	}
}

void kerf_hunted_clear_wires(KerfHunted *thread)
{
	for (unsigned i = 0; i < KERF_TRIPWIRES; i++)
		kerf_tripwire_clear(&thread->wires[i], thread->tid, i);
}
