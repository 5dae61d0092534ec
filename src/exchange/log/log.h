/* Event logs: CSV or JSON lines with a time, a name and perhaps a stream. See docs/import.md. */
#pragma once

#include "recording/source/source.h"

/* By its name or its start. It does not drain a pipe. */
bool kerf_log_recognise(const char *path);

/* Reads and sorts the whole file. @unit_ns is that of its times, or 0 if the user has not said. */
KerfSource *kerf_log_read(const char *path, uint64_t unit_ns, GError **error);
