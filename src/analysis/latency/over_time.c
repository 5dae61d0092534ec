#include "analysis/latency/over_time.h"

#define STRETCHES 128
/* Each takes up to a few hundred kB. */
#define MAX_NAMES 32

/* A time lies in the stretch (time >> shift) % STRETCHES. The shift grows with the span. */
typedef struct {
	uint32_t name;
	unsigned shift;
	uint64_t first_ns, last_ns;
	KerfHistogram stretches[STRETCHES];
} Series;

struct KerfOverTime {
	Series *all[MAX_NAMES];
	unsigned count;
};

static const KerfColumn columns[] = {
	KERF_TXN_COLUMN,
	{ "time_ns", .type = KERF_INTEGER, .unit = "ns", .key = true },
	{ "count", .type = KERF_INTEGER, .additive = true },
	{ "p50_ns", KERF_TIME_COLUMN },
	{ "p99_ns", KERF_TIME_COLUMN },
	{ "max_ns", KERF_TIME_COLUMN, .show = KERF_SHOW_BAR },
};
static const KerfSchema schema = { "latency_over_time",      KERF_COLUMNS(columns),
				   .view = KERF_VIEW_SERIES, .title = "Latency over time",
				   .on_request = true,       .compare = KERF_COMPARE_NEVER };

KerfOverTime *kerf_over_time_new(void)
{
	return g_new0(KerfOverTime, 1);
}

void kerf_over_time_free(KerfOverTime *over_time)
{
	for (unsigned i = 0; over_time && i < over_time->count; i++) {
		for (unsigned k = 0; k < STRETCHES; k++)
			kerf_histogram_clear(&over_time->all[i]->stretches[k]);
		g_free(over_time->all[i]);
	}
	g_free(over_time);
}

static Series *find_series(KerfOverTime *over_time, const KerfTransaction *transaction)
{
	Series *series;

	for (unsigned i = 0; i < over_time->count; i++)
		if (over_time->all[i]->name == transaction->name)
			return over_time->all[i];
	if (over_time->count == MAX_NAMES)
		return NULL;
	series = over_time->all[over_time->count++] = g_new0(Series, 1);
	series->name = transaction->name;
	series->first_ns = series->last_ns = transaction->start_ns;
	return series;
}

static uint64_t count_steps(const Series *series, uint64_t first_ns, uint64_t last_ns)
{
	return (last_ns >> series->shift) - (first_ns >> series->shift);
}

static void double_stretches(Series *series)
{
	g_autofree KerfHistogram *old = g_memdup2(series->stretches, sizeof(series->stretches));

	memset(series->stretches, 0, sizeof(series->stretches));
	for (uint64_t step = 0; step <= count_steps(series, series->first_ns, series->last_ns);
	     step++) {
		uint64_t number = (series->first_ns >> series->shift) + step;

		kerf_histogram_merge(&series->stretches[number / 2 % STRETCHES],
				     &old[number % STRETCHES]);
		kerf_histogram_clear(&old[number % STRETCHES]);
	}
	series->shift++;
}

void kerf_over_time_add(KerfOverTime *over_time, const KerfTransaction *transaction)
{
	Series *series = find_series(over_time, transaction);
	uint64_t at_ns = transaction->start_ns, first_ns, last_ns;

	if (!series)
		return;
	first_ns = MIN(series->first_ns, at_ns);
	last_ns = MAX(series->last_ns, at_ns);
	while (count_steps(series, first_ns, last_ns) >= STRETCHES)
		double_stretches(series);
	series->first_ns = first_ns;
	series->last_ns = last_ns;
	kerf_histogram_add(&series->stretches[(at_ns >> series->shift) % STRETCHES],
			   transaction->duration_ns);
}

void kerf_over_time_report(const KerfOverTime *over_time, const KerfLabels *labels,
			   KerfProfile *profile)
{
	KerfTable *table = kerf_profile_add_table(profile, &schema);

	for (unsigned i = 0; i < over_time->count; i++) {
		const Series *series = over_time->all[i];

		for (uint64_t step = 0;
		     step <= count_steps(series, series->first_ns, series->last_ns); step++) {
			uint64_t number = (series->first_ns >> series->shift) + step;
			const KerfHistogram *durations = &series->stretches[number % STRETCHES];

			if (durations->count)
				kerf_table_add(table,
					       kerf_string(kerf_labels_get(labels, series->name)),
					       kerf_uint(number << series->shift),
					       kerf_uint(durations->count),
					       kerf_quantile_value(durations, 0.5),
					       kerf_quantile_value(durations, 0.99),
					       kerf_quantile_value(durations, 1));
		}
	}
}
