/* The profile of a tuning. Its meta.winners holds all that kerf hybrid needs. */
#pragma once

#include "tune/contest.h"
#include "tune/tune.h"

void kerf_tune_report_contest(const KerfContest *contest, bool is_edit, KerfProfile *profile);
void kerf_tune_conclude(KerfProfile *profile, bool is_edit);
