#include "binary/binary.h"

#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/error.h"
#include "binary/dwarf/units.h"
#include "binary/private.h"

#define VDSO_NAME "linux-vdso.so.1"

const char *kerf_binary_intern(KerfBinary *binary, const char *text)
{
	g_autofree char *valid =
		g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);

	return g_string_chunk_insert_const(binary->strings, valid ?: text);
}

const uint8_t *kerf_binary_get_bytes(const KerfBinary *binary, uint64_t address, size_t *size)
{
	const uint8_t *file = (const uint8_t *)elf_rawfile(binary->elf, NULL);

	for (unsigned i = 0; i < binary->segments->len; i++) {
		const GElf_Phdr *segment = &g_array_index(binary->segments, GElf_Phdr, i);
		uint64_t offset = address - segment->p_vaddr;

		if (offset < segment->p_filesz) {
			*size = segment->p_filesz - offset;
			return file + segment->p_offset + offset;
		}
	}
	*size = 0;
	return NULL;
}

bool kerf_binary_find_dynamic(const KerfBinary *binary, int64_t tag, uint64_t *value)
{
	size_t size;
	const uint8_t *bytes = kerf_binary_get_bytes(binary, binary->info.dynamic, &size);
	KerfCursor cursor = kerf_cursor(bytes, size);

	while (binary->info.dynamic) {
		int64_t found = kerf_cursor_u64(&cursor);

		*value = kerf_cursor_u64(&cursor);
		if (cursor.failed || found == DT_NULL)
			break;
		if (found == tag)
			return true;
	}
	return false;
}

bool kerf_binary_needs(const KerfBinary *binary, const char *prefix)
{
	size_t size, strings_size = 0;
	const uint8_t *bytes = kerf_binary_get_bytes(binary, binary->info.dynamic, &size),
		      *strings = NULL;
	KerfCursor cursor = kerf_cursor(bytes, size);
	uint64_t value;

	if (kerf_binary_find_dynamic(binary, DT_STRTAB, &value))
		strings = kerf_binary_get_bytes(binary, value, &strings_size);
	for (uint64_t tag; strings && (tag = kerf_cursor_u64(&cursor)) != DT_NULL;) {
		const char *name = kerf_elf_get_string(kerf_cursor(strings, strings_size),
						       kerf_cursor_u64(&cursor));

		if (tag == DT_NEEDED && name && g_str_has_prefix(name, prefix))
			return true;
	}
	return false;
}

static void add_segment(KerfBinary *binary, GElf_Phdr segment, size_t file_size)
{
	KerfBinaryInfo *info = &binary->info;
	uint64_t end = segment.p_vaddr + segment.p_memsz;

	if (end <= segment.p_vaddr || end > INT64_MAX)
		return;
	segment.p_filesz = MIN(segment.p_filesz, segment.p_memsz);
	segment.p_filesz = MIN(segment.p_filesz, file_size - MIN(segment.p_offset, file_size));
	g_array_append_val(binary->segments, segment);

	info->start = info->end ? MIN(info->start, segment.p_vaddr) : segment.p_vaddr;
	info->end = MAX(info->end, end);
	if (segment.p_flags & PF_X) {
		info->code_start =
			info->code_end ? MIN(info->code_start, segment.p_vaddr) : segment.p_vaddr;
		info->code_end = MAX(info->code_end, end);
	}
}

static bool read_segments(KerfBinary *binary, GError **error)
{
	size_t count = 0, file_size = 0;
	GElf_Ehdr header;
	GElf_Phdr segment;

	if (!gelf_getehdr(binary->elf, &header) ||
	    (header.e_type != ET_EXEC && header.e_type != ET_DYN))
		return kerf_fail(error,
				 "cannot read %s" KERF_CAUSE
				 "it is neither a program nor a shared library" KERF_FIX
				 "link it first",
				 binary->info.path);
	binary->info.entry = header.e_entry;

	elf_rawfile(binary->elf, &file_size);
	elf_getphdrnum(binary->elf, &count);
	for (size_t i = 0; i < count && gelf_getphdr(binary->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD)
			add_segment(binary, segment, file_size);
		else if (segment.p_type == PT_DYNAMIC)
			binary->info.dynamic = segment.p_vaddr;
		else if (segment.p_type == PT_INTERP)
			binary->info.has_interpreter = true;
	}
	if (!binary->segments->len)
		return kerf_fail(
			error,
			"cannot read %s" KERF_CAUSE
			"it has no loadable segment, so it is cut short or damaged" KERF_FIX
			"build or copy it again",
			binary->info.path);
	return true;
}

static const char *find_soname(const KerfBinary *binary)
{
	uint64_t strings, offset;
	size_t size;

	if (!kerf_binary_find_dynamic(binary, DT_STRTAB, &strings) ||
	    !kerf_binary_find_dynamic(binary, DT_SONAME, &offset))
		return NULL;

	const uint8_t *bytes = kerf_binary_get_bytes(binary, strings, &size);
	const char *soname = kerf_elf_get_string(kerf_cursor(bytes, size), offset);

	return soname && *soname ? soname : NULL;
}

static bool read_info(KerfBinary *binary, GError **error)
{
	KerfBinaryInfo *info = &binary->info;
	GElf_Shdr section;
	uint64_t value;

	if (!read_segments(binary, error))
		return false;

	g_autofree char *name =
		g_path_get_basename(find_soname(binary) ?: binary->run_as ?: info->path);
	g_autofree char *build_id = kerf_elf_read_build_id(binary->elf);

	info->name = kerf_binary_intern(binary, name);
	info->build_id = build_id ? kerf_binary_intern(binary, build_id) : NULL;
	info->is_go = kerf_elf_find_section(binary->elf, ".go.buildinfo", &section) ||
		      kerf_elf_find_section(binary->elf, ".note.go.buildid", &section) ||
		      kerf_elf_find_section(binary->elf, ".gopclntab", &section);
	info->has_text_relocations =
		kerf_binary_find_dynamic(binary, DT_TEXTREL, &value) ||
		(kerf_binary_find_dynamic(binary, DT_FLAGS, &value) && (value & DF_TEXTREL));
	return true;
}

static KerfBinary *binary_new(const char *path)
{
	KerfBinary *binary = g_new0(KerfBinary, 1);

	binary->strings = g_string_chunk_new(16384);
	binary->segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
	binary->info.path = g_string_chunk_insert(binary->strings, path);
	binary->real_path = binary->info.path;
	return binary;
}

KerfBinary *kerf_binary_open(const char *path, const char *run_as, const char *const *debug_dirs,
			     GError **error)
{
	g_autoptr(KerfBinary) binary = binary_new(path);
	g_autofree char *real_path = realpath(path, NULL);

	if (real_path)
		binary->real_path = g_string_chunk_insert(binary->strings, real_path);
	if (run_as && *run_as)
		binary->run_as = g_string_chunk_insert(binary->strings, run_as);
	binary->debug_dirs = g_strdupv((char **)debug_dirs);
	binary->elf = kerf_elf_open(path, error);
	if (!binary->elf || !read_info(binary, error))
		return NULL;
	return g_steal_pointer(&binary);
}

KerfBinary *kerf_binary_open_vdso(GError **error)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	g_autoptr(KerfBinary) binary = binary_new(VDSO_NAME);

	if (!header) {
		g_set_error(error, KERF_ERROR, KERF_ERROR_FAILED,
			    "cannot read the vdso" KERF_CAUSE "the kernel maps none");
		return NULL;
	}

	/* The kernel maps the whole file, and the section headers come last. */
	size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);

	elf_version(EV_CURRENT);
	binary->image = g_memdup2(header, size);
	binary->elf = elf_memory(binary->image, size);
	if (!read_info(binary, error))
		return NULL;
	binary->info.name = VDSO_NAME;
	return g_steal_pointer(&binary);
}

void kerf_binary_free(KerfBinary *binary)
{
	if (!binary)
		return;
	kerf_dwarf_free(binary->dwarf);
	g_free(binary->names);
	g_clear_pointer(&binary->functions, g_array_unref);
	g_clear_pointer(&binary->symbols, g_array_unref);
	g_clear_pointer(&binary->probes, g_array_unref);
	g_clear_pointer(&binary->fdes, g_array_unref);
	g_array_unref(binary->segments);
	g_string_chunk_free(binary->strings);
	g_strfreev(binary->debug_dirs);
	elf_end(binary->debug_elf);
	elf_end(binary->elf);
	g_free(binary->image);
	g_free(binary);
}

const KerfBinaryInfo *kerf_binary_get_info(const KerfBinary *binary)
{
	return &binary->info;
}

Elf *kerf_binary_get_elf(const KerfBinary *binary)
{
	return binary->elf;
}

uint64_t kerf_binary_find_code(const KerfBinary *binary, uint64_t address)
{
	uint64_t first = UINT64_MAX;

	for (guint i = 0; i < binary->segments->len; i++) {
		const GElf_Phdr *segment = &g_array_index(binary->segments, GElf_Phdr, i);

		if (segment->p_flags & PF_X && segment->p_vaddr >= address)
			first = MIN(first, segment->p_vaddr);
	}
	return first;
}

bool kerf_binary_find_bias(const KerfBinary *binary, uint64_t mapped_at, uint64_t offset,
			   uint64_t *bias)
{
	uint64_t page_mask = ~((uint64_t)getpagesize() - 1);

	/* lld lets segments share a page of the file, so only the executable ones may answer. */
	for (unsigned i = 0; i < binary->segments->len; i++) {
		const GElf_Phdr *segment = &g_array_index(binary->segments, GElf_Phdr, i);

		if ((segment->p_flags & PF_X) && offset >= (segment->p_offset & page_mask) &&
		    offset < segment->p_offset + segment->p_filesz) {
			*bias = mapped_at - (segment->p_vaddr + offset - segment->p_offset);
			return true;
		}
	}
	return false;
}
