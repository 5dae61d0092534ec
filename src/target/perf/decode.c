/* The records in the buffers of events.c. */
#include "base/cursor.h"
#include "target/perf/events.h"

/* What sample_id_all appends to the other records: pid, tid and time. */
#define TRAILER_BYTES 16

static KerfPerfSample *copy_sample(KerfCursor *cursor, const struct perf_event_header *header)
{
	uint64_t abi = kerf_cursor_u64(cursor);
	const uint64_t *registers =
		abi ? kerf_cursor_take(cursor, sizeof(struct kerf_arch_registers)) : NULL;
	uint64_t reserved = kerf_cursor_u64(cursor);
	const void *stack = kerf_cursor_take(cursor, reserved);
	uint64_t filled = reserved ? kerf_cursor_u64(cursor) : 0;
	KerfPerfSample *sample;

	filled = cursor->failed ? 0 : MIN(filled, reserved);
	sample = g_malloc(sizeof(*sample) + filled);
	sample->in_kernel =
		(header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	sample->has_registers = registers != NULL;
	if (registers)
		kerf_arch_registers_from_perf(&sample->registers, registers);
	sample->stack_size = abi == PERF_SAMPLE_REGS_ABI_64 ? filled : 0;
	if (filled)
		memcpy(sample->stack, stack, filled);
	return sample;
}

KerfPerfMap *kerf_perf_map_new(uint64_t start, uint64_t size, uint64_t offset, const char *path)
{
	KerfPerfMap *map = g_malloc(sizeof(*map) + strlen(path) + 1);

	*map = (KerfPerfMap){ start, size, offset };
	memcpy(map->path, path, strlen(path) + 1);
	return map;
}

static KerfPerfMap *copy_map(KerfCursor *cursor)
{
	uint64_t start = kerf_cursor_u64(cursor), size = kerf_cursor_u64(cursor);
	uint64_t offset = kerf_cursor_u64(cursor);

	return kerf_perf_map_new(start, size, offset, kerf_cursor_string(cursor));
}

static void read_identity(KerfCursor *cursor, KerfPerfRecord *record)
{
	record->pid = kerf_cursor_u32(cursor);
	record->tid = kerf_cursor_u32(cursor);
}

bool kerf_perf_decode(const KerfPerfBuffer *buffer, const struct perf_event_header *header,
		      bool keeps_sample, KerfPerfRecord *record)
{
	static const KerfPerfKind losses[] = { [KERF_BUFFER_TASKS] = KERF_PERF_LOST_OTHERS,
					       [KERF_BUFFER_SAMPLES] = KERF_PERF_LOST_SAMPLES,
					       [KERF_BUFFER_FAULTS] = KERF_PERF_LOST_FAULTS };
	KerfCursor cursor = kerf_cursor(header + 1, header->size - sizeof(*header));
	KerfCursor identity = cursor;

	*record = (KerfPerfRecord){ .cpu = buffer->cpu };
	if (header->type != PERF_RECORD_SAMPLE)
		kerf_cursor_take(&identity, cursor.size - TRAILER_BYTES);
	read_identity(&identity, record);
	record->time = kerf_cursor_u64(&identity);

	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		if (buffer->kind == KERF_BUFFER_FAULTS) {
			/* Only a fault's beginning has an address. */
			record->kind =
				kerf_cursor_left(&identity) ? KERF_PERF_FAULT : KERF_PERF_FAULT_END;
			return true;
		}
		record->kind = keeps_sample ? KERF_PERF_SAMPLE : KERF_PERF_SKIPPED_SAMPLE;
		record->sample = keeps_sample ? copy_sample(&identity, header) : NULL;
		return true;
	case PERF_RECORD_MMAP:
		record->kind = KERF_PERF_MAP;
		read_identity(&cursor, record);
		record->map = copy_map(&cursor);
		return true;
	case PERF_RECORD_COMM:
		record->kind =
			header->misc & PERF_RECORD_MISC_COMM_EXEC ? KERF_PERF_EXEC : KERF_PERF_NAME;
		read_identity(&cursor, record);
		g_strlcpy(record->name, kerf_cursor_string(&cursor), sizeof(record->name));
		return true;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		record->kind = header->type == PERF_RECORD_FORK ? KERF_PERF_FORK : KERF_PERF_EXIT;
		record->pid = kerf_cursor_u32(&cursor);
		record->parent.pid = kerf_cursor_u32(&cursor);
		record->tid = kerf_cursor_u32(&cursor);
		record->parent.tid = kerf_cursor_u32(&cursor);
		return true;
	case PERF_RECORD_SWITCH:
		record->kind = header->misc & PERF_RECORD_MISC_SWITCH_OUT ? KERF_PERF_SWITCH_OUT
									  : KERF_PERF_SWITCH_IN;
		record->was_preempted = header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
		return true;
	case PERF_RECORD_LOST:
		record->kind = losses[buffer->kind];
		kerf_cursor_u64(&cursor);
		record->count = kerf_cursor_u64(&cursor);
		return true;
	case PERF_RECORD_THROTTLE:
		/* The kernel lifts it at its next tick, which is at most this far off. */
		record->kind = KERF_PERF_OVERFLOW;
		record->until = record->time + 10000000;
		return true;
	default:
		return false;
	}
}
