/*
 * Running a program that is a server: polls one command until the server is ready, runs another
 * as its load, and then ends it. Nothing but kerf_driver_finish() blocks, so a command's own loop
 * can call it; the end of a helper rings the program's doorbell.
 */
#pragma once

#include "target/notes.h"
#include "target/run/process.h"

#define KERF_READY_TIMEOUT_SECONDS 60
#define KERF_SERVER_GRACE_SECONDS 5

typedef struct {
	const char *ready, *load; /* each may be NULL */
	uint64_t ready_timeout_ns;
	bool shows_output;
	bool may_be_cut_short;
} KerfServerOptions;

typedef enum {
	KERF_SERVER_STARTING,
	KERF_SERVER_READY, /* begin to measure: the next step starts the load */
	KERF_SERVER_SERVING,
	KERF_SERVER_DONE, /* the load is over, or there will be none: stop measuring */
} KerfServerPhase;

typedef struct KerfDriver KerfDriver;

/* For one run. With neither command the server is ready at once, and never done. */
KerfDriver *kerf_driver_new(const KerfServerOptions *options, KerfNotes *notes, GError **error);
void kerf_driver_free(KerfDriver *driver);

/* Call it before @server, which must outlive the driver's use, is released. */
void kerf_driver_take(KerfDriver *driver, KerfProcess *server);

KerfServerPhase kerf_driver_step(KerfDriver *driver);

/* Makes the finish end the load and the program at once. The options must allow that. */
void kerf_driver_cut_short(KerfDriver *driver);
/* @chore is called again and again while the finish waits for the server. */
void kerf_driver_set_chore(KerfDriver *driver, void (*chore)(void *data), void *data);

/*
 * Lets the load run to its end, and then ends the server and the processes that it left, unless it
 * was running before Kerf. Its status becomes 0 if that is how it ended. Fails if the server never
 * got ready, or the load failed.
 */
bool kerf_driver_finish(KerfDriver *driver, GError **error);
