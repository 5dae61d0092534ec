#include "exchange/table/benchmarks.h"

#include "base/error.h"
#include "base/units.h"
#include "profile/json_text.h"
#include "profile/json_value.h"

#define WRITE_AGAIN "write it again with hyperfine --export-json, or --benchmark_format=json"

typedef struct {
	const char *name;
	KerfFigure like;
	double value;
} Counter;

struct KerfBenchmarks {
	KerfProfile *profile;
	GPtrArray *documents, *names, *parameters; /* what the rows borrow */
	GArray *rows, *counters;
	GHashTable *runs_by_name;
	unsigned failed;
};

bool kerf_benchmarks_recognise(const char *start)
{
	return g_regex_match_simple("\\A\\s*\\{\\s*\"(results\"\\s*:\\s*\\[|benchmarks\"\\s*:\\s*"
				    "\\[|context\"\\s*:\\s*\\{)",
				    start, 0, 0);
}

static void put(gpointer json)
{
	json_object_put(json);
}

KerfBenchmarks *kerf_benchmarks_new(KerfProfile *profile)
{
	KerfBenchmarks *all = g_new(KerfBenchmarks, 1);

	*all = (KerfBenchmarks){ profile,
				 g_ptr_array_new_with_free_func(put),
				 g_ptr_array_new_with_free_func(g_free),
				 g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev),
				 g_array_new(FALSE, FALSE, sizeof(KerfRunRow)),
				 g_array_new(FALSE, FALSE, sizeof(Counter)),
				 g_hash_table_new(g_str_hash, g_str_equal),
				 0 };
	return all;
}

void kerf_benchmarks_free(KerfBenchmarks *all)
{
	if (!all)
		return;
	g_hash_table_unref(all->runs_by_name);
	g_array_unref(all->rows);
	g_array_unref(all->counters);
	g_ptr_array_unref(all->documents);
	g_ptr_array_unref(all->names);
	g_ptr_array_unref(all->parameters);
	g_free(all);
}

static double to_number(json_object *value)
{
	return json_object_is_type(value, json_type_boolean)
		       ? NAN
		       : kerf_value_to_double(kerf_value_from_json(value));
}

static double get_number(json_object *object, const char *name)
{
	return to_number(json_object_object_get(object, name));
}

static const char *get_text(json_object *object, const char *name)
{
	return json_object_get_string(json_object_object_get(object, name));
}

static json_object *get_item(json_object *array, size_t index)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_get_idx(array, index)
							   : NULL;
}

static void add_row(KerfBenchmarks *all, KerfRunRow row)
{
	row.number = GPOINTER_TO_UINT(g_hash_table_lookup(all->runs_by_name, row.name)) + 1;
	g_hash_table_insert(all->runs_by_name, (gpointer)row.name, GUINT_TO_POINTER(row.number));
	g_array_append_val(all->rows, row);
	all->failed += row.exit_status != 0;
}

static KerfParameters list_parameters(KerfBenchmarks *all, json_object *object)
{
	g_autoptr(GStrvBuilder) pairs = g_strv_builder_new();

	if (!json_object_is_type(object, json_type_object))
		return NULL;
	json_object_object_foreach(object, name, value)
		g_strv_builder_add_many(pairs, name, json_object_get_string(value) ?: "", NULL);
	g_ptr_array_add(all->parameters, g_strv_builder_end(pairs));
	return all->parameters->pdata[all->parameters->len - 1];
}

static bool read_hyperfine(KerfBenchmarks *all, json_object *result, GHashTable *seen,
			   GError **error)
{
	json_object *times, *command, *codes = json_object_object_get(result, "exit_codes");
	KerfRunRow row = { .cpu_ns = NAN, .user_ns = NAN, .system_ns = NAN };

	if (!kerf_json_get(result, "command", json_type_string, &command, error) ||
	    !kerf_json_get(result, "times", json_type_array, &times, error))
		return false;
	row.parameters = list_parameters(all, json_object_object_get(result, "parameters"));
	row.name = row.parameters ? g_strdup(json_object_get_string(command))
				  : kerf_runs_make_unique(seen, json_object_get_string(command));
	g_ptr_array_add(all->names, (gpointer)row.name);
	for (size_t i = 0; i < json_object_array_length(times); i++) {
		row.wall_ns = round(1e9 * to_number(get_item(times, i)));
		row.peak_rss_bytes =
			to_number(get_item(json_object_object_get(result, "memory_usage_byte"), i));
		/* A null code is for a signal, whose number is not given. */
		row.exit_status = !codes               ? 0
				  : get_item(codes, i) ? to_number(get_item(codes, i))
						       : 128;
		if (isnan(row.wall_ns + row.exit_status))
			return kerf_fail(error, "one of its times or exit codes is not a number");
		add_row(all, row);
	}
	return true;
}

static void add_counters(KerfBenchmarks *all, json_object *benchmark, const char *name)
{
	static const char *const fixed[] = { "family_index",
					     "per_family_instance_index",
					     "repetitions",
					     "repetition_index",
					     "threads",
					     "iterations",
					     "real_time",
					     "cpu_time",
					     NULL };

	json_object_object_foreach(benchmark, key, value)
	{
		Counter counter = { name,
				    { .metric = key,
				      .better = g_str_has_suffix(key, "_per_second")
							? KERF_HIGHER
							: KERF_NEITHER },
				    to_number(value) };

		if (isfinite(counter.value) && !g_strv_contains(fixed, key))
			g_array_append_val(all->counters, counter);
	}
}

static double get_unit_ns(const char *unit)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };

	for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
		if (g_str_equal(unit ?: "ns", units[i]))
			return pow(1000, (double)i);
	return NAN;
}

/* Aggregates repeat the iterations, so only the median counts, and only where those were left out.
 */
static bool read_google(KerfBenchmarks *all, json_object *benchmark, GHashTable *seen,
			GError **error)
{
	const char *aggregate = get_text(benchmark, "aggregate_name");
	const char *name = get_text(benchmark, aggregate ? "run_name" : "name");
	double unit_ns = get_unit_ns(get_text(benchmark, "time_unit"));
	KerfRunRow row = { name,
			   .wall_ns = get_number(benchmark, "real_time") * unit_ns,
			   .cpu_ns = get_number(benchmark, "cpu_time") * unit_ns,
			   .user_ns = NAN,
			   .system_ns = NAN,
			   .peak_rss_bytes = NAN };

	if (!name)
		return kerf_fail(error, "it has no \"name\"");
	if (json_object_get_boolean(json_object_object_get(benchmark, "skipped")) ||
	    (aggregate
		     ? !g_str_equal(aggregate, "median") || g_hash_table_contains(seen, name)
		     : !get_text(benchmark, "run_type") &&
			       g_regex_match_simple("_(mean|median|stddev|BigO|RMS)$", name, 0, 0)))
		return true;
	g_hash_table_add(seen, (gpointer)name);
	if (json_object_get_boolean(json_object_object_get(benchmark, "error_occurred"))) {
		kerf_profile_add_note(all->profile, "%s failed: %s", name,
				      get_text(benchmark, "error_message")
					      ?: "no reason was given");
		row.wall_ns = row.cpu_ns = NAN;
		row.exit_status = 1;
	} else if (isnan(row.wall_ns)) {
		return kerf_fail(error, "it has no \"real_time\" in ns, us, ms or s");
	}
	add_row(all, row);
	add_counters(all, benchmark, name);
	return true;
}

static json_object *parse(const char *text, GError **error)
{
	/* Google Benchmark has written these as printf does. */
	g_autoptr(GRegex) bare =
		g_regex_new("(?<=\": )-?(nan|inf)(?=\\s*[,}])", G_REGEX_CASELESS, 0, NULL);
	g_autofree char *strict = g_regex_replace_literal(bare, text, -1, 0, "null", 0, NULL);
	KerfJsonSyntax syntax = { .fix = WRITE_AGAIN, .is_lenient = true };
	json_object *document;

	if (kerf_json_parse(strict, strlen(strict), syntax, &document, error) && !document)
		(void)kerf_fail(error, "it holds only a null" KERF_FIX WRITE_AGAIN);
	return document;
}

bool kerf_benchmarks_read(KerfBenchmarks *all, const char *text, GError **error)
{
	json_object *document = parse(text, error);
	json_object *google = json_object_object_get(document, "benchmarks");
	json_object *list = google ?: json_object_object_get(document, "results");
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GError) flaw = NULL;

	if (!document)
		return false;
	g_ptr_array_add(all->documents, document);
	if (!get_item(list, 0))
		return kerf_fail(error, "it has no results or benchmarks" KERF_FIX WRITE_AGAIN);
	for (size_t i = 0; i < json_object_array_length(list); i++)
		if (!(google ? read_google : read_hyperfine)(all, get_item(list, i), seen, &flaw))
			return kerf_fail(error, "entry %zu: %s" KERF_FIX WRITE_AGAIN, i + 1,
					 flaw->message);
	kerf_profile_set_meta(all->profile, "tool",
			      json_object_new_string(google ? "google-benchmark" : "hyperfine"));
	kerf_profile_set_meta(all->profile, "context",
			      json_object_get(json_object_object_get(document, "context")));
	return true;
}

void kerf_benchmarks_finish(KerfBenchmarks *all)
{
	KerfProfile *profile = all->profile;
	guint count = g_hash_table_size(all->runs_by_name);

	kerf_runs_add_table(profile, all->rows);
	for (guint i = 0; i < all->counters->len; i++) {
		const Counter *counter = &g_array_index(all->counters, Counter, i);

		kerf_results_add(profile, counter->name, NULL, &counter->like, counter->value);
	}
	kerf_runs_summarize(profile);
	kerf_profile_set_summary(profile, "runs", kerf_uint(all->rows->len));
	kerf_profile_set_summary(profile, "failed_runs", kerf_uint(all->failed));
	kerf_profile_set_headline(profile, "%s %s of %s %s", kerf_format_count(all->rows->len).text,
				  all->rows->len == 1 ? "run" : "runs",
				  kerf_format_count(count).text,
				  count == 1 ? "benchmark" : "benchmarks");
	if (all->failed)
		kerf_profile_add_note(profile,
				      "%u of the runs failed, and count in no median or verdict",
				      all->failed);
}
