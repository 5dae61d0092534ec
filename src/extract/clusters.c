#include "extract/clusters.h"

#include <math.h>

#define BUCKETS_PER_OCTAVE 16
#define BUCKETS (64 * BUCKETS_PER_OCTAVE)
/* The first calls find cold caches and unbound symbols. */
#define COLD_CALLS 2
#define NEAR_CALLS 20000
/* Two equal groups stay apart if their times differ by about a fifth. */
#define LEAST_VARIANCE 0.008
#define LEAST_SHARE 0.03
#define STAND_IN_SHARE 0.2

typedef struct {
	uint64_t calls, total_ns, low_ns, high_ns;
	KerfMember members[KERF_CLUSTER_MEMBERS];
} Bucket;

struct KerfCallTimes {
	Bucket buckets[BUCKETS];
	uint64_t total_ns;
};

/* Neighbouring buckets. */
typedef struct {
	unsigned first, last;
	double share, mean_log; /* both by time */
} Group;

KerfCallTimes *kerf_call_times_new(void)
{
	return g_new0(KerfCallTimes, 1);
}

void kerf_call_times_free(KerfCallTimes *times)
{
	g_free(times);
}

/* Lower is better. Among those that are quick to reach it is random, since the machine's speed
 * drifts. */
static uint64_t rank(uint64_t call)
{
	if (call <= COLD_CALLS)
		return UINT64_MAX - call;
	return call > NEAR_CALLS ? (UINT64_C(1) << 32) + call
				 : call * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

void kerf_call_times_add(KerfCallTimes *times, uint64_t call, uint64_t ns)
{
	Bucket *bucket = &times->buckets[MIN(
		(unsigned)(log2((double)(ns = MAX(ns, 1))) * BUCKETS_PER_OCTAVE), BUCKETS - 1)];
	KerfMember member = { call, ns };

	bucket->low_ns = bucket->calls++ ? MIN(bucket->low_ns, ns) : ns;
	bucket->high_ns = MAX(bucket->high_ns, ns);
	bucket->total_ns += ns;
	times->total_ns += ns;
	for (KerfMember *kept = bucket->members;
	     kept < bucket->members + KERF_CLUSTER_MEMBERS && member.call; kept++) {
		if (!kept->call || rank(member.call) < rank(kept->call)) {
			KerfMember displaced = *kept;

			*kept = member;
			member = displaced;
		}
	}
}

/* Ward's: what merging them adds to the variance of the times' logarithms. */
static double get_merge_cost(const Group *a, const Group *b)
{
	return a->share * b->share / (a->share + b->share) * pow(a->mean_log - b->mean_log, 2);
}

/* The first of the two to merge next, or -1. */
static int choose_merge(const GArray *groups)
{
	const Group *all = (const Group *)groups->data;
	double least = INFINITY;
	int best = -1;

	for (guint i = 0; i + 1 < groups->len; i++) {
		double cost = get_merge_cost(&all[i], &all[i + 1]);
		bool is_due = groups->len > KERF_MAX_CLUSTERS || cost < LEAST_VARIANCE ||
			      fmin(all[i].share, all[i + 1].share) < LEAST_SHARE;

		if (is_due && cost < least) {
			least = cost;
			best = (int)i;
		}
	}
	return best;
}

static void offer_members(KerfCluster *cluster, const Bucket *bucket, unsigned *count)
{
	for (unsigned i = 0;
	     i < KERF_CLUSTER_MEMBERS && *count < KERF_CLUSTER_MEMBERS && bucket->members[i].call;
	     i++)
		cluster->members[(*count)++] = bucket->members[i];
}

/* Its members are the calls nearest to where half of its time has gone. */
static KerfCluster make_cluster(const KerfCallTimes *times, const Group *group)
{
	const Bucket *buckets = times->buckets;
	KerfCluster cluster = { .low_ns = buckets[group->first].low_ns,
				.high_ns = buckets[group->last].high_ns };
	unsigned middle = group->first, count = 0;

	for (unsigned i = group->first; i <= group->last; i++) {
		cluster.calls += buckets[i].calls;
		cluster.total_ns += buckets[i].total_ns;
	}
	for (uint64_t ns = buckets[middle].total_ns; 2 * ns < cluster.total_ns;
	     ns += buckets[middle].total_ns)
		middle++;
	for (unsigned distance = 0; distance <= group->last - group->first; distance++) {
		if (distance <= middle - group->first)
			offer_members(&cluster, &buckets[middle - distance], &count);
		if (distance && middle + distance <= group->last)
			offer_members(&cluster, &buckets[middle + distance], &count);
	}
	return cluster;
}

GArray *kerf_call_times_cluster(const KerfCallTimes *times)
{
	g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(Group));
	GArray *clusters = g_array_new(FALSE, FALSE, sizeof(KerfCluster));

	for (unsigned i = 0; i < BUCKETS; i++) {
		const Bucket *bucket = &times->buckets[i];
		double ns = (double)bucket->total_ns;

		if (bucket->calls)
			g_array_append_val(groups, ((Group){ i, i, ns / (double)times->total_ns,
							     log(ns / (double)bucket->calls) }));
	}
	for (int i; (i = choose_merge(groups)) >= 0; g_array_remove_index(groups, i + 1)) {
		Group *a = &g_array_index(groups, Group, i), *b = a + 1;
		double share = a->share + b->share;

		*a = (Group){ a->first, b->last, share,
			      (a->share * a->mean_log + b->share * b->mean_log) / share };
	}
	for (guint i = 0; i < groups->len; i++) {
		KerfCluster cluster = make_cluster(times, &g_array_index(groups, Group, i));

		g_array_append_val(clusters, cluster);
	}
	return clusters;
}

/* The nearest cluster that fits; or @index itself, if none does or it is too large to go without.
 */
static guint find_stand_in(const GArray *clusters, guint index)
{
	uint64_t total_ns = 0;

	for (guint i = 0; i < clusters->len; i++)
		total_ns += g_array_index(clusters, KerfCluster, i).total_ns;
	if ((double)g_array_index(clusters, KerfCluster, index).total_ns >
	    STAND_IN_SHARE * (double)total_ns)
		return index;
	for (guint distance = 0; distance < clusters->len; distance++) {
		if (distance <= index &&
		    g_array_index(clusters, KerfCluster, index - distance).fits)
			return index - distance;
		if (index + distance < clusters->len &&
		    g_array_index(clusters, KerfCluster, index + distance).fits)
			return index + distance;
	}
	return index;
}

double kerf_clusters_weigh(const GArray *clusters, guint index)
{
	const KerfCluster *cluster = &g_array_index(clusters, KerfCluster, index);
	uint64_t total_ns = 0;

	for (guint i = 0; i < clusters->len; i++)
		total_ns += find_stand_in(clusters, i) == index
				    ? g_array_index(clusters, KerfCluster, i).total_ns
				    : 0;
	return (double)total_ns / (double)cluster->members[cluster->member].ns;
}
