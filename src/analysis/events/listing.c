#include "analysis/events/listing.h"

#include "analysis/events/fields.h"
#include "analysis/events/reader.h"
#include "analysis/events/select.h"
#include "analysis/retention.h"
#include "recording/source/packed.h"

typedef struct {
	KerfReportOptions options;
	KerfProfile *profile;
	GPtrArray *inputs, *recordings;
	KerfEventReader *reader;
	uint64_t rows;
	GString *fields;
} Listing;

static const KerfColumn columns[] = {
	{ "time_ns", .type = KERF_INTEGER, .unit = "ns", .show = KERF_SHOW_NEVER },
	{ "elapsed_ns", .type = KERF_INTEGER, .unit = "ns", .show = KERF_SHOW_SECONDS,
	  .heading = "seconds" },
	{ "pid", .type = KERF_INTEGER, .show = KERF_SHOW_NEVER },
	{ "tid", .type = KERF_INTEGER, .show = KERF_SHOW_BARE },
	{ "thread", .type = KERF_STRING },
	{ "name", .type = KERF_STRING, .heading = "event" },
	{ "fields", .type = KERF_STRING },
};
static const KerfSchema schema = { "each_event", KERF_COLUMNS(columns) };

static void listing_free(gpointer data)
{
	Listing *listing = data;

	kerf_event_reader_free(listing->reader);
	g_ptr_array_unref(listing->recordings);
	g_ptr_array_unref(listing->inputs);
	g_string_free(listing->fields, TRUE);
	g_free(listing);
}

static bool add_recording(Listing *listing, const char *path, GError **error)
{
	KerfRecording *recording = kerf_recording_open(path, error);

	if (!recording)
		return false;
	g_ptr_array_add(listing->recordings, recording);
	kerf_retention_add_notes(recording->manifest, path, listing->profile);
	kerf_event_reader_add_recording(listing->reader, recording, true);
	return true;
}

static bool is_named(const Listing *listing, const KerfSourceEvent *event, const char *function)
{
	const char *const *globs = listing->options.names;
	const KerfLeaf *field;

	if (!globs)
		return true;
	field = kerf_field_find(event->kind->payload, event->leaves[KERF_SCOPE_PAYLOAD],
				KERF_FUNCTION_FIELD, KERF_FIELD_STRING);
	function = field ? field->string : function;
	for (; *globs; globs++) {
		if (g_pattern_match_simple(*globs, event->kind->name) ||
		    (function && g_pattern_match_simple(*globs, function)))
			return true;
	}
	return false;
}

/* Returns whether the event was selected. */
static bool add_row(Listing *listing, const KerfPassing *passing, KerfTable *table)
{
	const KerfSourceEvent *event = passing->event;
	bool has_clock = event->kind->layout->has_clock;
	uint64_t elapsed_ns = passing->elapsed_ns;
	KerfAuthor author = kerf_source_event_get_author(event);
	const char *thread = kerf_author_get_name(author, event);
	const char *function = passing->callee ? passing->callee->name : NULL;

	if (!kerf_select_time(&listing->options, elapsed_ns) ||
	    !is_named(listing, event, function) ||
	    !kerf_select_thread(&listing->options, author.tid ? &author.tid->uint : NULL, thread))
		return false;
	kerf_fields_append(g_string_truncate(listing->fields, 0), event, function);
	kerf_table_add(table, kerf_if(has_clock, kerf_int(event->time_ns)),
		       kerf_if(has_clock, kerf_uint(elapsed_ns)),
		       author.pid ? kerf_int(author.pid->sint) : kerf_null(),
		       author.tid ? kerf_int(author.tid->sint) : kerf_null(), kerf_string(thread),
		       kerf_string(event->kind->name), kerf_string(listing->fields->str));
	listing->rows++;
	return true;
}

static void conclude(const Listing *listing)
{
	const KerfReportOptions *options = &listing->options;

	kerf_event_reader_add_notes(listing->reader, listing->profile);
	if (!listing->rows &&
	    (options->names || options->thread || options->since_ns || options->until_ns))
		kerf_profile_add_note(listing->profile, "no event is within that selection");
}

static bool add_next_row(KerfTable *table, void *data, GError **error)
{
	Listing *listing = data;
	uint64_t until_ns = listing->options.until_ns;
	KerfPassing passing;

	while (kerf_event_reader_next(listing->reader, &passing, error)) {
		const KerfSourceEvent *event = passing.event;

		if (event && !event->kind)
			continue;
		if (event &&
		    !kerf_select_check_clock(&listing->options, event->kind->layout, error))
			break;
		if (!event || (until_ns && passing.elapsed_ns >= until_ns)) {
			conclude(listing);
			return true;
		}
		if (add_row(listing, &passing, table))
			return true;
	}
	return false;
}

static Listing *listing_new(GPtrArray *inputs, const KerfReportOptions *options,
			    KerfProfile *profile)
{
	Listing *listing = g_new(Listing, 1);
	bool has_foreign = false;

	for (guint i = 0; i < inputs->len; i++)
		has_foreign |= ((const KerfInput *)inputs->pdata[i])->source != NULL;
	*listing = (Listing){
		.options = *options,
		.profile = profile,
		.inputs = g_ptr_array_ref(inputs),
		.recordings = g_ptr_array_new_with_free_func((GDestroyNotify)kerf_recording_free),
		.reader = kerf_event_reader_new(has_foreign, options),
		.fields = g_string_new(NULL),
	};
	return listing;
}

KerfProfile *kerf_event_listing_make(GPtrArray *inputs, const KerfReportOptions *options,
				     GError **error)
{
	g_autoptr(KerfProfile) profile = kerf_profile_new("events");
	Listing *listing = listing_new(inputs, options, profile);

	for (guint i = 0; i < inputs->len; i++) {
		const KerfInput *input = inputs->pdata[i];

		if (input->source) {
			kerf_event_reader_add_source(listing->reader, input->source);
		} else if (!add_recording(listing, input->path, error)) {
			listing_free(listing);
			return NULL;
		}
	}
	if (!kerf_table_stream(kerf_profile_add_table(profile, &schema),
			       (KerfRowSource){ add_next_row, listing_free, listing }, error))
		return NULL;
	return g_steal_pointer(&profile);
}
