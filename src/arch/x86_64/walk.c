#include "arch/walk.h"

#define WORD sizeof(uint64_t)
#define PLT_ENTRY_SIZE 16

static bool step_over_signal(struct kerf_walk_source *source, uint64_t *value)
{
	uint64_t context = value[KERF_ARCH_SP];

	for (unsigned number = 0; number < KERF_ARCH_REGISTER_COUNT; number++)
		if (!source->read(source, context + kerf_arch_context_offset(number),
				  &value[number]))
			return false;
	return true;
}

/* Code with no unwind table comes from a JIT or from Go, and those keep frame pointers. */
static bool step_by_frame_pointer(struct kerf_walk_source *source, uint64_t *value)
{
	uint64_t frame = value[KERF_ARCH_FP];

	if (frame < value[KERF_ARCH_SP] || frame % WORD)
		return false;
	value[KERF_ARCH_SP] = frame + 2 * WORD;
	return source->read(source, frame, &value[KERF_ARCH_FP]) &&
	       source->read(source, frame + WORD, &value[KERF_ARCH_PC]);
}

static bool step_by_row(struct kerf_walk_source *source, const struct kerf_wire_unwind_row *row,
			uint64_t *value)
{
	static const uint8_t saved[KERF_UNWIND_SAVED_COUNT] = KERF_ARCH_UNWIND_SAVED;
	uint64_t frame = value[KERF_ARCH_FP];
	uint64_t cfa = value[row->cfa_register % KERF_ARCH_REGISTER_COUNT] + row->cfa_offset;

	if (row->kind == KERF_UNWIND_INDIRECT) {
		if (!source->read(source, cfa, &cfa))
			return false;
		cfa += row->cfa_addend;
	} else if (row->kind == KERF_UNWIND_PLT &&
		   value[KERF_ARCH_PC] % PLT_ENTRY_SIZE >= row->cfa_addend) {
		cfa += WORD;
	}
	if (cfa <= value[KERF_ARCH_SP] && row->kind != KERF_UNWIND_REGISTER)
		return false;
	for (unsigned i = 0; i < KERF_UNWIND_SAVED_COUNT; i++) {
		uint64_t at = (row->saved_by_frame >> i & 1 ? frame : cfa) + row->saved_at[i];

		/* In an epilogue the rule outlives the pop, and perf copies nothing below sp. */
		if (row->saved >> i & 1 && !source->read(source, at, &value[saved[i]]) &&
		    at >= value[KERF_ARCH_SP])
			return false;
	}
	value[KERF_ARCH_SP] = cfa;
	if (row->kind != KERF_UNWIND_REGISTER)
		return source->read(source, cfa - WORD, &value[KERF_ARCH_PC]);
	value[KERF_ARCH_PC] = value[row->cfa_addend % KERF_ARCH_REGISTER_COUNT];
	return true;
}

bool kerf_walk(struct kerf_walk_source *source, struct kerf_arch_registers *registers,
	       unsigned max_frames)
{
	uint64_t *value = registers->value;
	bool is_return_address = false;
	bool follows_thunk = false;

	while (max_frames && value[KERF_ARCH_PC]) {
		/* A return address may already belong to the next line, or the next function. */
		struct kerf_walk_code code = { .address = value[KERF_ARCH_PC] - is_return_address };
		bool stepped;

		source->describe(source, &code);
		if (code.is_thunk) {
			if (!code.thunk_return || follows_thunk)
				return false;
			value[KERF_ARCH_SP] += kerf_arch_thunk_pushed(value[KERF_ARCH_PC]);
			value[KERF_ARCH_PC] = code.thunk_return;
			is_return_address = follows_thunk = true;
			continue;
		}
		follows_thunk = false;
		value[KERF_ARCH_SP] += code.pushed;
		source->visit(source, code.address);
		max_frames--;

		switch (code.row ? code.row->kind : KERF_UNWIND_UNKNOWN) {
		case KERF_UNWIND_OUTERMOST:
			return true;
		case KERF_UNWIND_SIGNAL:
			stepped = step_over_signal(source, value);
			is_return_address = false;
			break;
		case KERF_UNWIND_UNKNOWN:
			stepped = step_by_frame_pointer(source, value);
			is_return_address = true;
			break;
		default:
			stepped = step_by_row(source, code.row, value);
			is_return_address = true;
		}
		if (!stepped)
			return false;
	}
	return !value[KERF_ARCH_PC];
}
