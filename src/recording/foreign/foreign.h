/* Any tracer's CTF 1.8 as a source of events. Reading starts with the first event. */
#pragma once

#include "recording/recording.h"
#include "recording/source/source.h"

/* The traces in or below the directory @path. */
KerfSource *kerf_foreign_open(const char *path, GError **error);

/* What was imported into @recording, which must have some such streams and outlive the source. */
KerfSource *kerf_foreign_open_imported(const KerfRecording *recording);
