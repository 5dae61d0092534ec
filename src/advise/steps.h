/* The steps, in their order. Each logs itself, and leaves the inquiry as it was if it cannot run.
 */
#pragma once

#include "advise/inquiry.h"
#include "binary/binary.h"

/* Clears what an earlier run left in the folder. Returns a descriptor that locks it, or -1. */
int kerf_advise_claim_folder(const KerfInquiry *inquiry, GError **error);
bool kerf_advise_save(const KerfInquiry *inquiry, GError **error);
/* Where the files of the lead at @place go: a @kind is "tuned.json" or "causal.kerf". */
char *kerf_advise_locate_own(const KerfInquiry *inquiry, unsigned place, const char *kind);

bool kerf_advise_sample(KerfInquiry *inquiry, GError **error);
/* The hottest row of the samples' table functions with that name, or -1. */
gssize kerf_advise_find_function(const KerfInquiry *inquiry, const char *name);
bool kerf_advise_is_one_thread(const KerfInquiry *inquiry);
/* The KerfBinary of each sampled module named @module; or with NULL, of all but the system's. */
GPtrArray *kerf_advise_open_modules(const KerfInquiry *inquiry, const char *module);

bool kerf_advise_is_system(const KerfInquiry *inquiry, const char *name);
KerfGain kerf_advise_gain_by_share(const KerfInquiry *inquiry, double cpu_pct, double speedup_pct);
/* For the time that no lead covers yet. */
void kerf_advise_add_leads_by_share(KerfInquiry *inquiry);
void kerf_advise_name_busiest_callee(const KerfInquiry *inquiry, KerfLead *lead);

void kerf_advise_choose_point(KerfInquiry *inquiry);

/* Finds the leads, and sorts them. Fails only if the user's own progress point is no good. */
bool kerf_advise_weigh(KerfInquiry *inquiry, GError **error);
/* Measures the curve of the lead at @place at its own speed-up, or else interpolates it. */
void kerf_advise_predict(KerfInquiry *inquiry, unsigned place, uint64_t budget_ns);

/* Sets its subject, or returns why it can have none. */
const char *kerf_advise_choose_subject(const KerfInquiry *inquiry, KerfLead *lead);

/* Captures, tunes, predicts and measures the first few leads. */
void kerf_advise_prove(KerfInquiry *inquiry);

void kerf_advise_conclude(KerfInquiry *inquiry);
