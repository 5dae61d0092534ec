/* Writing events from C: what the hooks' fast paths leave over. Safe in a signal handler. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The share of a ring that events leave free, for samples and for interrupted writers. */
#define KERF_RT_RESERVE_DIVISOR 8

/*
 * Writes one event, with @payload if @tag calls for one, or counts it as dropped. Returns false if
 * nothing is being recorded.
 */
bool kerf_rt_emit(uint32_t tag, uint64_t sp, uint64_t payload);

/* Writes a record that is no event, if there is room. */
void kerf_rt_emit_aside(uint32_t tag, uint64_t payload);

/* Does now what the thread's first event would have to: claims a ring, and maps its pages. */
void kerf_rt_prepare_ring(void);

/* As kerf_rt_emit(), for an allocation or a free. */
void kerf_rt_emit_block(uint32_t tag, uint32_t cell, uint64_t address, uint64_t size);

struct kerf_rt_thread;

/* For a record that cannot be dropped. Fails if Kerf is gone. */
bool kerf_rt_await_room(struct kerf_rt_thread *thread);
