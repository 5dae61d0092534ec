/*
 * What Kerf asks of the launcher, a packet for each run. A process's peak memory starts from its
 * parent's, and a fork takes longer the more that has mapped, so Kerf does not start runs itself.
 */
#pragma once

#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/resource.h>

#define KERF_LAUNCH_TEXT_BYTES (64 << 10)
/* What the launcher gets when Kerf dies. It then ends its process group. */
#define KERF_LAUNCH_ORPHAN_SIGNAL SIGUSR1

enum {
	KERF_LAUNCH_SOCKET_FD = 3,
	/* Where a run's output may go, besides the launcher's stderr. */
	KERF_LAUNCH_NULL_FD,
	KERF_LAUNCH_MESSAGES_FD,
	KERF_LAUNCH_RESULTS_FD,
	KERF_LAUNCH_FD_END,
};

struct kerf_wire_launch {
	int32_t stdout_fd, stderr_fd;
	cpu_set_t cpus;                    /* none for the launcher's own */
	char text[KERF_LAUNCH_TEXT_BYTES]; /* the directory, the file and the arguments, each with
					      its NUL */
};

struct kerf_wire_launched {
	int32_t error;  /* the errno if it could not start */
	int32_t status; /* from wait() */
	int32_t cpu;    /* that it was started on */
	uint64_t wall_ns;
	struct rusage usage;
};
