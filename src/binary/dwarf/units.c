#include "binary/dwarf/units.h"

#include <elfutils/libdwelf.h>

#include "binary/dwarf/scopes.h"
#include "binary/elf/debug_file.h"

#define MAX_CHAIN 16

typedef struct {
	uint64_t start, end;
	KerfUnit *unit;
} Range;

static void unit_free(void *data)
{
	KerfUnit *unit = data;

	g_clear_pointer(&unit->files, g_ptr_array_unref);
	kerf_survey_free(unit->survey);
	g_free(unit);
}

static bool has_entries(Elf *elf)
{
	GElf_Shdr header;

	return kerf_elf_find_section(elf, ".debug_info", &header) ||
	       kerf_elf_find_section(elf, ".zdebug_info", &header);
}

/* libdw would look by itself, but neither in the user's directories nor at the build id. */
static bool attach_shared_file(KerfBinary *binary, KerfDwarf *dwarf, const char *path)
{
	const char *name;
	const void *id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf->dwarf, &name, &id);

	if (size <= 0)
		return size == 0;

	g_autofree char *build_id = kerf_elf_format_build_id(id, size);

	dwarf->shared_elf = kerf_debug_file_open_shared(binary, path, name, build_id);
	if (dwarf->shared_elf)
		dwarf->shared = dwarf_begin_elf(dwarf->shared_elf, DWARF_C_READ, NULL);
	if (dwarf->shared)
		dwarf_setalt(dwarf->dwarf, dwarf->shared);
	return dwarf->shared;
}

/* libdw trusts that a string section ends with a NUL. */
static bool has_sound_strings(Dwarf *dwarf)
{
	static const char *const names[] = { ".debug_str", ".debug_line_str" };
	GElf_Shdr header;

	for (size_t i = 0; dwarf && i < G_N_ELEMENTS(names); i++) {
		KerfCursor strings = kerf_elf_read_section(
			kerf_elf_find_section(dwarf_getelf(dwarf), names[i], &header));

		if (strings.size && strings.data[strings.size - 1])
			return false;
	}
	return true;
}

static KerfDwarf *dwarf_open(KerfBinary *binary)
{
	Elf *elf = has_entries(binary->elf) ? binary->elf : kerf_debug_file_get(binary);
	Dwarf *handle = elf && has_entries(elf) ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;

	if (!handle)
		return NULL;

	KerfDwarf *dwarf = g_new0(KerfDwarf, 1);

	dwarf->dwarf = handle;
	dwarf->units = g_ptr_array_new_with_free_func(unit_free);
	dwarf->units_by_cu = g_hash_table_new(NULL, NULL);
	if (!attach_shared_file(binary, dwarf,
				elf == binary->elf ? binary->real_path : binary->debug_path) ||
	    !has_sound_strings(dwarf->dwarf) || !has_sound_strings(dwarf->shared))
		g_clear_pointer(&dwarf, kerf_dwarf_free);
	return dwarf;
}

KerfDwarf *kerf_dwarf_get(KerfBinary *binary)
{
	if (!binary->dwarf_searched) {
		binary->dwarf_searched = true;
		binary->dwarf = dwarf_open(binary);
	}
	return binary->dwarf;
}

void kerf_dwarf_free(KerfDwarf *dwarf)
{
	if (!dwarf)
		return;
	g_clear_pointer(&dwarf->aliases, g_hash_table_unref);
	g_clear_pointer(&dwarf->origins, g_hash_table_unref);
	g_clear_pointer(&dwarf->ranges, g_array_unref);
	g_hash_table_unref(dwarf->units_by_cu);
	g_ptr_array_unref(dwarf->units);
	dwarf_end(dwarf->dwarf);
	dwarf_end(dwarf->shared);
	elf_end(dwarf->shared_elf);
	g_free(dwarf);
}

KerfUnit *kerf_unit_get(KerfBinary *binary, Dwarf_CU *cu)
{
	KerfDwarf *dwarf = binary->dwarf;
	KerfUnit *unit = g_hash_table_lookup(dwarf->units_by_cu, cu);
	Dwarf_Die die;

	if (unit || dwarf_cu_info(cu, NULL, NULL, &die, NULL, NULL, NULL, NULL) != 0)
		return unit;
	unit = g_new0(KerfUnit, 1);
	unit->skeleton = unit->root = die;
	g_ptr_array_add(dwarf->units, unit);
	g_hash_table_insert(dwarf->units_by_cu, cu, unit);
	return unit;
}

Dwarf_Die *kerf_unit_get_root(KerfBinary *binary, KerfUnit *unit)
{
	Dwarf_Die split;
	uint8_t type;

	if (unit->has_root)
		return &unit->root;
	unit->has_root = true;
	/* Asking for the split unit is what opens its .dwo file. */
	if (dwarf_cu_info(unit->skeleton.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
	    type == DW_UT_skeleton && split.cu) {
		unit->root = split;
		g_hash_table_insert(binary->dwarf->units_by_cu, split.cu, unit);
	}
	return &unit->root;
}

/* Several units claim a function that each of them emitted. The first keeps it. */
static void remove_overlaps(GArray *ranges)
{
	uint64_t covered_to = 0;
	size_t kept = 0;

	for (size_t i = 0; i < ranges->len; i++) {
		Range range = g_array_index(ranges, Range, i);

		if (range.end <= covered_to)
			continue;
		range.start = MAX(range.start, covered_to);
		covered_to = range.end;
		g_array_index(ranges, Range, kept++) = range;
	}
	g_array_set_size(ranges, kept);
}

/* From the units themselves, since clang writes no .debug_aranges. */
static const GArray *get_ranges(KerfBinary *binary)
{
	KerfDwarf *dwarf = kerf_dwarf_get(binary);
	Dwarf_CU *cu = NULL;
	Dwarf_Die die;

	if (!dwarf || dwarf->ranges)
		return dwarf ? dwarf->ranges : NULL;
	dwarf->ranges = g_array_new(FALSE, FALSE, sizeof(Range));
	while (dwarf_get_units(dwarf->dwarf, cu, &cu, NULL, NULL, &die, NULL) == 0) {
		Range range;
		Dwarf_Addr base;
		ptrdiff_t next = 0;

		while (die.cu &&
		       (next = dwarf_ranges(&die, next, &base, &range.start, &range.end)) > 0) {
			if (range.start < range.end && kerf_dwarf_is_live(binary, range.start) &&
			    (range.unit = kerf_unit_get(binary, cu)))
				g_array_append_val(dwarf->ranges, range);
		}
	}
	g_array_sort(dwarf->ranges, kerf_compare_by_address);
	remove_overlaps(dwarf->ranges);
	return dwarf->ranges;
}

KerfUnit *kerf_unit_find(KerfBinary *binary, uint64_t address)
{
	const GArray *ranges = get_ranges(binary);
	const Range *range = ranges ? kerf_find_last_at(ranges, sizeof(Range), address) : NULL;

	return range && address < range->end ? range->unit : NULL;
}

GPtrArray *kerf_unit_list(KerfBinary *binary)
{
	const GArray *ranges = get_ranges(binary);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	GPtrArray *units = g_ptr_array_new();

	for (size_t i = 0; ranges && i < ranges->len; i++) {
		KerfUnit *unit = g_array_index(ranges, Range, i).unit;

		if (g_hash_table_add(seen, unit))
			g_ptr_array_add(units, unit);
	}
	return units;
}

const char *kerf_die_get_string(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute value;

	return dwarf_formstring(dwarf_attr_integrate(die, attribute, &value));
}

uint64_t kerf_die_get_number(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute value;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), &number) ? 0 : number;
}

bool kerf_die_get_flag(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute value;
	bool flag;

	return dwarf_formflag(dwarf_attr_integrate(die, attribute, &value), &flag) == 0 && flag;
}

Dwarf_Die kerf_die_follow(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Die last = *die, next;
	Dwarf_Attribute value;

	for (int i = 0; i < MAX_CHAIN; i++) {
		if (!dwarf_formref_die(dwarf_attr(&last, attribute, &value), &next))
			break;
		last = next;
	}
	return last;
}

static int find_unit_language(Dwarf_Die *die)
{
	Dwarf_Die root;

	return dwarf_diecu(die, &root, NULL, NULL) ? dwarf_srclang(&root) : -1;
}

KerfLanguage kerf_die_get_language(Dwarf_Die *die)
{
	Dwarf_Die origin = kerf_die_follow(die, DW_AT_abstract_origin);
	int language = find_unit_language(&origin);

	/* The partial units of dwz name no language. */
	switch (language > 0 ? language : find_unit_language(die)) {
	case DW_LANG_C:
	case DW_LANG_C89:
	case DW_LANG_C99:
	case DW_LANG_C11:
		return KERF_LANGUAGE_C;
	case DW_LANG_Fortran77:
	case DW_LANG_Fortran90:
	case DW_LANG_Fortran95:
	case DW_LANG_Fortran03:
	case DW_LANG_Fortran08:
		return KERF_LANGUAGE_FORTRAN;
	case DW_LANG_Rust:
		return KERF_LANGUAGE_RUST;
	case DW_LANG_Mips_Assembler:
		return KERF_LANGUAGE_ASSEMBLY;
	default:
		return KERF_LANGUAGE_OTHER;
	}
}
