#include <emmintrin.h>
#include <glib.h>
#include <string.h>

#include "arch/x86_64/decode.h"

#define BLOCK 16
#define SHORT_REACH 130 /* from a short branch's opcode, either way */

typedef struct {
	KerfCode code;
	KerfAddressSet targets;
	KerfBranchVisitor visit;
	void *data;
} Guessing;

void kerf_arch_visit_branches(KerfCode code, KerfBranchVisitor visit, void *data)
{
	uint64_t address = code.address;

	while (address - code.address < code.size) {
		KerfInstruction instruction;
		KerfBranch branch;

		if (!kerf_x86_decode(code, address, &instruction)) {
			address++;
			continue;
		}
		if (kerf_x86_get_branch(&instruction, &branch))
			visit(&branch, data);
		address = instruction.end;
	}
}

void kerf_arch_list_instructions(KerfCode code, GArray *starts)
{
	KerfInstruction instruction;

	for (uint64_t at = code.address; at - code.address < code.size;
	     at = kerf_x86_decode(code, at, &instruction) ? instruction.end : at + 1)
		g_array_append_val(starts, at);
}

/* A bit for each byte of @block that equals @value under @mask. */
static unsigned find_bytes(__m128i block, uint8_t mask, uint8_t value)
{
	return _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_and_si128(block, _mm_set1_epi8((char)mask)),
						_mm_set1_epi8((char)value)));
}

/* @opcodes has a bit for each byte from @start on that may be followed by a @size-byte distance. */
static inline void try_opcodes(const Guessing *guessing, size_t start, unsigned opcodes,
			       size_t size)
{
	KerfCode code = guessing->code;
	KerfAddressSet targets = guessing->targets;

	for (; opcodes; opcodes &= opcodes - 1) {
		size_t at = start + __builtin_ctz(opcodes), end = at + 1 + size;
		int32_t distance = 0;
		uint64_t target;

		if (end > code.size)
			return;
		memcpy(&distance, code.bytes + at + 1, size);
		target = code.address - targets.first + end +
			 (size == 1 ? (int8_t)distance : distance);
		if (target < targets.count && targets.bits[target / 8] >> target % 8 & 1)
			guessing->visit(&(KerfBranch){ .from = code.address + at,
						       .to = targets.first + target },
					guessing->data);
	}
}

void kerf_arch_guess_branches(KerfCode code, KerfAddressSet targets, KerfBranchVisitor visit,
			      void *data)
{
	const Guessing guessing = { code, targets, visit, data };
	size_t next_target = 0; /* in bytes of @targets: the first that short branches may reach */
	unsigned escapes = 0;

	for (size_t start = 0; start < code.size; start += BLOCK) {
		uint64_t here = code.address - targets.first + start;
		__m128i block = _mm_setzero_si128();

		if (code.size - start >= BLOCK)
			memcpy(&block, code.bytes + start, BLOCK);
		else
			memcpy(&block, code.bytes + start, code.size - start);
		escapes = escapes >> BLOCK | find_bytes(block, 0xff, 0x0f) << 1;
		/* call and jmp; jcc after its escape. */
		try_opcodes(&guessing, start,
			    find_bytes(block, 0xfe, 0xe8) |
				    (find_bytes(block, 0xf0, 0x80) & escapes),
			    4);

		while (next_target <= targets.count / 8 &&
		       (!targets.bits[next_target] || 8 * (next_target + 1) + SHORT_REACH < here))
			next_target++;
		/* jcc; loop and jrcxz; jmp. */
		if (8 * next_target <= here + BLOCK + SHORT_REACH)
			try_opcodes(&guessing, start,
				    find_bytes(block, 0xf0, 0x70) | find_bytes(block, 0xfc, 0xe0) |
					    find_bytes(block, 0xff, 0xeb),
				    1);
	}
}
