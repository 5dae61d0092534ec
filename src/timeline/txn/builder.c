#include "timeline/txn/builder.h"

/* One event of a hook or a probe. */
typedef struct {
	KerfBuilder *builder;
	KerfStrand *strand;
	const KerfActor *actor;
	uint64_t ns;
	bool has_value;
	uint64_t value;
} Act;

void kerf_builder_init(KerfBuilder *builder, KerfCast *cast, const KerfManifest *manifest,
		       KerfTransactionVisitor visit, void *data)
{
	*builder = (KerfBuilder){ .cast = cast,
				  .hit_weight = 1,
				  .scale = kerf_scale(manifest),
				  .fault_overhead_ns = manifest->fault_overhead_ns,
				  .fault_cost_ns = manifest->fault_cost_ns };
	kerf_flight_init(&builder->flight, visit, data);
}

void kerf_builder_fit_recording(KerfBuilder *builder, const KerfManifest *manifest)
{
	if (manifest->keep_slower_than_ns)
		builder->scale = kerf_digest_scale(manifest);
	else if (!manifest->is_finished)
		builder->flight.whole_until_ns =
			kerf_scale_to_ns(builder->scale, manifest->whole_until);
	if (manifest->aged_until)
		builder->flight.whole_from_ns =
			kerf_scale_to_ns(builder->scale, manifest->aged_until);
}

KerfEventFates kerf_builder_finish(KerfBuilder *builder)
{
	kerf_flight_finish(&builder->flight);
	return builder->flight.fates;
}

/* An event may bound several transactions, and counts for the first. */
static void claim(const Act *act, KerfOpen *open)
{
	if (!act->builder->is_placed)
		++*(open ? &open->transaction.events : &act->strand->strays);
	act->builder->is_placed = true;
}

static void add_step(const Act *act, KerfOpen *open, uint32_t label, KerfPointKind kind)
{
	if (open)
		kerf_transaction_add(&open->transaction, (KerfStep){ kerf_point(label, kind),
								     act->strand->tid, act->ns });
}

static void set_category(const Act *act, KerfOpen *open)
{
	if (open && act->has_value && !open->transaction.category.is_set)
		open->transaction.category =
			(KerfCategory){ true, act->actor->argument_is_signed, act->value };
}

static KerfOpen *get_open(const KerfStrand *strand, guint depth)
{
	return depth ? strand->stack->pdata[depth - 1] : NULL;
}

/* The innermost that @part began; if @at_depth, only one that waits for this very call. */
static KerfOpen *find_for_part(const KerfStrand *strand, const KerfPart *part, bool at_depth)
{
	KerfOpen *open;

	for (guint depth = strand->stack->len; (open = get_open(strand, depth)); depth--)
		if (open->option == part->option &&
		    (!at_depth || open->call_depth == strand->call_depth))
			break;
	return open;
}

static KerfOpen *find_for_macro(const Act *act)
{
	uint32_t name = act->actor->acts_on;
	KerfOpen *open;

	for (guint depth = act->strand->stack->len; (open = get_open(act->strand, depth)); depth--)
		if (name ? open->transaction.name == name
			 : act->actor->kind == KERF_PROBE_SUSPEND || open->was_resumed ||
				    (!open->option && open->call_depth == INT_MIN))
			break;
	return open;
}

static KerfOpen *begin_broken(const Act *act, uint32_t name, uint32_t option, bool began_here)
{
	KerfOpen *open = kerf_flight_begin_broken(&act->builder->flight, act->strand, name, act->ns,
						  began_here);

	open->option = option;
	return open;
}

static void end(const Act *act, KerfOpen *open, KerfPointKind kind)
{
	claim(act, open);
	add_step(act, open, act->actor->label, kind);
	kerf_flight_end(&act->builder->flight, open, act->ns);
}

static KerfOpen *begin(const Act *act, const KerfPart *part, KerfPointKind kind)
{
	KerfFlight *flight = &act->builder->flight;
	KerfOpen *open = kerf_flight_begin(flight, act->strand, part->name,
					   kerf_point(act->actor->label, kind), act->ns);

	open->option = part->option;
	claim(act, open);
	if (part->use == KERF_USE_CATEGORY)
		set_category(act, open);
	if (part->use == KERF_USE_KEY && act->has_value)
		kerf_flight_park(flight, open, part->option, act->value, act->ns);
	return open;
}

/* Until its key comes up again, what the thread does may or may not be for it. */
static void hand_over(const Act *act, KerfOpen *open)
{
	KerfTransaction *transaction = &open->transaction;

	open->call_depth = INT_MIN;
	if (!open->parking.data) {
		transaction->is_broken = true;
		kerf_flight_end(&act->builder->flight, open, act->ns);
	} else if (act->strand->stack->len > 1 || transaction->step_count > KERF_KEPT_STEPS) {
		kerf_flight_detach(&act->builder->flight, open, act->ns);
	} else {
		open->sure_steps = transaction->step_count;
		open->sure_events = transaction->events;
	}
}

/* The transaction that the site of an end is reached in. NULL if it is not known yet. */
static KerfOpen *approach_end(const Act *act, const KerfPart *part)
{
	KerfFlight *flight = &act->builder->flight;
	KerfOpen *open = NULL;

	if (part->use != KERF_USE_KEY) {
		open = find_for_part(act->strand, part, false);
		if (part->use == KERF_USE_CATEGORY)
			set_category(act, open);
		return open;
	}
	if (act->has_value)
		open = kerf_flight_unpark(flight, act->strand->pid, part->option, act->value);
	if (open)
		kerf_flight_attach(flight, open, act->strand, act->ns);
	else
		open = begin_broken(act, part->name, part->option, false);
	open->call_depth = act->strand->call_depth;
	open->is_ending = true;
	return open;
}

#define FOR_EACH_PART(part, actor)                                                                 \
	for (const KerfPart *part = (actor)->parts ? (KerfPart *)(actor)->parts->data : NULL,      \
			    *end_ = part ? part + (actor)->parts->len : NULL;                      \
	     part != end_; part++)

static void enter(const Act *act)
{
	KerfStrand *strand = act->strand;
	bool begins = false;

	strand->call_depth++;
	FOR_EACH_PART(part, act->actor)
	{
		if (part->role == KERF_ROLE_END)
			approach_end(act, part);
		else
			begins = true;
	}
	/* A transaction that begins here stands for the call. */
	if (!begins)
		add_step(act, strand->top, act->actor->label, KERF_POINT_ENTER);
	FOR_EACH_PART(part, act->actor)
	{
		bool is_whole = part->role == KERF_ROLE_WHOLE;

		if (part->role != KERF_ROLE_END)
			begin(act, part, is_whole ? KERF_POINT_BEGIN : KERF_POINT_BEGIN_IN_CALL)
				->call_depth = strand->call_depth;
	}
}

/* What the return from the call ends, if anything. */
static KerfOpen *find_ended(const Act *act, const KerfPart *part)
{
	bool is_by_depth = part->role == KERF_ROLE_WHOLE || part->use == KERF_USE_KEY;
	KerfOpen *open, *top = act->strand->top;

	if (part->role == KERF_ROLE_BEGIN)
		return NULL;
	open = find_for_part(act->strand, part, is_by_depth);
	/* A fiber's call parks its transaction, and takes it up again before it returns. */
	if (!open && part->role == KERF_ROLE_WHOLE && top && top->was_resumed &&
	    top->option == part->option)
		return top;
	if (is_by_depth)
		return open && (part->role == KERF_ROLE_WHOLE || open->is_ending) ? open : NULL;
	return open ? open : begin_broken(act, part->name, part->option, true);
}

/* Its transaction has this return as a step already, and may be over. */
static void claim_late_return(const Act *act)
{
	act->strand->late_returns--;
	act->builder->flight.fates.intact += !act->builder->is_placed;
	act->builder->is_placed = true;
}

static bool hands_over(const KerfPart *part)
{
	return part->role == KERF_ROLE_BEGIN && part->use == KERF_USE_KEY;
}

static void leave(const Act *act, bool has_returned)
{
	KerfStrand *strand = act->strand;
	bool top_knows = false;

	FOR_EACH_PART(part, act->actor)
	{
		KerfOpen *open = find_ended(act, part);

		top_knows |= open && open == strand->top;
		if (open) {
			open->transaction.is_broken |= !has_returned;
			end(act, open, KERF_POINT_RETURN);
		} else if (strand->late_returns && hands_over(part) &&
			   !find_for_part(strand, part, true)) {
			claim_late_return(act);
		}
	}
	if (!top_knows)
		add_step(act, strand->top, act->actor->label, KERF_POINT_RETURN);
	claim(act, strand->top);
	FOR_EACH_PART(part, act->actor)
	{
		KerfOpen *open = hands_over(part) ? find_for_part(strand, part, true) : NULL;

		if (open)
			hand_over(act, open);
	}
	strand->call_depth--;
}

static void hit_marked(const Act *act)
{
	bool is_bound = false;

	FOR_EACH_PART(part, act->actor)
	{
		KerfOpen *open = NULL;

		/* A lone point's transactions run from one hit to the next. */
		if (part->role == KERF_ROLE_WHOLE)
			open = find_for_part(act->strand, part, false);
		else if (part->role == KERF_ROLE_END && !(open = approach_end(act, part)))
			open = begin_broken(act, part->name, part->option, true);
		if (open)
			end(act, open, KERF_POINT_END);
	}
	FOR_EACH_PART(part, act->actor)
	{
		KerfOpen *open =
			part->role == KERF_ROLE_END ? NULL : begin(act, part, KERF_POINT_BEGIN);

		if (open && part->use == KERF_USE_KEY)
			hand_over(act, open);
		is_bound = true;
	}
	if (!is_bound)
		add_step(act, act->strand->top, act->actor->label, KERF_POINT_PROBE);
}

static void hit_macro(const Act *act)
{
	const KerfActor *actor = act->actor;
	KerfFlight *flight = &act->builder->flight;
	uint32_t name = actor->acts_on ?: act->builder->cast->first_name ?: actor->label;
	uint32_t label = actor->acts_on ? actor->point_label : actor->label;
	KerfOpen *open;

	if (actor->kind == KERF_PROBE_BEGIN) {
		begin(act, &(KerfPart){ .name = actor->label }, KERF_POINT_BEGIN);
		return;
	}
	open = actor->kind == KERF_PROBE_RESUME
		       ? kerf_flight_unpark(flight, act->strand->pid, 0, act->value)
		       : find_for_macro(act);
	if (!open)
		open = begin_broken(act, name, 0, actor->kind != KERF_PROBE_RESUME);
	if (actor->kind == KERF_PROBE_END) {
		end(act, open, KERF_POINT_END);
		return;
	}
	kerf_flight_attach(flight, open, act->strand, act->ns);
	claim(act, open);
	add_step(act, open, label, KERF_POINT_PROBE);
	open->was_resumed = true;
	open->call_depth = INT_MIN;
	if (actor->kind == KERF_PROBE_SUSPEND) {
		kerf_flight_detach(flight, open, act->ns);
		kerf_flight_park(flight, open, 0, act->value, act->ns);
	}
}

static G_GNUC_NO_INLINE void act_out(Act act, const KerfEvent *event)
{
	KerfEventClass class = event->class;
	bool is_untimed = class == KERF_EVENT_UNTIMED_CALL;

	act.has_value = is_untimed ? event->payload[0] >> 32
				   : class == KERF_EVENT_ENTER_ARGUMENT || event->has_value;
	act.value = act.has_value ? event->payload[is_untimed] : 0;
	act.builder->is_placed = false;
	if (class == KERF_EVENT_PROBE && !kerf_probe_describe_kind(act.actor->kind)) {
		act.builder->unknown_events++;
		act.builder->flight.fates.stray++;
		return;
	}
	if (class == KERF_EVENT_PROBE && kerf_probe_is_for_transactions(act.actor->kind))
		hit_macro(&act);
	else if (class == KERF_EVENT_PROBE)
		hit_marked(&act);
	else if (class == KERF_EVENT_ENTER || class == KERF_EVENT_ENTER_ARGUMENT || is_untimed)
		enter(&act);
	if (act.actor->gives_category)
		set_category(&act, act.strand->top);
	if (class == KERF_EVENT_EXIT || class == KERF_EVENT_LEAVE || is_untimed)
		leave(&act, class == KERF_EVENT_EXIT);
	claim(&act, act.strand->top);
}

/* What act_out() would do, for the commonest beginnings and ends. Returns false for the rest. */
static inline bool take_simple(KerfBuilder *builder, KerfStrand *strand, const KerfActor *actor,
			       KerfEventClass class, uint64_t ns)
{
	const KerfPart *part = actor->parts ? (const KerfPart *)actor->parts->data : NULL;
	KerfOpen *open = strand->top;

	if (class == KERF_EVENT_ENTER || actor->kind == KERF_PROBE_BEGIN) {
		open = kerf_flight_begin(&builder->flight, strand, part ? part->name : actor->label,
					 kerf_point(actor->label, KERF_POINT_BEGIN), ns);
		open->transaction.events = 1;
		open->option = part ? part->option : 0;
		open->call_depth = part ? ++strand->call_depth : INT_MIN;
		return true;
	}
	if (!open || (part ? class != KERF_EVENT_EXIT || open->option != part->option ||
				      open->call_depth != strand->call_depth
			   : open->transaction.name != actor->acts_on))
		return false;
	open->transaction.events++;
	kerf_transaction_add(
		&open->transaction,
		(KerfStep){ kerf_point(actor->label, part ? KERF_POINT_RETURN : KERF_POINT_END),
			    strand->tid, ns });
	kerf_flight_end(&builder->flight, open, ns);
	strand->call_depth -= part != NULL;
	return true;
}

static inline void take(KerfBuilder *builder, KerfStrand *strand, const KerfEvent *event,
			uint64_t ns)
{
	static const uint8_t plain_kinds[KERF_EVENT_PROBE + 1] = {
		[KERF_EVENT_ENTER] = KERF_POINT_ENTER,
		[KERF_EVENT_ENTER_ARGUMENT] = KERF_POINT_ENTER,
		[KERF_EVENT_EXIT] = KERF_POINT_RETURN,
		[KERF_EVENT_LEAVE] = KERF_POINT_RETURN,
		[KERF_EVENT_PROBE] = KERF_POINT_PROBE,
	};
	const GArray *actors =
		event->class == KERF_EVENT_PROBE ? builder->cast->probes : builder->cast->hooks;
	KerfActor *actor =
		&g_array_index(actors, KerfActor, event->id < actors->len ? event->id : 0);
	KerfPointKind kind = plain_kinds[event->class];
	KerfOpen *top = strand->top;

	builder->events++;
	actor->hits +=
		kind == KERF_POINT_ENTER || kind == KERF_POINT_PROBE ? builder->hit_weight : 0;
	if (!actor->is_plain || !kind) {
		if (actor->is_simple && take_simple(builder, strand, actor, event->class, ns))
			return;
		/* An exit whose entry is missing names no function, and is no step. */
		if (actor->label || event->class == KERF_EVENT_PROBE)
			act_out((Act){ .builder = builder,
				       .strand = strand,
				       .actor = actor,
				       .ns = ns },
				event);
		else
			++*(top ? &top->transaction.events : &strand->strays);
	} else if (top) {
		top->transaction.events++;
		kerf_transaction_add(&top->transaction,
				     (KerfStep){ kerf_point(actor->label, kind), strand->tid, ns });
	} else {
		strand->strays++;
	}
}

void kerf_builder_feed(const KerfPacket *packet, const KerfEvent *events, size_t count, void *data)
{
	KerfBuilder *builder = data;
	KerfStrand **recent = &builder->recent[packet->tid % G_N_ELEMENTS(builder->recent)];
	KerfStrand *strand = *recent;

	if (!strand || strand->tid != packet->tid || strand->pid != packet->pid)
		strand = *recent =
			kerf_flight_get_strand(&builder->flight, packet->pid, packet->tid);
	if (!count)
		kerf_flight_cut(&builder->flight, strand,
				kerf_scale_to_ns(builder->scale, packet->end));
	for (const KerfEvent *event = events; count--; event++) {
		uint64_t ns = kerf_scale_to_ns(builder->scale, event->time);
		KerfOpen *top = strand->top;

		/* Steps that may not be its own cannot be taken back once they are summed. */
		if (G_UNLIKELY(top && top->sure_steps &&
			       top->transaction.step_count > KERF_KEPT_STEPS))
			kerf_flight_detach(&builder->flight, g_steal_pointer(&top), ns);
		if (kerf_event_is_stall(event->class)) {
			kerf_stalls_take(&strand->stalls, event->class, ns,
					 builder->fault_overhead_ns, top ? &top->transaction : NULL,
					 strand->tid);
		} else if (event->class == KERF_EVENT_READING) {
			kerf_usage_take(&strand->usage, *event->payload, ns, builder->fault_cost_ns,
					top ? &top->transaction : NULL, strand->tid);
		} else if (event->class != KERF_EVENT_SAMPLE && !kerf_event_is_heap(event->class)) {
			if (G_UNLIKELY(kerf_stalls_are_open(&strand->stalls)))
				kerf_stalls_interrupt(&strand->stalls, ns,
						      top ? &top->transaction : NULL, strand->tid);
			take(builder, strand, event, ns);
		}
	}
}
