/* Groups a region's calls by their time, in memory that does not grow with their number. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define KERF_CLUSTER_MEMBERS 3
#define KERF_MAX_CLUSTERS 5

typedef struct {
	uint64_t call, ns; /* the call is 0 if there is none */
} KerfMember;

typedef struct {
	uint64_t calls, total_ns, low_ns, high_ns;
	KerfMember members[KERF_CLUSTER_MEMBERS]; /* those that may represent it, best first */

	unsigned member; /* the one that has been captured, or is next */
	bool is_captured;
	bool fits; /* when it was captured, that call was still like the others */
} KerfCluster;

typedef struct KerfCallTimes KerfCallTimes;

KerfCallTimes *kerf_call_times_new(void);
void kerf_call_times_free(KerfCallTimes *times);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfCallTimes, kerf_call_times_free)

void kerf_call_times_add(KerfCallTimes *times, uint64_t call, uint64_t ns);

/* An array of KerfCluster, shortest calls first. */
GArray *kerf_call_times_cluster(const KerfCallTimes *times);

/* How many times its representative counts: also for the clusters beside it whose own did not fit.
 */
double kerf_clusters_weigh(const GArray *clusters, guint index);
