#include "target/run/program.h"

#include <errno.h>
#include <gelf.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "arch/cpu.h"
#include "base/error.h"
#include "base/file.h"

#define MAX_SCRIPT_DEPTH 4
#define SHEBANG_BYTES 256

static char *refuse_path(const char *path, GError **error)
{
	if (g_file_test(path, G_FILE_TEST_IS_DIR))
		g_set_error(error, KERF_ERROR, KERF_ERROR_PROGRAM_NOT_RUNNABLE,
			    "cannot run %s: it is a directory" KERF_FIX "name a program in it",
			    path);
	else if (access(path, X_OK) < 0 && (errno == ENOENT || errno == ENOTDIR))
		g_set_error(error, KERF_ERROR, KERF_ERROR_PROGRAM_MISSING,
			    "cannot run %s: no such file" KERF_FIX
			    "check the path, or build it first",
			    path);
	else
		g_set_error(error, KERF_ERROR, KERF_ERROR_PROGRAM_NOT_RUNNABLE,
			    "cannot run %s: it is not executable for you" KERF_FIX "chmod +x %s",
			    path, path);
	return NULL;
}

/* Learning this from exec would be too late: an earlier recording has made way by then. */
static bool check_runnable(const char *path, GError **error)
{
	KerfProgramKind kind = kerf_program_classify(path);

	if (kind != KERF_PROGRAM_BROKEN && kind != KERF_PROGRAM_ORPHANED)
		return true;
	g_set_error(error, KERF_ERROR,
		    kind == KERF_PROGRAM_BROKEN ? KERF_ERROR_PROGRAM_NOT_RUNNABLE
						: KERF_ERROR_PROGRAM_MISSING,
		    "cannot run %s" KERF_CAUSE "it is %s" KERF_FIX "%s", path,
		    kerf_program_describe(kind),
		    kind == KERF_PROGRAM_BROKEN
			    ? "build or copy it again"
			    : "check its #! line, which must not end in CRLF, or its ELF loader");
	return false;
}

char *kerf_program_find(const char *name, GError **error)
{
	g_autofree char *found = g_find_program_in_path(name);

	if (found)
		return check_runnable(found, error) ? g_strdup(strchr(name, '/') ? name : found)
						    : NULL;
	if (strchr(name, '/'))
		return refuse_path(name, error);
	if (g_file_test(name, G_FILE_TEST_IS_REGULAR))
		g_set_error(error, KERF_ERROR, KERF_ERROR_PROGRAM_MISSING,
			    "cannot run %s: not found in PATH" KERF_FIX
			    "for the file in this directory, write ./%s",
			    name, name);
	else
		g_set_error(error, KERF_ERROR, KERF_ERROR_PROGRAM_MISSING,
			    "cannot run %s: not found in PATH" KERF_FIX
			    "check the name, or give the program's path",
			    name);
	return NULL;
}

static bool gains_privileges(const char *path)
{
	struct statvfs mount;
	struct stat status;

	if (stat(path, &status) < 0 || prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ||
	    (statvfs(path, &mount) == 0 && mount.f_flag & ST_NOSUID))
		return false;
	return (status.st_mode & S_ISUID && status.st_uid != getuid()) ||
	       (status.st_mode & S_ISGID && status.st_mode & S_IXGRP &&
		status.st_gid != getgid()) ||
	       (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

/* Run as a command, the loader has no interpreter either; unlike a static PIE it has a soname. */
static bool has_soname(Elf *elf, const GElf_Phdr *dynamic)
{
	Elf_Data *data =
		elf_getdata_rawchunk(elf, (int64_t)dynamic->p_offset, dynamic->p_filesz, ELF_T_DYN);
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
		if (entry.d_tag == DT_SONAME)
			return true;
	return false;
}

/* A relative name depends on the directory of whoever runs the program. */
static bool is_absent(const char *interpreter)
{
	return *interpreter == '/' && access(interpreter, F_OK) < 0 && errno == ENOENT;
}

static KerfProgramKind classify_elf(Elf *elf, int fd)
{
	char interpreter[SHEBANG_BYTES] = "";
	bool is_loader = false;
	GElf_Ehdr header;
	GElf_Phdr segment;

	if (!gelf_getehdr(elf, &header))
		return KERF_PROGRAM_BROKEN;
	if (gelf_getclass(elf) != ELFCLASS64 || header.e_machine != KERF_ARCH_ELF_MACHINE)
		return KERF_PROGRAM_FOREIGN;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_INTERP) {
			kerf_file_read_at(fd, interpreter, sizeof(interpreter) - 1,
					  segment.p_offset);
			if (is_absent(interpreter))
				return KERF_PROGRAM_ORPHANED;
			return strstr(interpreter, "ld-musl") ? KERF_PROGRAM_FOREIGN
							      : KERF_PROGRAM_ORDINARY;
		}
		is_loader |= segment.p_type == PT_DYNAMIC && has_soname(elf, &segment);
	}
	return is_loader ? KERF_PROGRAM_ORDINARY : KERF_PROGRAM_STATIC;
}

static KerfProgramKind classify(const char *path, int depth)
{
	KerfProgramKind kind = KERF_PROGRAM_ORDINARY;
	char start[SHEBANG_BYTES] = "";
	uint64_t size;
	int fd = kerf_file_open(path, &size, NULL);

	if (fd >= 0)
		kerf_file_read_at(fd, start, sizeof(start) - 1, 0);
	if (g_str_has_prefix(start, "#!")) {
		char *interpreter = start + 2 + strspn(start + 2, " \t");

		interpreter[strcspn(interpreter, " \t\n")] = '\0';
		if (is_absent(interpreter))
			kind = KERF_PROGRAM_ORPHANED;
		else if (depth < MAX_SCRIPT_DEPTH)
			kind = classify(interpreter, depth + 1);
	} else if (gains_privileges(path)) {
		kind = KERF_PROGRAM_PRIVILEGED;
	} else if (g_str_has_prefix(start, ELFMAG)) {
		Elf *elf = elf_version(EV_CURRENT) ? elf_begin(fd, ELF_C_READ, NULL) : NULL;

		kind = classify_elf(elf, fd);
		elf_end(elf);
	}
	if (fd >= 0)
		close(fd);
	return kind;
}

KerfProgramKind kerf_program_classify(const char *path)
{
	return classify(path, 0);
}

const char *kerf_program_describe(KerfProgramKind kind)
{
	static const char *const descriptions[] = {
		[KERF_PROGRAM_ORDINARY] = "an ordinary program",
		[KERF_PROGRAM_STATIC] = "statically linked, so no library can be loaded into it",
		[KERF_PROGRAM_PRIVILEGED] =
			"set-uid, set-gid or given capabilities, so the system shields it from you",
		[KERF_PROGRAM_BROKEN] = "damaged: it has no executable format",
		[KERF_PROGRAM_ORPHANED] = "in need of an interpreter that does not exist",
		[KERF_PROGRAM_FOREIGN] = "not a 64-bit program for this CPU and glibc",
	};

	return descriptions[kind];
}
