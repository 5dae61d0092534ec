#include "runtime/emit.h"

#include <sys/mman.h>

#include "runtime/causal/visits.h"
#include "runtime/hooks/readings.h"
#include "runtime/session.h"
#include "runtime/system.h"
#include "runtime/thread.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#define MAPPING_STEP (8 * KERF_ARCH_PAGE_SIZE)

static struct kerf_wire_slot *slot_at(const struct kerf_wire_writer *writer, uint64_t position)
{
	return (struct kerf_wire_slot *)(writer->data + (position & writer->mask));
}

/* A @time of 0 is now. */
static void push(struct kerf_wire_writer *writer, uint32_t tag, uint64_t sp,
		 const uint64_t *payload, uint64_t time)
{
	uint64_t size = payload ? 2 * KERF_SLOT_SIZE : KERF_SLOT_SIZE;
	uint64_t position = kerf_arch_local_add(&writer->ring->head, size);
	struct kerf_wire_slot *slot = slot_at(writer, position);

	if (payload)
		slot_at(writer, position + KERF_SLOT_SIZE)->value = *payload;
	slot->sp = (uint32_t)sp;
	slot->value = time ? time : kerf_rt_now();
	atomic_store_explicit(&slot->tag, tag, memory_order_release);
}

/*
 * Page faults in the middle of calls would show up as slow calls, and so would mapping the whole
 * ring. The collector maps ahead from outside; the thread takes a step only where that lags.
 */
static void map_ahead(struct kerf_rt_thread *thread, uint64_t step)
{
	const struct kerf_wire_writer *writer = &thread->writer;
	struct kerf_wire_ring *ring = writer->ring;
	uint64_t size = writer->mask + 1;

	if (ring->mapped > thread->mapped && ring->mapped <= size)
		thread->mapped = ring->mapped;
	if (thread->mapped < size && ring->head >= thread->mapped) {
		step = step < size - thread->mapped ? step : size - thread->mapped;
		kerf_rt_syscall(SYS_madvise, writer->data + thread->mapped, step,
				MADV_POPULATE_WRITE);
		thread->mapped += step;
		/* Not at the first step, which is all that most short threads need. */
		if (ring->head)
			kerf_rt_session_wake_collector();
	}
	if (ring->mapped < thread->mapped) {
		ring->address = (uintptr_t)writer->data;
		ring->mapped = thread->mapped;
	}
}

/* Succeeds if at least @wanted more bytes are free. */
static bool raise_limit(struct kerf_rt_thread *thread, uint64_t wanted)
{
	struct kerf_wire_writer *writer = &thread->writer;
	struct kerf_wire_ring *ring = writer->ring;
	uint64_t size = writer->mask + 1;
	uint64_t limit = ring->tail + size - size / KERF_RT_RESERVE_DIVISOR;
	uint64_t dropped = ring->dropped_events;

	if (ring->head + wanted >= limit)
		return false;
	if (dropped != thread->announced_drops) {
		thread->announced_drops = dropped;
		push(writer, KERF_TAG_GAP, 0, &dropped, 0);
	}
	/* The fast path reads the cycle counter, and nothing else. */
	if (!kerf_rt_session->settings.vdso_clock && !kerf_rt_takes_readings())
		writer->limit =
			thread->mapped < size && thread->mapped < limit ? thread->mapped : limit;
	return true;
}

static bool wait_for_room(struct kerf_rt_thread *thread)
{
	struct kerf_wire_ring *ring = thread->writer.ring;

	while (kerf_rt_session_is_open()) {
		ring->is_waiting = 1;
		if (raise_limit(thread, 0))
			return true;
		kerf_rt_session_wake_collector();
		kerf_rt_futex_wait(&ring->is_waiting, 1);
	}
	return false;
}

static bool find_room(struct kerf_rt_thread *thread)
{
	struct kerf_wire_writer *writer = &thread->writer;
	/* After a gap, waiting for a good stretch of room keeps gaps few. */
	bool is_dropping = writer->ring->dropped_events != thread->announced_drops;

	if (writer->ring->head < writer->limit)
		return true;
	map_ahead(thread, MAPPING_STEP);
	if (raise_limit(thread, is_dropping ? writer->mask / 4 : 0))
		return true;
	return kerf_rt_session->settings.wait_when_full && wait_for_room(thread);
}

/* Returns the event's time, which leaves what they cost outside the call or the transaction. */
static uint64_t push_readings(struct kerf_rt_thread *thread, uint32_t tag, uint64_t sp)
{
	uint32_t kind = tag & KERF_TAG_KIND;
	bool opens = kind == KERF_TAG_ENTER || kind == KERF_TAG_SCOPE ||
		     (kind == KERF_TAG_PROBE && !(tag & KERF_TAG_CLOSES));
	uint64_t readings[KERF_READING_COUNT], time = kerf_rt_now();
	unsigned count = kerf_rt_take_readings(thread, tag, sp, readings);

	if (opens)
		time = kerf_rt_now();
	for (unsigned i = 0; i < count; i++)
		push(&thread->writer, KERF_TAG_READING | KERF_TAG_ARGUMENT, 0, &readings[i], time);
	return time;
}

static void count_drop(struct kerf_rt_thread *thread)
{
	if (!thread) {
		kerf_rt_session->ringless_events++;
		return;
	}
	atomic_store_explicit(&thread->writer.ring->last_drop_time, kerf_rt_now(),
			      memory_order_relaxed);
	kerf_arch_local_add(&thread->writer.ring->dropped_events, 1);
}

bool kerf_rt_emit(uint32_t tag, uint64_t sp, uint64_t payload)
{
	struct kerf_rt_thread *thread;

	if (!kerf_rt_session_is_recording())
		return false;
	if (kerf_rt_session->settings.is_causal) {
		kerf_rt_visits_take(tag, sp, payload);
		return true;
	}
	thread = kerf_rt_thread_claim();
	if (thread && find_room(thread)) {
		uint64_t time = kerf_rt_takes_readings() ? push_readings(thread, tag, sp) : 0;

		push(&thread->writer, tag, sp, tag & KERF_TAG_ARGUMENT ? &payload : NULL, time);
		return true;
	}
	count_drop(thread);
	return kerf_rt_session_is_open();
}

void kerf_rt_prepare_ring(void)
{
	struct kerf_rt_thread *thread = kerf_rt_thread_claim();

	if (thread)
		map_ahead(thread, UINT64_MAX);
}

void kerf_rt_emit_aside(uint32_t tag, uint64_t payload)
{
	struct kerf_rt_thread *thread = kerf_rt_thread_get();

	if (thread && find_room(thread))
		push(&thread->writer, tag, 0, &payload, 0);
}

void kerf_rt_emit_block(uint32_t tag, uint32_t cell, uint64_t address, uint64_t size)
{
	struct kerf_rt_thread *thread = kerf_rt_thread_get();
	struct kerf_wire_slot *slot;
	uint64_t position;

	if (!thread || !find_room(thread)) {
		count_drop(thread);
		return;
	}
	position = kerf_arch_local_add(&thread->writer.ring->head, KERF_BLOCK_RECORD_SIZE);
	slot_at(&thread->writer, position + KERF_SLOT_SIZE)->value = address;
	slot_at(&thread->writer, position + KERF_BLOCK_RECORD_SIZE - KERF_SLOT_SIZE)->value = size;
	slot = slot_at(&thread->writer, position);
	slot->sp = cell;
	slot->value = kerf_rt_now();
	atomic_store_explicit(&slot->tag, tag, memory_order_release);
}

bool kerf_rt_await_room(struct kerf_rt_thread *thread)
{
	return find_room(thread) || wait_for_room(thread);
}
