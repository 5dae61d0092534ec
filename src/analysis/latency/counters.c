#include "analysis/latency/counters.h"

#include "analysis/latency/counter_table.h"
#include "base/hash.h"

#define MAX_ROWS 100000

typedef struct {
	uint64_t words[1 + KERF_MAX_COUNTERS]; /* the time not counted, then each counter */
	uint32_t present;                      /* a bit for each */
} Readings;

typedef struct {
	uint32_t label;
	Readings at_entry;
} Call;

typedef struct {
	Readings pending; /* for its next event */
	Readings last;
	uint64_t last_time;
	KerfPoint last_point; /* 0 if it has had no event since a gap */
	GArray *calls;
	GHashTable *depths; /* open calls, by label */
} Thread;

struct KerfCounted {
	const GPtrArray *names;
	const KerfLabels *labels;
	bool has_transactions;
	GHashTable *threads;
	GHashTable *rows; /* a set of KerfCounterRow */
};

static void thread_free(gpointer data)
{
	Thread *thread = data;

	g_array_unref(thread->calls);
	g_hash_table_unref(thread->depths);
	g_free(thread);
}

static guint hash_row(gconstpointer data)
{
	const KerfCounterRow *row = data;

	return kerf_hash_number(kerf_hash_pair(row->from + row->kind, row->to * 31 + row->txn));
}

static gboolean is_same_row(gconstpointer a, gconstpointer b)
{
	const KerfCounterRow *first = a, *second = b;

	return first->kind == second->kind && first->txn == second->txn &&
	       first->from == second->from && first->to == second->to;
}

KerfCounted *kerf_counted_new(const GPtrArray *names, const KerfLabels *labels)
{
	KerfCounted *counted = g_new(KerfCounted, 1);

	*counted = (KerfCounted){ names, labels, false, kerf_hash_table_new(thread_free),
				  g_hash_table_new_full(hash_row, is_same_row, g_free, NULL) };
	return counted;
}

void kerf_counted_free(KerfCounted *counted)
{
	if (!counted)
		return;
	g_hash_table_unref(counted->threads);
	g_hash_table_unref(counted->rows);
	g_free(counted);
}

void kerf_counted_restart(KerfCounted *counted, bool has_transactions)
{
	g_hash_table_remove_all(counted->threads);
	counted->has_transactions = has_transactions;
}

static Thread *get_thread(KerfCounted *counted, const KerfPacket *packet)
{
	gpointer key = kerf_hash_pair(packet->pid, packet->tid);
	Thread *thread = g_hash_table_lookup(counted->threads, key);

	if (!thread) {
		thread = g_new0(Thread, 1);
		thread->calls = g_array_new(FALSE, FALSE, sizeof(Call));
		thread->depths = g_hash_table_new(NULL, NULL);
		g_hash_table_insert(counted->threads, key, thread);
	}
	return thread;
}

/* NULL if there are too many. */
static KerfCounterRow *get_row(KerfCounted *counted, KerfCounterRow wanted)
{
	KerfCounterRow *row = g_hash_table_lookup(counted->rows, &wanted);

	if (!row && g_hash_table_size(counted->rows) < MAX_ROWS)
		g_hash_table_add(counted->rows, row = g_memdup2(&wanted, sizeof(wanted)));
	return row;
}

/* A stretch in which the counters were multiplexed out is left out, and not scaled up. */
static void add(KerfCounted *counted, KerfCounterRow wanted, const Readings *from,
		const Readings *to)
{
	uint32_t all = (2u << counted->names->len) - 1;
	KerfCounterRow *row = get_row(counted, wanted);

	if (!row)
		return;
	row->stretches++;
	if ((from->present & to->present & all) != all || from->words[0] != to->words[0])
		return;
	row->counted_stretches++;
	for (guint i = 0; i < counted->names->len; i++)
		row->totals[i] += kerf_wire_subtract_readings(to->words[1 + i], from->words[1 + i]);
}

static guint change_depth(Thread *thread, uint32_t label, int change)
{
	gpointer key = GUINT_TO_POINTER(label);
	guint depth = GPOINTER_TO_UINT(g_hash_table_lookup(thread->depths, key)) + change;

	g_hash_table_insert(thread->depths, key, GUINT_TO_POINTER(depth));
	return depth;
}

/* Recursion counts once, as the outermost call. */
static void follow_calls(KerfCounted *counted, Thread *thread, KerfEventClass class, uint32_t label,
			 bool is_selected)
{
	GArray *calls = thread->calls;

	if (class == KERF_EVENT_ENTER || class == KERF_EVENT_ENTER_ARGUMENT) {
		Call call = { label, thread->last };

		g_array_append_val(calls, call);
		change_depth(thread, label, 1);
	} else if ((class == KERF_EVENT_EXIT || class == KERF_EVENT_LEAVE) && calls->len) {
		const Call *call = &g_array_index(calls, Call, calls->len - 1);

		if (!change_depth(thread, call->label, -1) && class == KERF_EVENT_EXIT &&
		    is_selected)
			add(counted, (KerfCounterRow){ KERF_COUNTED_FUNCTION, .from = call->label },
			    &call->at_entry, &thread->last);
		g_array_set_size(calls, calls->len - 1);
	}
}

/* 0 for an event that is no place in the program. */
static KerfPoint find_point(const KerfCast *cast, const KerfEvent *event)
{
	const GArray *actors = event->class == KERF_EVENT_PROBE ? cast->probes : cast->hooks;
	const KerfActor *actor =
		&g_array_index(actors, KerfActor, event->id < actors->len ? event->id : 0);
	bool is_return = event->class == KERF_EVENT_EXIT || event->class == KERF_EVENT_LEAVE;
	bool is_pause = actor->kind == KERF_PROBE_SUSPEND || actor->kind == KERF_PROBE_RESUME;

	if (event->class == KERF_EVENT_SAMPLE || !actor->label)
		return 0;
	return kerf_point(is_pause && actor->acts_on ? actor->point_label : actor->label,
			  is_return ? KERF_POINT_RETURN : KERF_POINT_PROBE);
}

static void pass_point(KerfCounted *counted, Thread *thread, const KerfStrand *strand,
		       KerfPoint point, bool is_selected)
{
	uint32_t txn = strand->top ? strand->top->transaction.name : 0;

	if (is_selected && thread->last_point && (txn || !counted->has_transactions))
		add(counted,
		    (KerfCounterRow){ KERF_COUNTED_SEGMENT, txn, thread->last_point, .to = point },
		    &thread->last, &thread->pending);
	if (is_selected && thread->last_point && txn)
		add(counted, (KerfCounterRow){ KERF_COUNTED_TRANSACTION, .txn = txn },
		    &thread->last, &thread->pending);
	thread->last = thread->pending;
	thread->last_point = point;
	thread->pending.present = 0;
}

void kerf_counted_feed(KerfCounted *counted, KerfBuilder *builder, const KerfPacket *packet,
		       const KerfEvent *event)
{
	const KerfStrand *strand =
		kerf_flight_get_strand(&builder->flight, packet->pid, packet->tid);
	Thread *thread = get_thread(counted, packet);
	KerfPoint point = event ? find_point(builder->cast, event) : 0;
	KerfCounterRow *row;

	if (!event) {
		g_hash_table_remove(counted->threads, kerf_hash_pair(packet->pid, packet->tid));
	} else if (event->class == KERF_EVENT_READING) {
		unsigned index =
			kerf_wire_get_reading_id(*event->payload) - KERF_READING_UNCOUNTED_NS;

		if (index <= KERF_MAX_COUNTERS) {
			thread->pending.words[index] = *event->payload;
			thread->pending.present |= 1u << index;
		}
	} else if (point) {
		/* Calls that return together, after a tail call, share one reading. */
		if (!thread->pending.present && event->time == thread->last_time)
			thread->pending = thread->last;
		thread->last_time = event->time;
		pass_point(counted, thread, strand, point, builder->hit_weight);
		follow_calls(counted, thread, event->class, kerf_point_get_label(point),
			     builder->hit_weight);
	}
	kerf_builder_feed(packet, event, event != NULL, builder);
	if (point && builder->hit_weight && strand->top &&
	    strand->top->transaction.step_count == 1 &&
	    (row = get_row(counted, (KerfCounterRow){ KERF_COUNTED_TRANSACTION,
						      .txn = strand->top->transaction.name })))
		row->begun++;
}

void kerf_counted_report(const KerfCounted *counted, KerfProfile *profile)
{
	kerf_counter_table_add(counted->names, counted->rows, counted->labels, profile);
	if (g_hash_table_size(counted->rows) == MAX_ROWS)
		kerf_profile_add_note(profile, "the table counters is full; trace fewer functions");
}
