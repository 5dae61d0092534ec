/* Opening untrusted ELF files, and finding things in them. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>

#include "base/cursor.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/* Opens a regular ELF file of this machine's kind. The result holds no descriptor. */
Elf *kerf_elf_open(const char *path, GError **error);
/* The same for an open file, which is closed. */
Elf *kerf_elf_open_fd(int fd, const char *path, GError **error);

/* The first section called @name that has contents in the file, or NULL. */
Elf_Scn *kerf_elf_find_section(Elf *elf, const char *name, GElf_Shdr *header);
Elf_Scn *kerf_elf_find_section_of_type(Elf *elf, GElf_Word type, GElf_Shdr *header);
/* A cursor over @section, which is empty if that is NULL or damaged. */
KerfCursor kerf_elf_read_section(Elf_Scn *section);

/* The string at @offset of a string table, or NULL. */
const char *kerf_elf_get_string(KerfCursor table, uint64_t offset);

/* In hex, or NULL. The caller frees it. */
char *kerf_elf_read_build_id(Elf *elf);
char *kerf_elf_format_build_id(const void *bytes, size_t size);
