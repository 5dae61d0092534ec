#include "record/pairing.h"

#include "base/hash.h"

#define FIRST_DEPTH 64
#define MAX_DEPTH (1 << 24)
/* Tail calls nest up to here, and then replace each other: a chain may never end. */
#define MAX_TAIL_CHAIN 8
#define MAX_PARKED (1 << 18)

typedef struct {
	KerfOpenCall call;
	uint64_t left;
} ParkedCall;

KerfPairings *kerf_pairings_new(const KerfPlanner *planner, KerfNamer *namer)
{
	KerfPairings *pairings = g_new0(KerfPairings, 1);

	pairings->planner = planner;
	pairings->namer = namer;
	pairings->plain_ids = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	pairings->ids = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	pairings->by_id = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint32_t)), 1);
	pairings->parked = kerf_hash_table_new((GDestroyNotify)g_array_unref);
	return pairings;
}

void kerf_pairings_free(KerfPairings *pairings)
{
	if (!pairings)
		return;
	g_array_unref(pairings->plain_ids);
	g_array_unref(pairings->ids);
	g_array_unref(pairings->by_id);
	g_hash_table_unref(pairings->parked);
	g_free(pairings);
}

static const KerfHook *get_hook(const KerfPairings *pairings, uint32_t number)
{
	const GArray *hooks = kerf_planner_get_hooks(pairings->planner);

	return number < hooks->len ? &g_array_index(hooks, KerfHook, number) : NULL;
}

/* Only functions that are called get into the recording. */
static uint32_t get_stored_id(KerfPairings *pairings, uint32_t number)
{
	const KerfHook *hook = get_hook(pairings, number);
	uint32_t *id;

	if (!hook)
		return 0;
	if (number >= pairings->ids->len) {
		g_array_set_size(pairings->ids, number + 1);
		g_array_set_size(pairings->plain_ids, number + 1);
	}
	id = &g_array_index(pairings->ids, uint32_t, number);
	if (!*id && (*id = kerf_namer_add_hook(pairings->namer, hook))) {
		g_array_append_val(pairings->by_id, number);
		if (!(hook->function->flags & KERF_FUNCTION_PART))
			g_array_index(pairings->plain_ids, uint32_t, number) = *id;
	}
	return *id;
}

void kerf_pairings_store_named(KerfPairings *pairings)
{
	const KerfHook *hook;

	for (uint32_t number = 0; (hook = get_hook(pairings, number)); number++)
		if (hook->was_named_exactly)
			get_stored_id(pairings, number);
}

void kerf_pairing_init(KerfPairing *pairing, KerfPairings *shared, KerfStreams *streams,
		       uint32_t pid, uint32_t tid)
{
	kerf_track_init(&pairing->track, streams, KERF_LANE_RINGS, pid, tid);
	pairing->shared = shared;
	pairing->top = pairing->calls = g_new0(KerfOpenCall, FIRST_DEPTH);
	pairing->last = pairing->calls + FIRST_DEPTH - 1;
}

static bool has_open_call(const KerfPairing *pairing)
{
	return pairing->top > pairing->calls;
}

static bool top_is_at(const KerfPairing *pairing, uint32_t sp)
{
	return has_open_call(pairing) && pairing->top->sp == sp;
}

static void return_from_top(KerfPairing *pairing, uint64_t time)
{
	uint32_t hook = pairing->top--->hook;

	if (hook)
		kerf_track_add_call(&pairing->track, KERF_EVENT_EXIT, time, hook);
}

/* Leaves the innermost call, and those that it was a tail call of. */
static void leave_top(KerfPairing *pairing, uint64_t time, KerfLeaveReason reason)
{
	GHashTable *parked = pairing->shared->parked;
	GArray *chain = g_array_new(FALSE, FALSE, sizeof(ParkedCall));
	uint32_t sp = pairing->top->sp;

	for (; top_is_at(pairing, sp); pairing->top--) {
		ParkedCall call = { *pairing->top, time };

		if (!call.call.hook)
			continue;
		*kerf_track_add_event(&pairing->track, KERF_EVENT_LEAVE, time, 1) =
			kerf_pack_pair(call.call.hook, reason);
		g_array_append_val(chain, call);
	}
	if (reason == KERF_LEAVE_ENDED) {
		g_array_unref(chain);
		return;
	}
	if (g_hash_table_size(parked) == MAX_PARKED)
		g_hash_table_remove_all(parked);
	g_hash_table_replace(parked, kerf_hash_pair(pairing->track.pid, sp), chain);
}

/* When is unknown, but it was no sooner than the thread's last event. */
static void skip_top(KerfPairing *pairing)
{
	leave_top(pairing, pairing->track.last_time, KERF_LEAVE_SKIPPED);
}

static bool return_from_parked(KerfPairing *pairing, uint32_t sp, uint64_t time)
{
	gpointer key = kerf_hash_pair(pairing->track.pid, sp);
	const GArray *chain = g_hash_table_lookup(pairing->shared->parked, key);

	for (guint i = 0; chain && i < chain->len; i++) {
		const ParkedCall *parked = &g_array_index(chain, ParkedCall, i);
		uint64_t *payload =
			kerf_track_add_event(&pairing->track, KERF_EVENT_LATE_EXIT, time, 3);

		payload[0] = parked->call.hook;
		payload[1] = parked->call.entered;
		payload[2] = parked->left;
	}
	return g_hash_table_remove(pairing->shared->parked, key);
}

void kerf_pairing_finish(KerfPairing *pairing, uint64_t time)
{
	while (has_open_call(pairing))
		leave_top(pairing, time, KERF_LEAVE_ENDED);
	kerf_track_close(&pairing->track);
	g_free(pairing->calls);
}

static bool make_room(KerfPairing *pairing)
{
	size_t depth = pairing->top - pairing->calls, capacity = 2 * (depth + 1);

	if (pairing->top < pairing->last || capacity > MAX_DEPTH)
		return pairing->top < pairing->last;
	pairing->calls = g_renew(KerfOpenCall, pairing->calls, capacity);
	pairing->top = pairing->calls + depth;
	pairing->last = pairing->calls + capacity - 1;
	return true;
}

static void prepare_tail_call(KerfPairing *pairing, uint32_t sp, uint64_t time)
{
	if (!top_is_at(pairing, sp))
		return_from_parked(pairing, sp, time);
	else if (pairing->top - pairing->calls >= MAX_TAIL_CHAIN &&
		 pairing->top[1 - MAX_TAIL_CHAIN].sp == sp)
		return_from_top(pairing, time);
}

/* gcc splits f into f and f.part.0, and other callers may call either. f calling it is no call. */
static bool continues_top(const KerfPairing *pairing, const KerfHook *hook)
{
	const KerfPairings *shared = pairing->shared;
	const KerfHook *caller;

	if (!(hook->function->flags & KERF_FUNCTION_PART) || !pairing->top->hook)
		return false;
	caller = get_hook(shared, g_array_index(shared->by_id, uint32_t, pairing->top->hook));
	return caller->name == hook->name && !(caller->function->flags & KERF_FUNCTION_PART);
}

static void store_entry(KerfTrack *track, uint32_t id, uint32_t tag, uint64_t time,
			uint64_t argument)
{
	bool has_argument = tag & KERF_TAG_ARGUMENT;
	uint64_t *words;

	if (tag & KERF_TAG_NO_EXIT) {
		words = kerf_track_add_event(track, KERF_EVENT_UNTIMED_CALL, time, 2);
		words[0] = kerf_pack_pair(id, has_argument);
		words[1] = argument;
	} else if (has_argument) {
		words = kerf_track_reserve(track, &time, 2);
		words[0] = kerf_pack_call(KERF_EVENT_ENTER_ARGUMENT, time, id);
		words[1] = argument;
	} else {
		kerf_track_add_call(track, KERF_EVENT_ENTER, time, id);
	}
}

bool kerf_pairing_enter(KerfPairing *pairing, uint32_t tag, uint32_t sp, uint64_t time,
			uint64_t argument)
{
	uint32_t number = tag & KERF_TAG_NUMBER, id = get_stored_id(pairing->shared, number);
	bool is_tail_call = tag & KERF_TAG_TAIL_CALL;

	if (!id)
		return false;
	while (has_open_call(pairing) && sp - pairing->top->sp < KERF_OTHER_STACK_BYTES &&
	       !(is_tail_call && pairing->top->sp == sp))
		skip_top(pairing);
	if (continues_top(pairing, get_hook(pairing->shared, number)))
		id = 0;
	if (is_tail_call && id)
		prepare_tail_call(pairing, sp, time);
	if (!make_room(pairing))
		tag |= KERF_TAG_NO_EXIT;
	if (id)
		store_entry(&pairing->track, id, tag, time, argument);
	if (!(tag & KERF_TAG_NO_EXIT))
		*++pairing->top = (KerfOpenCall){ sp, id, time };
	return true;
}

void kerf_pairing_exit(KerfPairing *pairing, uint32_t sp, uint64_t time)
{
	const KerfOpenCall *call = pairing->top;

	while (call > pairing->calls && call->sp != sp)
		call--;
	if (call == pairing->calls) {
		if (!return_from_parked(pairing, sp, time))
			kerf_track_add_call(&pairing->track, KERF_EVENT_EXIT, time, 0);
		return;
	}
	while (pairing->top > call)
		skip_top(pairing);
	while (top_is_at(pairing, sp))
		return_from_top(pairing, time);
}

void kerf_pairing_unwind(KerfPairing *pairing, uint64_t time)
{
	if (has_open_call(pairing))
		leave_top(pairing, time, KERF_LEAVE_UNWOUND);
	else
		kerf_track_add_call(&pairing->track, KERF_EVENT_EXIT, time, 0);
}

void kerf_pairing_add_gap(KerfPairing *pairing, uint64_t time, uint64_t count)
{
	pairing->top = pairing->calls;
	g_hash_table_remove_all(pairing->shared->parked);
	kerf_track_add_gap(&pairing->track, time, count);
}

/* This loop sets the rate at which calls can be recorded, so all its state is in locals. */
size_t kerf_pairing_take_plain(KerfPairing *pairing, struct kerf_wire_slot *slots, size_t count,
			       uint64_t time_limit)
{
	KerfTrack *track = &pairing->track;
	const uint32_t *ids = (const uint32_t *)pairing->shared->plain_ids->data;
	const uint32_t id_count = pairing->shared->plain_ids->len;
	KerfOpenCall *top = pairing->top, *const last = pairing->last;
	uint64_t *const words = track->next, previous = track->last_time;
	size_t taken;

	count = MIN(count, (size_t)(track->end - track->next));
	time_limit = MIN(time_limit, previous + KERF_TIME_MASK);
	for (taken = 0; taken < count; taken++) {
		struct kerf_wire_slot *slot = &slots[taken];
		uint32_t tag = atomic_load_explicit(&slot->tag, memory_order_acquire);
		uint32_t number = tag - KERF_TAG_ENTER, sp = slot->sp;
		uint64_t time = slot->value;

		if (time < previous || time >= time_limit)
			break;
		if (tag == KERF_TAG_EXIT) {
			if (top->sp != sp || !top->hook || top[-1].sp == sp)
				break;
			words[taken] = kerf_pack_call(KERF_EVENT_EXIT, time, top--->hook);
		} else {
			if (number >= id_count || !ids[number] || top == last ||
			    (sp - top->sp < KERF_OTHER_STACK_BYTES && top != pairing->calls))
				break;
			*++top = (KerfOpenCall){ sp, ids[number], time };
			words[taken] = kerf_pack_call(KERF_EVENT_ENTER, time, top->hook);
		}
		atomic_store_explicit(&slot->tag, 0, memory_order_relaxed);
		previous = time;
	}
	pairing->top = top;
	track->next += taken;
	track->packet_events += taken;
	track->last_time = previous;
	return taken;
}
