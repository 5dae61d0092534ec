#include "ctf/memory.h"

#include <stdlib.h>
#include <string.h>

#include "ctf/error.h"

struct kerf_ctf_block {
	struct kerf_ctf_block *next;
	max_align_t data[];
};

void *kerf_ctf_allocate(kerf_ctf_trace *trace, size_t size)
{
	struct kerf_ctf_block *block = calloc(1, sizeof(*block) + size);

	if (!block) {
		kerf_ctf_fail_memory();
		return NULL;
	}
	/* The list is walked only once every other thread is done with the trace. */
	block->next = atomic_exchange(&trace->blocks, block);
	return block->data;
}

void *kerf_ctf_copy(kerf_ctf_trace *trace, const void *data, size_t size)
{
	void *copy = kerf_ctf_allocate(trace, size);

	return copy && size ? memcpy(copy, data, size) : copy;
}

const char *kerf_ctf_copy_string(kerf_ctf_trace *trace, const char *text)
{
	return kerf_ctf_copy(trace, text, strlen(text) + 1);
}

void kerf_ctf_free_copies(kerf_ctf_trace *trace)
{
	while (trace->blocks) {
		struct kerf_ctf_block *block = trace->blocks;

		trace->blocks = block->next;
		free(block);
	}
}

bool kerf_ctf_read_options(void *ours, size_t size, const void *theirs)
{
	memset(ours, 0, size);
	if (!theirs)
		return true;

	size_t their_size = *(const size_t *)theirs;

	if (their_size < sizeof(size_t))
		return kerf_ctf_fail(
			"an option struct's size is unset; set it to sizeof the struct");
	for (size_t i = size; i < their_size; i++) {
		if (((const char *)theirs)[i])
			return kerf_ctf_fail("an option needs a newer libkerf-ctf: the struct has "
					     "%zu bytes, and this version knows %zu",
					     their_size, size);
	}
	memcpy(ours, theirs, their_size < size ? their_size : size);
	return true;
}
