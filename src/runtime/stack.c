#include "runtime/stack.h"

#include "runtime/emit.h"
#include "runtime/modules.h"
#include "runtime/session.h"
#include "runtime/system.h"

/* For writers that the signal interrupted after they had checked for room. */
#define INTERRUPTED_WRITERS_BYTES 1024

struct walk {
	struct kerf_walk_source source;
	struct kerf_rt_frames *frames;
	const struct kerf_wire_writer *writer; /* NULL if the stack is not kept */
	uint64_t position;                     /* of the first address in the ring */
	uint32_t frame_count, flags;
	uint64_t readable_page;
};

static bool read_stack(struct kerf_walk_source *source, uint64_t address, uint64_t *value)
{
	struct walk *walk = (struct walk *)source;
	uint64_t page = address / KERF_ARCH_PAGE_SIZE;

	if (address % sizeof(*value) || !page ||
	    (page != walk->readable_page && !kerf_rt_is_readable(address)))
		return false;
	walk->readable_page = page;
	*value = *(const uint64_t *)address;
	return true;
}

static void describe_code(struct kerf_walk_source *source, struct kerf_walk_code *code)
{
	(void)source;
	kerf_rt_modules_describe(code);
}

static void *ring_at(const struct kerf_wire_writer *writer, uint64_t position)
{
	return writer->data + (position & writer->mask);
}

/* Straight into the ring, since a handler may be on a very small signal stack. */
static void take_frame(struct kerf_walk_source *source, uint64_t address)
{
	struct walk *walk = (struct walk *)source;

	if (walk->frames)
		walk->flags |= walk->frames->visit(walk->frames, address);
	if (walk->writer)
		*(uint64_t *)ring_at(walk->writer,
				     walk->position + walk->frame_count++ * sizeof(address)) =
			address;
}

void kerf_rt_read_context(const void *context, struct kerf_arch_registers *registers)
{
	for (unsigned i = 0; i < KERF_ARCH_REGISTER_COUNT; i++)
		registers->value[i] =
			*(const uint64_t *)((const char *)context + kerf_arch_context_offset(i));
}

/* No signal can come, so the record is written first and reserved afterwards. */
void kerf_rt_take_stack(const struct kerf_wire_writer *writer,
			struct kerf_arch_registers *registers, struct kerf_wire_sample sample,
			struct kerf_rt_frames *frames)
{
	struct kerf_wire_ring *ring = writer->ring;
	uint64_t head = ring->head, size = writer->mask + 1;
	uint64_t max_frames = size / KERF_RT_RESERVE_DIVISOR / 2 / sizeof(uint64_t);
	uint32_t weight = sample.user_weight + sample.kernel_weight;
	struct kerf_wire_slot *slot = ring_at(writer, head);
	struct walk walk = {
		.source = { read_stack, describe_code, take_frame },
		.frames = frames,
		.position = head + kerf_wire_sample_size(0),
	};

	if (max_frames > KERF_SAMPLE_MAX_FRAMES)
		max_frames = KERF_SAMPLE_MAX_FRAMES;
	if (head + kerf_wire_sample_size(max_frames) + INTERRUPTED_WRITERS_BYTES >
	    ring->tail + size)
		ring->dropped_samples += weight;
	else if (weight)
		walk.writer = writer;
	if (walk.writer)
		slot->value = kerf_rt_now();
	if ((walk.writer || frames) && !kerf_walk(&walk.source, registers, max_frames))
		walk.flags |= KERF_SAMPLE_CUT;
	if (!walk.writer)
		return;
	sample.flags |= walk.flags;
	sample.space = kerf_rt_space;
	*(struct kerf_wire_sample *)ring_at(writer, head + KERF_SLOT_SIZE) = sample;
	slot->tag = KERF_TAG_SAMPLE | walk.frame_count;
	ring->head = head + kerf_wire_sample_size(walk.frame_count);
}

void kerf_rt_name_cell(const struct kerf_wire_writer *writer, uint32_t cell, const uint64_t *frames,
		       uint32_t count, bool is_cut)
{
	uint64_t mask = kerf_rt_block_signals(), head = writer->ring->head;
	struct kerf_wire_slot *slot = ring_at(writer, head);

	for (uint32_t i = 0; i < count; i++)
		*(uint64_t *)ring_at(writer, head + kerf_wire_sample_size(0) +
						     i * sizeof(*frames)) = frames[i];
	*(struct kerf_wire_sample *)ring_at(writer, head + KERF_SLOT_SIZE) =
		(struct kerf_wire_sample){ .space = kerf_rt_space,
					   .flags = is_cut ? KERF_SAMPLE_CUT : 0 };
	slot->value = kerf_rt_now();
	slot->sp = cell;
	slot->tag = KERF_TAG_CELL | count;
	writer->ring->head = head + kerf_wire_sample_size(count);
	kerf_rt_set_signal_mask(mask);
}
