/* Counts allocations and frees in the shared sums of wire/heap.h. */
#pragma once

#include "runtime/heap/blocks.h"
#include "wire/heap.h"

/* Added to each size for sampling, so that the smallest blocks have a fair chance. */
#define KERF_RT_SAMPLE_SURCHARGE 16

struct kerf_rt_allocating {
	uint64_t last, last_size; /* the thread's latest block, counted or not */
	int64_t until_sample;     /* in bytes; stays 0 if every block is counted */
	uint64_t random;          /* 0 until it has drawn */
	uint64_t busy_at;         /* the frame that is counting, which a signal may interrupt */
	uint32_t last_cell;
	bool is_ending; /* so it may hold nothing back */
	/* What realloc was given, until that is known to be freed. */
	struct kerf_rt_resized {
		uint64_t address;
		struct kerf_rt_block block;
		bool is_temporary;
	} resized;
};

extern __thread struct kerf_rt_allocating kerf_rt_allocating
	__attribute__((tls_model("initial-exec")));
/* NULL unless the session profiles the heap. */
extern struct kerf_wire_heap *kerf_rt_heap;

/* Call it on joining a session. */
void kerf_rt_heap_init(void);
/* And this on leaving one, while no thread is in the runtime. */
void kerf_rt_heap_forget(void);
void kerf_rt_heap_after_fork(void);
void kerf_rt_heap_end_thread(void);
void kerf_rt_heap_end_process(void);

/* For the thread's latest block, once its turn has come. @frame is the hook's. */
void kerf_rt_heap_add(enum kerf_wire_allocator allocator, const void *frame);

/* Call it before the allocator may hand @address out again. */
struct kerf_rt_block kerf_rt_heap_take(uint64_t address);
/* Then one of these. */
void kerf_rt_heap_remove(uint64_t address, struct kerf_rt_block block, bool is_temporary);
/* For the thread's @resized, unless an inner allocation has already shown that it is freed. */
void kerf_rt_heap_end_resizing(bool is_freed);
