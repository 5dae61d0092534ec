/* The table probes. */
#pragma once

#include "profile/profile.h"
#include "timeline/txn/cast.h"

typedef struct KerfProbeHits KerfProbeHits;

KerfProbeHits *kerf_probe_hits_new(void);
void kerf_probe_hits_free(KerfProbeHits *hits);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfProbeHits, kerf_probe_hits_free)

/* Adds the hits that @cast has counted. */
void kerf_probe_hits_add(KerfProbeHits *hits, const KerfSymbols *symbols, const KerfCast *cast);
KerfTable *kerf_probe_hits_report(const KerfProbeHits *hits, KerfProfile *profile);
