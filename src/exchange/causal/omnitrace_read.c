/* The causal JSON of Omnitrace, which later became rocprofiler-systems. */
#include <inttypes.h>

#include "base/error.h"
#include "base/plain_text.h"
#include "exchange/causal/formats.h"
#include "exchange/causal/members.h"
#include "profile/file.h"
#include "profile/json_text.h"

typedef struct {
	KerfPool *pool;
	GHashTable *latency_names; /* an entry whose counts are all 0 does not show its kind */
	GHashTable *sampled;       /* the names that the sample at hand counts for */
} Reader;

typedef bool (*Visit)(Reader *reader, json_object *item, GError **error);

static bool visit_each(Reader *reader, json_object *parent, const char *key, Visit visit,
		       GError **error)
{
	json_object *items = kerf_members_get(parent, key, json_type_array, error);

	for (size_t i = 0; items && i < json_object_array_length(items); i++) {
		if (!visit(reader, json_object_array_get_idx(items, i), error)) {
			g_prefix_error(error, "%s[%zu]: ", key, i);
			return false;
		}
	}
	return items != NULL;
}

static bool has(json_object *object, const char *key)
{
	return json_object_object_get(object, key) != NULL;
}

static bool is_latency(json_object *point)
{
	return has(point, "in_flight") ||
	       json_object_get_int64(json_object_object_get(point, "arrival")) ||
	       json_object_get_int64(json_object_object_get(point, "departure"));
}

static bool survey_point(Reader *reader, json_object *point, GError **error)
{
	const char *name = kerf_members_get_text(point, "name", error);

	if (name && is_latency(point) && !has(point, "in_flight"))
		g_hash_table_add(reader->latency_names, (gpointer)name);
	return name != NULL;
}

static bool survey_experiment(Reader *reader, json_object *experiment, GError **error)
{
	return visit_each(reader, experiment, "progress_points", survey_point, error);
}

static bool survey_record(Reader *reader, json_object *record, GError **error)
{
	return visit_each(reader, record, "experiments", survey_experiment, error);
}

static bool read_point(Reader *reader, json_object *point, GError **error)
{
	const char *name = kerf_members_get_text(point, "name", error);
	uint64_t delta, arrivals;
	double in_flight = 1;

	if (!kerf_members_get_count(point,
				    has(point, "laps") && !has(point, "delta") ? "laps" : "delta",
				    &delta, error))
		return false;
	if (delta || !(is_latency(point) || g_hash_table_contains(reader->latency_names, name))) {
		kerf_pool_add_point(reader->pool, name, delta, NAN);
		return true;
	}
	if (!kerf_members_get_count(point, "arrival", &arrivals, error) ||
	    (has(point, "in_flight") &&
	     !kerf_members_get_number(point, "in_flight", 0, INFINITY, &in_flight, error)))
		return false;
	kerf_pool_add_point(reader->pool, name, arrivals, in_flight);
	return true;
}

static char *name_line(json_object *info, GError **error)
{
	const char *file = kerf_members_get_text(info, "file", error);
	uint64_t line;

	return file && kerf_members_get_count(info, "line", &line, error)
		       ? g_strdup_printf("%s:%" PRIu64, file, line)
		       : NULL;
}

static char *name_target(json_object *experiment, GError **error)
{
	json_object *selection = kerf_members_get(experiment, "selection", json_type_object, error);
	json_object *info =
		selection ? kerf_members_get(selection, "info", json_type_object, error) : NULL;
	uint64_t address;

	if (!info || !kerf_members_get_count(selection, "symbol_address", &address, error))
		return NULL;
	return address ? g_strdup(kerf_members_get_text(info, "dfunc", error))
		       : name_line(info, error);
}

static bool read_experiment(Reader *reader, json_object *experiment, GError **error)
{
	g_autofree char *target = name_target(experiment, error);
	KerfValue duration_ns;
	double speedup_pct;

	if (!target ||
	    !kerf_members_get_number(experiment, "virtual_speedup", 0, 100, &speedup_pct, error) ||
	    !kerf_members_get_integer(experiment, "duration", &duration_ns, error))
		return false;
	kerf_pool_add_experiment(reader->pool, target, speedup_pct, duration_ns);
	return visit_each(reader, experiment, "progress_points", read_point, error);
}

static bool read_sampled_line(Reader *reader, json_object *entry, GError **error)
{
	char *name = name_line(entry, error);

	if (name)
		g_hash_table_add(reader->sampled, name);
	return name != NULL;
}

static bool read_sample(Reader *reader, json_object *sample, GError **error)
{
	json_object *info = kerf_members_get(sample, "info", json_type_object, error);
	const char *function = info ? kerf_members_get_text(info, "dfunc", error) : NULL;
	GHashTableIter iter;
	uint64_t count;
	gpointer name;

	if (!function || !kerf_members_get_count(sample, "count", &count, error))
		return false;
	g_hash_table_remove_all(reader->sampled);
	g_hash_table_add(reader->sampled, g_strdup(function));
	if (has(info, "dwarf_info") &&
	    !visit_each(reader, info, "dwarf_info", read_sampled_line, error))
		return false;
	g_hash_table_iter_init(&iter, reader->sampled);
	while (g_hash_table_iter_next(&iter, &name, NULL))
		kerf_pool_add_samples(reader->pool, name, count);
	reader->pool->total_samples += count;
	return true;
}

static bool read_record(Reader *reader, json_object *record, GError **error)
{
	return visit_each(reader, record, "experiments", read_experiment, error) &&
	       (!has(record, "samples") ||
		visit_each(reader, record, "samples", read_sample, error));
}

static bool read_root(KerfPool *pool, json_object *root, GError **error)
{
	json_object *tool = json_object_object_get(root, "omnitrace")
				    ?: json_object_object_get(root, "rocprofsys");
	json_object *causal = json_object_object_get(tool, "causal");
	g_autoptr(GHashTable) latency_names = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) sampled =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	Reader reader = { pool, latency_names, sampled };
	g_autoptr(GError) cause = NULL;

	if (!causal)
		return kerf_fail(error, "it is from Omnitrace, but not a causal profile" KERF_FIX
					"name the experiments.json in its folder causal");
	if (!visit_each(&reader, causal, "records", survey_record, &cause) ||
	    !visit_each(&reader, causal, "records", read_record, &cause))
		return kerf_fail(error,
				 "it is not as Omnitrace writes it" KERF_CAUSE "%s" KERF_FIX
				 "mend or remove that entry",
				 cause->message);
	if (g_hash_table_size(latency_names))
		kerf_profile_add_note(pool->profile,
				      "Omnitrace does not record how many requests are in flight, "
				      "so its latency is the time per arrival");
	return true;
}

bool kerf_omnitrace_read(KerfPool *pool, const char *path, GError **error)
{
	g_autofree char *text = kerf_plain_text_read(path, KERF_PROFILE_MAX_BYTES, error);
	KerfJsonSyntax syntax = { .fix = "copy the file again, or name the .coz file beside it" };
	g_autoptr(json_object) root = NULL;

	return text && kerf_json_parse(text, strlen(text), syntax, &root, error) &&
	       read_root(pool, root, error);
}

bool kerf_omnitrace_recognise(const char *start)
{
	return g_regex_match_simple("^\\s*\\{\\s*\"(omnitrace|rocprofsys)\"\\s*:\\s*\\{", start, 0,
				    0);
}
