#include "recording/foreign/sender.h"

#include <unistd.h>

#include "base/queue.h"
#include "recording/foreign/encode.h"
#include "recording/foreign/graph.h"
#include "recording/foreign/message.h"

#define FLUSH_BYTES 32768
/* A larger count comes from a counter that went back. */
#define MAX_LOST (UINT64_C(1) << 48)

typedef struct {
	bt_message_iterator *iterator;
	bt_message_array_const batch; /* what is left of it */
	uint64_t left;
	const char *path;
	uint64_t channel, layout;
	bool has_clock;
	int64_t time_ns; /* of its next event, or else of its last */
	uint64_t lost;   /* before that event */
	bool has_gap, has_lost_packets;
} Stream;

typedef struct {
	const KerfDecoderJob *job;
	GString *out;
	size_t message_start;
	GHashTable *traces, *layouts, *kinds; /* their numbers, by Babeltrace's objects */
	uint64_t channels;
	int64_t now_ns;
} Sender;

static void flush(Sender *sender)
{
	GString *out = sender->out;

	for (size_t done = 0; sender->job->output >= 0 && done < out->len;) {
		ssize_t count = TEMP_FAILURE_RETRY(
			write(sender->job->output, out->str + done, out->len - done));

		if (count < 0)
			_exit(1);
		done += count;
	}
	g_string_truncate(out, 0);
}

static G_NORETURN void fail(Sender *sender, const char *cause)
{
	flush(sender);
	kerf_graph_fail(sender->job, cause);
}

static GString *begin(Sender *sender, KerfMessageType type, uint64_t first_number)
{
	sender->message_start = sender->out->len;
	g_string_set_size(sender->out, sender->out->len + sizeof(uint32_t));
	kerf_message_put_number(g_string_append_c(sender->out, type), first_number);
	return sender->out;
}

static void end(Sender *sender)
{
	uint32_t size = sender->out->len - sender->message_start - sizeof(size);

	memcpy(sender->out->str + sender->message_start, &size, sizeof(size));
	if (sender->out->len >= FLUSH_BYTES)
		flush(sender);
}

/* Returns whether @object is new. */
static bool assign_number(GHashTable *known, const void *object, uint64_t *number)
{
	*number = GPOINTER_TO_SIZE(g_hash_table_lookup(known, object));
	if ((*number)--)
		return false;
	*number = g_hash_table_size(known);
	return g_hash_table_insert(known, (gpointer)object, GSIZE_TO_POINTER(*number + 1));
}

static void send_settings(Sender *sender, const bt_trace *trace, uint64_t number)
{
	for (uint64_t i = 0; i < bt_trace_get_environment_entry_count(trace); i++) {
		GString *out = begin(sender, KERF_MESSAGE_SETTING, number);
		const bt_value *value;
		const char *name;

		bt_trace_borrow_environment_entry_by_index_const(trace, i, &name, &value);
		kerf_message_put_string(out, name);
		kerf_message_put_number(out, bt_value_is_string(value));
		if (bt_value_is_string(value))
			kerf_message_put_string(out, bt_value_string_get(value));
		else
			kerf_message_put_number(out, bt_value_integer_signed_get(value));
		end(sender);
	}
}

static void send_layout(Sender *sender, const bt_stream_class *class)
{
	const bt_clock_class *clock = bt_stream_class_borrow_default_clock_class_const(class);
	int64_t zero_ns = 0;
	GString *out;

	if (clock && bt_clock_class_cycles_to_ns_from_origin(clock, 0, &zero_ns) < 0)
		fail(sender, "its clock's offset is out of range");
	out = begin(sender, KERF_MESSAGE_LAYOUT, clock != NULL);
	kerf_message_put_number(out, zero_ns);
	kerf_encode_scope_type(out, bt_stream_class_borrow_packet_context_field_class_const(class),
			       BT_FIELD_PATH_SCOPE_PACKET_CONTEXT);
	kerf_encode_scope_type(out,
			       bt_stream_class_borrow_event_common_context_field_class_const(class),
			       BT_FIELD_PATH_SCOPE_EVENT_COMMON_CONTEXT);
	end(sender);
}

static void send_kind(Sender *sender, const Stream *stream, const bt_event_class *class)
{
	GString *out = begin(sender, KERF_MESSAGE_KIND, stream->layout);
	bt_event_class_log_level level;
	bool has_level =
		bt_event_class_get_log_level(class, &level) == BT_PROPERTY_AVAILABILITY_AVAILABLE;

	kerf_message_put_string(out, bt_event_class_get_name(class));
	kerf_message_put_number(out, has_level ? (int)level : -1);
	kerf_encode_scope_type(out, bt_event_class_borrow_specific_context_field_class_const(class),
			       BT_FIELD_PATH_SCOPE_EVENT_SPECIFIC_CONTEXT);
	kerf_encode_scope_type(out, bt_event_class_borrow_payload_field_class_const(class),
			       BT_FIELD_PATH_SCOPE_EVENT_PAYLOAD);
	end(sender);
}

/* Returns false if the stream is not wanted. */
static bool introduce(Sender *sender, Stream *stream, const bt_stream *described)
{
	const bt_stream_class *class = bt_stream_borrow_class_const(described);
	const bt_trace *trace = bt_stream_borrow_trace_const(described);
	uint64_t number;

	if (sender->job->skips_packed && bt_stream_class_get_id(class) == 0)
		return false;
	stream->path = bt_stream_get_name(described) ?: "";
	stream->has_clock = bt_stream_class_borrow_default_clock_class_const(class) != NULL;
	stream->channel = sender->channels++;
	if (assign_number(sender->traces, trace, &number))
		send_settings(sender, trace, number);
	if (assign_number(sender->layouts, class, &stream->layout))
		send_layout(sender, class);
	kerf_message_put_string(begin(sender, KERF_MESSAGE_CHANNEL, stream->layout), stream->path);
	end(sender);
	return true;
}

static void send_event(Sender *sender, const Stream *stream, const bt_event *event)
{
	const bt_event_class *class = bt_event_borrow_class_const(event);
	uint64_t kind;
	GString *out;

	if (assign_number(sender->kinds, class, &kind))
		send_kind(sender, stream, class);
	out = begin(sender, KERF_MESSAGE_EVENT, stream->channel);
	kerf_message_put_number(out, stream->time_ns);
	kerf_message_put_number(out, kind);
	kerf_encode_scope(out, bt_event_borrow_common_context_field_const(event));
	kerf_encode_scope(out, bt_event_borrow_specific_context_field_const(event));
	kerf_encode_scope(out, bt_event_borrow_payload_field_const(event));
	end(sender);
}

static void send_loss(Sender *sender, const Stream *stream, KerfMessageType type, uint64_t count)
{
	GString *out = begin(sender, type, stream->channel);

	kerf_message_put_number(out, sender->now_ns);
	kerf_message_put_number(out, count);
	end(sender);
}

/* A loss is placed just after the stream's last event, or with none, before the trace's first. */
static void send_losses(Sender *sender, Stream *stream)
{
	if (stream->lost)
		send_loss(sender, stream, KERF_MESSAGE_LOST_EVENTS, stream->lost);
	if (stream->has_gap)
		send_loss(sender, stream, KERF_MESSAGE_LOST_EVENTS, 0);
	if (stream->has_lost_packets)
		send_loss(sender, stream, KERF_MESSAGE_LOST_PACKETS, 0);
	stream->lost = stream->has_gap = stream->has_lost_packets = 0;
}

/* Sends the stream's next message, and moves past it. Returns false if it is not wanted. */
static bool send_message(Sender *sender, Stream *stream)
{
	const bt_message *message = *stream->batch++;
	bool is_wanted = true;
	uint64_t count;

	stream->left--;
	switch (bt_message_get_type(message)) {
	case BT_MESSAGE_TYPE_STREAM_BEGINNING:
		is_wanted = introduce(sender, stream,
				      bt_message_stream_beginning_borrow_stream_const(message));
		break;
	case BT_MESSAGE_TYPE_PACKET_BEGINNING:
		kerf_encode_scope(
			begin(sender, KERF_MESSAGE_PACKET, stream->channel),
			bt_packet_borrow_context_field_const(
				bt_message_packet_beginning_borrow_packet_const(message)));
		end(sender);
		break;
	case BT_MESSAGE_TYPE_EVENT:
		send_event(sender, stream, bt_message_event_borrow_event_const(message));
		break;
	case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
		if (bt_message_discarded_events_get_count(message, &count) ==
			    BT_PROPERTY_AVAILABILITY_AVAILABLE &&
		    count <= MAX_LOST)
			stream->lost += count;
		else
			stream->has_gap = true;
		break;
	case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
		stream->has_lost_packets = true;
		break;
	default:
		break;
	}
	bt_message_put_ref(message);
	return is_wanted;
}

/* Returns false at the stream's end. */
static bool refill(Sender *sender, Stream *stream)
{
	bt_message_iterator_next_status status;

	if (stream->left)
		return true;
	if (stream->path)
		kerf_graph_suspect(sender->job, stream->path);
	status = bt_message_iterator_next(stream->iterator, &stream->batch, &stream->left);
	if (status < 0)
		fail(sender, NULL);
	return status == BT_MESSAGE_ITERATOR_NEXT_STATUS_OK;
}

static void read_time(Sender *sender, Stream *stream)
{
	int64_t before_ns = stream->time_ns;
	bool fits;

	stream->time_ns = 0;
	if (!stream->has_clock)
		return;
	fits = bt_clock_snapshot_get_ns_from_origin(
		       bt_message_event_borrow_default_clock_snapshot_const(*stream->batch),
		       &stream->time_ns) >= 0;
	if (fits && stream->time_ns >= before_ns)
		return;
	kerf_graph_suspect(sender->job, stream->path);
	fail(sender, fits ? "its time goes backwards" : "an event's time is out of range");
}

/* Sends what comes before the stream's next event, and queues that. */
static void advance(Sender *sender, Stream *streams, unsigned index, GArray *queue)
{
	Stream *stream = &streams[index];

	while (refill(sender, stream)) {
		if (bt_message_get_type(*stream->batch) == BT_MESSAGE_TYPE_EVENT) {
			read_time(sender, stream);
			kerf_queue_push(queue, (KerfQueueEntry){ stream->time_ns, index });
			return;
		}
		if (!send_message(sender, stream))
			return;
	}
}

void kerf_sender_run(const KerfDecoderJob *job, const GPtrArray *iterators)
{
	Sender sender = {
		.job = job,
		.out = g_string_new(NULL),
		.traces = g_hash_table_new(NULL, NULL),
		.layouts = g_hash_table_new(NULL, NULL),
		.kinds = g_hash_table_new(NULL, NULL),
	};
	Stream *streams = g_new0(Stream, iterators->len);
	GArray *queue = kerf_queue_new();

	for (guint i = 0; i < iterators->len; i++) {
		streams[i] = (Stream){ .iterator = iterators->pdata[i], .time_ns = INT64_MIN };
		advance(&sender, streams, i, queue);
	}
	sender.now_ns = queue->len ? g_array_index(queue, KerfQueueEntry, 0).time : 0;
	for (guint i = 0; i < iterators->len; i++)
		send_losses(&sender, &streams[i]);
	while (queue->len) {
		KerfQueueEntry earliest = kerf_queue_pop(queue);

		sender.now_ns = earliest.time;
		send_message(&sender, &streams[earliest.index]);
		advance(&sender, streams, earliest.index, queue);
		send_losses(&sender, &streams[earliest.index]);
	}
	flush(&sender);
}
