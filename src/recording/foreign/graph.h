/* The decoder's process: a Babeltrace graph that opens every stream of some traces. */
#pragma once

#include <babeltrace2/babeltrace.h>

#include "recording/foreign/decoder.h"

/* Does @job and exits, so nothing in this process needs to be freed. Its stderr is a file. */
G_NORETURN void kerf_graph_run(const KerfDecoderJob *job);

/* Names the directory or file that is about to be read. */
void kerf_graph_suspect(const KerfDecoderJob *job, const char *path);

/* Exits, giving @cause, or with NULL the cause of Babeltrace's latest error. */
G_NORETURN void kerf_graph_fail(const KerfDecoderJob *job, const char *cause);
