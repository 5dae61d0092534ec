#include "record/sieve/sieve.h"

#include "base/queue.h"
#include "record/sieve/judge.h"
#include "recording/ordered.h"

/* For packets that wait for a late source, and again for those that wait for a verdict. */
#define MAX_WAITING_BYTES ((size_t)32 << 20)
/* A sweep looks at every open transaction, so it is done only this often, or after so much. */
#define SWEEPS_PER_SECOND 50
#define SWEEP_BYTES ((size_t)4 << 20)

typedef struct {
	KerfPacket packet;
	KerfLane lane;
	KerfPacketProgress progress;
	uint64_t words[];
} Held;

struct KerfSieve {
	KerfWriter *writer;
	KerfKeeper *keeper;
	KerfJudge *judge;
	GPtrArray *held; /* of Held, as they came */
	GArray *queue;   /* of those that the judge has not read to the end, by their next time */
	size_t held_bytes, unjudged_bytes, bytes_after_sweep;
	uint64_t horizon, latest, next_sweep;
};

static size_t measure(const KerfPacket *packet)
{
	return sizeof(Held) + packet->word_count * sizeof(uint64_t);
}

static void hold(const KerfPacket *packet, KerfLane lane, void *data)
{
	KerfSieve *sieve = data;
	Held *held = g_malloc(measure(packet));

	held->packet = *packet;
	held->packet.words =
		memcpy(held->words, packet->words, packet->word_count * sizeof(uint64_t));
	held->lane = lane;
	held->progress = kerf_packet_start(&held->packet);
	kerf_packet_enqueue(sieve->queue, packet->begin, sieve->held->len);
	g_ptr_array_add(sieve->held, held);
	sieve->held_bytes += measure(packet);
	sieve->unjudged_bytes += measure(packet);
	sieve->latest = MAX(sieve->latest, packet->end);
}

KerfSieve *kerf_sieve_new(KerfWriter *writer, uint64_t threshold_ns)
{
	KerfSieve *sieve = g_new0(KerfSieve, 1);

	writer->manifest->keep_slower_than_ns = threshold_ns;
	writer->manifest->digest_clock_hz = writer->manifest->clock_hz;
	sieve->writer = writer;
	sieve->keeper = kerf_keeper_new(writer);
	sieve->judge = kerf_judge_new(writer, sieve->keeper);
	sieve->held = g_ptr_array_new();
	sieve->queue = kerf_queue_new();
	kerf_streams_set_tap(writer->streams, hold, sieve);
	return sieve;
}

void kerf_sieve_free(KerfSieve *sieve)
{
	if (!sieve)
		return;
	kerf_judge_free(sieve->judge);
	kerf_keeper_free(sieve->keeper);
	g_ptr_array_set_free_func(sieve->held, g_free);
	g_ptr_array_unref(sieve->held);
	g_array_unref(sieve->queue);
	g_free(sieve);
}

static void judge_until(KerfSieve *sieve, uint64_t horizon)
{
	KerfBuilder *builder = kerf_judge_prepare(sieve->judge);

	sieve->horizon = MAX(sieve->horizon, horizon);
	while (kerf_packet_get_earliest(sieve->queue) <= sieve->horizon) {
		unsigned index = kerf_queue_pop(sieve->queue).index;
		Held *held = sieve->held->pdata[index];
		uint64_t until = MIN(kerf_packet_get_earliest(sieve->queue), sieve->horizon);
		uint64_t next = kerf_packet_visit_until(&held->packet, &held->progress, until,
							kerf_builder_feed, builder);

		if (next)
			kerf_packet_enqueue(sieve->queue, next, index);
		else
			sieve->unjudged_bytes -= measure(&held->packet);
	}
}

/* Hands the keeper the packets that end before @decided_ns. The rest move up, in their order. */
static void keep_until(KerfSieve *sieve, uint64_t decided_ns)
{
	KerfScale scale = kerf_digest_scale(sieve->writer->manifest);
	g_autofree unsigned *places = g_new(unsigned, sieve->held->len);
	uint64_t earliest = sieve->horizon;
	guint left = 0;

	for (guint i = 0; i < sieve->held->len; i++) {
		Held *held = sieve->held->pdata[i];

		if (held->packet.end <= sieve->horizon &&
		    kerf_scale_to_ns(scale, held->packet.end) < decided_ns) {
			kerf_keeper_take(sieve->keeper, &held->packet, held->lane);
			sieve->held_bytes -= measure(&held->packet);
			g_free(held);
			continue;
		}
		earliest = MIN(earliest, held->packet.begin);
		places[i] = left;
		sieve->held->pdata[left++] = held;
	}
	g_ptr_array_set_size(sieve->held, (int)left);
	for (guint i = 0; i < sieve->queue->len; i++) {
		KerfQueueEntry *entry = &g_array_index(sieve->queue, KerfQueueEntry, i);

		entry->index = places[entry->index];
	}
	kerf_keeper_forget_before(sieve->keeper, kerf_scale_to_ns(scale, earliest));
	sieve->bytes_after_sweep = sieve->held_bytes;
}

void kerf_sieve_advance(KerfSieve *sieve, uint64_t horizon)
{
	bool is_full;

	kerf_streams_flush_tapped(sieve->writer->streams);
	judge_until(sieve, horizon);
	if (sieve->unjudged_bytes > MAX_WAITING_BYTES)
		judge_until(sieve, sieve->latest);
	if (sieve->horizon < sieve->next_sweep &&
	    sieve->held_bytes < sieve->bytes_after_sweep + SWEEP_BYTES)
		return;
	is_full = sieve->held_bytes - sieve->unjudged_bytes > MAX_WAITING_BYTES;
	sieve->next_sweep = sieve->horizon + sieve->writer->manifest->clock_hz / SWEEPS_PER_SECOND;
	keep_until(sieve, kerf_judge_sweep(sieve->judge, sieve->horizon, is_full));
}

void kerf_sieve_finish(KerfSieve *sieve, uint64_t time)
{
	kerf_streams_flush_tapped(sieve->writer->streams);
	judge_until(sieve, MAX(time, sieve->latest));
	kerf_judge_sweep(sieve->judge, sieve->horizon, false);
	kerf_judge_finish(sieve->judge);
	keep_until(sieve, UINT64_MAX);
}

bool kerf_sieve_checkpoint(KerfSieve *sieve, GError **error)
{
	g_autoptr(GByteArray) digest = kerf_judge_save(sieve->judge, sieve->horizon);

	return kerf_writer_save_digest(sieve->writer, digest, error);
}

bool kerf_sieve_has_transactions(const KerfSieve *sieve)
{
	return kerf_judge_has_transactions(sieve->judge);
}
