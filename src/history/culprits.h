/* Profiles both sides of a regression, and names the functions that it comes from. */
#pragma once

#include "history/jobs/workshop.h"

/* Adds the table "culprits", for each job's worst time and memory among @comparisons. A failure
 * becomes a note. */
void kerf_culprits_report(const GArray *comparisons, KerfProfile *profile);

/* The samples of one arm of a job's trial. */
KerfProfile *kerf_culprits_sample(const KerfTrial *trial, guint arm, const char *variable,
				  GError **error);
