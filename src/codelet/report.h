/* The profile of some replays. */
#pragma once

#include "codelet/replay/replay.h"
#include "profile/profile.h"

/* A codelet's place in a set. Zeroed, it has none. */
typedef struct {
	uint64_t cluster;
	double weight;
} KerfStanding;

/* With the table replays, and with counters if any are named. */
KerfProfile *kerf_replays_new_profile(const char *kind, const char *const *counters);
/* Adds that table to another profile. */
KerfTable *kerf_replays_add_table(KerfProfile *profile);
void kerf_replays_add_row(KerfTable *table, const KerfCodelet *codelet, const KerfReplay *replay,
			  KerfStanding standing);

/* The first codelet gives the profile its meta. */
void kerf_replays_add(KerfProfile *profile, const KerfCodelet *codelet, const KerfReplay *replay,
		      KerfStanding standing, const char *const *counters);

/* Sets the headline and summary.unverified. */
void kerf_replays_conclude(KerfProfile *profile);

/* Loads each of the codelets at @paths, replays it and adds it. */
bool kerf_replays_run(KerfProfile *profile, const GPtrArray *paths,
		      const KerfReplayOptions *options, const char *const *counters,
		      GError **error);
