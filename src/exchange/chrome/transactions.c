/*
 * A transaction need not nest among its threads' calls, so it is an asynchronous slice on a track
 * of its own. A flow can only join slices of threads: each end of one gets a slice of no length.
 */
#include "exchange/chrome/transactions.h"

#include "analysis/latency/columns.h"
#include "analysis/latency/reading.h"
#include "base/hash.h"

typedef enum {
	BEGIN,
	END,
	INCOMPLETE_BEGIN,
	INCOMPLETE_END,
	FLOW_ANCHOR,
	FLOW_START,
	FLOW_END,
	PROBE,
} Shape;

typedef struct {
	KerfPen *pen;
	KerfChromeCounts *counts;
	uint64_t min_ns;
	const KerfLabels *labels;
	GHashTable *heads; /* by label and shape */
	uint64_t last_id;
} Writer;

static const char *const shapes[] = {
	[BEGIN] = "\"ph\":\"b\",\"cat\":\"transaction\"",
	[END] = "\"ph\":\"e\",\"cat\":\"transaction\"",
	[INCOMPLETE_BEGIN] = "\"ph\":\"b\",\"cat\":\"incomplete\"",
	[INCOMPLETE_END] = "\"ph\":\"e\",\"cat\":\"incomplete\"",
	[FLOW_ANCHOR] = "\"ph\":\"X\",\"dur\":0,\"cat\":\"flow\"",
	[FLOW_START] = "\"ph\":\"s\",\"cat\":\"flow\"",
	[FLOW_END] = "\"ph\":\"f\",\"bp\":\"e\",\"cat\":\"flow\"",
	[PROBE] = (KERF_CHROME_INSTANT("probe")),
};

static const GString *get_head(Writer *writer, uint32_t label, Shape shape)
{
	GString *head = g_hash_table_lookup(writer->heads, kerf_hash_pair(label, shape));

	if (!head) {
		head = kerf_pen_make_head(shapes[shape], kerf_labels_get(writer->labels, label));
		g_hash_table_insert(writer->heads, kerf_hash_pair(label, shape), head);
	}
	return head;
}

static void begin_linked(Writer *writer, const KerfTransaction *transaction, Shape shape,
			 uint32_t tid, uint64_t ns)
{
	kerf_pen_begin(writer->pen, get_head(writer, transaction->name, shape), transaction->pid,
		       tid, ns);
	kerf_pen_put_literal(writer->pen, ",\"id\":");
	kerf_pen_put_number(writer->pen, writer->last_id);
}

static void write_span(Writer *writer, const KerfTransaction *transaction)
{
	bool is_broken = transaction->is_broken;

	writer->last_id++;
	begin_linked(writer, transaction, is_broken ? INCOMPLETE_BEGIN : BEGIN, transaction->tid,
		     transaction->start_ns);
	if (transaction->category.is_set)
		kerf_pen_put_argument(writer->pen, "category",
				      kerf_category_value(transaction->category));
	kerf_pen_end(writer->pen);
	begin_linked(writer, transaction, is_broken ? INCOMPLETE_END : END, transaction->tid,
		     transaction->start_ns + transaction->duration_ns);
	kerf_pen_end(writer->pen);
}

static void write_flow_end(Writer *writer, const KerfTransaction *transaction, Shape shape,
			   uint32_t tid, uint64_t ns)
{
	kerf_pen_begin(writer->pen, get_head(writer, transaction->name, FLOW_ANCHOR),
		       transaction->pid, tid, ns);
	kerf_pen_end(writer->pen);
	begin_linked(writer, transaction, shape, tid, ns);
	kerf_pen_end(writer->pen);
}

static void write_flows(Writer *writer, const KerfOpen *open)
{
	const KerfStay *stays = (const KerfStay *)open->stays->data;
	/* A transaction that was kept for being slow has been moved to the recording's clock. */
	uint64_t shift_ns = open->transaction.start_ns - stays->from_ns;

	for (const KerfStay *to = stays + 1; to < stays + open->stays->len; to++) {
		const KerfStay *from = to - 1;
		/* Viewers drop a flow that takes no time. */
		uint64_t left_ns = MIN(from->to_ns, to->from_ns - (to->from_ns != 0));

		if (from->tid == to->tid)
			continue;
		writer->last_id++;
		writer->counts->flows++;
		write_flow_end(writer, &open->transaction, FLOW_START, from->tid,
			       left_ns + shift_ns);
		write_flow_end(writer, &open->transaction, FLOW_END, to->tid,
			       to->from_ns + shift_ns);
	}
}

static void write_probes(Writer *writer, const KerfTransaction *transaction)
{
	for (const KerfStep *step = transaction->steps;
	     step < transaction->steps + transaction->step_count; step++) {
		if (kerf_point_get_kind(step->point) != KERF_POINT_PROBE)
			continue;
		writer->counts->probes++;
		kerf_pen_begin(writer->pen,
			       get_head(writer, kerf_point_get_label(step->point), PROBE),
			       transaction->pid, step->tid, step->ns);
		kerf_pen_end(writer->pen);
	}
}

static void write_transaction(KerfTransaction *transaction, void *data)
{
	const KerfOpen *open = (const KerfOpen *)transaction;
	Writer *writer = data;

	if (transaction->duration_ns < writer->min_ns)
		return;
	++*(transaction->is_broken ? &writer->counts->incomplete_transactions
				   : &writer->counts->transactions);
	write_span(writer, transaction);
	if (open->stays && open->stays->len > 1)
		write_flows(writer, open);
	if (writer->min_ns)
		write_probes(writer, transaction);
}

bool kerf_chrome_write_transactions(KerfPen *pen, const KerfRecording *recording,
				    const KerfReportOptions *options, uint64_t min_ns,
				    KerfChromeCounts *counts, GError **error)
{
	g_autoptr(KerfLabels) labels = kerf_labels_new();
	g_autoptr(KerfDigest) unused = kerf_digest_new(labels, (KerfDigestOptions){ 0 });
	g_autoptr(GHashTable) heads = kerf_hash_table_new(kerf_pen_free_head);
	g_autoptr(GPtrArray) recordings = g_ptr_array_new();
	Writer writer = { pen, counts, min_ns, labels, .heads = heads };
	KerfReading reading = { options, labels, unused, .visit = write_transaction,
				.visit_data = &writer };

	g_ptr_array_add(recordings, (gpointer)recording);
	return kerf_reading_read(&reading, recordings, error);
}
