/* The part of a report that is about probes, transactions and counters. */
#pragma once

#include "analysis/report.h"
#include "recording/recording.h"

/* Whether it has any to report on. */
bool kerf_latency_is_in(const KerfRecording *recording);

/* Adds @recording to @recordings. Its symbols may go until it is read, so that thousands fit. */
void kerf_latency_set_aside(GPtrArray *recordings, KerfRecording *recording);

/* Whether that is the answer for @recordings, and so comes first. */
bool kerf_latency_leads(const GPtrArray *recordings);

/* Adds the tables for @recordings, of KerfRecording, with their summary entries and notes. */
bool kerf_latency_report(const GPtrArray *recordings, const KerfReportOptions *options,
			 KerfProfile *profile, GError **error);

/* Sets the headline and the next step, unless there is nothing to say. @report repeats it. */
void kerf_latency_conclude(const KerfReportOptions *options, const char *report, const char *target,
			   KerfProfile *profile);
