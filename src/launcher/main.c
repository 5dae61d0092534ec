/* kerf-launcher: starts, times and reaps the runs that Kerf asks for through wire/launch.h. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "wire/launch.h"

static struct kerf_wire_launch request;
static struct kerf_wire_launched reply;
static char *words[KERF_LAUNCH_TEXT_BYTES + 1];
static _Alignas(16) char child_stack[KERF_LAUNCH_TEXT_BYTES * (1 + sizeof(char *))];
static struct timespec began;

static void on_signal(int number)
{
	if (number == KERF_LAUNCH_ORPHAN_SIGNAL)
		kill(0, SIGKILL);
}

/* Shares the launcher's memory until it has exec'd, so what it sets up stays outside the time. */
static int become_run(void *unused)
{
	(void)unused;
	reply.cpu = sched_getcpu();
	if (chdir(words[0]) == 0 && dup2(request.stdout_fd, STDOUT_FILENO) >= 0 &&
	    dup2(request.stderr_fd, STDERR_FILENO) >= 0 &&
	    (!CPU_COUNT(&request.cpus) ||
	     sched_setaffinity(0, sizeof(request.cpus), &request.cpus) == 0)) {
		clock_gettime(CLOCK_MONOTONIC, &began);
		execvp(words[1], words + 2);
	}
	reply.error = errno;
	return 127;
}

static void run(size_t text_size)
{
	struct timespec ended;
	size_t count = 0;
	pid_t pid;

	for (char *word = request.text; word < request.text + text_size; word += strlen(word) + 1)
		words[count++] = word;
	words[count] = NULL;
	setenv("PWD", request.text, 1);
	reply.error = 0;
	pid = clone(become_run, child_stack + sizeof(child_stack), CLONE_VM | CLONE_VFORK | SIGCHLD,
		    NULL);
	if (pid < 0 || TEMP_FAILURE_RETRY(wait4(pid, &reply.status, 0, &reply.usage)) < 0)
		reply.error = errno;
	clock_gettime(CLOCK_MONOTONIC, &ended);
	reply.wall_ns = (uint64_t)(ended.tv_sec - began.tv_sec) * 1000000000 + ended.tv_nsec -
			began.tv_nsec;
}

int main(void)
{
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
	const ssize_t head = offsetof(struct kerf_wire_launch, text);
	ssize_t size;

	/* It outlasts a SIGTERM for its group, to say how the run ended. */
	sigaction(SIGTERM, &action, NULL);
	sigaction(KERF_LAUNCH_ORPHAN_SIGNAL, &action, NULL);
	signal(SIGCHLD, SIG_DFL);
	prctl(PR_SET_PDEATHSIG, KERF_LAUNCH_ORPHAN_SIGNAL);
	/* Kerf may have asked for a run, and died, before that. */
	if (poll(&(struct pollfd){ KERF_LAUNCH_SOCKET_FD, 0, 0 }, 1, 0))
		return 1;
	for (int fd = KERF_LAUNCH_SOCKET_FD; fd < KERF_LAUNCH_FD_END; fd++)
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	while ((size = read(KERF_LAUNCH_SOCKET_FD, &request, sizeof(request))) > head) {
		run(size - head);
		if (send(KERF_LAUNCH_SOCKET_FD, &reply, sizeof(reply), MSG_NOSIGNAL) < 0)
			break;
	}
	/* If Kerf has died, its socket says so before the signal does. */
	return kill(-getpid(), SIGKILL);
}
