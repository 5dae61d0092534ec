#include "runtime/heap/memo.h"

#include "runtime/modules.h"
#include "runtime/system.h"

#define PAGE KERF_ARCH_PAGE_SIZE
/* A stack pointer further than this from the known part is on some other stack. */
#define MAX_GROWTH (UINT64_C(8) << 20)

/* The loader's note of where the main thread's stack starts. */
extern void *__libc_stack_end;

/*
 * Memos form a tree. Where a read gives another value, the search goes on with a key made of that,
 * and the memo there has only the later reads.
 */
struct memo {
	uint64_t key;
	uint32_t value, slot;
	uint64_t read_count;
	struct kerf_rt_read reads[];
};

static const uint8_t saved_registers[KERF_UNWIND_SAVED_COUNT] = KERF_ARCH_UNWIND_SAVED;

static uint64_t count_words(uint64_t read_count)
{
	return (sizeof(struct memo) + read_count * sizeof(struct kerf_rt_read)) / sizeof(uint64_t);
}

static void clear(struct kerf_rt_memos *memos)
{
	for (uint64_t at = 0; at < memos->words_used;) {
		const struct memo *memo = (const void *)&memos->words[at];

		memos->slots[memo->slot] = 0;
		at += count_words(memo->read_count);
	}
	memos->count = memos->words_used = 0;
}

void kerf_rt_memos_adopt(struct kerf_rt_memos *memos)
{
	uint64_t sp = (uintptr_t)__builtin_frame_address(0);
	/* glibc puts any other thread's descriptor at the top of its stack. */
	uint64_t descriptor = (uintptr_t)kerf_arch_thread_pointer();

	clear(memos);
	memos->own_high = sp < descriptor ? descriptor : (uintptr_t)__libc_stack_end;
	memos->own_low = memos->own_high / PAGE * PAGE;
}

static __attribute__((noinline)) void forget_code(struct kerf_rt_memos *memos)
{
	memos->unloads = kerf_rt_unloads;
	clear(memos);
	for (unsigned i = 0; i < 1 << KERF_RT_KNOWN_CODE_BITS; i++)
		memos->known[i].address = 0;
}

static uint32_t *find_slot(struct kerf_rt_memos *memos, uint64_t key)
{
	for (uint64_t probe = key;; probe++) {
		uint32_t *slot = &memos->slots[probe % KERF_RT_MEMO_SLOTS];

		if (!*slot || memos->words[*slot - 1] == key)
			return slot;
	}
}

uint32_t kerf_rt_memos_find(struct kerf_rt_memos *memos, const void *frame)
{
	struct kerf_arch_caller caller = kerf_arch_get_caller(frame);
	uint64_t key = kerf_rt_mix(kerf_rt_mix(0, caller.pc), caller.sp);
	uint32_t known_reads = 0;

	if (memos->unloads != kerf_rt_unloads)
		forget_code(memos);
	memos->frame_pointer = caller.fp;
	for (uint32_t slot; (slot = *find_slot(memos, key));) {
		const struct memo *memo = (const void *)&memos->words[slot - 1];
		const struct kerf_rt_read *read = memo->reads, *end = read + memo->read_count;

		while (read < end && *read->address == read->value)
			read++;
		if (read == end)
			return memo->value;
		known_reads += read - memo->reads + 1;
		key = kerf_rt_mix(kerf_rt_mix(key, known_reads), *read->address);
	}
	memos->key = key;
	memos->known_reads = known_reads;
	return 0;
}

static void log_read(struct kerf_rt_memos *memos, struct kerf_rt_read read)
{
	if (memos->read_count < KERF_RT_MEMO_READS)
		memos->reads[memos->read_count++] = read;
	else
		memos->is_unrepeatable = true;
}

static bool is_there(struct kerf_rt_memos *memos, uint64_t address)
{
	if (address >= memos->own_low && address < memos->own_high)
		return true;
	if (address / PAGE != memos->readable_page && !kerf_rt_is_readable(address))
		return false;
	memos->readable_page = address / PAGE;
	return address >= PAGE;
}

static bool read_stack(struct kerf_walk_source *source, uint64_t address, uint64_t *value)
{
	struct kerf_rt_memos *memos = (struct kerf_rt_memos *)source;
	struct kerf_rt_read read = { (const uint64_t *)address, 0 };

	if (address % sizeof(*value) || !is_there(memos, address))
		return false;
	*value = read.value = *read.address;
	for (unsigned i = 0; i < KERF_UNWIND_SAVED_COUNT; i++) {
		if (value == &memos->registers.value[saved_registers[i]]) {
			memos->saved[i] = read;
			return true;
		}
	}
	log_read(memos, read);
	return true;
}

static bool uses_register(const struct kerf_wire_unwind_row *row, unsigned number)
{
	if (!row || row->kind == KERF_UNWIND_UNKNOWN)
		return number == KERF_ARCH_FP;
	return row->cfa_register == number || (row->saved_by_frame && number == KERF_ARCH_FP) ||
	       (row->kind == KERF_UNWIND_REGISTER && row->cfa_addend == number);
}

static void describe_code(struct kerf_walk_source *source, struct kerf_walk_code *code)
{
	struct kerf_rt_memos *memos = (struct kerf_rt_memos *)source;
	uint64_t address = code->address;
	struct kerf_rt_known_code *known =
		&memos->known[kerf_rt_mix(0, address) >> (64 - KERF_RT_KNOWN_CODE_BITS)];

	if (known->address != address) {
		kerf_rt_modules_describe(code);
		*known = (struct kerf_rt_known_code){ address, *code };
	}
	*code = known->code;
	memos->is_unrepeatable |= code->row && code->row->kind == KERF_UNWIND_SIGNAL;
	for (unsigned i = 0; i < KERF_UNWIND_SAVED_COUNT && !code->is_thunk; i++) {
		if (memos->saved[i].address && uses_register(code->row, saved_registers[i])) {
			log_read(memos, memos->saved[i]);
			memos->saved[i].address = NULL;
		}
	}
}

static void take_frame(struct kerf_walk_source *source, uint64_t address)
{
	struct kerf_rt_memos *memos = (struct kerf_rt_memos *)source;

	/* Then one allocator has called another, and the frames so far are its own. */
	if (kerf_rt_is_in_runtime(address))
		memos->frame_count = 0;
	else
		memos->frames[memos->frame_count++] = address;
}

void kerf_rt_memos_walk(struct kerf_rt_memos *memos, const void *frame)
{
	struct kerf_arch_caller caller = kerf_arch_get_caller(frame);

	while (memos->own_low - caller.sp - 1 < MAX_GROWTH &&
	       kerf_rt_is_readable(memos->own_low - PAGE))
		memos->own_low -= PAGE;
	memos->source = (struct kerf_walk_source){ read_stack, describe_code, take_frame };
	for (unsigned i = 0; i < KERF_ARCH_REGISTER_COUNT; i++)
		memos->registers.value[i] = 0;
	memos->registers.value[KERF_ARCH_PC] = caller.pc - 1;
	memos->registers.value[KERF_ARCH_SP] = caller.sp;
	memos->registers.value[KERF_ARCH_FP] = caller.fp;
	for (unsigned i = 0; i < KERF_UNWIND_SAVED_COUNT; i++)
		memos->saved[i] = (struct kerf_rt_read){
			saved_registers[i] == KERF_ARCH_FP ? &memos->frame_pointer : NULL, caller.fp
		};
	memos->readable_page = memos->frame_count = memos->read_count = 0;
	memos->is_unrepeatable = false;
	memos->is_cut = !kerf_walk(&memos->source, &memos->registers, KERF_HEAP_MAX_FRAMES);
	/* A walk that went astray may have read memory that will not be there next time. */
	memos->is_unrepeatable |= memos->is_cut && memos->readable_page;
}

void kerf_rt_memos_store(struct kerf_rt_memos *memos, uint32_t value)
{
	struct memo *memo = (void *)&memos->words[memos->words_used];
	uint64_t read_count = memos->read_count - memos->known_reads;
	uint32_t *slot = find_slot(memos, memos->key);

	if (memos->is_unrepeatable || memos->read_count < memos->known_reads)
		return;
	if (memos->count == KERF_RT_MEMO_SLOTS / 2 ||
	    memos->words_used + count_words(read_count) > KERF_RT_MEMO_WORDS) {
		clear(memos);
		return;
	}
	*memo = (struct memo){ memos->key, value, slot - memos->slots, read_count };
	for (uint64_t i = 0; i < read_count; i++)
		memo->reads[i] = memos->reads[memos->known_reads + i];
	*slot = memos->words_used + 1;
	memos->words_used += count_words(read_count);
	memos->count++;
}
