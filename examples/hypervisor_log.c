/*
 * Turns a hypervisor's scheduler log into a CTF trace with libkerf-ctf. Each of eight guests is a
 * stream class, with a stream for each physical CPU; all share one clock. The log is made up here.
 *
 *     cc hypervisor_log.c $(pkg-config --cflags --libs kerf-ctf) -o hypervisor_log
 *     ./hypervisor_log scheduler && babeltrace2 scheduler
 */
#include <kerf/ctf.h>
#include <stdio.h>

#define GUESTS 8
#define CPUS 4
#define EVENTS 11
#define SLICES 32

static const char *const event_names[EVENTS] = {
	"wake", "enqueue", "pick",    "switch_in",  "vm_entry", "inject_irq",
	"tick", "vm_exit", "preempt", "switch_out", "sleep",
};

struct guest {
	kerf_ctf_event_class *events[EVENTS];
	kerf_ctf_stream *cpus[CPUS];
};

/* A failure carries through the calls that follow, so only the last of each chain is checked. */
static bool add_guest(kerf_ctf_trace *trace, const kerf_ctf_clock *clock, int number,
		      struct guest *guest)
{
	const kerf_ctf_type *u32 = kerf_ctf_unsigned(trace, 32);
	const kerf_ctf_type *priority =
		kerf_ctf_enum(trace, kerf_ctf_signed(trace, 8),
			      KERF_CTF_LABELS({ "over", -1, -1 }, { "under", 0, 0 }));
	const kerf_ctf_type *cpu_id = kerf_ctf_struct(trace, KERF_CTF_FIELDS({ "cpu_id", u32 }));
	kerf_ctf_stream_class *stream_class = kerf_ctf_stream_class_new(
		trace, KERF_CTF_OPTIONS(stream_class, .clock = clock, .packet_fields = cpu_id));
	char name[32];

	for (int i = 0; i < EVENTS; i++) {
		snprintf(name, sizeof(name), "guest%d:%s", number, event_names[i]);
		guest->events[i] = kerf_ctf_event_class_new(
			stream_class, name,
			KERF_CTF_FIELDS({ "slice", u32 }, { "priority", priority }), NULL);
		if (!guest->events[i])
			return false;
	}
	for (int cpu = 0; cpu < CPUS; cpu++) {
		snprintf(name, sizeof(name), "guest%d_cpu%d", number, cpu);
		guest->cpus[cpu] =
			kerf_ctf_stream_new(stream_class, KERF_CTF_OPTIONS(stream, .name = name));
		if (kerf_ctf_stream_set_packet_fields(guest->cpus[cpu], KERF_CTF_VALUES(cpu)) < 0)
			return false;
	}
	return true;
}

/* Guests take turns. Each is pinned to two CPUs, so its other streams stay unused. */
static bool log_slice(kerf_ctf_clock *clock, const struct guest *guests, int slice)
{
	int number = slice % GUESTS, turn = slice / GUESTS;
	const struct guest *guest = &guests[number];
	kerf_ctf_stream *stream = guest->cpus[(number + turn % 2) % CPUS];

	for (int i = 0; i < EVENTS; i++) {
		if (kerf_ctf_clock_set_time(clock, kerf_ctf_clock_get_time(clock) + 100) < 0 ||
		    KERF_CTF_WRITE(stream, guest->events[i], KERF_CTF_NOW, slice,
				   turn < 2 ? 0 : -1) < 0)
			return false;
	}
	return true;
}

static bool write_log(kerf_ctf_trace *trace)
{
	kerf_ctf_clock *clock = kerf_ctf_clock_new(trace, "host",
						   KERF_CTF_OPTIONS(clock, .frequency = 1000000,
								    .offset_seconds = 1700000000,
								    .absolute = true));
	struct guest guests[GUESTS];
	bool ok = clock && kerf_ctf_trace_set_env_string(trace, "domain", "hypervisor") == 0;

	for (int i = 0; ok && i < GUESTS; i++)
		ok = add_guest(trace, clock, i, &guests[i]);
	for (int slice = 0; ok && slice < SLICES; slice++)
		ok = log_slice(clock, guests, slice);
	return ok;
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fprintf(stderr, "usage: hypervisor_log DIRECTORY\n");
		return 2;
	}

	kerf_ctf_trace *trace =
		kerf_ctf_trace_new(argv[1], KERF_CTF_OPTIONS(trace, .replace = true));

	if (!write_log(trace))
		kerf_ctf_trace_free(trace);
	else if (kerf_ctf_trace_close(trace) == 0)
		return 0;
	fprintf(stderr, "hypervisor_log: %s\n", kerf_ctf_error());
	return 1;
}
