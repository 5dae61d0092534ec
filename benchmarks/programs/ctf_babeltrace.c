/* ctf_babeltrace DIRECTORY EVENTS PACKET_BYTES: the same with Babeltrace 2's writer. */
#include <stdint.h>
#include <stdlib.h>

/* Debian ships this library without its headers. Its objects are all opaque. */
void *bt_ctf_writer_create(const char *path);
int bt_ctf_writer_add_clock(void *writer, void *clock);
void *bt_ctf_writer_create_stream(void *writer, void *stream_class);
void bt_ctf_writer_flush_metadata(void *writer);
void *bt_ctf_clock_create(const char *name);
int bt_ctf_clock_set_time(void *clock, int64_t time);
void *bt_ctf_stream_class_create(const char *name);
int bt_ctf_stream_class_set_clock(void *stream_class, void *clock);
int bt_ctf_stream_class_add_event_class(void *stream_class, void *event_class);
void *bt_ctf_event_class_create(const char *name);
int bt_ctf_event_class_add_field(void *event_class, void *type, const char *name);
void *bt_ctf_field_type_integer_create(unsigned bits);
void *bt_ctf_event_create(void *event_class);
void *bt_ctf_event_get_payload(void *event, const char *name);
int bt_ctf_field_integer_unsigned_set_value(void *field, uint64_t value);
int bt_ctf_stream_append_event(void *stream, void *event);
int bt_ctf_stream_flush(void *stream);
void bt_ctf_object_put_ref(void *object);

#define EVENT_BYTES 20

static int append(void *stream, void *tick, uint64_t value)
{
	void *event = bt_ctf_event_create(tick);
	void *field = bt_ctf_event_get_payload(event, "value");
	int failed = bt_ctf_field_integer_unsigned_set_value(field, value) ||
		     bt_ctf_stream_append_event(stream, event);

	bt_ctf_object_put_ref(field);
	bt_ctf_object_put_ref(event);
	return failed;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;

	uint64_t events = strtoull(argv[2], NULL, 10);
	uint64_t per_packet = strtoull(argv[3], NULL, 10) / EVENT_BYTES;
	void *writer = bt_ctf_writer_create(argv[1]);
	void *clock = bt_ctf_clock_create("ns");
	void *stream_class = bt_ctf_stream_class_create("ticks");
	void *tick = bt_ctf_event_class_create("tick");

	if (bt_ctf_writer_add_clock(writer, clock) ||
	    bt_ctf_stream_class_set_clock(stream_class, clock) ||
	    bt_ctf_event_class_add_field(tick, bt_ctf_field_type_integer_create(64), "value") ||
	    bt_ctf_stream_class_add_event_class(stream_class, tick))
		return 1;

	void *stream = bt_ctf_writer_create_stream(writer, stream_class);

	for (uint64_t i = 0; i < events; i++) {
		if (bt_ctf_clock_set_time(clock, (int64_t)i) || append(stream, tick, i))
			return 1;
		if (((i + 1) % per_packet == 0 || i + 1 == events) && bt_ctf_stream_flush(stream))
			return 1;
	}
	bt_ctf_writer_flush_metadata(writer);
	/* The file is cut to its length when the last reference goes. */
	bt_ctf_object_put_ref(tick);
	bt_ctf_object_put_ref(stream_class);
	bt_ctf_object_put_ref(stream);
	bt_ctf_object_put_ref(writer);
	return 0;
}
