/* The user's sites, and what each has matched so far. */
#pragma once

#include "binary/site.h"
#include "recording/symbols.h"

typedef struct {
	KerfSite *site;
	KerfStoredMark mark; /* its option is 0 unless the site bounds a transaction */
	unsigned matched, hooked;
	char *first_refusal; /* "NAME: REASON" */
	GHashTable *seen;    /* the functions and probes that were counted */
	GHashTable *modules; /* the modules in which it matches */
} KerfSiteScore;

/*
 * An array of KerfSiteScore: those of @transactions (SITE or SITE..SITE), then those of @sites.
 * Each list ends with NULL, or is NULL, and must outlive the result.
 */
GArray *kerf_scores_new(const char *const *sites, const char *const *transactions, GError **error);

/* Counts @what, a function or a probe. Returns false if it was counted before. */
bool kerf_score_count(KerfSiteScore *score, const void *what, const char *name,
		      const char *refusal);
