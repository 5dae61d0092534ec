#include "target/run/witness.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t witness;
static _Atomic int line = -1;

static G_NORETURN void testify(int fd)
{
	unsigned char signal;

	/* Out of reach of what is sent to Kerf by its name or its command line. */
	prctl(PR_SET_NAME, "signal-witness");
	for (char *word = program_invocation_name; *word;)
		word = (char *)memset(word, ' ', strlen(word)) + strlen(word) + 1;
	if (dup2(fd, STDIN_FILENO) < 0)
		_exit(1);
	closefrom(STDIN_FILENO + 1);
	while (read(STDIN_FILENO, &signal, 1) == 1) {
		sigset_t asked;
		bool has_seen;

		sigemptyset(&asked);
		sigaddset(&asked, signal);
		has_seen = sigtimedwait(&asked, NULL, &(struct timespec){ 0 }) == signal;
		send(STDIN_FILENO, &has_seen, 1, MSG_NOSIGNAL);
	}
	_exit(0);
}

void kerf_witness_start(void)
{
	/* It may have been stopped. */
	const struct timeval patience = { .tv_sec = 1 };
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return;
	witness = fork();
	if (witness == 0)
		testify(ends[0]);
	close(ends[0]);
	setsockopt(ends[1], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	line = ends[1];
}

void kerf_witness_stop(void)
{
	if (witness > 0) {
		kill(witness, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(witness, NULL, 0));
	}
	witness = 0;
	if (line >= 0)
		close(line);
	line = -1;
}

bool kerf_witness_has_seen(int signal)
{
	unsigned char number = signal;
	bool has_seen = false;

	/* The kernel signals a group's newest member first, so it has the signal before Kerf. */
	return send(line, &number, 1, MSG_NOSIGNAL) == 1 && read(line, &has_seen, 1) == 1 &&
	       has_seen;
}
