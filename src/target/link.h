/* Kerf's end of the runtime: it gets the runtime into the program, and answers its requests. */
#pragma once

#include "target/points.h"
#include "target/space.h"

typedef struct {
	KerfSession *session;
	KerfSpaces *spaces;
	KerfPoints *points;     /* NULL unless the run is causal */
	unsigned ready_count;   /* program images in which the runtime has started */
	char *last_missed_exec; /* why the runtime stayed out of some program, or NULL */

	KerfModules *modules;
	KerfPlanner *planner;
	KerfNotes *notes;
	bool sends_unwind_tables;
	bool has_failed_patch;
	int runtime_fd;
	GHashTable *spaces_by_pid;
	GHashTable *execs; /* paths, by the pids that are between an exec and the runtime's start */
} KerfLink;

/* @modules, @planner and @notes must outlive the link. */
KerfLink *kerf_link_new(struct kerf_wire_settings settings, uint64_t ring_bytes,
			KerfModules *modules, KerfPlanner *planner, KerfNotes *notes,
			GError **error);
void kerf_link_free(KerfLink *link);

/* Kerf's own environment, with what makes a program load the runtime. */
char **kerf_link_make_environment(KerfLink *link);

/* Answers every waiting request. */
void kerf_link_serve(KerfLink *link);

/* Whether any process has the runtime, or is on its way to. Notes those that never arrived. */
bool kerf_link_is_in_use(KerfLink *link);

/* The newest space that the runtime has announced for @pid, or NULL. */
const KerfSpace *kerf_link_get_space(const KerfLink *link, uint32_t pid);
/* For a forked child, which announces nothing. */
void kerf_link_inherit_space(KerfLink *link, uint32_t pid, const KerfSpace *space);
