/* The Trace Event Format, the JSON that Perfetto and Chrome's viewers read. */
#pragma once

#include <stdio.h>

#include "analysis/report.h"

bool kerf_chrome_recognise(const char *start);

/*
 * Streams @input to @out, less what took under @min_ns. Gives @result its headline, summary and
 * notes. A failure leaves part of a trace.
 */
bool kerf_chrome_write(const KerfInput *input, const KerfReportOptions *options, uint64_t min_ns,
		       FILE *out, KerfProfile *result, GError **error);
