#include "recording/manifest.h"

#include "base/error.h"
#include "base/file.h"
#include "recording/directory.h"
#include "recording/format.h"
#include "wire/reading.h"

#define VERSION_KEY "kerf_recording"
#define MAX_MANIFEST_BYTES ((size_t)16 << 20)
#define MIN_CLOCK_HZ 10000000

typedef enum {
	FIELD_BOOLEAN,
	FIELD_COUNT,
	FIELD_INTEGER,
	FIELD_STATUS,
	FIELD_STRING,
	FIELD_STRINGS,
	FIELD_COUNTS, /* a GArray of uint64_t, or of structs of them */
	FIELD_OBJECT,
} FieldType;

#define FIELD(name, member, type)                                                                  \
	{                                                                                          \
		name, offsetof(KerfManifest, member), type                                         \
	}

static const struct {
	const char *name;
	size_t offset;
	FieldType type;
} fields[] = {
	FIELD("uuid", uuid, FIELD_STRING),
	FIELD("finished", is_finished, FIELD_BOOLEAN),
	FIELD("cut_short", was_cut_short, FIELD_BOOLEAN),
	FIELD("command", command, FIELD_STRINGS),
	FIELD("attached_pid", attached_pid, FIELD_COUNT),
	FIELD("commit", commit, FIELD_STRING),
	FIELD("machine", machine, FIELD_OBJECT),
	FIELD("runs", runs, FIELD_COUNT),
	FIELD("job", rank.job, FIELD_STRING),
	FIELD("rank", rank.number, FIELD_COUNT),
	FIELD("ranks", rank.count, FIELD_COUNT),
	FIELD("causal", is_causal, FIELD_BOOLEAN),
	FIELD("usable_cpus", usable_cpus, FIELD_COUNT),
	FIELD("clock", clock, FIELD_STRING),
	FIELD("clock_hz", clock_hz, FIELD_COUNT),
	FIELD("start_time", start_time, FIELD_COUNT),
	FIELD("start_unix_ns", start_unix_ns, FIELD_INTEGER),
	FIELD("delay_ns", delay_ns, FIELD_COUNT),
	FIELD("wall_ns", wall_ns, FIELD_COUNT),
	FIELD("user_ns", user_ns, FIELD_COUNT),
	FIELD("system_ns", system_ns, FIELD_COUNT),
	FIELD("exit_status", exit_status, FIELD_STATUS),
	FIELD("sampler", sampler, FIELD_STRING),
	FIELD("sample_period_ns", sample_period_ns, FIELD_COUNT),
	FIELD("sites", sites, FIELD_STRINGS),
	FIELD("heap", heap, FIELD_STRING),
	FIELD("wrappers", wrappers, FIELD_STRINGS),
	FIELD("probe_cost_ps", probe_cost_ps, FIELD_COUNT),
	FIELD("clock_step_ps", clock_step_ps, FIELD_COUNT),
	FIELD("stalls", has_stalls, FIELD_BOOLEAN),
	FIELD("fault_overhead_ns", fault_overhead_ns, FIELD_COUNT),
	FIELD("fault_cost_ns", fault_cost_ns, FIELD_COUNT),
	FIELD("reading_cost_ps", reading_cost_ps, FIELD_COUNT),
	FIELD("counters", counters, FIELD_STRINGS),
	FIELD("events", events, FIELD_COUNT),
	FIELD("lost_events", lost_events, FIELD_COUNT),
	FIELD("lost_samples", lost_samples, FIELD_COUNT),
	FIELD("skipped_samples", skipped_samples, FIELD_COUNT),
	FIELD("max_size", max_size, FIELD_COUNT),
	FIELD("aged_events", aged_events, FIELD_COUNT),
	FIELD("aged_drops", aged_drops, FIELD_COUNT),
	FIELD("aged_until", aged_until, FIELD_COUNT),
	FIELD("keep_slower_than_ns", keep_slower_than_ns, FIELD_COUNT),
	FIELD("digest_clock_hz", digest_clock_hz, FIELD_COUNT),
	FIELD("left_out_events", left_out_events, FIELD_COUNT),
	FIELD("slow_transactions", slow_transactions, FIELD_COUNT),
	FIELD("packets", packets, FIELD_COUNT),
	FIELD("whole_until", whole_until, FIELD_COUNT),
	FIELD("notes", notes, FIELD_STRINGS),
	FIELD("symbols_size", symbols_size, FIELD_COUNT),
	FIELD("symbols_sha1", symbols_sha1, FIELD_STRING),
	FIELD("first_stream", first_stream, FIELD_COUNT),
	FIELD("stream_sizes", stream_sizes, FIELD_COUNTS),
	FIELD("clock_pairs", clock_pairs, FIELD_COUNTS),
	FIELD("inputs", inputs, FIELD_STRINGS),
	FIELD("imported_streams", imported_streams, FIELD_STRINGS),
	FIELD("imported_sizes", imported_sizes, FIELD_COUNTS),
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

KerfManifest *kerf_manifest_new(void)
{
	KerfManifest *manifest = g_new0(KerfManifest, 1);

	manifest->command = g_ptr_array_new_with_free_func(g_free);
	manifest->sites = g_ptr_array_new_with_free_func(g_free);
	manifest->wrappers = g_ptr_array_new_with_free_func(g_free);
	manifest->counters = g_ptr_array_new_with_free_func(g_free);
	manifest->notes = g_ptr_array_new_with_free_func(g_free);
	manifest->clock_pairs = g_array_new(FALSE, TRUE, sizeof(KerfClockPair));
	manifest->stream_sizes = g_array_new(FALSE, TRUE, sizeof(uint64_t));
	manifest->inputs = g_ptr_array_new_with_free_func(g_free);
	manifest->imported_streams = g_ptr_array_new_with_free_func(g_free);
	manifest->imported_sizes = g_array_new(FALSE, TRUE, sizeof(uint64_t));
	manifest->exit_status = -1;
	return manifest;
}

void kerf_manifest_free(KerfManifest *manifest)
{
	if (!manifest)
		return;
	g_ptr_array_unref(manifest->command);
	g_ptr_array_unref(manifest->sites);
	g_ptr_array_unref(manifest->wrappers);
	g_ptr_array_unref(manifest->counters);
	g_ptr_array_unref(manifest->notes);
	g_array_unref(manifest->clock_pairs);
	g_array_unref(manifest->stream_sizes);
	g_ptr_array_unref(manifest->inputs);
	g_ptr_array_unref(manifest->imported_streams);
	g_array_unref(manifest->imported_sizes);
	json_object_put(manifest->machine);
	g_free(manifest->uuid);
	g_free(manifest->commit);
	g_free(manifest->rank.job);
	g_free(manifest->clock);
	g_free(manifest->sampler);
	g_free(manifest->heap);
	g_free(manifest->symbols_sha1);
	g_free(manifest);
}

void kerf_manifest_add_notes(KerfManifest *manifest, const GPtrArray *notes)
{
	for (guint i = 0; i < notes->len; i++) {
		if (!g_ptr_array_find_with_equal_func(manifest->notes, notes->pdata[i], g_str_equal,
						      NULL))
			g_ptr_array_add(manifest->notes, g_strdup(notes->pdata[i]));
	}
}

static size_t counts_per_element(GArray *array)
{
	return g_array_get_element_size(array) / sizeof(uint64_t);
}

static json_object *string_to_json(const char *text)
{
	g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

	return valid ? json_object_new_string(valid) : NULL;
}

static json_object *list_to_json(const void *member, FieldType type)
{
	json_object *list = json_object_new_array();

	if (type == FIELD_STRINGS) {
		const GPtrArray *strings = *(GPtrArray *const *)member;

		for (guint i = 0; i < strings->len; i++)
			json_object_array_add(list, string_to_json(strings->pdata[i]));
	} else {
		GArray *counts = *(GArray *const *)member;

		for (size_t i = 0; i < counts->len * counts_per_element(counts); i++)
			json_object_array_add(
				list, json_object_new_uint64(g_array_index(counts, uint64_t, i)));
	}
	return list;
}

static json_object *field_to_json(const void *member, FieldType type)
{
	switch (type) {
	case FIELD_BOOLEAN:
		return json_object_new_boolean(*(const bool *)member);
	case FIELD_COUNT:
		return json_object_new_uint64(*(const uint64_t *)member);
	case FIELD_INTEGER:
		return json_object_new_int64(*(const int64_t *)member);
	case FIELD_STATUS:
		return *(const int *)member < 0 ? NULL : json_object_new_int(*(const int *)member);
	case FIELD_STRING:
		return string_to_json(*(char *const *)member);
	case FIELD_OBJECT:
		return json_object_get(*(json_object *const *)member);
	default:
		return list_to_json(member, type);
	}
}

static char *format(const KerfManifest *manifest)
{
	g_autoptr(json_object) root = json_object_new_object();
	const int style =
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;

	json_object_object_add(root, VERSION_KEY, json_object_new_int(KERF_RECORDING_VERSION));
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
		json_object_object_add(
			root, fields[i].name,
			field_to_json((const char *)manifest + fields[i].offset, fields[i].type));
	return g_strdup(json_object_to_json_string_ext(root, style));
}

size_t kerf_manifest_measure(const KerfManifest *manifest)
{
	g_autofree char *text = format(manifest);

	return strlen(text);
}

bool kerf_manifest_save(const KerfManifest *manifest, const char *dir, GError **error)
{
	g_autofree char *text = format(manifest);

	return kerf_directory_replace_file(dir, KERF_MANIFEST_FILE, text, strlen(text), error);
}

static bool is_count(const json_object *value)
{
	return json_object_is_type(value, json_type_int) && json_object_get_int64(value) >= 0;
}

static bool list_from_json(void *member, FieldType type, json_object *list)
{
	size_t length = json_object_array_length(list);
	GArray *counts = type == FIELD_COUNTS ? *(GArray **)member : NULL;

	if (counts && length % counts_per_element(counts))
		return false;
	if (counts)
		g_array_set_size(counts, length / counts_per_element(counts));
	for (size_t i = 0; i < length; i++) {
		json_object *item = json_object_array_get_idx(list, i);

		if (counts ? !is_count(item) : !json_object_is_type(item, json_type_string))
			return false;
		if (counts)
			g_array_index(counts, uint64_t, i) = json_object_get_uint64(item);
		else
			g_ptr_array_add(*(GPtrArray **)member,
					g_strdup(json_object_get_string(item)));
	}
	return true;
}

static bool field_from_json(void *member, FieldType type, json_object *value)
{
	switch (type) {
	case FIELD_BOOLEAN:
		*(bool *)member = json_object_get_boolean(value);
		return json_object_is_type(value, json_type_boolean);
	case FIELD_COUNT:
		*(uint64_t *)member = json_object_get_uint64(value);
		return is_count(value);
	case FIELD_INTEGER:
		*(int64_t *)member = json_object_get_int64(value);
		return json_object_is_type(value, json_type_int);
	case FIELD_STATUS:
		*(int *)member = value ? json_object_get_int(value) : -1;
		return !value || is_count(value);
	case FIELD_STRING:
		*(char **)member = g_strdup(json_object_get_string(value));
		return !value || json_object_is_type(value, json_type_string);
	case FIELD_OBJECT:
		*(json_object **)member = json_object_get(value);
		return !value || json_object_is_type(value, json_type_object);
	default:
		return json_object_is_type(value, json_type_array) &&
		       list_from_json(member, type, value);
	}
}

static bool fill(KerfManifest *manifest, json_object *root, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
		json_object *value;

		if (!json_object_object_get_ex(root, fields[i].name, &value) ||
		    !field_from_json((char *)manifest + fields[i].offset, fields[i].type, value))
			return kerf_fail(error, "its \"%s\" is missing or wrong", fields[i].name);
	}
	if (manifest->clock_hz < MIN_CLOCK_HZ)
		return kerf_fail(error, "its \"clock_hz\" is below %d", MIN_CLOCK_HZ);
	if (manifest->keep_slower_than_ns && manifest->digest_clock_hz < MIN_CLOCK_HZ)
		return kerf_fail(error, "its \"digest_clock_hz\" is below %d", MIN_CLOCK_HZ);
	if (manifest->imported_streams->len != manifest->imported_sizes->len)
		return kerf_fail(error, "its \"imported_sizes\" do not match its streams");
	if (manifest->counters->len > KERF_MAX_COUNTERS)
		return kerf_fail(error, "it has over %d \"counters\"", KERF_MAX_COUNTERS);
	if (MAX(manifest->rank.number, manifest->rank.count) > KERF_MAX_RANKS)
		return kerf_fail(error, "it has over %d \"ranks\"", KERF_MAX_RANKS);
	if (manifest->sampler && !manifest->sample_period_ns)
		return kerf_fail(error, "its \"sample_period_ns\" is 0");
	return true;
}

KerfManifest *kerf_manifest_load(const char *dir, GError **error)
{
	g_autofree char *path = g_build_filename(dir, KERF_MANIFEST_FILE, NULL);
	g_autoptr(KerfManifest) manifest = kerf_manifest_new();
	g_autoptr(json_object) root = NULL;
	g_autoptr(GError) flaw = NULL;
	enum json_tokener_error syntax;
	json_object *version;
	size_t size;
	g_autofree char *text = kerf_file_read(path, MAX_MANIFEST_BYTES, &size, error);

	if (!text)
		return NULL;
	root = json_tokener_parse_verbose(kerf_file_skip_bom(text), &syntax);
	version = json_object_object_get(root, VERSION_KEY);
	if (syntax != json_tokener_success) {
		(void)kerf_fail(&flaw, "%s",
				size ? json_tokener_error_desc(syntax) : "it is empty");
	} else if (!is_count(version)) {
		(void)kerf_fail(&flaw, "it has no \"" VERSION_KEY "\" version");
	} else if (json_object_get_int(version) != KERF_RECORDING_VERSION) {
		(void)kerf_fail(error,
				"%s has format version %d, and this Kerf reads version %d" KERF_FIX
				"open it with the Kerf that made it, or a later one",
				dir, json_object_get_int(version), KERF_RECORDING_VERSION);
		return NULL;
	} else if (fill(manifest, root, &flaw)) {
		return g_steal_pointer(&manifest);
	}
	(void)kerf_fail(error,
			"%s is damaged, or is not Kerf's" KERF_CAUSE "%s" KERF_FIX
			"copy the recording again from its source, or record it again",
			path, flaw->message);
	return NULL;
}

bool kerf_manifest_has_same_counters(const KerfManifest *a, const KerfManifest *b)
{
	for (guint i = 0; i < MIN(a->counters->len, b->counters->len); i++)
		if (!g_str_equal(a->counters->pdata[i], b->counters->pdata[i]))
			return false;
	return a->counters->len == b->counters->len;
}

bool kerf_manifest_exists(const char *dir)
{
	g_autofree char *path = g_build_filename(dir, KERF_MANIFEST_FILE, NULL);
	size_t size;
	g_autofree char *text = kerf_file_read(path, MAX_MANIFEST_BYTES, &size, NULL);

	return text && strstr(text, "\"" VERSION_KEY "\"");
}

void kerf_format_uuid(const uint8_t *uuid, char text[KERF_UUID_TEXT_SIZE])
{
	static const char digits[] = "0123456789abcdef";

	for (int i = 0; i < 16; i++) {
		if (i == 4 || i == 6 || i == 8 || i == 10)
			*text++ = '-';
		*text++ = digits[uuid[i] >> 4];
		*text++ = digits[uuid[i] & 0xf];
	}
	*text = '\0';
}
