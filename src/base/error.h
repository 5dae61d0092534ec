/*
 * Errors that reach the user. A message is one line that says what failed, then labelled lines
 * for the cause that was observed and the smallest fix:
 *
 *   kerf_fail(error, "cannot open %s" KERF_CAUSE "%s" KERF_FIX "check the path", path, reason);
 */
#pragma once

#include <glib.h>

#define KERF_CAUSE "\n  cause: "
#define KERF_FIX "\n  fix:   "
#define KERF_OR "\n  or:    "
#define KERF_QUOTE "\n       | " /* a line that some other program printed */

#define KERF_ERROR kerf_error_quark()

typedef enum {
	KERF_ERROR_FAILED,
	KERF_ERROR_UNREADABLE,           /* nothing is known about the file's contents */
	KERF_ERROR_PROGRAM_MISSING,      /* a shell would exit with 127 */
	KERF_ERROR_PROGRAM_NOT_RUNNABLE, /* a shell would exit with 126 */
} KerfErrorCode;

GQuark kerf_error_quark(void);

/* The cause that @message gives, or else its first line. The caller owns the result. */
char *kerf_error_get_cause(const char *message);
/* Likewise its first fix, or NULL. */
char *kerf_error_get_fix(const char *message);

/*
 * Any call may run out of descriptors or disk, and then its own advice is beside the point. Returns
 * a copy of @message, with the fix for such a shortage if that was the cause.
 */
char *kerf_error_mend_fix(const char *message);

/* Sets @error to KERF_ERROR_FAILED and yields FALSE. */
#define kerf_fail(error, ...)                                                                      \
	(g_set_error(error, KERF_ERROR, KERF_ERROR_FAILED, __VA_ARGS__), FALSE)
