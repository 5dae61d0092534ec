#include "analysis/sizes.h"

#include "base/hash.h"

#define MAX_SIZES 4096

/* One preemption can be most of a mean. Up to this many calls may be left out of the steady one, */
#define MAX_DISTURBED 6
/* if they took this many times as long as the others. */
#define DISTURBED_RATIO 2

typedef struct {
	uint64_t calls, returned, returned_ns;
	uint64_t slowest_ns[MAX_DISTURBED]; /* in descending order */
	__int128 size_sum;
} Bucket;

struct KerfSizes {
	GHashTable *buckets;
	unsigned kept_bits; /* of each size's magnitude */
};

static const KerfColumn columns[] = {
	{ "name", .type = KERF_STRING, .key = true, .heading = "function" },
	{ "size", .type = KERF_INTEGER, .key = true },
	{ "calls", .type = KERF_INTEGER, .additive = true, .role = KERF_AS_WEIGHT },
	{ "mean_ns", .type = KERF_NUMBER, .unit = "ns", .better = KERF_LOWER },
	{ "steady_ns", .type = KERF_NUMBER, .unit = "ns", .better = KERF_LOWER },
};
const KerfSchema kerf_sizes_schema = { "sizes", KERF_COLUMNS(columns), .view = KERF_VIEW_CURVE,
				       .title = "Calls by argument",
				       .compare = KERF_COMPARE_ON_REQUEST };

KerfSizes *kerf_sizes_new(void)
{
	KerfSizes *sizes = g_new(KerfSizes, 1);

	*sizes = (KerfSizes){ kerf_hash_table_new(g_free), 64 };
	return sizes;
}

void kerf_sizes_free(KerfSizes *sizes)
{
	if (sizes)
		g_hash_table_unref(sizes->buckets);
	g_free(sizes);
}

static __int128 mean_size(const Bucket *bucket)
{
	return bucket->calls == 1 ? bucket->size_sum : bucket->size_sum / bucket->calls;
}

static void add_slow_call(Bucket *bucket, uint64_t ns)
{
	size_t place = MAX_DISTURBED - 1;

	for (; place && bucket->slowest_ns[place - 1] < ns; place--)
		bucket->slowest_ns[place] = bucket->slowest_ns[place - 1];
	bucket->slowest_ns[place] = ns;
}

static double get_steady_ns(const Bucket *bucket)
{
	uint64_t suspects = MIN(bucket->returned * 2 / 3, MAX_DISTURBED);
	uint64_t kept = bucket->returned - suspects, kept_ns = bucket->returned_ns;

	for (size_t i = 0; i < suspects; i++)
		kept_ns -= bucket->slowest_ns[i];
	while (suspects-- && (double)bucket->slowest_ns[suspects] <=
				     DISTURBED_RATIO * (double)kept_ns / (double)kept) {
		kept_ns += bucket->slowest_ns[suspects];
		kept++;
	}
	return (double)kept_ns / (double)kept;
}

/* By the mean of its sizes, which for one call is its own. */
static void add_to_bucket(KerfSizes *sizes, const Bucket *addition)
{
	__int128 size = mean_size(addition);
	uint64_t magnitude = (uint64_t)(size < 0 ? -size : size);
	unsigned bits = g_bit_storage(magnitude);
	unsigned dropped = bits - MIN(bits, sizes->kept_bits);
	gpointer key;
	Bucket *bucket;

	magnitude = magnitude >> dropped << dropped;
	key = GSIZE_TO_POINTER(size < 0 ? -magnitude : magnitude);
	bucket = g_hash_table_lookup(sizes->buckets, key);
	if (!bucket) {
		bucket = g_new0(Bucket, 1);
		g_hash_table_insert(sizes->buckets, key, bucket);
	}
	bucket->calls += addition->calls;
	bucket->returned += addition->returned;
	bucket->returned_ns += addition->returned_ns;
	bucket->size_sum += addition->size_sum;
	for (size_t i = 0;
	     i < MAX_DISTURBED && addition->slowest_ns[i] > bucket->slowest_ns[MAX_DISTURBED - 1];
	     i++)
		add_slow_call(bucket, addition->slowest_ns[i]);
}

static void coarsen(KerfSizes *sizes)
{
	g_autoptr(GHashTable) finer = sizes->buckets;
	GHashTableIter buckets;
	gpointer bucket;

	sizes->buckets = kerf_hash_table_new(g_free);
	sizes->kept_bits--;
	g_hash_table_iter_init(&buckets, finer);
	while (g_hash_table_iter_next(&buckets, NULL, &bucket))
		add_to_bucket(sizes, bucket);
}

void kerf_sizes_add(KerfSizes *sizes, const KerfCall *call, bool is_signed)
{
	bool returned = call->how == KERF_CALL_RETURNED;
	uint64_t ns = returned ? call->duration_ns : 0;
	__int128 size = is_signed ? (__int128)(int64_t)call->argument : (__int128)call->argument;

	add_to_bucket(sizes, &(Bucket){ 1, returned, ns, { ns }, size });
	while (g_hash_table_size(sizes->buckets) > MAX_SIZES)
		coarsen(sizes);
}

bool kerf_sizes_report(const KerfSizes *sizes, const char *name, KerfTable *table)
{
	GHashTableIter buckets;
	gpointer value;

	g_hash_table_iter_init(&buckets, sizes->buckets);
	while (g_hash_table_iter_next(&buckets, NULL, &value)) {
		const Bucket *bucket = value;
		__int128 size = mean_size(bucket);

		kerf_table_add(table, kerf_string(name),
			       size < 0 ? kerf_int((int64_t)size) : kerf_uint((uint64_t)size),
			       kerf_uint(bucket->calls),
			       kerf_real((double)bucket->returned_ns / (double)bucket->returned),
			       kerf_real(get_steady_ns(bucket)));
	}
	return sizes->kept_bits < 64;
}
