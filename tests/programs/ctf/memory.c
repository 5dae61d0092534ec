/* memory DIRECTORY: prints the heap in use as a stream goes on, and when there is none left. */
#include <errno.h>
#include <kerf/ctf.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/resource.h>

#define BLOB_BYTES (64 << 20)

static char blob[BLOB_BYTES];

static size_t heap(void)
{
	struct mallinfo2 info = mallinfo2();

	return info.uordblks + info.hblkhd;
}

int main(int argc, char **argv)
{
	kerf_ctf_trace *trace = kerf_ctf_trace_new(argv[argc - 1], NULL);
	kerf_ctf_stream_class *stream_class = kerf_ctf_stream_class_new(trace, NULL);
	const kerf_ctf_type *bytes = kerf_ctf_sequence(trace, kerf_ctf_unsigned(trace, 8), "n");
	kerf_ctf_event_class *event = kerf_ctf_event_class_new(
		stream_class, "e",
		KERF_CTF_FIELDS({ "n", kerf_ctf_unsigned(trace, 32) }, { "b", bytes }), NULL);
	kerf_ctf_stream *stream = kerf_ctf_stream_new(stream_class, NULL);
	size_t used[3];
	int failed = 0;

	for (int round = 0; round < 3; round++) {
		if (round == 2)
			failed |= KERF_CTF_WRITE(stream, event, 0, 8 << 20,
						 kerf_ctf_bytes(blob, 8 << 20));
		for (int i = 0; i < 200000; i++)
			failed |= KERF_CTF_WRITE(stream, event, 0, 0);
		used[round] = heap();
	}
	printf("%zu %zu %zu\n", used[0], used[1], used[2]);

	setrlimit(RLIMIT_DATA, &(struct rlimit){ BLOB_BYTES * 3 / 2, BLOB_BYTES * 3 / 2 });
	if (KERF_CTF_WRITE(stream, event, 0, BLOB_BYTES, kerf_ctf_bytes(blob, BLOB_BYTES)) < 0 &&
	    errno == ENOMEM)
		puts(kerf_ctf_error());
	return failed || kerf_ctf_trace_close(trace) < 0;
}
