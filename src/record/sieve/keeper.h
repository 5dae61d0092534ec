/*
 * Writes the events that a thread had while a slow transaction was on it, and all samples and gaps.
 * What is written stays well nested: a call whose entry is kept has its exit kept too.
 */
#pragma once

#include "recording/writer.h"
#include "timeline/txn/flight.h"

typedef struct KerfKeeper KerfKeeper;

/* It counts in the manifest of @writer, which must outlive it. */
KerfKeeper *kerf_keeper_new(KerfWriter *writer);
void kerf_keeper_free(KerfKeeper *keeper);

void kerf_keeper_add_stay(KerfKeeper *keeper, uint32_t pid, KerfStay stay);
/* A slow transaction ended with @stay. A thread's ends come in their order. */
void kerf_keeper_add_end(KerfKeeper *keeper, uint32_t pid, KerfStay stay, uint64_t duration_ns);

/* All stays and ends within the packet's time must be known. */
void kerf_keeper_take(KerfKeeper *keeper, const KerfPacket *packet, KerfLane lane);

/* No packet from before @ns is to come. */
void kerf_keeper_forget_before(KerfKeeper *keeper, uint64_t ns);
