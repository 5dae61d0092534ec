/* Writes the members of Omnitrace's causal JSON that its viewer reads. */
#include <inttypes.h>

#include "analysis/causal/target_name.h"
#include "exchange/causal/formats.h"
#include "profile/json_value.h"

static void write_value(FILE *out, const char *before, KerfValue value)
{
	g_autoptr(GString) text = g_string_new(before);

	kerf_json_append_value(text, value);
	fputs(text->str, out);
}

/* The members "symbol_address", which is 0 for a line, and "info". */
static void write_place(const char *name, FILE *out)
{
	unsigned line = 0;
	g_autofree char *file = kerf_target_name_split(name, &line);

	fprintf(out, "\"symbol_address\": %d, \"info\": {\"line\": %u", !file, line);
	write_value(out, ", \"file\": ", kerf_string(file ?: ""));
	write_value(out, ", \"dfunc\": ", kerf_string(file ? "??" : name));
	fputs(", \"dwarf_info\": [", out);
	if (file) {
		write_value(out, "{\"file\": ", kerf_string(file));
		fprintf(out, ", \"line\": %u}", line);
	}
	fputs("]}", out);
}

static void write_point(const KerfPool *pool, const KerfTrial *trial, FILE *out)
{
	const KerfPoint *point = kerf_experiments_get_point(pool->experiments, trial->point);
	uint64_t arrivals = point->is_latency ? trial->visits : 0;

	write_value(out, "{\"name\": ", kerf_string(point->name));
	fprintf(out, ", \"delta\": %" PRIu64 ", \"arrival\": %" PRIu64 ", \"departure\": %" PRIu64,
		trial->visits - arrivals, arrivals, arrivals);
	/* Kerf's own member: the format has no place for what Little's law needs. */
	if (point->is_latency)
		write_value(out, ", \"in_flight\": ", kerf_real(trial->in_flight));
	fputc('}', out);
}

static void write_experiment(const KerfPool *pool, const KerfTrial *trials, guint count, FILE *out)
{
	double speedup_pct = trials->speedup_pct;

	fprintf(out, "{\"index\": %" PRIu64 ", \"duration\": %" PRIu64, trials->number,
		trials->duration_ns);
	write_value(out, ", \"virtual_speedup\": ",
		    speedup_pct == trunc(speedup_pct) ? kerf_uint(speedup_pct)
						      : kerf_real(speedup_pct));
	fputs(", \"selection\": {", out);
	write_place(kerf_experiments_get_target(pool->experiments, trials->target)->name, out);
	fputs("}, \"progress_points\": [", out);
	for (guint i = 0; i < count; i++) {
		fputs(i ? ", " : "", out);
		write_point(pool, &trials[i], out);
	}
	fputs("]}", out);
}

static void write_sample(const char *name, uint64_t count, const char *after, FILE *out)
{
	fprintf(out, "{\"count\": %" PRIu64 ", ", count);
	write_place(name, out);
	fprintf(out, "}%s\n", after);
}

static void write_under(const char *tool, const KerfPool *pool, FILE *out)
{
	const KerfTrial *trials;
	guint next = 0, count;

	fprintf(out, "{\"%s\": {\"causal\": {\"records\": [{\"experiments\": [\n", tool);
	while ((trials = kerf_pool_next_experiment(pool, &next, &count))) {
		write_experiment(pool, trials, count, out);
		fputs(next < pool->experiments->trials->len ? ",\n" : "\n", out);
	}
	fputs("], \"samples\": [\n", out);
	for (guint i = 0; i < pool->experiments->targets->len; i++) {
		const char *name = kerf_experiments_get_target(pool->experiments, i)->name;

		if (kerf_pool_get_samples(pool, name))
			write_sample(name, kerf_pool_get_samples(pool, name), ",", out);
	}
	/* Even if there are none, since the viewer needs one entry. */
	write_sample(KERF_OTHER_SAMPLES, kerf_pool_count_other_samples(pool), "", out);
	fputs("]}]}}}\n", out);
}

void kerf_omnitrace_write(const KerfPool *pool, FILE *out)
{
	write_under("omnitrace", pool, out);
}

void kerf_rocprofsys_write(const KerfPool *pool, FILE *out)
{
	write_under("rocprofsys", pool, out);
}
