/*
 * blocked FIRST: a thread in each kind of long wait, the main one in the FIRST, until stdin ends.
 * It prints any wait that ends before.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WAIT_COUNT 10

/* The system call is among the bytes that a hook displaces, and ends them. */
long t_read(long fd, void *buffer, long size);
__asm__(".text\n"
	".type t_read, @function\n"
	"t_read: .cfi_startproc\n"
	"	xor %eax, %eax; syscall; nop; ret\n"
	"	.cfi_endproc; .size t_read, . - t_read\n");

static long wait_in(long kind)
{
	struct timespec hour = { 3600, 0 };
	struct timeval timeout = { 3600, 0 };
	struct epoll_event event;
	int ends[2], word = 0;
	sigset_t some;

	sigemptyset(&some);
	sigaddset(&some, SIGUSR2);
	socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	switch (kind) {
	case 0:
		return epoll_wait(epoll_create1(0), &event, 1, -1);
	case 1:
		return nanosleep(&hour, NULL);
	case 2:
		return sigsuspend(&some);
	case 3:
		return t_read(ends[0], &word, 1);
	case 4:
		return epoll_pwait(epoll_create1(0), &event, 1, 3600000, &some);
	case 5:
		return sigtimedwait(&some, NULL, &hour);
	case 6:
		return poll(NULL, 0, 3600000);
	case 7:
		return select(0, NULL, NULL, NULL, &timeout);
	case 8:
		return syscall(SYS_futex, &word, FUTEX_WAIT, 0, &hour);
	default:
		setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
		return recv(ends[0], &word, 1, 0);
	}
}

static void *wait_and_tell(void *kind)
{
	long result = wait_in((long)kind);

	printf("wait %ld gave %ld, errno %d\n", (long)kind, result, errno);
	exit(1);
}

static void *wait_for_end(void *unused)
{
	char byte;

	puts("0");
	fflush(stdout);
	_exit((int)read(STDIN_FILENO, &byte, 1));
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	for (long kind = 0; kind < WAIT_COUNT; kind++)
		pthread_create(&thread, NULL, wait_and_tell, (void *)kind);
	pthread_create(&thread, NULL, wait_for_end, NULL);
	wait_and_tell((void *)strtol(argv[argc - 1], NULL, 10));
}
