/* The events that Kerf itself packed into a recording, with names in place of their ids. */
#pragma once

#include "recording/recording.h"
#include "recording/source/source.h"

/* The payload's member that names the event's function. */
#define KERF_FUNCTION_FIELD "function"

/* The events of stream @number. @recording must outlive the source. */
KerfSource *kerf_packed_open(const KerfRecording *recording, unsigned number);

/* Whether @symbols know the event's id. The next two need that. */
bool kerf_packed_is_known(const KerfSymbols *symbols, const KerfEvent *event);

/* The id and the name of the event's class, as the metadata has them. */
uint32_t kerf_packed_get_class(const KerfEvent *event);
char *kerf_packed_format_name(const KerfSymbols *symbols, const KerfEvent *event);

/* A value of the recording's clock, as nanoseconds since the Unix epoch. */
int64_t kerf_packed_to_unix_ns(const KerfManifest *manifest, uint64_t time);
