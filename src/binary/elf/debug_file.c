#include "binary/elf/debug_file.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <stdlib.h>

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

typedef struct {
	KerfBinary *binary;
	const char *build_id;
	bool has_checksum;
	GElf_Word checksum;

	Elf *found;
	const char *found_path;
	const char *mismatched_path;
} Search;

/* The CRC-32 of .gnu_debuglink. */
static uint32_t checksum_file(Elf *elf)
{
	uint32_t table[256], crc = UINT32_MAX;
	size_t size = 0;
	const uint8_t *bytes = (const uint8_t *)elf_rawfile(elf, &size);

	for (uint32_t i = 0; i < G_N_ELEMENTS(table); i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = (table[i] >> 1) ^ (table[i] & 1 ? 0xedb88320 : 0);
	}
	for (size_t i = 0; i < size; i++)
		crc = (crc >> 8) ^ table[(crc ^ bytes[i]) & 0xff];
	return ~crc;
}

static bool is_same_build(const Search *search, Elf *elf)
{
	g_autofree char *build_id = kerf_elf_read_build_id(elf);

	if (search->build_id)
		return g_strcmp0(build_id, search->build_id) == 0;
	return search->has_checksum && checksum_file(elf) == search->checksum;
}

static bool has_debug_content(Elf *elf)
{
	GElf_Shdr header;

	return kerf_elf_find_section_of_type(elf, SHT_SYMTAB, &header) ||
	       kerf_elf_find_section(elf, ".debug_info", &header) ||
	       kerf_elf_find_section(elf, ".debug_str", &header);
}

static void consider(Search *search, Elf *candidate, const char *path)
{
	g_autoptr(Elf) elf = candidate;

	if (!elf || !has_debug_content(elf))
		return;
	path = g_string_chunk_insert(search->binary->strings, path);
	if (is_same_build(search, elf)) {
		search->found = g_steal_pointer(&elf);
		search->found_path = path;
	} else {
		search->mismatched_path = path;
	}
}

static G_GNUC_PRINTF(2, 3) void try_path(Search *search, const char *format, ...)
{
	va_list arguments;

	if (search->found)
		return;
	va_start(arguments, format);
	g_autofree char *path = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	g_autofree char *real_path = realpath(path, NULL);

	if (real_path && strcmp(real_path, search->binary->real_path) != 0)
		consider(search, kerf_elf_open(real_path, NULL), real_path);
}

static void try_build_id(Search *search, const char *dir)
{
	if (search->build_id)
		try_path(search, "%s/.build-id/%.2s/%s.debug", dir, search->build_id,
			 search->build_id + 2);
}

/* The client brings in curl and TLS, so it is loaded only when a server is set and needed. */
static void try_debuginfod(Search *search)
{
	const char *urls = g_getenv("DEBUGINFOD_URLS");

	if (search->found || !search->build_id || !urls || !*urls)
		return;

	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);

	if (!library)
		return;

	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	int (*find)(void *, const char *, int, char **) =
		dlsym(library, "debuginfod_find_debuginfo");
	void (*end)(void *) = dlsym(library, "debuginfod_end");
	void *client = begin && find && end ? begin() : NULL;
	g_autofree char *path = NULL;

	if (!client)
		return;

	int fd = find(client, search->build_id, 0, &path);

	if (fd >= 0)
		consider(search, kerf_elf_open_fd(fd, path, NULL), path);
	end(client);
}

static void search_debug_file(Search *search)
{
	KerfBinary *binary = search->binary;
	const char *link = dwelf_elf_gnu_debuglink(binary->elf, &search->checksum);
	g_autofree char *home = g_path_get_dirname(binary->real_path);
	g_autofree char *file_name = g_path_get_basename(binary->real_path);
	const char *names[] = { file_name, binary->info.name, link };

	search->has_checksum = link != NULL;
	for (char **dir = binary->debug_dirs; dir && *dir; dir++) {
		try_build_id(search, *dir);
		for (size_t i = 0; i < G_N_ELEMENTS(names) && names[i]; i++) {
			try_path(search, "%s/%s.debug", *dir, names[i]);
			try_path(search, "%s/%s", *dir, names[i]);
			try_path(search, "%s%s/%s.debug", *dir, home, names[i]);
			try_path(search, "%s%s/%s", *dir, home, names[i]);
		}
	}
	try_build_id(search, SYSTEM_DEBUG_DIR);
	if (link) {
		try_path(search, "%s/%s", home, link);
		try_path(search, "%s/.debug/%s", home, link);
		try_path(search, SYSTEM_DEBUG_DIR "%s/%s", home, link);
	}
	try_path(search, "%s.debug", binary->real_path);
	try_debuginfod(search);
}

Elf *kerf_debug_file_get(KerfBinary *binary)
{
	Search search = { .binary = binary, .build_id = binary->info.build_id };

	if (!binary->debug_searched) {
		binary->debug_searched = true;
		search_debug_file(&search);
		binary->debug_elf = search.found;
		binary->debug_path = search.found_path;
		binary->mismatched_debug_path = search.found ? NULL : search.mismatched_path;
	}
	return binary->debug_elf;
}

Elf *kerf_debug_file_open_shared(KerfBinary *binary, const char *user_path, const char *name,
				 const char *build_id)
{
	Search search = { .binary = binary, .build_id = build_id };
	g_autofree char *home = g_path_get_dirname(user_path);
	g_autofree char *file_name = g_path_get_basename(name);

	try_path(&search, "%s/%s", g_path_is_absolute(name) ? "" : home, name);
	for (char **dir = binary->debug_dirs; dir && *dir; dir++) {
		try_build_id(&search, *dir);
		try_path(&search, "%s/%s", *dir, file_name);
		if (g_str_has_prefix(name, SYSTEM_DEBUG_DIR "/"))
			try_path(&search, "%s%s", *dir, name + strlen(SYSTEM_DEBUG_DIR));
	}
	try_build_id(&search, SYSTEM_DEBUG_DIR);
	try_debuginfod(&search);
	return search.found;
}
