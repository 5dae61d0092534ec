/* What is checked and decided before anything is created. */
#pragma once

#include "record/record.h"
#include "target/attach/remote.h"

typedef struct {
	char *program;      /* NULL for a running process */
	KerfRemote *remote; /* that process, if it needs the runtime */
	char *runtime;      /* NULL if the run needs none */
	char *perf_refusal; /* set if it is wanted and refused */
	bool uses_perf, uses_timers;
	struct kerf_wire_settings settings; /* with only the counters */
} KerfPreflight;

bool kerf_preflight_run(const KerfRecordOptions *options, KerfPreflight *preflight, GError **error);

void kerf_preflight_clear(KerfPreflight *preflight);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KerfPreflight, kerf_preflight_clear)
