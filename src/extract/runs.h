/* The runs of the program that an extraction takes: with its output hidden, and its input rewound.
 */
#pragma once

#include "extract/extract.h"
#include "extract/plan.h"
#include "recording/recording.h"
#include "target/run/reruns.h"

typedef struct {
	const KerfExtractOptions *options;
	KerfPlan *plan;
	unsigned count;
	KerfReruns *reruns;
} KerfRuns;

/* Call it before the plan's directory exists. */
bool kerf_runs_check(const KerfExtractOptions *options, GError **error);
void kerf_runs_init(KerfRuns *runs, const KerfExtractOptions *options, KerfPlan *plan);
void kerf_runs_clear(KerfRuns *runs);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KerfRuns, kerf_runs_clear)

/* Samples the program, or else traces @sites. The recording goes to @name in the plan's directory.
 */
KerfRecording *kerf_runs_record(KerfRuns *runs, const char *name, const char *const *sites,
				GError **error);

/* Runs it until each cluster of a kept region has a codelet, or its region a reason. */
bool kerf_runs_capture(KerfRuns *runs, GError **error);

/* Fails if Ctrl-C has asked for the end. */
bool kerf_runs_may_go_on(const KerfRuns *runs, GError **error);
