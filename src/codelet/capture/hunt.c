#include "codelet/capture/hunt.h"

#include <inttypes.h>
#include <sys/ptrace.h>

#include "base/error.h"
#include "base/time.h"
#include "codelet/capture/openmp.h"
#include "codelet/capture/ptrace/roster.h"

/* A call this long is hardly disturbed, unless its writes fault. */
#define UNDISTURBED_NS (200 * KERF_NS_PER_MS)
#define NEIGHBOUR_PATIENCE_NS KERF_NS_PER_SECOND
#define BIRTH_PATIENCE_NS KERF_NS_PER_SECOND
#define LEAVING_POLL_NS (10 * KERF_NS_PER_MS)
#define LEAVING_PATIENCE_NS (5 * KERF_NS_PER_SECOND)

#define EACH_CATCH(hunt)                                                                           \
	KerfCatch *catch = (hunt)->catches;                                                        \
	catch < (hunt)->catches + (hunt)->catch_count;                                             \
	catch ++

typedef struct {
	KerfHunt *hunt;
	KerfHunted *thread;
	const KerfCatch *catch;
} Taking;

static KerfQuarry *get_quarry(KerfHunt *hunt, const char *site, GError **error)
{
	KerfQuarry *quarry;

	for (guint i = 0; i < hunt->quarries->len; i++)
		if (g_str_equal(kerf_site_get_text(((KerfQuarry *)hunt->quarries->pdata[i])->site),
				site))
			return hunt->quarries->pdata[i];
	g_assert(hunt->quarries->len < KERF_TRIPWIRES);
	quarry = kerf_quarry_new(site, error);
	if (quarry)
		g_ptr_array_add(hunt->quarries, quarry);
	return quarry;
}

KerfHunt *kerf_hunt_new(const KerfCaptureOptions *options, KerfWish *wishes, size_t count,
			GError **error)
{
	g_autoptr(KerfHunt) hunt = g_new0(KerfHunt, 1);

	hunt->options = options;
	hunt->modules = kerf_modules_new(options->debug_dirs, NULL);
	hunt->quarries = g_ptr_array_new_with_free_func((GDestroyNotify)kerf_quarry_free);
	hunt->threads = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)kerf_hunted_free);
	hunt->catches = g_new0(KerfCatch, count);
	for (size_t i = 0; i < count; i++) {
		KerfQuarry *quarry = get_quarry(hunt, wishes[i].site, error);

		if (!quarry)
			return NULL;
		hunt->catches[hunt->catch_count++] = (KerfCatch){
			.wish = &wishes[i],
			.quarry = quarry,
			.earlier_ns = g_array_new(FALSE, FALSE, sizeof(double)),
			.later_ns = g_array_new(FALSE, FALSE, sizeof(double)),
		};
	}
	return g_steal_pointer(&hunt);
}

void kerf_hunt_free(KerfHunt *hunt)
{
	if (!hunt)
		return;
	for (EACH_CATCH(hunt)) {
		kerf_take_clear(&catch->take);
		g_array_unref(catch->earlier_ns);
		g_array_unref(catch->later_ns);
	}
	g_hash_table_unref(hunt->threads);
	g_ptr_array_unref(hunt->quarries);
	kerf_modules_free(hunt->modules);
	g_free(hunt->catches);
	g_free(hunt);
}

bool kerf_hunt_seize(KerfHunt *hunt, KerfProcess *program)
{
	hunt->program = program;
	return kerf_stop_seize(program->pid) && kerf_roster_get(hunt, program->pid);
}

/* Each sets its wires at the stop that this causes. */
static void interrupt_all(const KerfHunt *hunt, const KerfHunted *but)
{
	GHashTableIter threads;
	gpointer value;

	g_hash_table_iter_init(&threads, hunt->threads);
	while (g_hash_table_iter_next(&threads, NULL, &value))
		if (value != but && (!but || ((KerfHunted *)value)->pid == but->pid))
			ptrace(PTRACE_INTERRUPT, ((KerfHunted *)value)->tid, NULL, NULL);
}

void kerf_hunt_start_counting(KerfHunt *hunt)
{
	hunt->is_counting = true;
	interrupt_all(hunt, NULL);
}

/* Gives up on the calls that @thread has gone past. @outer is the one that it is being taken in. */
static void note_misses(KerfHunt *hunt, KerfHunted *thread, const KerfCatch *outer)
{
	for (EACH_CATCH(hunt)) {
		KerfWish *wish = catch->wish;

		if (!kerf_hunted_may_serve(thread, catch) ||
		    kerf_hunted_get_tally(hunt, thread, catch->quarry)->calls < wish->call)
			continue;
		catch->state = KERF_CATCH_OVER;
		wish->was_in_the_shadow = true;
		wish->miss =
			outer ? g_strdup_printf(KERF_CAUSE "it is inside call %" PRIu64
							   ", which was being captured" KERF_FIX
							   "capture it in a run of its own",
						outer->wish->call)
			      : g_strdup(KERF_CAUSE "a signal came at the same moment" KERF_FIX
						    "try again");
	}
}

static void note_inner_stop(const KerfStop *stop, void *data)
{
	const Taking *taking = data;

	kerf_hunted_count_calls(taking->hunt, taking->thread, stop);
	note_misses(taking->hunt, taking->thread, taking->catch);
	kerf_hunted_set_wires(taking->hunt, taking->thread);
}

static void calibrate(KerfHunt *hunt, KerfHunted *thread)
{
	if (hunt->stop_ns)
		return;
	kerf_hunted_clear_wires(thread);
	hunt->stop_ns = kerf_return_time_stop(thread->tid);
}

static void add_later(KerfCatch *catch, uint64_t ns)
{
	g_array_append_val(catch->later_ns, (double){ (double)ns });
	if (catch->later_ns->len == KERF_NEIGHBOURS)
		catch->state = KERF_CATCH_TAKEN;
}

static void gather_neighbours(KerfCatch *catch, const KerfCallCount *tally)
{
	const KerfTake *take = &catch->take;

	for (unsigned i = 0; i < KERF_NEIGHBOURS; i++)
		if (tally->timed[i] && tally->timed[i] + KERF_NEIGHBOURS >= catch->wish->call)
			g_array_append_val(catch->earlier_ns,
					   (double){ (double)tally->timed_ns[i] });
	if (!catch->wish->known_ns && !take->codelet->reason &&
	    (take->cpu_ns < UNDISTURBED_NS || !take->has_own_pages))
		catch->state = KERF_CATCH_TIMING;
}

static void serve(KerfHunt *hunt, KerfStop stop);

static void serve_team(KerfStop stop, void *data)
{
	const Taking *taking = data;

	if (stop.kind)
		serve(taking->hunt, stop);
	else
		kerf_roster_reap(taking->hunt, taking->thread);
}

/* They get the debug registers that no tripwire may need. */
static void find_doors(KerfHunt *hunt, const KerfHunted *thread, KerfSpot spot,
		       KerfTakeOptions *options)
{
	g_autoptr(GArray) maps = kerf_proc_read_maps(thread->tid);
	g_autoptr(GArray) modules = kerf_sights_list_modules(maps, thread->tid, hunt->modules);
	uint64_t doors[KERF_TRIPWIRES];
	unsigned count = kerf_openmp_find_doors(&(KerfLoaded){ .module = spot.module }, modules,
						doors, KERF_TRIPWIRES);

	for (unsigned i = 0; i < count; i++)
		options->is_at_door |= doors[i] == spot.address;
	for (unsigned i = KERF_TRIPWIRES, next = 0; i-- && next < count && !options->is_at_door;)
		if (!thread->sights.spots[i].address)
			options->doors[1 + i] = doors[next++];
}

static KerfStop take(KerfHunt *hunt, KerfHunted *thread, KerfSpot spot, KerfCatch *catch)
{
	g_autoptr(GArray) siblings = kerf_hunted_list_siblings(hunt, thread);
	KerfCallCount tally = *kerf_hunted_get_tally(hunt, thread, spot.quarry);
	KerfCodelet *codelet = catch->take.codelet = kerf_codelet_new();
	KerfTakeOptions options;
	KerfStop stop;

	codelet->name = g_strdup(kerf_binary_get_function_name(spot.module->binary, spot.function));
	codelet->module = g_strdup(spot.module->name);
	codelet->call = catch->wish->call;
	codelet->thread = thread->ordinal;
	codelet->is_body = spot.body;
	catch->state = KERF_CATCH_TAKEN;
	catch->tid = thread->tid;
	kerf_hunted_set_wires(hunt, thread);
	options = (KerfTakeOptions){
		.tid = thread->tid,
		.siblings = siblings,
		.vdso = kerf_modules_get_vdso(hunt->modules)->binary,
		.timeout_ns = hunt->options->timeout_ns
				      ?: KERF_CAPTURE_TIMEOUT_SECONDS * KERF_NS_PER_SECOND,
		.is_timed = !catch->wish->known_ns,
		.stop_ns = hunt->stop_ns,
		.note = note_inner_stop,
		.serve = serve_team,
		.data = &(Taking){ hunt, thread, catch },
	};
	find_doors(hunt, thread, spot, &options);
	hunt->is_taking = true;
	stop = kerf_take_call(&options, &catch->take);
	hunt->is_taking = false;
	catch->taken_at_ns = kerf_monotonic_ns();
	gather_neighbours(catch, &tally);
	stop.slots = 0;
	return stop;
}

static void finish_timing(KerfHunt *hunt, KerfHunted *thread)
{
	KerfCallCount *tally = kerf_hunted_get_tally(hunt, thread, thread->timed_quarry);
	uint64_t ns = kerf_stop_read_cpu_ns(thread->tid) - thread->timed_from_ns;

	ns -= MIN(ns, hunt->stop_ns);
	tally->timed[thread->timed_call % KERF_NEIGHBOURS] = thread->timed_call;
	tally->timed_ns[thread->timed_call % KERF_NEIGHBOURS] = ns;
	for (EACH_CATCH(hunt))
		if (catch->state == KERF_CATCH_TIMING && catch->tid == thread->tid &&
		    catch->quarry == thread->timed_quarry)
			add_later(catch, ns);
}

/* Returns the stop from which the thread is to go on. */
static KerfStop arrive(KerfHunt *hunt, KerfHunted *thread, KerfSpot spot, KerfStop stop)
{
	uint64_t call = kerf_hunted_get_tally(hunt, thread, spot.quarry)->calls;

	if (hunt->is_taking || kerf_hunted_find_next_stop(hunt, thread, spot.quarry, call) != call)
		return stop;
	kerf_return_unwatch(&thread->watch, thread->tid);
	calibrate(hunt, thread);
	for (EACH_CATCH(hunt))
		if (catch->quarry == spot.quarry && catch->wish->call == call &&
		    kerf_hunted_may_serve(thread, catch))
			return take(hunt, thread, spot, catch);
	if (kerf_return_watch(&thread->watch, thread->tid)) {
		thread->timed_quarry = spot.quarry;
		thread->timed_call = call;
		thread->timed_from_ns = kerf_stop_read_cpu_ns(thread->tid);
	}
	return stop;
}

static void note_modules(KerfHunt *hunt, KerfHunted *thread)
{
	KerfSights sights = kerf_sights_find(thread->tid, hunt->modules, hunt->quarries);

	if (memcmp(&sights, &thread->family->sights, sizeof(sights)) != 0) {
		thread->family->sights = sights;
		interrupt_all(hunt, thread);
	}
}

/* Lets a new process go before its parent does, whose next call may wait for it. */
static void greet(KerfHunt *hunt, pid_t child)
{
	bool is_known = g_hash_table_contains(hunt->threads, GINT_TO_POINTER(child));
	KerfStop first;

	if (kerf_roster_get(hunt, child)->pid != child || is_known)
		return;
	first = kerf_stop_await(child, BIRTH_PATIENCE_NS);
	if (first.kind)
		serve(hunt, first);
}

static void serve(KerfHunt *hunt, KerfStop stop)
{
	KerfHunted *thread = stop.kind == KERF_STOP_EXEC ? kerf_roster_renew(hunt, stop.tid)
							 : kerf_roster_get(hunt, stop.tid);
	KerfReturnState returned = kerf_return_check(&thread->watch, &stop);
	const KerfSpot *spot;

	if (stop.kind == KERF_STOP_BIRTH && !kerf_stop_is_gone(stop.child))
		greet(hunt, stop.child);
	if (returned == KERF_RETURN_DONE)
		finish_timing(hunt, thread);
	if (returned)
		kerf_return_unwatch(&thread->watch, thread->tid);
	/* A signal of the program's must not be held up. A wire's own stop comes after it. */
	if (stop.kind != KERF_STOP_SIGNAL && stop.kind != KERF_STOP_JOB_CONTROL) {
		spot = kerf_hunted_count_calls(hunt, thread, &stop);
		if (spot && spot->quarry)
			stop = arrive(hunt, thread, *spot, stop);
		else if (spot)
			note_modules(hunt, thread);
		if (stop.kind <= KERF_STOP_GONE)
			return;
		note_misses(hunt, thread, NULL);
		kerf_hunted_set_wires(hunt, thread);
	}
	if (thread->watch.slot)
		kerf_stop_keep_quiet();
	kerf_stop_resume(&stop, false);
}

static bool is_waiting(KerfHunt *hunt)
{
	bool waits = false;

	for (EACH_CATCH(hunt)) {
		if (catch->state == KERF_CATCH_TIMING &&
		    kerf_monotonic_ns() - catch->taken_at_ns >
			    NEIGHBOUR_PATIENCE_NS + KERF_NEIGHBOURS * catch->take.cpu_ns)
			catch->state = KERF_CATCH_TAKEN;
		waits |= catch->state <= KERF_CATCH_TIMING && !catch->quarry->problem;
	}
	return waits && !hunt->lacks_breakpoints && !hunt->program->has_ended;
}

bool kerf_hunt_step(KerfHunt *hunt, uint64_t timeout_ns)
{
	KerfStop stop = kerf_stop_await(0, timeout_ns);

	if (stop.kind)
		serve(hunt, stop);
	if (!stop.kind || (stop.kind != KERF_STOP_TRIPPED && kerf_process_is_zombie(0)))
		kerf_roster_reap(hunt, NULL);
	return is_waiting(hunt);
}

static bool has_live_threads(const KerfHunt *hunt)
{
	GHashTableIter threads;
	gpointer tid;

	g_hash_table_iter_init(&threads, hunt->threads);
	while (g_hash_table_iter_next(&threads, &tid, NULL))
		if (kerf_process_is_alive(GPOINTER_TO_INT(tid)))
			return true;
	return false;
}

void kerf_hunt_leave(KerfHunt *hunt)
{
	uint64_t deadline = kerf_monotonic_ns() + LEAVING_PATIENCE_NS;

	interrupt_all(hunt, NULL);
	while (has_live_threads(hunt) && kerf_monotonic_ns() < deadline) {
		KerfStop stop = kerf_stop_await(0, LEAVING_POLL_NS);
		KerfHunted *thread;

		if (!stop.kind) {
			kerf_roster_reap(hunt, NULL);
			continue;
		}
		if (stop.kind == KERF_STOP_BIRTH && !kerf_stop_is_gone(stop.child))
			kerf_roster_get(hunt, stop.child);
		thread = kerf_roster_get(hunt, stop.tid);
		kerf_hunted_count_calls(hunt, thread, &stop);
		kerf_return_unwatch(&thread->watch, thread->tid);
		kerf_hunted_clear_wires(thread);
		if (kerf_stop_detach(&stop))
			g_hash_table_remove(hunt->threads, GINT_TO_POINTER(stop.tid));
	}
	kerf_roster_reap(hunt, NULL);
}
