/* Runs a program once, and saves chosen calls of it as codelets, each verified by a replay. */
#pragma once

#include "codelet/capture/ptrace/tripwire.h"
#include "codelet/codelet.h"
#include "target/server/driver.h"

#define KERF_CAPTURE_TIMEOUT_SECONDS 10

/* The wishes of one run may name KERF_TRIPWIRES functions in all. */
typedef struct {
	const char *site;
	uint64_t call;
	uint64_t thread; /* by order of creation, from 1; or 0 for the first to get there */
	const char *output;
	uint64_t known_ns; /* its time in the program; or 0 to have that measured */

	/* The answer. */
	bool is_saved;
	char *miss;             /* otherwise the cause and the fix, as the rest of an error */
	bool was_in_the_shadow; /* of another call, so a run of its own would get it */
	uint64_t least_ns,
		most_ns; /* if it verified: a warm replay's time, and its own when disturbed */
} KerfWish;

typedef struct {
	char *const *command;
	const char *const *debug_dirs;
	const KerfServerOptions *server;
	uint64_t delay_ns;   /* before calls count */
	uint64_t timeout_ns; /* 0 for the defaults */
	KerfNotes *notes;
} KerfCaptureOptions;

/* Returns once the program has ended. A wish that is not met is no error. */
bool kerf_capture(const KerfCaptureOptions *options, KerfWish *wishes, size_t count,
		  int *exit_status, GError **error);
