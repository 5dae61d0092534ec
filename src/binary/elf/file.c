#include "binary/elf/file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "binary/abi.h"

/* Files up to this size are copied, so that even overwriting them in place does no harm. */
#define COPY_LIMIT (3 << 20)

static Elf *refuse(const char *path, const char *cause, GError **error)
{
	g_set_error(error, KERF_ERROR, KERF_ERROR_FAILED,
		    "cannot read %s" KERF_CAUSE "%s" KERF_FIX
		    "name a 64-bit ELF program or library that you can read",
		    path, cause);
	return NULL;
}

static Elf *load(int fd, const char *path, GError **error)
{
	g_autoptr(Elf) elf = NULL;
	struct stat status;
	GElf_Ehdr header;

	if (fstat(fd, &status) < 0)
		return refuse(path, g_strerror(errno), error);
	if (!S_ISREG(status.st_mode))
		return refuse(path, "it is not a regular file", error);

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, status.st_size <= COPY_LIMIT ? ELF_C_READ : ELF_C_READ_MMAP, NULL);
	if (!elf)
		return refuse(path, "it is not a valid ELF file", error);
	if (elf_kind(elf) != ELF_K_ELF)
		return refuse(path, "it is not an ELF file", error);
	if (elf_cntl(elf, ELF_C_FDREAD) < 0 || !gelf_getehdr(elf, &header))
		return refuse(path, elf_errmsg(-1), error);
	if (!kerf_abi_is_native(&header))
		return refuse(path, "it is not built for 64-bit " KERF_ABI_NAME, error);
	return g_steal_pointer(&elf);
}

Elf *kerf_elf_open_fd(int fd, const char *path, GError **error)
{
	Elf *elf = load(fd, path, error);

	close(fd);
	return elf;
}

Elf *kerf_elf_open(const char *path, GError **error)
{
	struct stat status;

	/* Merely opening a device can have effects. */
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return refuse(path, "it is not a regular file", error);

	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0)
		return refuse(path, g_strerror(errno), error);
	return kerf_elf_open_fd(fd, path, error);
}

Elf_Scn *kerf_elf_find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names) < 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    g_strcmp0(elf_strptr(elf, names, header->sh_name), name) == 0)
			return section;
	}
	return NULL;
}

Elf_Scn *kerf_elf_find_section_of_type(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	}
	return NULL;
}

KerfCursor kerf_elf_read_section(Elf_Scn *section)
{
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

	return data && data->d_buf ? kerf_cursor(data->d_buf, data->d_size) : kerf_cursor("", 0);
}

const char *kerf_elf_get_string(KerfCursor table, uint64_t offset)
{
	if (offset >= table.size)
		return NULL;
	if (table.data[table.size - 1] && !memchr(table.data + offset, 0, table.size - offset))
		return NULL;
	return (const char *)table.data + offset;
}

char *kerf_elf_format_build_id(const void *bytes, size_t size)
{
	GString *hex = g_string_new(NULL);

	for (size_t i = 0; i < size; i++)
		g_string_append_printf(hex, "%02x", ((const uint8_t *)bytes)[i]);
	return g_string_free(hex, FALSE);
}

char *kerf_elf_read_build_id(Elf *elf)
{
	const void *bytes;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

	return size > 0 ? kerf_elf_format_build_id(bytes, size) : NULL;
}
