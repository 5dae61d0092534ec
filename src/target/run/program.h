/* Finding a program, and learning before it runs whether Kerf's runtime can enter it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
	KERF_PROGRAM_ORDINARY,
	KERF_PROGRAM_STATIC,
	KERF_PROGRAM_PRIVILEGED, /* it will run as another user or group, or with capabilities */
	KERF_PROGRAM_BROKEN,     /* it only begins like an ELF file */
	KERF_PROGRAM_ORPHANED,   /* its interpreter does not exist */
	KERF_PROGRAM_FOREIGN,    /* for another CPU, word size or C library */
} KerfProgramKind;

/* The file that a shell would run for @name. Fails with one of the KERF_ERROR_PROGRAM codes. */
char *kerf_program_find(const char *name, GError **error);

/* For a script it is the interpreter that counts. What cannot be read passes as ordinary. */
KerfProgramKind kerf_program_classify(const char *path);

/* Completes "it is ...". */
const char *kerf_program_describe(KerfProgramKind kind);
