#include "binary/eh_frame.h"

#include <dwarf.h>

#include "binary/private.h"

typedef struct {
	KerfCursor bytes;
	uint64_t address;
} Section;

typedef struct {
	size_t offset;
	bool is_valid;
	bool has_augmentation;
	uint8_t address_encoding, lsda_encoding;
	KerfFde common;
} Cie;

static uint64_t read_number(KerfCursor *cursor, uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return kerf_cursor_u64(cursor);
	case DW_EH_PE_udata4:
		return kerf_cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (int32_t)kerf_cursor_u32(cursor);
	case DW_EH_PE_udata2:
		return kerf_cursor_uint(cursor, 2);
	case DW_EH_PE_sdata2:
		return (int16_t)kerf_cursor_uint(cursor, 2);
	case DW_EH_PE_uleb128:
		return kerf_cursor_uleb(cursor);
	case DW_EH_PE_sleb128:
		return kerf_cursor_sleb(cursor);
	default:
		cursor->failed = true;
		return 0;
	}
}

/* @base is the address of the cursor's first byte. */
static uint64_t read_address(KerfCursor *cursor, uint8_t encoding, uint64_t base)
{
	uint64_t here = base + cursor->offset;
	uint64_t value = read_number(cursor, encoding);

	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		return here + value;
	if (encoding & 0xf0)
		cursor->failed = true;
	return value;
}

/* Steps over one entry. @body ends with it, but keeps the section's offsets. */
static bool next_entry(KerfCursor *cursor, KerfCursor *body)
{
	uint64_t length = kerf_cursor_u32(cursor);

	if (length == UINT32_MAX)
		length = kerf_cursor_u64(cursor);
	*body = *cursor;
	if (!length || !kerf_cursor_take(cursor, length))
		return false;
	body->size = cursor->offset;
	return true;
}

static KerfCursor take_augmentation(KerfCursor *body)
{
	uint64_t size = kerf_cursor_uleb(body);
	const void *bytes = kerf_cursor_take(body, size);

	return kerf_cursor(bytes, bytes ? size : 0);
}

static bool read_cie_augmentation(KerfCursor data, const char *letters, Cie *cie)
{
	for (; *letters; letters++) {
		if (*letters == 'R')
			cie->address_encoding = kerf_cursor_uint(&data, 1);
		else if (*letters == 'L')
			cie->lsda_encoding = kerf_cursor_uint(&data, 1);
		else if (*letters == 'P')
			read_number(&data, kerf_cursor_uint(&data, 1));
		else if (*letters == 'S')
			cie->common.is_signal_frame = true;
		else
			break;
	}
	return !data.failed;
}

static Cie read_cie(KerfCursor cursor, size_t offset)
{
	Cie cie = { .offset = offset, .lsda_encoding = DW_EH_PE_omit };
	KerfCursor body;

	cursor.offset = offset;
	if (!next_entry(&cursor, &body) || kerf_cursor_u32(&body) != 0)
		return cie;

	unsigned version = kerf_cursor_uint(&body, 1);
	const char *letters = kerf_cursor_string(&body);

	if (version == 4)
		kerf_cursor_take(&body, 2); /* the sizes of an address and a segment */
	cie.common.code_alignment = kerf_cursor_uleb(&body);
	cie.common.data_alignment = kerf_cursor_sleb(&body);
	/* The column of the return address. */
	if (version == 1)
		kerf_cursor_take(&body, 1);
	else
		kerf_cursor_uleb(&body);

	cie.has_augmentation = *letters == 'z';
	if (*letters && (!cie.has_augmentation ||
			 !read_cie_augmentation(take_augmentation(&body), letters + 1, &cie)))
		return cie;
	cie.common.initial_size = kerf_cursor_left(&body);
	cie.common.initial_instructions = kerf_cursor_take(&body, cie.common.initial_size);
	cie.is_valid = !body.failed;
	return cie;
}

static bool read_fde(KerfCursor body, const Cie *cie, uint64_t base, KerfFde *fde)
{
	*fde = cie->common;
	fde->address = read_address(&body, cie->address_encoding, base);
	fde->size = read_number(&body, cie->address_encoding);
	if (cie->has_augmentation) {
		KerfCursor data = take_augmentation(&body);

		fde->has_landing_pads = cie->lsda_encoding != DW_EH_PE_omit &&
					read_number(&data, cie->lsda_encoding) != 0;
	}
	fde->instructions_size = kerf_cursor_left(&body);
	fde->instructions = kerf_cursor_take(&body, fde->instructions_size);
	return !body.failed;
}

/* Without section headers, .eh_frame_hdr still points to the entries. */
static Section find_through_segment(KerfBinary *binary)
{
	Section section = { 0 };
	GElf_Phdr segment;
	size_t size;

	for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++) {
		if (segment.p_type != PT_GNU_EH_FRAME)
			continue;

		const uint8_t *bytes = kerf_binary_get_bytes(binary, segment.p_vaddr, &size);
		KerfCursor header = kerf_cursor(bytes, size);
		uint8_t encoding = kerf_cursor_u32(&header) >> 8;

		section.address = read_address(&header, encoding, segment.p_vaddr);
		bytes = kerf_binary_get_bytes(binary, section.address, &size);
		if (!header.failed)
			section.bytes = kerf_cursor(bytes, size);
	}
	return section;
}

static Section find_section(KerfBinary *binary)
{
	GElf_Shdr header;
	Elf_Scn *section = kerf_elf_find_section(binary->elf, ".eh_frame", &header);

	if (!section)
		return find_through_segment(binary);
	return (Section){ kerf_elf_read_section(section), header.sh_addr };
}

static GArray *read_fdes(KerfBinary *binary)
{
	GArray *fdes = g_array_new(FALSE, FALSE, sizeof(KerfFde));
	Section section = find_section(binary);
	KerfCursor cursor = section.bytes, body;
	Cie cie = { .offset = SIZE_MAX };
	KerfFde fde;

	while (next_entry(&cursor, &body)) {
		size_t here = body.offset;
		uint32_t cie_distance = kerf_cursor_u32(&body);

		if (!cie_distance || cie_distance > here)
			continue;
		if (cie.offset != here - cie_distance)
			cie = read_cie(section.bytes, here - cie_distance);
		if (cie.is_valid && read_fde(body, &cie, section.address, &fde) && fde.size &&
		    fde.address && kerf_binary_is_code(binary, fde.address) &&
		    fde.size <= binary->info.code_end - fde.address)
			g_array_append_val(fdes, fde);
	}
	g_array_sort(fdes, kerf_compare_by_address);
	return fdes;
}

const KerfFde *kerf_binary_get_fdes(KerfBinary *binary, size_t *count)
{
	if (!binary->fdes)
		binary->fdes = read_fdes(binary);
	*count = binary->fdes->len;
	return (const KerfFde *)binary->fdes->data;
}

const KerfFde *kerf_binary_find_fde(KerfBinary *binary, uint64_t address)
{
	size_t count;

	kerf_binary_get_fdes(binary, &count);

	const KerfFde *fde = kerf_find_last_at(binary->fdes, sizeof(KerfFde), address);

	return fde && address - fde->address < fde->size ? fde : NULL;
}
