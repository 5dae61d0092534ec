/* Sets two versions against each other, and finds the commit that made one worse. */
#pragma once

#include "history/jobs/workshop.h"

/* @base may be BASE...TARGET, and either may be NULL. The summary counts each verdict. */
KerfProfile *kerf_check(const char *base, const char *target, const KerfJobOptions *options,
			GError **error);

KerfProfile *kerf_bisect(const char *good, const char *bad, const KerfJobOptions *options,
			 GError **error);

/* The runs of each job on two versions, and what they show. */
typedef struct {
	KerfBuild *builds[2];
	GPtrArray *trials;
	GArray *comparisons; /* the worst first */
	char *order_change;  /* in words, if one is a regression */
} KerfDuel;

/* Builds both, and plans the trials of @job, or of each one. */
bool kerf_duel_prepare(KerfDuel *duel, KerfWorkshop *workshop, const KerfConfigJob *job,
		       const KerfVersion *old, const KerfVersion *new, GError **error);
/* @shares is as for kerf_workshop_run(). */
bool kerf_duel_run(KerfDuel *duel, KerfWorkshop *workshop, unsigned shares, GError **error);
/* Adds a comparison for each change in the order of growth that @job shows. */
void kerf_duel_compare_orders(KerfDuel *duel, const KerfConfigJob *job);
/* Adds the tables, and returns the answer in words. */
char *kerf_duel_report(const KerfDuel *duel, KerfProfile *profile);
void kerf_duel_clear(KerfDuel *duel);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KerfDuel, kerf_duel_clear)
