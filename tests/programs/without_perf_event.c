/*
 * without_perf_event [--errno=N | --and-ptrace | --and=NUMBER[,FIRST]...] PROGRAM [ARG...]
 *
 * Runs PROGRAM with perf_event_open refused, as a container's seccomp profile does: with EPERM,
 * unless another number is given. --and refuses that system call too, if its first argument is
 * FIRST.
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
#define AND_OPTION "--and="
#define ANY (-1)

static int refuse(unsigned number, int first, unsigned errno_value)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, first, 0, first != ANY),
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
		 refuse(SYS_ptrace, ANY, EPERM) == 0)
		command++;
	for (char *rest; *command && strncmp(*command, AND_OPTION, strlen(AND_OPTION)) == 0;
	     command++) {
		unsigned number = strtoul(*command + strlen(AND_OPTION), &rest, 10);

		refuse(number, *rest ? atoi(rest + 1) : ANY, EPERM);
	}
	if (!*command) {
		fputs("usage: without_perf_event [OPTION...] PROGRAM [ARG...]\n", stderr);
		return 2;
	}
	if (refuse(SYS_perf_event_open, ANY, errno_value) != 0) {
		perror("without_perf_event: seccomp");
		return 2;
	}
	execvp(command[0], command);
	perror(command[0]);
	return 127;
}
