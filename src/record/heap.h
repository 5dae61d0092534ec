/* Turns the shared sums of wire/heap.h into a recording's events. It trusts none of them. */
#pragma once

#include "record/collector.h"

typedef struct KerfHeap KerfHeap;

KerfHeap *kerf_heap_new(KerfCollector *collector);
void kerf_heap_free(KerfHeap *heap);

void kerf_heap_name_cell(KerfHeap *heap, uint32_t cell, uint32_t stack);
/* The stack that @cell was named with, or 0. */
uint32_t kerf_heap_get_stack(const KerfHeap *heap, uint32_t cell);

/* For a thread that has ended, before another can claim its ring. */
void kerf_heap_close_account(KerfHeap *heap, unsigned ring);

/* Call it after each drain of the rings. @pid's main thread gets the events. */
void kerf_heap_step(KerfHeap *heap, uint32_t pid);
void kerf_heap_finish(KerfHeap *heap, uint32_t pid);
