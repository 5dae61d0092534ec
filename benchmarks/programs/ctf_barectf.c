/*
 * ctf_barectf DIRECTORY EVENTS PACKET_BYTES: the same with the code that barectf generates from
 * ctf_barectf.yaml. That is included, not linked, so that the compiler can inline it.
 */
#if __has_include("barectf.c") /* it is not there for the linter */
#include "barectf.c"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static struct barectf_default_ctx context;
static uint64_t now;
static int fd;

static uint64_t get_time(void *data)
{
	return now;
}

static int is_full(void *data)
{
	return 0;
}

static void open_packet(void *data)
{
	barectf_default_open_packet(&context);
}

static void close_packet(void *data)
{
	ssize_t size = barectf_packet_buf_size(&context);

	barectf_default_close_packet(&context);
	if (write(fd, barectf_packet_buf(&context), size) != size)
		exit(1);
}

int main(int argc, char **argv)
{
	if (argc != 4 || mkdir(argv[1], 0777) != 0 || chdir(argv[1]) != 0 ||
	    link("../metadata", "metadata") != 0 || (fd = creat("stream", 0666)) < 0)
		return 2;

	uint64_t events = strtoull(argv[2], NULL, 10);
	uint32_t packet_bytes = strtoul(argv[3], NULL, 10);
	const struct barectf_platform_callbacks callbacks = { .ns_clock_get_value = get_time,
							      .is_backend_full = is_full,
							      .open_packet = open_packet,
							      .close_packet = close_packet };

	barectf_init(&context, calloc(1, packet_bytes), packet_bytes, callbacks, NULL);
	open_packet(NULL);
	for (now = 0; now < events; now++)
		barectf_default_trace_tick(&context, now);
	if (barectf_packet_is_open(&context) && !barectf_packet_is_empty(&context))
		close_packet(NULL);
	return close(fd) != 0;
}
#endif
