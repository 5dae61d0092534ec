/* Coz's profile.coz. Each line is a record, in either of two syntaxes, since Coz appends. */
#include "base/error.h"
#include "base/plain_text.h"
#include "exchange/causal/formats.h"
#include "exchange/causal/members.h"

#define MAX_BYTES ((size_t)256 << 20)
#define MAX_LINE_BYTES ((size_t)1 << 20)

typedef struct {
	KerfPool *pool;
	const char *path;
	bool has_experiment; /* in this run */
	/* Samples by location: those of the dump being read, and the run's latest before it. */
	GHashTable *dump, *run;
} Reader;

/* Counts are cumulative. Going by location makes up for a last dump that was cut short. */
static void end_dump(Reader *reader)
{
	GHashTableIter iter;
	gpointer location, count;

	g_hash_table_iter_init(&iter, reader->dump);
	while (g_hash_table_iter_next(&iter, &location, &count))
		g_hash_table_insert(reader->run, g_strdup(location), count);
	g_hash_table_remove_all(reader->dump);
}

static void end_run(Reader *reader)
{
	GHashTableIter iter;
	gpointer location, count;

	end_dump(reader);
	g_hash_table_iter_init(&iter, reader->run);
	while (g_hash_table_iter_next(&iter, &location, &count)) {
		kerf_pool_add_samples(reader->pool, location, GPOINTER_TO_SIZE(count));
		reader->pool->total_samples += GPOINTER_TO_SIZE(count);
	}
	g_hash_table_remove_all(reader->run);
	reader->has_experiment = false;
}

static bool read_samples(Reader *reader, json_object *record, GError **error)
{
	const char *location = kerf_members_get_text(record, "location", error);
	uint64_t count;

	if (!location || !kerf_members_get_count(record, "count", &count, error))
		return false;
	count += GPOINTER_TO_SIZE(g_hash_table_lookup(reader->dump, location));
	g_hash_table_insert(reader->dump, g_strdup(location), GSIZE_TO_POINTER(count));
	return true;
}

static bool read_experiment(Reader *reader, json_object *record, GError **error)
{
	const char *target = kerf_members_get_text(record, "selected", error);
	KerfValue duration_ns;
	double speedup;

	if (!target || !kerf_members_get_number(record, "speedup", 0, 1, &speedup, error) ||
	    !kerf_members_get_integer(record, "duration", &duration_ns, error))
		return false;
	kerf_pool_add_experiment(reader->pool, target, 100 * speedup, duration_ns);
	reader->has_experiment = true;
	return true;
}

static bool read_point(Reader *reader, json_object *record, bool is_latency, GError **error)
{
	const char *name = kerf_members_get_text(record, "name", error);
	double in_flight = NAN;
	uint64_t visits;

	if (!name ||
	    !kerf_members_get_count(record, is_latency ? "arrivals" : "delta", &visits, error) ||
	    (is_latency && !kerf_members_get_number(record, "difference", -INFINITY, INFINITY,
						    &in_flight, error)))
		return false;
	if (!reader->has_experiment)
		return kerf_fail(error, "this point comes before any experiment of its run");
	/* Coz reads the two counters one after the other, so departures may lead. */
	kerf_pool_add_point(reader->pool, name, visits,
			    kerf_pool_is_wrapped(kerf_real(in_flight)) ? 0 : in_flight);
	return true;
}

static bool read_record(Reader *reader, json_object *record, GError **error)
{
	g_autofree char *type = g_strdup(kerf_members_get_text(record, "type", error));

	if (!type)
		return false;
	g_strdelimit(type, "_", '-');
	if (g_str_equal(type, "samples"))
		return read_samples(reader, record, error);
	end_dump(reader);
	if (g_str_equal(type, "experiment"))
		return read_experiment(reader, record, error);
	if (g_str_equal(type, "throughput-point") || g_str_equal(type, "progress-point"))
		return read_point(reader, record, false, error);
	if (g_str_equal(type, "latency-point"))
		return read_point(reader, record, true, error);
	if (g_str_equal(type, "startup"))
		end_run(reader);
	else if (!g_str_equal(type, "runtime") && !g_str_equal(type, "shutdown"))
		return kerf_fail(error, "\"%.40s\" is not a type of record", type);
	return true;
}

static json_object *parse_value(const char *key, const char *text)
{
	static const char *const text_keys[] = { "selected", "name", "location", NULL };
	gint64 negative;
	guint64 count;
	double real;
	char *end;

	if (g_strv_contains(text_keys, key))
		return json_object_new_string(text);
	if (g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT64, &count, NULL))
		return json_object_new_uint64(count);
	if (g_ascii_string_to_signed(text, 10, G_MININT64, 0, &negative, NULL))
		return json_object_new_int64(negative);
	real = g_ascii_strtod(text, &end);
	return end != text && !end[strspn(end, " ")] && isfinite(real)
		       ? json_object_new_double(real)
		       : json_object_new_string(text);
}

/* The object that the JSON syntax would give for the same record. */
static json_object *parse_fields(const char *line, GError **error)
{
	g_auto(GStrv) fields = g_strsplit(line, "\t", 0);
	g_autoptr(json_object) record = json_object_new_object();

	for (char **field = fields + 1; *field; field++) {
		char *value = strchr(*field, '=');

		if (!(*field)[strspn(*field, " ")])
			continue;
		if (!value) {
			(void)kerf_fail(error, "\"%.40s\" is not KEY=VALUE", *field);
			return NULL;
		}
		*value++ = '\0';
		json_object_object_add(record, *field, parse_value(*field, value));
	}
	/* Last, since old points have a field of this name. */
	json_object_object_add(record, "type", json_object_new_string(fields[0]));
	return g_steal_pointer(&record);
}

static bool read_line(Reader *reader, const char *line, GError **error)
{
	g_autoptr(json_object) record = NULL;

	line += strspn(line, " \t");
	if (!*line)
		return true;
	if (strlen(line) > MAX_LINE_BYTES)
		return kerf_fail(error, "it is longer than the limit of 1 MiB");
	record = *line == '{' ? kerf_members_parse(line, error) : parse_fields(line, error);
	return record && read_record(reader, record, error);
}

/* A run that was killed leaves part of a line, and the next one's first record follows on it. */
static const char *skip_cut_record(const char *line)
{
	const char *startup =
		g_strrstr(line, "startup\ttime=") ?: g_strrstr(line, "{\"type\":\"startup\"");

	/* More fields show that it is only a name. */
	if (startup && *startup == '{' && strchr(startup, '\t'))
		return line;
	return startup && startup > line + strspn(line, " \t") ? startup : line;
}

static void note_cut(const Reader *reader, size_t number)
{
	kerf_profile_add_note(reader->pool->profile,
			      "line %zu of %s was cut short, and is left out", number,
			      reader->path);
}

static void read_unended_line(Reader *reader, const char *line, size_t number)
{
	if (!read_line(reader, line, NULL))
		note_cut(reader, number);
	else if (*line && g_ascii_isdigit(line[strlen(line) - 1]))
		kerf_profile_add_note(
			reader->pool->profile,
			"%s lacks a final newline, so its last number may be cut short",
			reader->path);
}

static bool read_lines(Reader *reader, char *text, GError **error)
{
	for (size_t number = 1; *text; number++) {
		char *end = text + strcspn(text, "\r\n");
		size_t break_length = g_str_has_prefix(end, "\r\n") ? 2 : *end != '\0';
		g_autoptr(GError) cause = NULL;
		const char *line;

		*end = '\0';
		line = skip_cut_record(text);
		if (line != text)
			note_cut(reader, number);
		if (!break_length)
			read_unended_line(reader, line, number);
		else
			read_line(reader, line, &cause);
		if (cause)
			return kerf_fail(error,
					 "line %zu is not a record of Coz's" KERF_CAUSE
					 "%s" KERF_FIX
					 "mend that line, or remove it with the points under it",
					 number, cause->message);
		text = end + break_length;
	}
	end_run(reader);
	return true;
}

bool kerf_coz_read(KerfPool *pool, const char *path, GError **error)
{
	g_autofree char *text = kerf_plain_text_read(path, MAX_BYTES, error);
	g_autoptr(GHashTable) dump = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) run = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	Reader reader = { .pool = pool, .path = path, .dump = dump, .run = run };

	return text && read_lines(&reader, text, error);
}

bool kerf_coz_recognise(const char *start)
{
	/* An event log may have such a type too, but its events have names. */
	return g_regex_match_simple("^\\s*((startup|experiment)\t[\\w-]+=|"
				    "\\{(?![^\r\n]*\"(?i:name)\"\\s*:)[^\r\n]*\"type\"\\s*:\\s*\"("
				    "startup|experiment)\")",
				    start, 0, 0);
}
