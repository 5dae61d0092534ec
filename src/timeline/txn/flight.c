#include "timeline/txn/flight.h"

#include "base/hash.h"

/* Past these, the oldest count as incomplete: their ends are most likely never coming. */
#define MAX_NESTING 65536
#define MAX_PARKED 131072

static guint hash_key(gconstpointer data)
{
	const KerfOpen *open = data;

	return kerf_hash_number(GSIZE_TO_POINTER(open->key + open->transaction.pid));
}

static gboolean have_same_key(gconstpointer a, gconstpointer b)
{
	const KerfOpen *first = a, *second = b;

	return first->key == second->key && first->key_option == second->key_option &&
	       first->transaction.pid == second->transaction.pid;
}

static void strand_free(gpointer strand)
{
	g_ptr_array_unref(((KerfStrand *)strand)->stack);
	g_free(strand);
}

void kerf_flight_init(KerfFlight *flight, KerfTransactionVisitor visit, void *data)
{
	*flight = (KerfFlight){ .visit = visit,
				.data = data,
				.whole_until_ns = UINT64_MAX,
				.strands = kerf_hash_table_new(strand_free),
				.parked = g_hash_table_new(hash_key, have_same_key),
				.gap_ends = kerf_hash_table_new(NULL),
				.spare = g_ptr_array_new() };
}

KerfStrand *kerf_flight_get_strand(KerfFlight *flight, uint32_t pid, uint32_t tid)
{
	KerfStrand *strand = g_hash_table_lookup(flight->strands, kerf_hash_pair(pid, tid));

	if (!strand) {
		strand = g_new(KerfStrand, 1);
		*strand = (KerfStrand){ .pid = pid, .tid = tid, .stack = g_ptr_array_new() };
		g_hash_table_insert(flight->strands, kerf_hash_pair(pid, tid), strand);
	}
	return strand;
}

/* These lists change with every transaction, so GLib is called only to make them longer. */
static inline void push(GPtrArray *list, guint *room, KerfOpen *open)
{
	if (list->len < *room) {
		list->pdata[list->len++] = open;
		return;
	}
	g_ptr_array_add(list, open);
	*room = list->len;
}

static void leave_parking(KerfFlight *flight, KerfOpen *open)
{
	g_hash_table_remove(flight->parked, open);
	g_queue_unlink(&flight->parking_order, &open->parking);
	open->parking.data = NULL;
}

static void abandon(KerfFlight *flight, KerfOpen *open, uint64_t ns)
{
	open->transaction.is_broken = true;
	kerf_flight_end(flight, open, ns);
}

/* To the transaction around it, it was one call, and its stalls were that one's too. */
static void return_to(KerfOpen *outer, const KerfOpen *inner, uint64_t ns)
{
	const KerfTransaction *done = &inner->transaction;
	uint32_t tid = inner->strand->tid;

	for (uint32_t i = inner->first_step_there; i < done->step_count; i++)
		if (kerf_point_get_kind(done->steps[i].point) == KERF_POINT_STALL)
			kerf_transaction_add_stall(&outer->transaction,
						   kerf_point_get_label(done->steps[i].point), tid,
						   done->steps[i].ns);
	kerf_transaction_add(&outer->transaction,
			     (KerfStep){ kerf_point(done->name, KERF_POINT_RETURN), tid, ns });
}

static void add_stay(KerfOpen *open, uint64_t ns)
{
	KerfStay stay = { open->strand->tid, open->placed_ns,
			  open->sure_steps ? open->transaction.steps[open->sure_steps - 1].ns
					   : ns };

	stay.to_ns = MAX(stay.to_ns, stay.from_ns);
	if (!open->stays)
		open->stays = g_array_new(FALSE, FALSE, sizeof(KerfStay));
	g_array_append_val(open->stays, stay);
}

void kerf_flight_detach(KerfFlight *flight, KerfOpen *open, uint64_t ns)
{
	GPtrArray *stack = open->strand ? open->strand->stack : NULL;
	guint index;

	if (!stack)
		return;
	if (flight->keeps_stays)
		add_stay(open, ns);
	if (open->sure_steps) {
		flight->fates.stray += open->transaction.events - open->sure_events;
		open->transaction.events = open->sure_events;
		open->transaction.step_count = open->sure_steps;
		open->sure_steps = 0;
	}
	for (index = stack->len - 1; stack->pdata[index] != open;)
		index--;
	if (index)
		return_to(stack->pdata[index - 1], open, ns);
	for (stack->len--; index < stack->len; index++)
		stack->pdata[index] = stack->pdata[index + 1];
	open->strand->top = stack->len ? stack->pdata[stack->len - 1] : NULL;
	open->strand = NULL;
}

static void drop_outer_half(KerfFlight *flight, KerfStrand *strand, uint64_t ns)
{
	for (guint i = 0; i < MAX_NESTING / 2; i++) {
		KerfOpen *open = strand->stack->pdata[i];

		open->strand = NULL;
		abandon(flight, open, ns);
	}
	g_ptr_array_remove_range(strand->stack, 0, MAX_NESTING / 2);
}

static void place(KerfFlight *flight, KerfOpen *open, KerfStrand *strand, uint64_t ns)
{
	while (strand->top && strand->top->was_cut)
		abandon(flight, strand->top, ns);
	if (strand->top && strand->top->sure_steps)
		kerf_flight_detach(flight, strand->top, ns);
	if (strand->stack->len == MAX_NESTING)
		drop_outer_half(flight, strand, ns);
	if (strand->top)
		kerf_transaction_add(
			&strand->top->transaction,
			(KerfStep){ kerf_point(open->transaction.name, KERF_POINT_ENTER),
				    strand->tid, ns });
	flight->fates.stray += strand->strays;
	strand->strays = 0;
	open->strand = strand;
	open->placed_ns = ns;
	open->first_step_there = open->transaction.step_count;
	strand->top = open;
	push(strand->stack, &strand->stack_room, open);
}

void kerf_flight_attach(KerfFlight *flight, KerfOpen *open, KerfStrand *strand, uint64_t ns)
{
	if (open->strand == strand) {
		open->sure_steps = 0;
		return;
	}
	/* It is taken up before the call that handed it over has returned. */
	if (open->strand && !open->sure_steps) {
		open->strand->late_returns++;
		kerf_transaction_add(
			&open->transaction,
			(KerfStep){ kerf_point(kerf_point_get_label(open->transaction.steps->point),
					       KERF_POINT_RETURN),
				    open->strand->tid, ns });
	}
	kerf_flight_detach(flight, open, ns);
	open->was_cut = false;
	if (ns > flight->whole_until_ns && strand->tid != open->transaction.tid)
		open->transaction.is_broken = true;
	place(flight, open, strand, ns);
}

KerfOpen *kerf_flight_begin(KerfFlight *flight, KerfStrand *strand, uint32_t name, KerfPoint point,
			    uint64_t ns)
{
	GPtrArray *spare = flight->spare;
	KerfOpen *open = spare->len ? spare->pdata[--spare->len] : g_new0(KerfOpen, 1);
	KerfTransaction *transaction = &open->transaction;

	open->option = 0;
	open->call_depth = INT_MIN;
	open->is_ending = open->was_resumed = open->was_cut = false;
	transaction->name = name;
	transaction->pid = strand->pid;
	transaction->tid = strand->tid;
	transaction->start_ns = ns;
	kerf_transaction_add(transaction, (KerfStep){ point, strand->tid, ns });
	place(flight, open, strand, ns);
	return open;
}

KerfOpen *kerf_flight_begin_broken(KerfFlight *flight, KerfStrand *strand, uint32_t name,
				   uint64_t ns, bool began_here)
{
	uint64_t events = began_here ? strand->strays : 0;
	KerfOpen *open;

	strand->strays -= events;
	open = kerf_flight_begin(flight, strand, name, kerf_point(name, KERF_POINT_BEGIN), ns);
	open->transaction.is_broken = true;
	open->transaction.events = events;
	return open;
}

void kerf_flight_end(KerfFlight *flight, KerfOpen *open, uint64_t ns)
{
	KerfTransaction *transaction = &open->transaction;

	kerf_flight_detach(flight, open, ns);
	if (open->parking.data)
		leave_parking(flight, open);
	transaction->duration_ns = ns - MIN(transaction->start_ns, ns);
	*(transaction->is_broken ? &flight->fates.incomplete : &flight->fates.intact) +=
		transaction->events;
	flight->visit(transaction, flight->data);
	kerf_transaction_reset(transaction);
	if (open->stays && open->stays->len)
		g_array_set_size(open->stays, 0);
	push(flight->spare, &flight->spare_room, open);
}

KerfOpen *kerf_flight_unpark(KerfFlight *flight, uint32_t pid, uint32_t option, uint64_t key)
{
	KerfOpen wanted = { .transaction.pid = pid, .key_option = option, .key = key };
	KerfOpen *open = g_hash_table_lookup(flight->parked, &wanted);

	if (open)
		leave_parking(flight, open);
	return open;
}

static uint64_t get_gap_end(const KerfFlight *flight, uint32_t pid)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(flight->gap_ends, GUINT_TO_POINTER(pid)));
}

void kerf_flight_park(KerfFlight *flight, KerfOpen *open, uint32_t option, uint64_t key,
		      uint64_t ns)
{
	KerfOpen *earlier;

	if (open->parking.data)
		leave_parking(flight, open);
	if ((earlier = kerf_flight_unpark(flight, open->transaction.pid, option, key)))
		abandon(flight, earlier, ns);
	if (flight->parking_order.length == MAX_PARKED)
		abandon(flight, flight->parking_order.head->data, ns);
	open->transaction.is_broken |=
		ns < MAX(get_gap_end(flight, open->transaction.pid), flight->whole_from_ns);
	open->key_option = option;
	open->key = key;
	open->parking.data = open;
	g_hash_table_add(flight->parked, open);
	g_queue_push_tail_link(&flight->parking_order, &open->parking);
}

/* The thread may end any that is parked meanwhile, and use its key again. */
void kerf_flight_cut(KerfFlight *flight, KerfStrand *strand, uint64_t until_ns)
{
	if (until_ns > get_gap_end(flight, strand->pid))
		g_hash_table_insert(flight->gap_ends, GUINT_TO_POINTER(strand->pid),
				    GSIZE_TO_POINTER(until_ns));
	for (guint i = 0; i < strand->stack->len; i++) {
		KerfOpen *open = strand->stack->pdata[i];

		open->transaction.is_broken = open->was_cut = true;
	}
	for (GList *link = flight->parking_order.head; link; link = link->next) {
		KerfTransaction *parked = &((KerfOpen *)link->data)->transaction;

		parked->is_broken |= parked->pid == strand->pid;
	}
	flight->fates.stray += strand->strays;
	strand->strays = 0;
}

void kerf_flight_finish(KerfFlight *flight)
{
	GHashTableIter all;
	gpointer value;

	g_hash_table_iter_init(&all, flight->strands);
	while (g_hash_table_iter_next(&all, NULL, &value)) {
		KerfStrand *strand = value;

		while (strand->top)
			abandon(flight, strand->top, 0);
		flight->fates.stray += strand->strays;
	}
	while (flight->parking_order.head)
		abandon(flight, flight->parking_order.head->data, 0);
	for (guint i = 0; i < flight->spare->len; i++) {
		KerfOpen *open = flight->spare->pdata[i];

		kerf_transaction_clear(&open->transaction);
		g_clear_pointer(&open->stays, g_array_unref);
		g_free(open);
	}
	g_ptr_array_unref(flight->spare);
	g_hash_table_unref(flight->gap_ends);
	g_hash_table_unref(flight->parked);
	g_hash_table_unref(flight->strands);
}
