/* The decoder's process: merges streams by time into the messages of message.h. */
#pragma once

#include "recording/foreign/decoder.h"

/* @iterators are Babeltrace's, one for each stream. Exits on failure. */
void kerf_sender_run(const KerfDecoderJob *job, const GPtrArray *iterators);
