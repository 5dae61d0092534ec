#include "target/run/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "target/run/witness.h"
#include "target/session.h"

#define EXEC_POLL_MS 20

static const int caught[] = { SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2 };
static const int ignored[] = { SIGXFSZ, SIGPIPE };

static struct {
	struct sigaction caught[G_N_ELEMENTS(caught)], ignored[G_N_ELEMENTS(ignored)];
	struct rlimit files;
	sigset_t mask;
	cpu_set_t cpus;
	pid_t kerf;
	bool knows_cpus, is_saved;
} inherited;

static bool keeps_catching;
static int program_output = -1;
static unsigned held_processes; /* all but the last have ended */
static _Atomic pid_t running_child;
static _Atomic uint32_t *_Atomic doorbell;
static _Atomic unsigned interruptions;

static bool has_reached(pid_t child, const siginfo_t *info)
{
	bool was_for_group = kerf_witness_has_seen(info->si_signo);
	bool is_from_terminal = info->si_code > 0;

	return is_from_terminal || info->si_pid == child ||
	       (was_for_group && getpgid(child) == getpgrp());
}

static void ring_doorbell(void)
{
	_Atomic uint32_t *bell = doorbell;

	if (bell) {
		++*bell;
		kerf_futex_wake(bell);
	}
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	int saved_errno = errno;
	pid_t child = running_child;

	(void)context;
	if (number != SIGCHLD && child && !has_reached(child, info))
		kill(child, number);
	if (number != SIGCHLD && number != SIGUSR1 && number != SIGUSR2)
		interruptions++;
	ring_doorbell();
	errno = saved_errno;
}

void kerf_process_save_inheritance(void)
{
	struct sigaction ignore = { .sa_handler = SIG_IGN };
	struct rlimit raised;

	if (inherited.is_saved)
		return;
	inherited.is_saved = true;
	inherited.kerf = getpid();
	/* Kerf's own files must not become a standard stream that the user had closed. */
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			(void)open("/dev/null", O_RDWR | O_CLOEXEC);
	for (size_t i = 0; i < G_N_ELEMENTS(ignored); i++)
		sigaction(ignored[i], &ignore, &inherited.ignored[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(caught); i++)
		sigaction(caught[i], NULL, &inherited.caught[i]);
	sigprocmask(SIG_BLOCK, NULL, &inherited.mask);
	inherited.knows_cpus = sched_getaffinity(0, sizeof(cpu_set_t), &inherited.cpus) == 0;
	getrlimit(RLIMIT_NOFILE, &inherited.files);
	raised = (struct rlimit){ inherited.files.rlim_max, inherited.files.rlim_max };
	setrlimit(RLIMIT_NOFILE, &raised);
}

bool kerf_process_get_cpus(cpu_set_t *cpus)
{
	*cpus = inherited.cpus;
	return inherited.knows_cpus;
}

static void restore_caught(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(caught); i++)
		sigaction(caught[i], &inherited.caught[i], NULL);
}

static void catch_signals(bool ends_on_request)
{
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART };

	sigfillset(&action.sa_mask);
	/* Under nohup, or in a script's background job, a signal is ignored for both alike. */
	for (size_t i = 0; i < G_N_ELEMENTS(caught); i++)
		if (caught[i] == SIGCHLD || (ends_on_request && caught[i] == SIGINT) ||
		    inherited.caught[i].sa_handler != SIG_IGN)
			sigaction(caught[i], &action, NULL);
}

void kerf_process_restore_inheritance(void)
{
	restore_caught();
	for (size_t i = 0; i < G_N_ELEMENTS(ignored); i++)
		sigaction(ignored[i], &inherited.ignored[i], NULL);
	setrlimit(RLIMIT_NOFILE, &inherited.files);
	sigprocmask(SIG_SETMASK, &inherited.mask, NULL);
}

void kerf_process_end_with_kerf(void)
{
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != inherited.kerf)
		_exit(128 + SIGTERM);
}

void kerf_process_redirect_output(int fd)
{
	program_output = fd;
}

void kerf_process_catch_interruptions(void)
{
	kerf_process_save_inheritance();
	keeps_catching = true;
	catch_signals(false);
}

bool kerf_process_check_rerun(const char *name, GError **error)
{
	struct stat status;

	return fstat(STDIN_FILENO, &status) < 0 ||
	       !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) ||
	       kerf_fail(error,
			 "cannot run %s more than once" KERF_CAUSE KERF_PIPE_CAUSE KERF_FIX
			 "redirect it from a file, or from /dev/null",
			 name);
}

static G_NORETURN void become_program(const char *path, char *const *argv, char *const *environment,
				      int release, int failure)
{
	char go;

	kerf_process_restore_inheritance();
	if (program_output >= 0) {
		/* Such a run is for Kerf alone, and nobody else would know to end it. */
		kerf_process_end_with_kerf();
		dup2(program_output, STDOUT_FILENO);
		dup2(program_output, STDERR_FILENO);
	}
	if (TEMP_FAILURE_RETRY(read(release, &go, 1)) == 1) {
		execvpe(path, argv, environment);
		if (write(failure, &errno, sizeof(errno)) < 0)
			_exit(126);
	}
	_exit(127);
}

KerfProcess *kerf_process_prepare(const char *path, char *const *argv, char *const *environment,
				  _Atomic uint32_t *bell, GError **error)
{
	int release[2] = { -1, -1 }, failure[2] = { -1, -1 };
	KerfProcess *process = g_new0(KerfProcess, 1);
	sigset_t all, old;
	int cause;

	/* Kerf's handler must not run in a child. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	if (!held_processes++)
		kerf_witness_start();
	catch_signals(false);
	doorbell = bell;
	process->pid = pipe2(release, O_CLOEXEC) < 0 || pipe2(failure, O_CLOEXEC) < 0 ? -1 : fork();
	cause = errno;
	if (process->pid == 0) {
		close(release[1]);
		become_program(path, argv, environment, release[0], failure[1]);
	}
	if (process->pid > 0 && inherited.knows_cpus)
		sched_setaffinity(process->pid, sizeof(cpu_set_t), &inherited.cpus);
	close(release[0]);
	close(failure[1]);
	process->path = g_strdup(path);
	process->release = release[1];
	process->failure = failure[0];
	running_child = MAX(process->pid, 0);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (process->pid > 0)
		return process;
	(void)kerf_fail(error, "cannot start %s: %s" KERF_FIX "check ulimit -u and ulimit -n", path,
			g_strerror(cause));
	kerf_process_free(process);
	return NULL;
}

KerfProcess *kerf_process_adopt(pid_t pid, _Atomic uint32_t *bell)
{
	KerfProcess *process = g_new(KerfProcess, 1);

	*process = (KerfProcess){ .pid = pid,
				  .is_adopted = true,
				  .status = -1,
				  .release = -1,
				  .failure = -1,
				  .pidfd = (int)syscall(SYS_pidfd_open, pid, 0) };
	doorbell = bell;
	held_processes++;
	catch_signals(true);
	return process;
}

/* Fails if a signal has stopped a traced child on the way, since only Kerf can let that go on. */
static bool await_exec(const KerfProcess *process)
{
	siginfo_t news = { 0 };

	while (poll(&(struct pollfd){ process->failure, POLLIN, 0 }, 1, EXEC_POLL_MS) <= 0) {
		waitid(P_PID, process->pid, &news, WSTOPPED | WNOHANG | WNOWAIT | __WALL);
		if (news.si_pid && news.si_code == CLD_TRAPPED)
			return false;
	}
	return true;
}

bool kerf_process_release(KerfProcess *process, GError **error)
{
	int cause = 0;

	if (process->is_adopted)
		return true;
	/* If a signal has ended the child meanwhile, reaping it will say so. */
	if (write(process->release, "", 1) == 1 && await_exec(process) &&
	    TEMP_FAILURE_RETRY(read(process->failure, &cause, sizeof(cause))) < 0)
		cause = errno;
	close(process->release);
	process->release = -1;
	if (!cause)
		return true;
	kerf_process_reap(process, true);
	g_set_error(error, KERF_ERROR,
		    cause == ENOENT ? KERF_ERROR_PROGRAM_MISSING : KERF_ERROR_PROGRAM_NOT_RUNNABLE,
		    "cannot run %s: %s" KERF_FIX "check that it runs without Kerf", process->path,
		    g_strerror(cause));
	return false;
}

int kerf_process_decode_status(int status)
{
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

bool kerf_process_is_zombie(pid_t pid)
{
	siginfo_t news = { 0 };

	waitid(pid ? P_PID : P_ALL, pid, &news, WEXITED | WNOHANG | WNOWAIT | __WALL);
	return news.si_pid && news.si_code != CLD_TRAPPED;
}

bool kerf_process_reap(KerfProcess *process, bool waits)
{
	int status;

	if (process->is_adopted && !process->has_ended)
		process->has_ended =
			process->pidfd >= 0
				? poll(&(struct pollfd){ process->pidfd, POLLIN, 0 }, 1, 0) > 0
				: !kerf_process_is_alive(process->pid);
	if (process->has_ended || process->is_adopted ||
	    (!waits && !kerf_process_is_zombie(process->pid)) ||
	    TEMP_FAILURE_RETRY(wait4(process->pid, &status, 0, &process->usage)) <= 0)
		return process->has_ended;
	running_child = 0;
	process->has_ended = true;
	process->status = kerf_process_decode_status(status);
	return true;
}

void kerf_process_free(KerfProcess *process)
{
	if (!process)
		return;
	if (process->release >= 0) {
		close(process->release);
		if (process->pid > 0)
			kerf_process_reap(process, true);
	}
	close(process->is_adopted ? process->pidfd : process->failure);
	if (!--held_processes) {
		if (!keeps_catching)
			restore_caught();
		kerf_witness_stop();
		running_child = 0;
		doorbell = NULL;
	}
	g_free(process->path);
	g_free(process);
}

unsigned kerf_process_count_interruptions(void)
{
	return interruptions;
}

void kerf_process_add_interruptions(int count)
{
	interruptions += count;
	ring_doorbell();
}

pid_t kerf_process_get_program(void)
{
	return running_child;
}

bool kerf_process_signal_program(int number)
{
	pid_t child = running_child;

	return child && kill(child, number) == 0;
}

bool kerf_process_is_alive(uint32_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/stat", pid);
	g_autofree char *status = NULL;
	const char *name_end =
		g_file_get_contents(path, &status, NULL, NULL) ? strrchr(status, ')') : NULL;

	return name_end && !g_str_has_prefix(name_end, ") Z") && !g_str_has_prefix(name_end, ") X");
}

GArray *kerf_process_list_threads(uint32_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/task", pid);
	g_autoptr(GDir) tasks = g_dir_open(path, 0, NULL);
	GArray *tids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	const char *name;

	while (tasks && (name = g_dir_read_name(tasks))) {
		uint32_t tid = g_ascii_strtoull(name, NULL, 10);

		g_array_append_val(tids, tid);
	}
	return tids;
}

GArray *kerf_process_list_children(uint32_t pid)
{
	g_autoptr(GArray) tids = kerf_process_list_threads(pid);
	GArray *children = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	for (guint i = 0; i < tids->len; i++) {
		g_autofree char *path = g_strdup_printf("/proc/%u/task/%u/children", pid,
							g_array_index(tids, uint32_t, i));
		g_autofree char *list = NULL;
		uint32_t child;

		g_file_get_contents(path, &list, NULL, NULL);
		for (char *next = list; next && (child = g_ascii_strtoull(next, &next, 10));)
			g_array_append_val(children, child);
	}
	return children;
}
