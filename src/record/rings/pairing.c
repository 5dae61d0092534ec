#include "record/rings/pairing.h"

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

KerfPairings *kerf_pairings_new(KerfIds *ids)
{
	KerfPairings *pairings = g_new(KerfPairings, 1);

	pairings->ids = ids;
	pairings->parked = kerf_hash_table_new((GDestroyNotify)g_array_unref);
	return pairings;
}

void kerf_pairings_free(KerfPairings *pairings)
{
	if (!pairings)
		return;
	kerf_ids_free(pairings->ids);
	g_hash_table_unref(pairings->parked);
	g_free(pairings);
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

/* Leaves the innermost call, and those that it was a tail call of. A scope's place is odd. */
static void leave_top(KerfPairing *pairing, uint64_t time, KerfLeaveReason reason)
{
	GHashTable *parked = pairing->shared->parked;
	GArray *chain = g_array_new(FALSE, FALSE, sizeof(ParkedCall));
	uint32_t sp = pairing->top->sp;

	for (bool goes_on = true; goes_on; goes_on = top_is_at(pairing, sp) && sp % 2 == 0) {
		ParkedCall call = { *pairing->top--, time };

		if (!call.call.hook)
			continue;
		*kerf_track_add_event(&pairing->track, KERF_EVENT_LEAVE, time, 1) =
			kerf_pack_pair(call.call.hook, reason);
		g_array_append_val(chain, call);
	}
	if (reason == KERF_LEAVE_ENDED || sp % 2) {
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

static bool is_part(const KerfHook *hook)
{
	return hook->function && hook->function->flags & KERF_FUNCTION_PART;
}

/* gcc splits f into f and f.part.0, and other callers may call either. f calling it is no call. */
static bool continues_top(const KerfPairing *pairing, const KerfHook *hook)
{
	const KerfHook *caller;

	if (!is_part(hook) || !pairing->top->hook)
		return false;
	caller = kerf_ids_get_stored(pairing->shared->ids, pairing->top->hook);
	return caller->name == hook->name && !is_part(caller);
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
	uint32_t number = tag & KERF_TAG_NUMBER,
		 id = kerf_ids_get_call(pairing->shared->ids, number);
	bool is_tail_call = tag & KERF_TAG_TAIL_CALL;

	if (!id)
		return false;
	while (has_open_call(pairing) && sp - pairing->top->sp < KERF_OTHER_STACK_BYTES &&
	       !(is_tail_call && pairing->top->sp == sp))
		skip_top(pairing);
	if (continues_top(pairing, kerf_hooks_get(pairing->shared->ids->hooks, number)))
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

/* NULL for a call of a function. */
static const KerfProbe *get_scope(const KerfPairing *pairing, const KerfOpenCall *call)
{
	return call->hook ? kerf_ids_get_stored(pairing->shared->ids, call->hook)->probe : NULL;
}

/*
 * A scope has no return address, and the stack pointer may rise within it. So it gets an odd place
 * just inside the call around it, or else far above anything that it may call.
 */
bool kerf_pairing_enter_scope(KerfPairing *pairing, uint32_t number, uint32_t sp, uint64_t time)
{
	uint32_t id = kerf_ids_get_call(pairing->shared->ids, number);
	bool has_room = make_room(pairing);

	if (!id)
		return false;
	sp = has_open_call(pairing) ? pairing->top->sp - 1 : sp + KERF_OTHER_STACK_BYTES / 2;
	store_entry(&pairing->track, id, has_room ? 0 : KERF_TAG_NO_EXIT, time, 0);
	if (has_room)
		*++pairing->top = (KerfOpenCall){ sp | 1, id, time };
	return true;
}

void kerf_pairing_exit_scope(KerfPairing *pairing, uint64_t token, uint64_t time)
{
	const KerfOpenCall *call = pairing->top;

	for (; call > pairing->calls; call--) {
		const KerfProbe *scope = get_scope(pairing, call);

		if (scope && kerf_probe_scope_token(scope->line, strlen(scope->name)) == token)
			break;
	}
	if (call == pairing->calls) {
		kerf_track_add_call(&pairing->track, KERF_EVENT_EXIT, time, 0);
		return;
	}
	while (pairing->top > call)
		skip_top(pairing);
	return_from_top(pairing, time);
}

bool kerf_pairing_add_probe(KerfPairing *pairing, uint32_t number, uint64_t time, uint64_t value)
{
	const GArray *classes = pairing->shared->ids->probes;
	uint32_t class = number < classes->len ? g_array_index(classes, uint32_t, number) : 0;

	if (class % 2)
		*kerf_track_add_event(&pairing->track, class, time, 1) = value;
	else if (class)
		kerf_track_add_event(&pairing->track, class, time, 0);
	return class;
}

void kerf_pairing_unwind(KerfPairing *pairing, uint64_t time)
{
	/* C's scopes do not notice exceptions. */
	while (has_open_call(pairing) && get_scope(pairing, pairing->top))
		leave_top(pairing, time, KERF_LEAVE_UNWOUND);
	if (has_open_call(pairing))
		leave_top(pairing, time, KERF_LEAVE_UNWOUND);
	else
		kerf_track_add_call(&pairing->track, KERF_EVENT_EXIT, time, 0);
}

void kerf_pairing_add_gap(KerfPairing *pairing, uint64_t time, uint64_t count)
{
	pairing->top = pairing->calls;
	g_hash_table_remove_all(pairing->shared->parked);
	kerf_track_add_gap(&pairing->track, pairing->track.last_time ?: time, time, count);
}

/* This loop sets the rate at which calls can be recorded, so all its state is in locals. */
size_t kerf_pairing_take_plain(KerfPairing *pairing, struct kerf_wire_slot *slots, size_t count,
			       uint64_t time_limit)
{
	KerfTrack *track = &pairing->track;
	const uint32_t *ids = (const uint32_t *)pairing->shared->ids->plain_calls->data;
	const uint32_t *classes = (const uint32_t *)pairing->shared->ids->probes->data;
	const uint32_t id_count = pairing->shared->ids->plain_calls->len;
	KerfOpenCall *top = pairing->top, *const last = pairing->last;
	uint64_t *const words = track->next, previous = track->last_time;
	size_t taken;

	count = MIN(count, (size_t)(track->end - track->next));
	if (!count)
		return 0;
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
		} else if (number >= id_count) {
			number = tag - KERF_TAG_PROBE;
			if (number >= id_count || !classes[number] || classes[number] % 2)
				break;
			words[taken] = kerf_pack_event(classes[number], time);
		} else {
			if (!ids[number] || top == last ||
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
