/*
 * without_perf_event [--errno=N | --and-ptrace] PROGRAM [ARG...]
 *
 * Runs PROGRAM with perf_event_open refused, as a container's seccomp profile does: with EPERM,
 * unless another number is given.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ERRNO_OPTION "--errno="

static int refuse(unsigned number, unsigned errno_value)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | errno_value),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(filter[0]), filter };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
		return -1;
	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

int main(int argc, char **argv)
{
	char **command = argv + 1;
	unsigned errno_value = EPERM;

	if (argc > 1 && strncmp(*command, ERRNO_OPTION, strlen(ERRNO_OPTION)) == 0)
		errno_value = strtoul(*command++ + strlen(ERRNO_OPTION), NULL, 10);
	else if (argc > 1 && strcmp(*command, "--and-ptrace") == 0 &&
		 refuse(SYS_ptrace, EPERM) == 0)
		command++;
	if (!*command) {
		fputs("usage: without_perf_event [--errno=N | --and-ptrace] PROGRAM [ARG...]\n",
		      stderr);
		return 2;
	}
	if (refuse(SYS_perf_event_open, errno_value) != 0) {
		perror("without_perf_event: seccomp");
		return 2;
	}
	execvp(command[0], command);
	perror(command[0]);
	return 127;
}
