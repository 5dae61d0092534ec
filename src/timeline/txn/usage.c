#include "timeline/txn/usage.h"

static uint64_t get_growth(const KerfUsage *usage, unsigned id)
{
	return kerf_wire_subtract_readings(usage->now[id], usage->before[id]);
}

/* Where in the steps the longest pause between @since and @ns ends. */
static uint32_t find_longest_pause(const KerfTransaction *transaction, uint64_t since, uint64_t ns)
{
	uint32_t first = transaction->early ? KERF_KEPT_STEPS : 0;
	uint32_t longest_end = transaction->step_count, end = longest_end;
	uint64_t longest = 0;

	for (uint32_t i = end; i-- > first && ns > since;) {
		const KerfStep *step = &transaction->steps[i];

		if (kerf_point_get_kind(step->point) == KERF_POINT_STALL)
			continue;
		if (ns - MIN(step->ns, ns) > longest) {
			longest = ns - step->ns;
			longest_end = end;
		}
		ns = step->ns;
		end = i;
	}
	return longest_end;
}

static void insert(KerfTransaction *transaction, uint32_t index, KerfStep stall)
{
	if (!stall.ns)
		return;
	kerf_transaction_add(transaction, stall);
	/* Making room may have summed the steps that it belongs among. */
	index = MIN(index, transaction->step_count - 1);
	memmove(transaction->steps + index + 1, transaction->steps + index,
		(transaction->step_count - 1 - index) * sizeof(stall));
	transaction->steps[index] = stall;
}

static void add_stalls(const KerfUsage *usage, uint64_t ns, uint64_t fault_cost_ns,
		       KerfTransaction *transaction, uint32_t tid)
{
	uint64_t off_cpu = usage->off_cpu_ns;
	uint64_t waits = get_growth(usage, KERF_READING_WAITS);
	uint64_t switches = waits + get_growth(usage, KERF_READING_PREEMPTIONS);
	uint64_t blocked = switches ? (unsigned __int128)off_cpu * waits / switches : 0;
	uint64_t stalled[] = {
		[KERF_LABEL_PREEMPTED] = switches ? off_cpu - blocked : 0,
		[KERF_LABEL_BLOCKED] = blocked,
		[KERF_LABEL_FAULT] = get_growth(usage, KERF_READING_FAULTS) * fault_cost_ns,
	};
	uint32_t index;

	if (!switches && !stalled[KERF_LABEL_FAULT])
		return;
	index = find_longest_pause(transaction, usage->before_ns, ns);
	for (uint32_t label = KERF_LABEL_PREEMPTED; label <= KERF_LABEL_FAULT; label++)
		insert(transaction, index,
		       (KerfStep){ kerf_point(label, KERF_POINT_STALL), tid, stalled[label] });
}

void kerf_usage_take(KerfUsage *usage, uint64_t reading, uint64_t ns, uint64_t fault_cost_ns,
		     KerfTransaction *transaction, uint32_t tid)
{
	unsigned id = kerf_wire_get_reading_id(reading);

	if (id <= KERF_READING_PREEMPTIONS)
		usage->now[id] = reading;
	if (id == KERF_READING_CPU_NS) {
		uint64_t wall = ns - MIN(usage->cpu_read_ns, ns);

		usage->off_cpu_ns = wall - MIN(get_growth(usage, id), wall);
		usage->cpu_read_ns = ns;
	}
	if (id != KERF_READING_PREEMPTIONS)
		return;
	if (transaction && usage->before_ns >= transaction->start_ns && usage->before_ns <= ns)
		add_stalls(usage, ns, fault_cost_ns, transaction, tid);
	memcpy(usage->before, usage->now, sizeof(usage->now));
	usage->before_ns = ns;
	usage->off_cpu_ns = 0;
}
