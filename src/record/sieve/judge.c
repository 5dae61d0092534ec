#include "record/sieve/judge.h"

#include "timeline/txn/stored/stored.h"

/* Past this many, the threads that are in no transaction are forgotten: most will have ended. */
#define MAX_IDLE_STRANDS 4096

struct KerfJudge {
	KerfWriter *writer;
	KerfKeeper *keeper;
	KerfSymbols *symbols;
	KerfLabels *labels;
	KerfCast *cast;
	KerfDigest *digest;
	KerfBuilder builder;
	bool is_finished;
};

typedef struct {
	KerfJudge *judge;
	uint64_t now_ns, decided_ns;
	bool gives_up;
	guint idle_strands;
} Sweep;

static void pass_on_stays(KerfJudge *judge, KerfOpen *open)
{
	for (guint i = 0; open->stays && i < open->stays->len; i++)
		kerf_keeper_add_stay(judge->keeper, open->transaction.pid,
				     g_array_index(open->stays, KerfStay, i));
	if (open->stays)
		g_array_set_size(open->stays, 0);
}

static void take_transaction(KerfTransaction *transaction, void *data)
{
	KerfJudge *judge = data;
	KerfOpen *open = (KerfOpen *)transaction;

	kerf_digest_add(judge->digest, transaction);
	if (transaction->is_broken ||
	    transaction->duration_ns <= judge->writer->manifest->keep_slower_than_ns)
		return;
	kerf_keeper_add_end(judge->keeper, transaction->pid,
			    g_array_index(open->stays, KerfStay, open->stays->len - 1),
			    transaction->duration_ns);
	pass_on_stays(judge, open);
}

KerfJudge *kerf_judge_new(KerfWriter *writer, KerfKeeper *keeper)
{
	KerfJudge *judge = g_new0(KerfJudge, 1);

	judge->writer = writer;
	judge->keeper = keeper;
	judge->symbols = kerf_symbols_new();
	judge->labels = kerf_labels_new();
	judge->cast = kerf_cast_new(judge->labels, NULL);
	judge->digest = kerf_digest_new(judge->labels, (KerfDigestOptions){ 0 });
	kerf_builder_init(&judge->builder, judge->cast, writer->manifest, take_transaction, judge);
	judge->builder.flight.keeps_stays = true;
	kerf_symbol_log_set_mirror(writer->symbols, judge->symbols);
	return judge;
}

void kerf_judge_finish(KerfJudge *judge)
{
	if (!judge->is_finished)
		kerf_builder_finish(&judge->builder);
	judge->is_finished = true;
}

void kerf_judge_free(KerfJudge *judge)
{
	if (!judge)
		return;
	kerf_judge_finish(judge);
	kerf_symbol_log_set_mirror(judge->writer->symbols, NULL);
	kerf_digest_free(judge->digest);
	kerf_cast_free(judge->cast);
	kerf_labels_free(judge->labels);
	kerf_symbols_free(judge->symbols);
	g_free(judge);
}

static void copy_hits(GArray *to, const GArray *from)
{
	for (guint id = 0; id < from->len; id++)
		g_array_index(to, KerfActor, id).hits = g_array_index(from, KerfActor, id).hits;
}

/* A new beginning may give a name to an end that was known before it. */
static void recast(KerfJudge *judge)
{
	KerfCast *cast = kerf_cast_new(judge->labels, NULL);

	kerf_cast_update(cast, judge->symbols);
	copy_hits(cast->hooks, judge->cast->hooks);
	copy_hits(cast->probes, judge->cast->probes);
	kerf_cast_free(judge->cast);
	judge->builder.cast = judge->cast = cast;
}

KerfBuilder *kerf_judge_prepare(KerfJudge *judge)
{
	const KerfManifest *manifest = judge->writer->manifest;

	kerf_symbol_log_update_mirror(judge->writer->symbols);
	if (judge->cast->mark_count < judge->symbols->marks->len)
		recast(judge);
	else
		kerf_cast_update(judge->cast, judge->symbols);
	judge->builder.scale = kerf_digest_scale(manifest);
	judge->builder.fault_overhead_ns = manifest->fault_overhead_ns;
	judge->builder.fault_cost_ns = manifest->fault_cost_ns;
	return &judge->builder;
}

static void sweep_open(Sweep *sweep, KerfOpen *open)
{
	const KerfTransaction *transaction = &open->transaction;
	uint64_t age_ns = sweep->now_ns - MIN(transaction->start_ns, sweep->now_ns);
	KerfJudge *judge = sweep->judge;

	if (transaction->is_broken) {
		if (open->stays)
			g_array_set_size(open->stays, 0);
	} else if (sweep->gives_up || age_ns > judge->writer->manifest->keep_slower_than_ns) {
		pass_on_stays(judge, open);
		if (open->strand)
			kerf_keeper_add_stay(
				judge->keeper, transaction->pid,
				(KerfStay){ open->strand->tid, open->placed_ns, sweep->now_ns });
	} else if (open->stays && open->stays->len) {
		sweep->decided_ns =
			MIN(sweep->decided_ns, g_array_index(open->stays, KerfStay, 0).from_ns);
	} else if (open->strand) {
		sweep->decided_ns = MIN(sweep->decided_ns, open->placed_ns);
	}
}

static gboolean sweep_strand(gpointer key G_GNUC_UNUSED, gpointer value, gpointer data)
{
	KerfStrand *strand = value;
	Sweep *sweep = data;

	for (guint i = 0; i < strand->stack->len; i++)
		sweep_open(sweep, strand->stack->pdata[i]);
	if (strand->top || ++sweep->idle_strands <= MAX_IDLE_STRANDS)
		return FALSE;
	sweep->judge->builder.flight.fates.stray += strand->strays;
	return TRUE;
}

uint64_t kerf_judge_sweep(KerfJudge *judge, uint64_t now, bool gives_up)
{
	KerfBuilder *builder = &judge->builder;
	uint64_t now_ns = kerf_scale_to_ns(builder->scale, now);
	Sweep sweep = { judge, now_ns, now_ns, gives_up, 0 };

	g_hash_table_foreach_remove(builder->flight.strands, sweep_strand, &sweep);
	memset(builder->recent, 0, sizeof(builder->recent));
	for (GList *link = builder->flight.parking_order.head; link; link = link->next)
		if (!((KerfOpen *)link->data)->strand)
			sweep_open(&sweep, link->data);
	return sweep.decided_ns;
}

static void add_strays(gpointer key G_GNUC_UNUSED, gpointer strand, gpointer fates)
{
	((KerfEventFates *)fates)->stray += ((const KerfStrand *)strand)->strays;
}

GByteArray *kerf_judge_save(KerfJudge *judge, uint64_t now)
{
	const KerfBuilder *builder = &judge->builder;
	KerfDigestFacts facts = { now, builder->flight.fates, builder->unknown_events };

	if (!judge->is_finished)
		g_hash_table_foreach(builder->flight.strands, add_strays, &facts.fates);
	return kerf_digest_save(judge->digest, judge->cast, &facts, judge->writer->manifest->uuid);
}

bool kerf_judge_has_transactions(const KerfJudge *judge)
{
	kerf_symbol_log_update_mirror(judge->writer->symbols);
	return kerf_symbols_have_transactions(judge->symbols);
}
