/* Reads a recording's events in time order, across its streams. */
#pragma once

#include "recording/recording.h"

/* Gets some of @packet's events. With a @count of 0, events of its thread were lost just now. */
typedef void (*KerfEventsVisitor)(const KerfPacket *packet, const KerfEvent *events, size_t count,
				  void *data);

/* Takes a packet of memory for each stream. A stream ends quietly where it is damaged. */
void kerf_recording_read_in_order(const KerfRecording *recording, KerfEventsVisitor visit,
				  void *data);
