#include "recording/foreign/foreign.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/file.h"
#include "recording/foreign/message.h"
#include "recording/foreign/traces.h"

#define PIPE_BYTES (256 * 1024)

/* A channel's current packet. */
typedef struct {
	char *bytes;
	GArray *leaves;
} Packet;

typedef struct {
	KerfSource base;
	GPtrArray *dirs;
	const KerfManifest *manifest; /* if the trace is a recording's */
	KerfDecoder decoder;
	FILE *input;
	GByteArray *message;
	GArray *packets, *leaves;
	KerfSourceEvent event;
} Foreign;

static KerfField *take_field(KerfCursor *in)
{
	KerfFieldKind kind = kerf_cursor_u64(in);
	KerfField *field = kerf_field_new(kind, kerf_cursor_string(in));

	field->bits = kerf_cursor_u64(in);
	field->base = kerf_cursor_u64(in);
	field->length = kerf_cursor_u64(in);
	field->sibling = (int)kerf_cursor_u64(in);
	for (uint64_t count = kerf_cursor_u64(in); count && !in->failed; count--) {
		const char *name = kerf_cursor_string(in);
		uint64_t first = kerf_cursor_u64(in);

		kerf_field_add_label(field, name, first, kerf_cursor_u64(in));
	}
	for (uint64_t count = kerf_cursor_u64(in); count && !in->failed; count--)
		g_ptr_array_add(field->members, take_field(in));
	return field;
}

static void take_scope_type(KerfCursor *in, KerfField **scope)
{
	if (!kerf_cursor_u64(in))
		return;
	kerf_field_free(*scope);
	*scope = take_field(in);
}

static void take_value(KerfCursor *in, GArray *leaves)
{
	KerfLeafTag tag;

	while ((tag = kerf_cursor_uint(in, 1)) != KERF_LEAF_END) {
		KerfLeaf leaf;

		if (tag == KERF_LEAF_STRING)
			leaf.string = kerf_cursor_string(in);
		else
			leaf.uint = kerf_cursor_u64(in);
		g_array_append_val(leaves, leaf);
	}
}

static void take_setting(Foreign *foreign, unsigned trace, KerfCursor *in)
{
	KerfSetting *setting =
		kerf_source_add_setting(&foreign->base, trace, kerf_cursor_string(in));

	if (kerf_cursor_u64(in))
		setting->string = g_strdup(kerf_cursor_string(in));
	else
		setting->integer = (int64_t)kerf_cursor_u64(in);
}

static int64_t take_time(const Foreign *foreign, KerfCursor *in)
{
	__int128 shifted = (__int128)(int64_t)kerf_cursor_u64(in) + foreign->base.shift_ns;

	return (int64_t)CLAMP(shifted, INT64_MIN, INT64_MAX);
}

static void take_layout(Foreign *foreign, bool has_clock, KerfCursor *in)
{
	KerfLayout *layout = kerf_source_add_layout(&foreign->base, has_clock);

	layout->clock_zero_ns = take_time(foreign, in);
	take_scope_type(in, &layout->packet);
	take_scope_type(in, &layout->common);
}

static void take_kind(Foreign *foreign, const KerfLayout *layout, KerfCursor *in)
{
	KerfKind *kind = kerf_source_add_kind(&foreign->base, layout, kerf_cursor_string(in));

	kind->log_level = (int)kerf_cursor_u64(in);
	take_scope_type(in, &kind->context);
	take_scope_type(in, &kind->payload);
}

static void take_channel(Foreign *foreign, const KerfLayout *layout, KerfCursor *in)
{
	g_autofree char *name = g_path_get_basename(kerf_cursor_string(in));
	Packet packet = { .leaves = g_array_new(FALSE, FALSE, sizeof(KerfLeaf)) };

	kerf_source_add_channel(&foreign->base, layout, name);
	g_array_append_val(foreign->packets, packet);
}

static void take_packet(Foreign *foreign, uint64_t channel, const KerfCursor *in)
{
	Packet *packet = &g_array_index(foreign->packets, Packet, channel);
	KerfCursor copy = *in;

	g_free(packet->bytes);
	packet->bytes = g_memdup2(in->data, in->size);
	copy.data = (const uint8_t *)packet->bytes;
	take_value(&copy, g_array_set_size(packet->leaves, 0));
	((KerfChannel *)foreign->base.channels->pdata[channel])->packets++;
}

static void take_event(Foreign *foreign, uint64_t channel, KerfCursor *in)
{
	KerfSourceEvent *event = &foreign->event;
	guint starts[KERF_SCOPES];

	event->kind = foreign->base.kinds->pdata[kerf_cursor_u64(in)];
	g_array_set_size(foreign->leaves, 0);
	for (KerfScope scope = KERF_SCOPE_COMMON; scope < KERF_SCOPES; scope++) {
		starts[scope] = foreign->leaves->len;
		take_value(in, foreign->leaves);
	}
	for (KerfScope scope = KERF_SCOPE_COMMON; scope < KERF_SCOPES; scope++)
		event->leaves[scope] = &g_array_index(foreign->leaves, KerfLeaf, starts[scope]);
	event->leaves[KERF_SCOPE_PACKET] =
		(const KerfLeaf *)g_array_index(foreign->packets, Packet, channel).leaves->data;
}

static void take_loss(Foreign *foreign, KerfMessageType type, uint64_t count)
{
	foreign->event.lost = type == KERF_MESSAGE_LOST_EVENTS ? count : 0;
	if (!foreign->event.lost)
		kerf_source_add_note(
			&foreign->base, "the tracer of %s dropped %s, so counts are low",
			foreign->base.path,
			type == KERF_MESSAGE_LOST_EVENTS ? "an unknown number of events"
							 : "whole packets");
}

/* Returns whether the message is for the source's reader. */
static bool take_message(Foreign *foreign)
{
	KerfCursor in = kerf_cursor(foreign->message->data, foreign->message->len);
	KerfMessageType type = kerf_cursor_uint(&in, 1);
	uint64_t number = kerf_cursor_u64(&in);

	switch (type) {
	case KERF_MESSAGE_SETTING:
		take_setting(foreign, number, &in);
		return false;
	case KERF_MESSAGE_LAYOUT:
		take_layout(foreign, number, &in);
		return false;
	case KERF_MESSAGE_KIND:
		take_kind(foreign, foreign->base.layouts->pdata[number], &in);
		return false;
	case KERF_MESSAGE_CHANNEL:
		take_channel(foreign, foreign->base.layouts->pdata[number], &in);
		return false;
	case KERF_MESSAGE_PACKET:
		take_packet(foreign, number, &in);
		return false;
	default:
		foreign->event =
			(KerfSourceEvent){ .channel = foreign->base.channels->pdata[number],
					   .time_ns = take_time(foreign, &in) };
		if (!foreign->event.channel->layout->has_clock)
			foreign->event.time_ns = 0;
		if (type == KERF_MESSAGE_EVENT)
			take_event(foreign, number, &in);
		else
			take_loss(foreign, type, kerf_cursor_u64(&in));
		return true;
	}
}

static bool receive(Foreign *foreign)
{
	uint32_t size;

	return fread_unlocked(&size, sizeof(size), 1, foreign->input) &&
	       fread_unlocked(g_byte_array_set_size(foreign->message, size)->data, size, 1,
			      foreign->input);
}

/* Babeltrace would not notice a stream that is missing, or that was cut between two packets. */
static bool check_sizes(const Foreign *foreign, GError **error)
{
	const KerfManifest *manifest = foreign->manifest;

	for (guint i = 0; manifest && i < manifest->imported_streams->len; i++) {
		g_autofree char *path = g_build_filename(
			foreign->dirs->pdata[0], manifest->imported_streams->pdata[i], NULL);
		uint64_t size, promised = g_array_index(manifest->imported_sizes, uint64_t, i);
		int fd = kerf_file_open(path, &size, error);

		if (fd < 0)
			return false;
		close(fd);
		if (size != promised)
			return kerf_fail(
				error,
				"%s is damaged" KERF_CAUSE "it has %" PRIu64
				" bytes, not %" PRIu64 KERF_FIX
				"copy the recording again from its source, or import it again",
				path, size, promised);
	}
	return true;
}

static bool start(Foreign *foreign, GError **error)
{
	KerfDecoderJob job = { .dirs = foreign->dirs, .skips_packed = foreign->manifest != NULL };
	bool is_started;
	int ends[2];

	if (!check_sizes(foreign, error))
		return false;
	if (pipe2(ends, O_CLOEXEC) < 0)
		return kerf_fail(error,
				 "cannot read %s" KERF_CAUSE "%s" KERF_FIX
				 "raise ulimit -n, or name fewer traces",
				 foreign->base.path, g_strerror(errno));
	fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
	job.output = ends[1];
	is_started = kerf_decoder_start(&foreign->decoder, job, error);
	close(ends[1]);
	foreign->input = fdopen(ends[0], "r");
	return is_started;
}

static bool next(KerfSource *source, const KerfSourceEvent **event, GError **error)
{
	Foreign *foreign = (Foreign *)source;

	if (!foreign->input && !start(foreign, error))
		return false;
	while (receive(foreign)) {
		if (take_message(foreign)) {
			*event = &foreign->event;
			return true;
		}
	}
	if (kerf_decoder_wait(&foreign->decoder))
		return true;
	kerf_traces_blame(foreign->dirs, foreign->decoder.state, error);
	return false;
}

static void packet_clear(gpointer data)
{
	Packet *packet = data;

	g_free(packet->bytes);
	g_array_unref(packet->leaves);
}

static void clear(KerfSource *source)
{
	Foreign *foreign = (Foreign *)source;

	kerf_decoder_clear(&foreign->decoder);
	if (foreign->input)
		fclose(foreign->input);
	g_ptr_array_unref(foreign->dirs);
	g_byte_array_unref(foreign->message);
	g_array_unref(foreign->packets);
	g_array_unref(foreign->leaves);
}

static KerfSource *create(const char *path, GPtrArray *dirs, const KerfManifest *manifest)
{
	Foreign *foreign = kerf_source_new(sizeof(Foreign), path);

	foreign->base.next = next;
	foreign->base.clear = clear;
	foreign->dirs = dirs;
	foreign->manifest = manifest;
	foreign->message = g_byte_array_new();
	foreign->packets = g_array_new(FALSE, FALSE, sizeof(Packet));
	foreign->leaves = g_array_sized_new(FALSE, FALSE, sizeof(KerfLeaf), 1);
	g_array_set_clear_func(foreign->packets, packet_clear);
	return &foreign->base;
}

KerfSource *kerf_foreign_open(const char *path, GError **error)
{
	GPtrArray *dirs = kerf_traces_find(path, error);

	return dirs ? create(path, dirs, NULL) : NULL;
}

KerfSource *kerf_foreign_open_imported(const KerfRecording *recording)
{
	GPtrArray *dirs = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_add(dirs, g_build_filename(recording->dir, KERF_CTF_DIR, NULL));
	return create(recording->dir, dirs, recording->manifest);
}
