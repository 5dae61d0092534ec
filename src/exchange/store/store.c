#include "exchange/store/store.h"

#include <errno.h>
#include <glib/gstdio.h>

#include "base/error.h"
#include "exchange/identifier.h"
#include "exchange/store/types.h"

#define PACKET_BYTES 65536
#define MAX_FILE_NAME_BYTES 100

typedef struct {
	kerf_ctf_stream *stream; /* NULL before its first event */
	uint64_t packets;        /* the channel's, when its fields were last set */
	uint64_t lost;           /* since its last event */
} Output;

struct KerfStore {
	KerfWriter *writer;
	kerf_ctf_trace *trace;
	int64_t zero_ns;
	KerfTypes *types;
	GHashTable *classes; /* libkerf-ctf's, by KerfLayout and by KerfKind */
	GHashTable *outputs; /* by KerfChannel */
	GHashTable *files;
	GArray *values;
};

KerfStore *kerf_store_new(KerfWriter *writer, int64_t zero_ns)
{
	KerfStore *store = g_new(KerfStore, 1);
	kerf_ctf_trace *trace = kerf_metadata_get_trace(writer->metadata);

	*store = (KerfStore){
		.writer = writer,
		.trace = trace,
		.zero_ns = zero_ns,
		.types = kerf_types_new(trace),
		.classes = g_hash_table_new(NULL, NULL),
		.outputs = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.files = kerf_identifier_set_new(),
		.values = g_array_new(FALSE, FALSE, sizeof(struct kerf_ctf_value)),
	};
	kerf_identifier_take(store->files, "metadata");
	return store;
}

void kerf_store_free(KerfStore *store)
{
	if (!store)
		return;
	kerf_types_free(store->types);
	g_hash_table_unref(store->classes);
	g_hash_table_unref(store->outputs);
	g_hash_table_unref(store->files);
	g_array_unref(store->values);
	g_free(store);
}

static bool fail(const char *what, GError **error)
{
	return kerf_fail(error, "cannot store the events of %s" KERF_CAUSE "%s" KERF_FIX "%s", what,
			 kerf_ctf_error(),
			 errno == EINVAL ? "kerf report reads it as it is, without an import"
					 : "free some space, or name another place with -o");
}

/* These mean something to CTF readers in a packet's context, whatever the trace meant by them. */
static const kerf_ctf_type *translate_packet(KerfStore *store, const KerfField *packet)
{
	static const char *const reserved[] = { "timestamp_begin", "timestamp_end",
						"content_size",    "packet_size",
						"packet_seq_num",  "events_discarded" };
	g_autoptr(GHashTable) taken = kerf_identifier_set_new();
	g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(struct kerf_ctf_field));

	for (size_t i = 0; i < G_N_ELEMENTS(reserved); i++)
		kerf_identifier_take(taken, reserved[i]);
	kerf_types_translate_members(store->types, packet, members, taken);
	return kerf_ctf_struct(store->trace, (struct kerf_ctf_field *)members->data, members->len);
}

static kerf_ctf_stream_class *get_stream_class(KerfStore *store, const KerfLayout *layout)
{
	kerf_ctf_stream_class *class = g_hash_table_lookup(store->classes, layout);
	struct kerf_ctf_stream_class_options options = { .size = sizeof(options) };

	if (class)
		return class;
	options.clock = layout->has_clock ? kerf_metadata_get_clock(store->writer->metadata) : NULL;
	if (layout->packet->members->len &&
	    !(options.packet_fields = translate_packet(store, layout->packet)))
		return NULL;
	if (layout->common->members->len &&
	    !(options.event_context = kerf_types_translate(store->types, layout->common)))
		return NULL;
	class = kerf_ctf_stream_class_new(store->trace, &options);
	g_hash_table_insert(store->classes, (gpointer)layout, class);
	return class;
}

static kerf_ctf_event_class *add_event_class(KerfStore *store, const KerfKind *kind)
{
	struct kerf_ctf_event_class_options options = { .size = sizeof(options),
							.has_log_level = kind->log_level >= 0,
							.log_level = MAX(kind->log_level, 0) };
	g_autoptr(GHashTable) taken = kerf_identifier_set_new();
	g_autoptr(GArray) payload = g_array_new(FALSE, FALSE, sizeof(struct kerf_ctf_field));
	kerf_ctf_event_class *class;

	if (kind->context->members->len &&
	    !(options.context = kerf_types_translate(store->types, kind->context)))
		return NULL;
	kerf_types_translate_members(store->types, kind->payload, payload, taken);
	class = kerf_ctf_event_class_new(
		get_stream_class(store, kind->layout), *kind->name ? kind->name : "unnamed",
		(struct kerf_ctf_field *)payload->data, payload->len, &options);
	g_hash_table_insert(store->classes, (gpointer)kind, class);
	return class;
}

/* An identifier has no '-', so it is never the name of one of Kerf's own streams. */
static kerf_ctf_stream *add_stream(KerfStore *store, const KerfChannel *channel)
{
	g_autofree char *short_name = g_strndup(channel->name, MAX_FILE_NAME_BYTES);
	const char *name = kerf_identifier_take(store->files, short_name);

	g_ptr_array_add(store->writer->manifest->imported_streams, g_strdup(name));
	return kerf_ctf_stream_new(
		get_stream_class(store, channel->layout),
		KERF_CTF_OPTIONS(stream, .name = name, .packet_bytes = PACKET_BYTES));
}

static const struct kerf_ctf_value *convert(KerfStore *store, const KerfSourceEvent *event,
					    KerfScope first, KerfScope last)
{
	g_array_set_size(store->values, 0);
	for (KerfScope scope = first; scope <= last; scope++)
		kerf_types_convert(store->types, kerf_kind_get_scope(event->kind, scope),
				   event->leaves[scope], store->values);
	return (const struct kerf_ctf_value *)store->values->data;
}

/* Readers put a loss between two packets, so it ends the open one. */
static bool settle_loss(Output *output, bool has_events)
{
	uint64_t lost = output->lost;

	output->lost = 0;
	return !lost || ((!has_events || kerf_ctf_stream_flush(output->stream) == 0) &&
			 kerf_ctf_stream_add_discarded(output->stream, lost) == 0);
}

static bool write_event(KerfStore *store, Output *output, const KerfSourceEvent *event)
{
	const KerfChannel *channel = event->channel;
	const kerf_ctf_event_class *class = g_hash_table_lookup(store->classes, event->kind)
						    ?: add_event_class(store, event->kind);
	bool is_first = !output->stream;
	const struct kerf_ctf_value *values;

	if (!class || (is_first && !(output->stream = add_stream(store, channel))) ||
	    !settle_loss(output, !is_first))
		return false;
	if (channel->layout->packet->members->len &&
	    (is_first || output->packets != channel->packets)) {
		values = convert(store, event, KERF_SCOPE_PACKET, KERF_SCOPE_PACKET);
		output->packets = channel->packets;
		if (kerf_ctf_stream_set_packet_fields(output->stream, values, store->values->len) <
		    0)
			return false;
	}
	values = convert(store, event, KERF_SCOPE_COMMON, KERF_SCOPE_PAYLOAD);
	return kerf_ctf_stream_write(output->stream, class,
				     (uint64_t)event->time_ns - store->zero_ns, values,
				     store->values->len) == 0;
}

bool kerf_store_add(KerfStore *store, const KerfSourceEvent *event, GError **error)
{
	Output *output = g_hash_table_lookup(store->outputs, event->channel);

	if (!output) {
		output = g_new0(Output, 1);
		g_hash_table_insert(store->outputs, (gpointer)event->channel, output);
	}
	output->lost += event->lost;
	return !event->kind || write_event(store, output, event) ||
	       fail(event->channel->layout->source->path, error);
}

/* A name that the library refuses, such as a keyword, gets a '_' in front. */
static void set_entry(KerfStore *store, const char *name, const KerfSetting *setting)
{
	g_autofree char *escaped = g_strconcat("_", name, NULL);
	int status = setting->string
			     ? kerf_ctf_trace_set_env_string(store->trace, name, setting->string)
			     : kerf_ctf_trace_set_env_integer(store->trace, name, setting->integer);

	if (status < 0 && *name != '_')
		set_entry(store, escaped, setting);
}

/* Returns false if @seen has that very entry already. */
static bool remember(GHashTable *seen, const KerfSetting *setting)
{
	return g_hash_table_add(
		seen, setting->string ? g_strdup_printf("%s=\"%s", setting->name, setting->string)
				      : g_strdup_printf("%s=%" G_GINT64_FORMAT, setting->name,
							setting->integer));
}

void kerf_store_add_settings(KerfStore *store, const GPtrArray *sources, bool has_own_events)
{
	static const KerfSetting own[] = {
		{ .name = "kerf_recording", .integer = KERF_RECORDING_VERSION },
		{ .name = "tracer_name", .string = "kerf" },
		{ .name = "domain", .string = "kerf" },
	};
	g_autoptr(GHashTable) taken = kerf_identifier_set_new();
	g_autoptr(GHashTable) seen = kerf_identifier_set_new();

	for (size_t i = 0; i < G_N_ELEMENTS(own); i++) {
		remember(seen, &own[i]);
		if (i == 0 || has_own_events)
			kerf_identifier_take(taken, own[i].name);
	}
	for (guint i = 0; i < sources->len; i++) {
		const GPtrArray *settings = ((const KerfSource *)sources->pdata[i])->settings;

		for (guint j = 0; j < settings->len; j++) {
			const KerfSetting *setting = settings->pdata[j];

			if (remember(seen, setting))
				set_entry(store, kerf_identifier_take(taken, setting->name),
					  setting);
		}
	}
}

bool kerf_store_finish(KerfStore *store, GError **error)
{
	KerfManifest *manifest = store->writer->manifest;
	GHashTableIter outputs;
	gpointer channel;
	Output *output;

	g_hash_table_iter_init(&outputs, store->outputs);
	while (g_hash_table_iter_next(&outputs, &channel, (gpointer *)&output)) {
		if (output->stream &&
		    (!settle_loss(output, true) || kerf_ctf_stream_close(output->stream) < 0))
			return fail(((const KerfChannel *)channel)->layout->source->path, error);
	}
	for (guint i = 0; i < manifest->imported_streams->len; i++) {
		g_autofree char *path =
			g_build_filename(store->writer->dir, KERF_CTF_DIR,
					 manifest->imported_streams->pdata[i], NULL);
		GStatBuf status;
		uint64_t size = g_stat(path, &status) == 0 ? status.st_size : 0;

		g_array_append_val(manifest->imported_sizes, size);
	}
	return true;
}
