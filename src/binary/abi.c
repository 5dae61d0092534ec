/* The System V ABI for x86-64, section 3.2.3. */
#include "binary/abi.h"

#include "binary/dwarf/types.h"

#define INTEGER_REGISTERS 6
#define VECTOR_REGISTERS 8
#define WORD 8

/* In the order in which they override each other within one word. */
typedef enum {
	CLASS_NONE,
	CLASS_VECTOR,
	CLASS_INTEGER,
	CLASS_X87,
	CLASS_MEMORY
} Class;

typedef struct {
	uint64_t size;
	Class words[2];
	bool is_scalar;
	bool is_aligned_16;
} Layout;

bool kerf_abi_is_native(const GElf_Ehdr *header)
{
	return header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_ident[EI_DATA] == ELFDATA2LSB &&
	       header->e_machine == EM_X86_64;
}

bool kerf_abi_decode_stub(KerfCursor code, uint64_t address, uint64_t *slot)
{
	enum {
		ENDBR64 = 0xfa1e0ff3,
		BND_PREFIX = 0xf2,
		JMP_RIP_INDIRECT = 0x25ff
	};
	KerfCursor ahead = code;

	if (kerf_cursor_u32(&ahead) == ENDBR64)
		code = ahead;
	ahead = code;
	if (kerf_cursor_uint(&ahead, 1) == BND_PREFIX)
		code = ahead;
	if (kerf_cursor_uint(&code, 2) != JMP_RIP_INDIRECT)
		return false;

	int32_t displacement = kerf_cursor_u32(&code);

	*slot = address + code.offset + displacement;
	return !code.failed;
}

size_t kerf_abi_get_stub_size(KerfCursor section)
{
	enum {
		JMP_SIZE = 6,
		TWO_BYTE_NOP = 0x9066
	};

	/* A stub that is never bound lazily is a jump and its padding. */
	kerf_cursor_take(&section, JMP_SIZE);
	return kerf_cursor_uint(&section, 2) == TWO_BYTE_NOP ? 8 : 16;
}

static void classify_scalar(KerfScalarKind kind, uint64_t offset, uint64_t size, void *data)
{
	Layout *layout = data;
	Class class = kind == KERF_SCALAR_INTEGER       ? CLASS_INTEGER
		      : kind == KERF_SCALAR_LONG_DOUBLE ? CLASS_X87
							: CLASS_VECTOR;

	if (size >= 2 * WORD)
		layout->is_aligned_16 = true;
	if (size && offset % MIN(size, WORD))
		class = CLASS_MEMORY;
	/* A vector takes one register, however wide it is. */
	if (class == CLASS_VECTOR)
		size = MIN(size, WORD);
	for (uint64_t word = offset / WORD; word < 2 && word * WORD < offset + size; word++)
		layout->words[word] = MAX(layout->words[word], class);
}

static Layout classify(Dwarf_Die *type, bool is_rust)
{
	static const Layout pointer = { WORD, { CLASS_INTEGER }, .is_scalar = true };

	if (!type || (!is_rust && kerf_type_is_passed_by_address(type)))
		return pointer;

	Layout layout = { kerf_type_get_size(type), .is_scalar = !kerf_type_is_aggregate(type) };

	if (is_rust && layout.size > 2 * WORD)
		return pointer;
	kerf_type_visit_scalars(type, classify_scalar, &layout);
	if (layout.size > 2 * WORD && !layout.is_scalar)
		layout.words[0] = CLASS_MEMORY;
	return layout;
}

static unsigned count_words(const Layout *layout, Class class)
{
	return (layout->words[0] == class) + (layout->words[1] == class);
}

KerfAbiCall kerf_abi_begin_call(Dwarf_Die *result, bool is_rust)
{
	KerfAbiCall call = { .is_rust = is_rust };

	if (result) {
		Layout layout = classify(result, false);

		call.integers = count_words(&layout, CLASS_MEMORY) ||
				(!is_rust && kerf_type_is_passed_by_address(result));
	}
	return call;
}

bool kerf_abi_pass(KerfAbiCall *call, Dwarf_Die *type, unsigned *slot)
{
	Layout layout = classify(type, call->is_rust);
	unsigned integers = count_words(&layout, CLASS_INTEGER);
	unsigned vectors = count_words(&layout, CLASS_VECTOR);
	bool in_memory = count_words(&layout, CLASS_MEMORY) || count_words(&layout, CLASS_X87);

	if (!in_memory && call->integers + integers <= INTEGER_REGISTERS &&
	    call->vectors + vectors <= VECTOR_REGISTERS) {
		*slot = call->integers;
		call->integers += integers;
		call->vectors += vectors;
		return integers;
	}
	if (layout.is_aligned_16)
		call->stack_words += call->stack_words % 2;
	*slot = INTEGER_REGISTERS + call->stack_words + (layout.words[0] != CLASS_INTEGER);
	call->stack_words += (layout.size + WORD - 1) / WORD;
	return integers && !in_memory;
}

bool kerf_abi_find_register_slot(unsigned dwarf_register, unsigned *slot)
{
	/* rdi, rsi, rdx, rcx, r8 and r9 */
	static const unsigned registers[INTEGER_REGISTERS] = { 5, 4, 1, 2, 8, 9 };

	for (unsigned i = 0; i < INTEGER_REGISTERS; i++) {
		if (registers[i] == dwarf_register) {
			*slot = i;
			return true;
		}
	}
	return false;
}

bool kerf_abi_find_stack_slot(int64_t offset, unsigned *slot)
{
	if (offset < 0 || offset > UINT16_MAX || offset % WORD)
		return false;
	*slot = INTEGER_REGISTERS + offset / WORD;
	return true;
}

static void mark_scalar(KerfScalarKind kind G_GNUC_UNUSED, uint64_t offset, uint64_t size,
			void *data)
{
	for (uint64_t byte = offset; byte < offset + size && byte < 32; byte++)
		*(uint32_t *)data |= UINT32_C(1) << byte;
}

KerfResultBytes kerf_abi_locate_result(Dwarf_Die *type)
{
	Layout layout = type ? classify(type, false) : (Layout){ 0 };
	KerfResultBytes result = { 0 };
	unsigned integers = 0, vectors = 0;
	uint32_t used = 0;

	/* One that goes through memory is verified there. */
	if (!type || kerf_type_is_passed_by_address(type) || count_words(&layout, CLASS_MEMORY))
		return result;
	kerf_type_visit_scalars(type, mark_scalar, &used);
	if (layout.words[0] == CLASS_X87)
		result.long_doubles = layout.size / (2 * WORD);
	else if (layout.words[0] == CLASS_VECTOR && layout.words[1] == CLASS_NONE)
		result.vectors[0] = used;
	else
		for (unsigned word = 0; word < 2; word++)
			*(layout.words[word] == CLASS_INTEGER ? &result.integers[integers++]
							      : &result.vectors[vectors++]) =
				used >> WORD * word & UINT8_MAX;
	return result;
}
