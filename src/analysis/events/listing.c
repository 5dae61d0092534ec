#include "analysis/events/listing.h"

#include "analysis/events/fields.h"
#include "analysis/events/select.h"
#include "analysis/retention.h"
#include "base/units.h"
#include "recording/foreign/foreign.h"
#include "recording/source/merge.h"
#include "recording/source/packed.h"
#include "timeline/instrumented.h"

typedef struct {
	KerfReportOptions options;
	KerfProfile *profile;
	GPtrArray *inputs, *recordings;
	GPtrArray *sources, *own_sources;
	KerfSource *merged;
	KerfCallees *callees;
	KerfInstrumented *instrumented;
	int64_t start_ns; /* the earliest of the recordings' starts and the events so far */
	uint64_t rows, lost;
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

	kerf_instrumented_free(listing->instrumented);
	kerf_callees_free(listing->callees);
	kerf_source_free(listing->merged);
	g_ptr_array_unref(listing->sources);
	g_ptr_array_unref(listing->own_sources);
	g_ptr_array_unref(listing->recordings);
	g_ptr_array_unref(listing->inputs);
	g_string_free(listing->fields, TRUE);
	g_free(listing);
}

static void add_own_source(Listing *listing, KerfSource *source)
{
	g_ptr_array_add(listing->own_sources, source);
	g_ptr_array_add(listing->sources, source);
}

static bool add_recording(Listing *listing, const char *path, GError **error)
{
	KerfRecording *recording = kerf_recording_open(path, error);

	if (!recording)
		return false;
	g_ptr_array_add(listing->recordings, recording);
	kerf_retention_add_notes(recording->manifest, path, listing->profile);
	if (recording->stream_sizes->len)
		listing->start_ns = MIN(listing->start_ns, recording->manifest->start_unix_ns);
	for (guint i = 0; i < recording->stream_sizes->len; i++)
		add_own_source(listing, kerf_packed_open(recording, i));
	if (recording->manifest->imported_streams->len) {
		kerf_callees_recall(listing->callees, recording->symbols);
		add_own_source(listing, kerf_foreign_open_imported(recording));
	}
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
static bool add_row(Listing *listing, const KerfSourceEvent *event, uint64_t elapsed_ns,
		    KerfTable *table)
{
	bool has_clock = event->kind->layout->has_clock;
	KerfAuthor author = kerf_source_event_get_author(event);
	const char *thread = kerf_author_get_name(author, event), *function;
	KerfCallee *callee;

	kerf_instrumented_take(listing->instrumented, event, &callee);
	function = callee ? callee->name : NULL;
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

static void add_notes(const Listing *listing, const GPtrArray *notes)
{
	for (guint i = 0; i < notes->len; i++)
		kerf_profile_add_note(listing->profile, "%s", (const char *)notes->pdata[i]);
}

static void conclude(const Listing *listing)
{
	const KerfReportOptions *options = &listing->options;

	for (guint i = 0; i < listing->sources->len; i++)
		add_notes(listing, ((const KerfSource *)listing->sources->pdata[i])->notes);
	add_notes(listing, listing->merged->notes);
	add_notes(listing, kerf_callees_get_notes(listing->callees));
	if (listing->lost)
		kerf_profile_add_note(listing->profile,
				      "%s events were dropped while these were recorded",
				      kerf_format_count(listing->lost).text);
	if (!listing->rows &&
	    (options->names || options->thread || options->since_ns || options->until_ns))
		kerf_profile_add_note(listing->profile, "no event is within that selection");
}

static bool add_next_row(KerfTable *table, void *data, GError **error)
{
	Listing *listing = data;
	const KerfSourceEvent *event;
	uint64_t elapsed_ns;

	while (kerf_source_next(listing->merged, &event, error)) {
		if (event && !event->kind) {
			listing->lost += event->lost;
			continue;
		}
		if (event &&
		    !kerf_select_check_clock(&listing->options, event->kind->layout, error))
			break;
		if (event && event->kind->layout->has_clock)
			listing->start_ns = MIN(listing->start_ns, event->time_ns);
		elapsed_ns = event ? kerf_elapsed_ns(listing->start_ns, event->time_ns) : 0;
		if (!event ||
		    (listing->options.until_ns && elapsed_ns >= listing->options.until_ns)) {
			conclude(listing);
			return true;
		}
		if (add_row(listing, event, elapsed_ns, table))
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
		.sources = g_ptr_array_new(),
		.own_sources = g_ptr_array_new_with_free_func((GDestroyNotify)kerf_source_free),
		.callees = kerf_callees_new(has_foreign, options->debug_dirs),
		.start_ns = INT64_MAX,
		.fields = g_string_new(NULL),
	};
	listing->instrumented = kerf_instrumented_new(listing->callees);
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
			g_ptr_array_add(listing->sources, input->source);
		} else if (!add_recording(listing, input->path, error)) {
			listing_free(listing);
			return NULL;
		}
	}
	listing->merged = kerf_merge_new(listing->sources, options->salvages);
	if (!kerf_table_stream(kerf_profile_add_table(profile, &schema),
			       (KerfRowSource){ add_next_row, listing_free, listing }, error))
		return NULL;
	return g_steal_pointer(&profile);
}
