/* Calls on both sides of every way to start, replace or end a process. */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tally.h"

static char *child_argv[] = { NULL, "work", NULL };

NOINLINE void t_step(void)
{
	COUNT();
}

static void work(void)
{
	for (int i = 0; i < 100; i++)
		t_step();
	puts("worked");
	flush_tally();
}

static void await(pid_t child)
{
	int status;

	CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void work_in_child(pid_t child)
{
	if (!child) {
		work();
		_exit(0);
	}
	await(child);
}

static void with_fork(void)
{
	for (int i = 0; i < 20; i++)
		work_in_child(fork());
}

/* This one runs no fork handlers. */
static void with_bare_fork(void)
{
	work_in_child(_Fork());
}

static void with_fork_system_call(void)
{
	work_in_child(syscall(SYS_fork));
}

NOINLINE pid_t t_fork(void)
{
	pid_t child;

	COUNT();
	flush_tally();
	child = fork();
	BARRIER();
	return child;
}

static void with_fork_inside_call(void)
{
	work_in_child(t_fork());
}

static void *fork_and_wait(void *unused)
{
	work_in_child(fork());
	return unused;
}

static void with_fork_in_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, fork_and_wait, NULL);
	pthread_join(thread, NULL);
}

static void with_vfork(void)
{
	pid_t child = vfork();

	if (!child) {
		t_step();
		execv(child_argv[0], child_argv);
		_exit(1);
	}
	await(child);
}

static void with_spawn(void)
{
	pid_t child;

	CHECK(posix_spawn(&child, "/no/such/program", NULL, NULL, child_argv, environ) == ENOENT);
	CHECK(!posix_spawn(&child, child_argv[0], NULL, NULL, child_argv, environ));
	await(child);
}

static void with_system(void)
{
	setenv("PROGRAM", child_argv[0], 1);
	CHECK(!system("\"$PROGRAM\" work"));
}

static void with_popen(void)
{
	FILE *pipe;
	char line[16];

	setenv("PROGRAM", child_argv[0], 1);
	pipe = popen("\"$PROGRAM\" work", "r");
	CHECK(fgets(line, sizeof(line), pipe) && !pclose(pipe));
}

static void with_exec(void)
{
	execl(child_argv[0], child_argv[0], "work", NULL);
}

static void with_failed_exec(void)
{
	CHECK(execv("/no/such/program", child_argv) && errno == ENOENT);
	CHECK(execv("tally", child_argv) && errno == EACCES);
}

static void with_empty_environment(void)
{
	execve(child_argv[0], child_argv, (char *[]){ NULL });
}

static void with_fexecve(void)
{
	fexecve(open(child_argv[0], O_RDONLY | O_CLOEXEC), child_argv, environ);
}

static void *exec_now(void *unused)
{
	work();
	with_exec();
	return unused;
}

static void with_exec_in_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, exec_now, NULL);
	pthread_join(thread, NULL);
}

/* Keeps only stdout, so that whoever reads it waits for the daemon too. */
static void become_daemon(void)
{
	if (fork())
		_exit(0);
	setsid();
	close(0);
	closefrom(2);
	if (fork())
		_exit(0);
	usleep(100 * 1000);
}

NOINLINE void t_exit(void)
{
	COUNT();
	exit(3);
}

NOINLINE void t_exit_at_once(void)
{
	COUNT();
	flush_tally();
	_exit(4);
}

NOINLINE void t_crash(void)
{
	COUNT();
	flush_tally();
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	*(volatile int *)NULL = 0;
}

static void print_state(void)
{
	DIR *descriptors = opendir("/proc/self/fd");
	struct sigaction action;
	struct rlimit limit;
	sigset_t blocked;
	stack_t stack;

	for (struct dirent *entry; (entry = readdir(descriptors));)
		printf("descriptor %s\n", entry->d_name);
	closedir(descriptors);
	sigprocmask(SIG_BLOCK, NULL, &blocked);
	for (int signo = 1; signo < NSIG; signo++)
		if (!sigaction(signo, NULL, &action))
			printf("signal %d: blocked %d, handler %p\n", signo,
			       sigismember(&blocked, signo), (void *)action.sa_handler);
	for (int resource = 0; resource < RLIM_NLIMITS; resource++)
		if (!getrlimit(resource, &limit))
			printf("limit %d: %lu %lu\n", resource, limit.rlim_cur, limit.rlim_max);
	for (char **variable = environ; *variable; variable++)
		puts(*variable);
	sigaltstack(NULL, &stack);
	printf("signal stack %zu, umask %o, nice %d, children %d\n", stack.ss_size, umask(022),
	       getpriority(PRIO_PROCESS, 0), waitpid(-1, NULL, WNOHANG | __WALL));
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "work", work },
		{ "fork", with_fork },
		{ "bare_fork", with_bare_fork },
		{ "fork_system_call", with_fork_system_call },
		{ "fork_inside_call", with_fork_inside_call },
		{ "fork_in_thread", with_fork_in_thread },
		{ "vfork", with_vfork },
		{ "spawn", with_spawn },
		{ "system", with_system },
		{ "popen", with_popen },
		{ "exec", with_exec },
		{ "failed_exec", with_failed_exec },
		{ "empty_environment", with_empty_environment },
		{ "fexecve", with_fexecve },
		{ "exec_in_thread", with_exec_in_thread },
		{ "daemon", become_daemon },
		{ "exit", t_exit },
		{ "_exit", t_exit_at_once },
		{ "crash", t_crash },
		{ "state", print_state },
	};

	CHECK(errno == 0);
	child_argv[0] = argv[0];
	return run_modes(argv, modes, LENGTH(modes));
}
