/* Writes profile.coz: TAB-separated, which every viewer reads, unless a record needs JSON. */
#include "exchange/causal/formats.h"
#include "profile/json_value.h"

typedef struct {
	const char *key; /* NULL ends a record */
	KerfValue value;
} Field;

/* That syntax has no escapes, and Coz's viewer cuts the fraction off a "difference" in it. */
static bool fits_between_tabs(const Field *field)
{
	KerfValue value = field->value;

	if (value.kind == KERF_VALUE_STRING)
		return !strpbrk(value.string, "\t\r\n") && g_utf8_validate(value.string, -1, NULL);
	return !g_str_equal(field->key, "difference") || value.kind != KERF_VALUE_REAL;
}

static void write_record(FILE *out, const char *type, const Field *fields)
{
	g_autoptr(GString) line = g_string_new(NULL);
	char buffer[KERF_VALUE_TEXT_SIZE];
	bool is_json = false;

	for (const Field *field = fields; field->key; field++)
		is_json |= !fits_between_tabs(field);
	g_string_printf(line, is_json ? "{\"type\":\"%s\"" : "%s", type);
	for (const Field *field = fields; field->key; field++) {
		g_string_append_printf(line, is_json ? ",\"%s\":" : "\t%s=", field->key);
		if (is_json)
			kerf_json_append_value(line, field->value);
		else
			g_string_append(line, kerf_value_to_text(field->value, buffer));
	}
	fprintf(out, "%s%s\n", line->str, is_json ? "}" : "");
}

#define WRITE_RECORD(out, type, ...) write_record(out, type, (Field[]){ __VA_ARGS__, { NULL } })

static void write_point(const KerfPool *pool, const KerfTrial *trial, FILE *out)
{
	const KerfPoint *point = kerf_experiments_get_point(pool->experiments, trial->point);
	KerfValue name = kerf_string(point->name), visits = kerf_uint(trial->visits);
	double in_flight = trial->in_flight;

	if (point->is_latency)
		WRITE_RECORD(out, "latency-point", { "name", name }, { "arrivals", visits },
			     { "departures", visits },
			     { "difference", in_flight == trunc(in_flight)
						     ? kerf_uint(in_flight)
						     : kerf_real(in_flight) });
	else
		WRITE_RECORD(out, "throughput-point", { "name", name }, { "delta", visits });
}

static void write_samples(const char *location, uint64_t count, FILE *out)
{
	if (count)
		WRITE_RECORD(out, "samples", { "location", kerf_string(location) },
			     { "count", kerf_uint(count) });
}

void kerf_coz_write(const KerfPool *pool, FILE *out)
{
	const KerfTrial *trials;
	uint64_t total_ns = 0;
	guint next = 0, count;

	WRITE_RECORD(out, "startup", { "time", kerf_uint(0) });
	while ((trials = kerf_pool_next_experiment(pool, &next, &count))) {
		const char *name =
			kerf_experiments_get_target(pool->experiments, trials->target)->name;

		WRITE_RECORD(out, "experiment", { "selected", kerf_string(name) },
			     { "speedup", kerf_real(trials->speedup_pct / 100) },
			     { "duration", kerf_uint(trials->duration_ns) },
			     { "selected-samples", kerf_uint(0) });
		for (guint i = 0; i < count; i++)
			write_point(pool, &trials[i], out);
		total_ns += trials->duration_ns;
	}
	WRITE_RECORD(out, "runtime", { "time", kerf_uint(total_ns) });
	for (guint i = 0; i < pool->experiments->targets->len; i++) {
		const char *name = kerf_experiments_get_target(pool->experiments, i)->name;

		write_samples(name, kerf_pool_get_samples(pool, name), out);
	}
	write_samples(KERF_OTHER_SAMPLES, kerf_pool_count_other_samples(pool), out);
}
