/* What /proc says about a running process. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The directory of one of its threads that still lives: the first may have ended alone. */
char *kerf_proc_find_directory(uint32_t pid);

/* The text of a file there, such as "status", or of a thread's. NULL if it is gone. */
char *kerf_proc_read_in(const char *directory, const char *name, gsize *size);
char *kerf_proc_read(uint32_t pid, uint32_t tid, const char *name);
/* The first number of the line "@field:" in @status, or 0. @status may be NULL. */
uint64_t kerf_proc_get_number(const char *status, const char *field);
/* Its effective user. */
uid_t kerf_proc_get_owner(const char *status);
/* The letter of its state, or 'X' if @status is NULL. */
char kerf_proc_get_state(const char *status);

static inline bool kerf_proc_has_ended(const char *status)
{
	return kerf_proc_get_state(status) == 'X' || kerf_proc_get_state(status) == 'Z';
}

/* Its arguments; at least one. */
GStrv kerf_proc_read_command(uint32_t pid);

typedef struct {
	uint64_t start, end, offset;
	bool is_readable, is_writable, is_code, is_shared;
	char *path; /* empty if it has none */
} KerfProcMap;

/* An array of KerfProcMap by address, which is empty if they cannot be read. */
GArray *kerf_proc_read_maps(uint32_t pid);
