#include "binary/dwarf/lines.h"

typedef struct {
	Elf *elf;
	unsigned version, offset_size;
	unsigned instruction_size;
	int8_t line_base;
	unsigned line_range, opcode_base;
	const uint8_t *operand_counts;
	KerfCursor tables, program;
} Header;

/* libdw has already decompressed it in place. */
static KerfCursor read_debug_section(Elf *elf, const char *name)
{
	g_autofree char *old_style = g_strconcat(".z", name + 1, NULL);
	GElf_Shdr header;

	return kerf_elf_read_section(kerf_elf_find_section(elf, name, &header)
					     ?: kerf_elf_find_section(elf, old_style, &header));
}

static KerfCursor take_cursor(KerfCursor *cursor, uint64_t size)
{
	const void *bytes = kerf_cursor_take(cursor, size);

	return bytes ? kerf_cursor(bytes, size) : kerf_cursor("", 0);
}

static bool read_header(KerfUnit *unit, Header *header)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	if (dwarf_formudata(dwarf_attr(&unit->skeleton, DW_AT_stmt_list, &attribute), &offset))
		return false;
	header->elf = dwarf_getelf(dwarf_cu_getdwarf(unit->skeleton.cu));

	KerfCursor section = read_debug_section(header->elf, ".debug_line");

	kerf_cursor_take(&section, offset);

	uint64_t length = kerf_cursor_u32(&section);

	header->offset_size = length == UINT32_MAX ? 8 : 4;
	if (length == UINT32_MAX)
		length = kerf_cursor_u64(&section);

	KerfCursor *program = &header->program, *tables = &header->tables;

	*program = take_cursor(&section, length);
	header->version = kerf_cursor_uint(program, 2);
	if (header->version >= 5)
		kerf_cursor_take(program, 2); /* the sizes of an address and a segment */
	*tables = take_cursor(program, kerf_cursor_uint(program, header->offset_size));
	header->instruction_size = kerf_cursor_uint(tables, 1);
	/* Operations per instruction, and whether rows are statements. */
	kerf_cursor_take(tables, header->version >= 4 ? 2 : 1);
	header->line_base = (int8_t)kerf_cursor_uint(tables, 1);
	header->line_range = kerf_cursor_uint(tables, 1);
	header->opcode_base = kerf_cursor_uint(tables, 1);
	header->operand_counts = kerf_cursor_take(tables, (size_t)header->opcode_base - 1);
	return !tables->failed && header->line_range && header->version >= 2 &&
	       header->version <= 5;
}

char *kerf_path_normalise(const char *path)
{
	GString *normal = g_string_new(*path == '/' ? "/" : "");
	size_t fixed = normal->len; /* the root, or the leading ".." parts */

	for (const char *part = path, *end; *part; part = *end ? end + 1 : end) {
		end = strchrnul(part, '/');

		bool is_parent = end - part == 2 && part[0] == '.' && part[1] == '.';

		if (end == part || (end - part == 1 && *part == '.'))
			continue;
		if (is_parent && (normal->len > fixed || *path == '/')) {
			const char *slash = strrchr(normal->str, '/');

			g_string_truncate(normal,
					  MAX(fixed, slash ? (size_t)(slash - normal->str) : 0));
			continue;
		}
		if (normal->len && normal->str[normal->len - 1] != '/')
			g_string_append_c(normal, '/');
		g_string_append_len(normal, part, end - part);
		if (is_parent)
			fixed = normal->len;
	}
	return g_string_free(normal, FALSE);
}

typedef struct {
	const char *name;
	uint64_t directory;
} Entry;

typedef struct {
	Header header;
	KerfCursor strings, line_strings;
} Tables;

static void read_field(Tables *tables, uint64_t content, uint64_t form, Entry *entry)
{
	KerfCursor *cursor = &tables->header.tables;
	const char *text = NULL;
	uint64_t number = 0;

	switch (form) {
	case DW_FORM_string:
		text = kerf_cursor_string(cursor);
		break;
	case DW_FORM_strp:
	case DW_FORM_line_strp:
		text = kerf_elf_get_string(form == DW_FORM_strp ? tables->strings
								: tables->line_strings,
					   kerf_cursor_uint(cursor, tables->header.offset_size));
		break;
	case DW_FORM_udata:
		number = kerf_cursor_uleb(cursor);
		break;
	case DW_FORM_data1:
		number = kerf_cursor_uint(cursor, 1);
		break;
	case DW_FORM_data2:
		number = kerf_cursor_uint(cursor, 2);
		break;
	case DW_FORM_data4:
		number = kerf_cursor_u32(cursor);
		break;
	case DW_FORM_data8:
		number = kerf_cursor_u64(cursor);
		break;
	case DW_FORM_data16:
		kerf_cursor_take(cursor, 16);
		break;
	case DW_FORM_block:
		kerf_cursor_take(cursor, kerf_cursor_uleb(cursor));
		break;
	default:
		cursor->failed = true;
	}
	if (content == DW_LNCT_path)
		entry->name = text;
	else if (content == DW_LNCT_directory_index)
		entry->directory = number;
}

/* DWARF 5 describes the fields of its entries first. */
static void read_described_entries(Tables *tables, GArray *entries)
{
	KerfCursor *cursor = &tables->header.tables;
	unsigned field_count = kerf_cursor_uint(cursor, 1);
	uint64_t contents[UINT8_MAX], forms[UINT8_MAX];

	for (unsigned i = 0; i < field_count; i++) {
		contents[i] = kerf_cursor_uleb(cursor);
		forms[i] = kerf_cursor_uleb(cursor);
	}
	for (uint64_t left = kerf_cursor_uleb(cursor); left && field_count; left--) {
		Entry entry = { 0 };

		for (unsigned i = 0; i < field_count; i++)
			read_field(tables, contents[i], forms[i], &entry);
		if (cursor->failed)
			break;
		g_array_append_val(entries, entry);
	}
}

/* Before DWARF 5, entries count from 1 and end at an empty name. */
static void read_listed_entries(KerfCursor *cursor, bool are_files, GArray *entries)
{
	Entry entry = { 0 };

	g_array_append_val(entries, entry);
	while (*(entry.name = kerf_cursor_string(cursor))) {
		if (are_files) {
			entry.directory = kerf_cursor_uleb(cursor);
			kerf_cursor_uleb(cursor); /* its time */
			kerf_cursor_uleb(cursor); /* its size */
		}
		g_array_append_val(entries, entry);
	}
}

static const char *make_path(KerfBinary *binary, const char *home, const GArray *directories,
			     const Entry *file)
{
	const char *directory = file->directory < directories->len
					? g_array_index(directories, Entry, file->directory).name
					: NULL;

	if (!file->name)
		return NULL;
	if (*file->name == '/' || !directory)
		directory = "";
	/* Directory 0 is the unit's own, and the others are relative to it. */
	if (*file->name == '/' || *directory == '/' || !home ||
	    (*home != '/' && (*directory || file->directory)))
		home = "";

	g_autofree char *joined = g_build_filename(home, directory, file->name, NULL);
	g_autofree char *path = kerf_path_normalise(joined);

	return kerf_binary_intern(binary, path);
}

size_t kerf_lines_count_files(KerfBinary *binary, KerfUnit *unit)
{
	Tables tables;

	if (unit->files)
		return unit->files->len;
	unit->files = g_ptr_array_new();
	if (!read_header(unit, &tables.header))
		return 0;

	g_autoptr(GArray) directories = g_array_new(FALSE, FALSE, sizeof(Entry));
	g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(Entry));
	const char *home = kerf_die_get_string(&unit->skeleton, DW_AT_comp_dir);

	if (tables.header.version >= 5) {
		tables.strings = read_debug_section(tables.header.elf, ".debug_str");
		tables.line_strings = read_debug_section(tables.header.elf, ".debug_line_str");
		read_described_entries(&tables, directories);
		read_described_entries(&tables, files);
	} else {
		read_listed_entries(&tables.header.tables, false, directories);
		read_listed_entries(&tables.header.tables, true, files);
	}
	for (size_t i = 0; i < files->len; i++) {
		const Entry *file = &g_array_index(files, Entry, i);

		g_ptr_array_add(unit->files, (char *)make_path(binary, home, directories, file));
	}
	return unit->files->len;
}

const char *kerf_lines_get_file(KerfBinary *binary, KerfUnit *unit, uint64_t file)
{
	return file < kerf_lines_count_files(binary, unit) ? unit->files->pdata[file] : NULL;
}

const char *kerf_lines_get_attribute_file(KerfBinary *binary, Dwarf_Attribute *attribute)
{
	KerfUnit *unit = attribute ? kerf_unit_get(binary, attribute->cu) : NULL;
	Dwarf_Word file;

	if (!unit || dwarf_formudata(attribute, &file) != 0)
		return NULL;
	return kerf_lines_get_file(binary, unit, file);
}

typedef struct {
	KerfBinary *binary;
	KerfLineVisitor visit;
	void *data;
	KerfLineRow now, open; /* the registers, and the row whose end is not yet known */
	bool in_sequence, is_live;
} Machine;

static const KerfLineRow first_row = { .file = 1, .line = 1 };

static void add_row(Machine *machine)
{
	machine->open.end = machine->now.start;
	if (!machine->in_sequence)
		machine->is_live = kerf_dwarf_is_live(machine->binary, machine->now.start);
	else if (machine->is_live && machine->open.start <= machine->open.end)
		machine->visit(&machine->open, machine->data);
	machine->in_sequence = true;
	machine->open = machine->now;
}

static void run_extended(Machine *machine, KerfCursor operation)
{
	unsigned opcode = kerf_cursor_uint(&operation, 1);

	if (opcode == DW_LNE_set_address) {
		machine->now.start = kerf_cursor_u64(&operation);
	} else if (opcode == DW_LNE_end_sequence) {
		/* An empty row here would seem to belong to the next function. */
		if (machine->open.start < machine->now.start)
			add_row(machine);
		machine->in_sequence = false;
		machine->now = first_row;
	}
}

static void run_standard(Machine *machine, Header *header, unsigned opcode)
{
	KerfCursor *program = &header->program;
	KerfLineRow *now = &machine->now;

	switch (opcode) {
	case DW_LNS_copy:
		add_row(machine);
		break;
	case DW_LNS_advance_pc:
		now->start += kerf_cursor_uleb(program) * header->instruction_size;
		break;
	case DW_LNS_advance_line:
		now->line += (unsigned)kerf_cursor_sleb(program);
		break;
	case DW_LNS_set_file:
		now->file = kerf_cursor_uleb(program);
		break;
	case DW_LNS_const_add_pc:
		now->start += (UINT8_MAX - header->opcode_base) / header->line_range *
			      header->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		now->start += kerf_cursor_uint(program, 2);
		break;
	default:
		for (unsigned i = 0; i < header->operand_counts[opcode - 1]; i++)
			kerf_cursor_uleb(program);
	}
}

void kerf_lines_visit(KerfBinary *binary, KerfUnit *unit, KerfLineVisitor visit, void *data)
{
	Machine machine = { .binary = binary, .visit = visit, .data = data, .now = first_row };
	Header header;

	if (!read_header(unit, &header))
		return;
	while (kerf_cursor_left(&header.program)) {
		unsigned opcode = kerf_cursor_uint(&header.program, 1);

		if (opcode >= header.opcode_base) {
			unsigned step = opcode - header.opcode_base;

			machine.now.start += step / header.line_range * header.instruction_size;
			machine.now.line += header.line_base + step % header.line_range;
			add_row(&machine);
		} else if (opcode) {
			run_standard(&machine, &header, opcode);
		} else {
			run_extended(&machine, take_cursor(&header.program,
							   kerf_cursor_uleb(&header.program)));
		}
	}
}
