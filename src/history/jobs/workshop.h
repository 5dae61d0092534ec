/* Builds versions, and turns the jobs of kerf.ini into trials between them. */
#pragma once

#include "base/system/scratch.h"
#include "history/build/builds.h"
#include "history/jobs/config.h"

typedef struct {
	const char *const *jobs; /* ends with NULL; NULL for all */
	KerfMeasuring measuring; /* what is given here overrides the file */
} KerfJobOptions;

typedef struct {
	const KerfRepository *repository;
	const KerfJobOptions *options;
	KerfConfig *config;
	KerfLauncher *launcher;
	KerfScratch *scratch;
	char *recording; /* where a job's goes */
	GHashTable *workloads;
	uint64_t deadline; /* 0 until measuring starts */
} KerfWorkshop;

/* What a job's trial has as its data. */
typedef struct {
	KerfWorkshop *workshop;
	const KerfConfigJob *job;
	KerfCollect collector;
	GPtrArray *commands; /* of each arm, as they are without Kerf */
	GHashTable *reports; /* each arm's last, if the collector records */
} KerfJobTrial;

/* It uses the kerf.ini of @version, or else the work tree's. Its arguments must outlive it. */
KerfWorkshop *kerf_workshop_new(const KerfRepository *repository, const KerfVersion *version,
				const KerfJobOptions *options, GError **error);
void kerf_workshop_free(KerfWorkshop *workshop);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfWorkshop, kerf_workshop_free)

KerfBuild *kerf_workshop_build(KerfWorkshop *workshop, const KerfVersion *version, GError **error);

/* A trial for each value and collector of the job @only, or with NULL of each job, with an arm for
 * each of
 * @builds. */
GPtrArray *kerf_workshop_plan(KerfWorkshop *workshop, const KerfConfigJob *only,
			      KerfBuild *const *builds, unsigned count, GError **error);

/* They get one of @shares of what is left of the budget. */
bool kerf_workshop_run(KerfWorkshop *workshop, const GPtrArray *trials, unsigned shares,
		       GError **error);

/*
 * The report of kerf record @source on arm @index's command, run @times times with @variable, or
 * NULL, in its environment. The recording stays until the next.
 */
KerfProfile *kerf_workshop_record(const KerfTrial *trial, guint index, const char *source,
				  const char *variable, unsigned times, GError **error);
