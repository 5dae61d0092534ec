/* ctf_kerf DIRECTORY EVENTS PACKET_BYTES: writes one-integer events with libkerf-ctf. */
#include <kerf/ctf.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;

	uint64_t events = strtoull(argv[2], NULL, 10);
	kerf_ctf_trace *trace = kerf_ctf_trace_new(argv[1], NULL);
	kerf_ctf_stream_class *stream_class = kerf_ctf_stream_class_new(
		trace,
		KERF_CTF_OPTIONS(stream_class, .clock = kerf_ctf_clock_new(trace, "ns", NULL)));
	kerf_ctf_event_class *tick = kerf_ctf_event_class_new(
		stream_class, "tick", KERF_CTF_FIELDS({ "value", kerf_ctf_unsigned(trace, 64) }),
		NULL);
	kerf_ctf_stream *stream = kerf_ctf_stream_new(
		stream_class,
		KERF_CTF_OPTIONS(stream, .packet_bytes = strtoull(argv[3], NULL, 10)));
	uint64_t i = 0;

	while (i < events && KERF_CTF_WRITE(stream, tick, i, i) == 0)
		i++;
	if (kerf_ctf_trace_close(trace) == 0 && i == events)
		return 0;
	fprintf(stderr, "%s\n", kerf_ctf_error());
	return 1;
}
