#include "bench/launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/progress.h"
#include "base/system/install.h"
#include "base/system/words.h"
#include "base/time.h"
#include "target/run/process.h"
#include "target/run/program.h"
#include "target/run/strays.h"
#include "target/server/helper.h"
#include "wire/launch.h"

#define KEPT_BYTES 4096
#define POLL_MS 100
#define WATCHING_POLL_MS 1
#define GRACE_NS KERF_NS_PER_SECOND

struct KerfLauncher {
	char *path, *results_path, *directory;
	pid_t pid; /* 0 until it is needed */
	int socket, messages, results;
	off_t input_offset; /* negative for /dev/null */
	bool shows_output;
	uint64_t deadline;
	const char *activity;
	GString *printed;
	KerfStrays *strays;
	struct kerf_wire_launch request;
};

KerfLauncher *kerf_launcher_new(bool shares_input, bool shows_output, GError **error)
{
	char *path = kerf_install_find_launcher(error);
	KerfLauncher *launcher;
	struct stat input;

	if (!path)
		return NULL;
	kerf_process_catch_interruptions();
	launcher = g_new0(KerfLauncher, 1);
	launcher->path = path;
	launcher->directory = g_get_current_dir();
	launcher->results = memfd_create("results", MFD_CLOEXEC);
	launcher->results_path = g_strdup_printf("/proc/self/fd/%d", launcher->results);
	launcher->input_offset =
		shares_input && fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode)
			? lseek(STDIN_FILENO, 0, SEEK_CUR)
			: -1;
	launcher->shows_output = shows_output;
	launcher->deadline = UINT64_MAX;
	launcher->printed = g_string_new(NULL);
	launcher->strays = kerf_strays_new();
	return launcher;
}

static void dismiss(KerfLauncher *launcher)
{
	if (!launcher->pid)
		return;
	close(launcher->socket);
	close(launcher->messages);
	TEMP_FAILURE_RETRY(waitpid(launcher->pid, NULL, 0));
	launcher->pid = 0;
}

void kerf_launcher_free(KerfLauncher *launcher)
{
	if (!launcher)
		return;
	kerf_strays_end(launcher->strays, launcher->pid);
	dismiss(launcher);
	kerf_strays_free(launcher->strays);
	close(launcher->results);
	g_string_free(launcher->printed, TRUE);
	g_free(launcher->path);
	g_free(launcher->results_path);
	g_free(launcher->directory);
	g_free(launcher);
}

void kerf_launcher_set_deadline(KerfLauncher *launcher, uint64_t deadline)
{
	launcher->deadline = deadline;
}

void kerf_launcher_set_activity(KerfLauncher *launcher, const char *activity)
{
	launcher->activity = activity;
}

const char *kerf_launcher_get_results(const KerfLauncher *launcher)
{
	return launcher->results_path;
}

static G_NORETURN void become_launcher(const KerfLauncher *launcher, int socket, int messages)
{
	int given[] = { socket, open("/dev/null", O_RDWR | O_CLOEXEC), messages,
			launcher->results };

	setpgid(0, 0);
	if (launcher->input_offset < 0)
		dup2(given[KERF_LAUNCH_NULL_FD - KERF_LAUNCH_SOCKET_FD], STDIN_FILENO);
	for (size_t i = 0; i < G_N_ELEMENTS(given); i++)
		given[i] = fcntl(given[i], F_DUPFD_CLOEXEC, KERF_LAUNCH_FD_END);
	for (size_t i = 0; i < G_N_ELEMENTS(given); i++)
		dup2(given[i], KERF_LAUNCH_SOCKET_FD + (int)i);
	kerf_process_restore_inheritance();
	execl(launcher->path, launcher->path, NULL);
	_exit(127);
}

static bool start(KerfLauncher *launcher, GError **error)
{
	int sockets[2] = { -1, -1 }, messages[2] = { -1, -1 }, cause;
	pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0 ||
				    pipe2(messages, O_CLOEXEC) < 0
			    ? -1
			    : fork();

	cause = errno;
	if (!pid)
		become_launcher(launcher, sockets[1], messages[1]);
	close(sockets[1]);
	close(messages[1]);
	if (pid < 0) {
		close(sockets[0]);
		close(messages[0]);
		return kerf_fail(error,
				 "cannot start the launcher: %s" KERF_FIX
				 "check ulimit -u and ulimit -n",
				 g_strerror(cause));
	}
	setpgid(pid, pid);
	fcntl(messages[0], F_SETFL, O_NONBLOCK);
	launcher->pid = pid;
	launcher->socket = sockets[0];
	launcher->messages = messages[0];
	return true;
}

/* Returns the packet's size, or 0. */
static size_t fill_request(KerfLauncher *launcher, const KerfLaunch *launch, GError **error)
{
	struct kerf_wire_launch *request = &launcher->request;
	g_auto(GStrv) argv = kerf_words_split(launch->command, error);
	/* Searching the PATH is no part of the run. */
	g_autofree char *found =
		argv && !strchr(argv[0], '/') ? kerf_program_find(argv[0], NULL) : NULL;
	g_autoptr(GString) text = g_string_new(launch->directory ?: launcher->directory);

	if (!argv)
		return 0;
	g_string_append(g_string_append_c(text, 0), found ?: argv[0]);
	for (char **word = argv; *word; word++)
		g_string_append(g_string_append_c(text, 0), *word);
	if (text->len >= sizeof(request->text))
		return kerf_fail(error,
				 "a command is over %zu bytes long" KERF_FIX
				 "put it, or its input, in a file",
				 sizeof(request->text));
	memcpy(request->text, text->str, text->len + 1);
	request->cpus = launch->cpus ? *launch->cpus : (cpu_set_t){ 0 };
	request->stderr_fd = launcher->shows_output ? STDERR_FILENO : KERF_LAUNCH_MESSAGES_FD;
	request->stdout_fd = launch->has_results                           ? KERF_LAUNCH_RESULTS_FD
			     : launch->is_timed && !launcher->shows_output ? KERF_LAUNCH_NULL_FD
									   : request->stderr_fd;
	return offsetof(struct kerf_wire_launch, text) + text->len + 1;
}

static void take_messages(KerfLauncher *launcher)
{
	char bytes[16 * KEPT_BYTES];
	ssize_t size = read(launcher->messages, bytes, sizeof(bytes));

	g_string_append_len(launcher->printed, bytes, MAX(size, 0));
	g_string_erase(launcher->printed, 0, MAX((gssize)launcher->printed->len - KEPT_BYTES, 0));
}

/* A process that has children is taken to be waiting for them. */
static unsigned count_workers(uint32_t pid)
{
	g_autoptr(GArray) threads = kerf_process_list_threads(pid);
	g_autoptr(GArray) children = kerf_process_list_children(pid);
	unsigned count = threads->len - (threads->len && children->len);

	for (guint i = 0; i < children->len; i++)
		count += count_workers(g_array_index(children, uint32_t, i));
	return count;
}

static bool must_stop(const KerfLauncher *launcher)
{
	return kerf_process_count_interruptions() || kerf_monotonic_ns() >= launcher->deadline;
}

static void await(KerfLauncher *launcher, const KerfLaunch *launch, KerfOutcome *outcome)
{
	struct pollfd ends[] = { { launcher->socket, POLLIN, 0 },
				 { launcher->messages, POLLIN, 0 } };
	g_autoptr(KerfProgress) progress = launcher->activity && !launcher->shows_output
						   ? kerf_progress_new(launcher->activity, 0)
						   : NULL;
	uint64_t kill_at = UINT64_MAX, look_at = 0;

	do {
		uint64_t now = kerf_monotonic_ns();

		if (launch->is_watched && !outcome->is_parallel && now >= look_at) {
			outcome->is_parallel = count_workers(launcher->pid) > 1;
			look_at = now + KERF_NS_PER_MS;
		}
		if (!outcome->is_cut && must_stop(launcher)) {
			outcome->is_cut = true;
			kill_at = now + GRACE_NS;
			kill(-launcher->pid, SIGTERM);
		}
		if (progress)
			kerf_progress_show(progress, launcher->activity);
		if (now >= kill_at)
			kill(-launcher->pid, SIGKILL);
		if (poll(ends, G_N_ELEMENTS(ends),
			 launch->is_watched ? WATCHING_POLL_MS : POLL_MS) > 0 &&
		    ends[1].revents)
			take_messages(launcher);
	} while (!ends[0].revents);
	take_messages(launcher);
}

static uint64_t to_ns(struct timeval time)
{
	return time.tv_sec * KERF_NS_PER_SECOND + time.tv_usec * UINT64_C(1000);
}

bool kerf_launcher_run(KerfLauncher *launcher, KerfLaunch launch, KerfOutcome *outcome,
		       GError **error)
{
	size_t size = fill_request(launcher, &launch, error);
	struct kerf_wire_launched reply;
	bool is_answered;

	*outcome = (KerfOutcome){ .is_cut = must_stop(launcher) };
	if (!size || outcome->is_cut || (!launcher->pid && !start(launcher, error)))
		return size && outcome->is_cut;
	g_string_truncate(launcher->printed, 0);
	if (launcher->input_offset >= 0)
		lseek(STDIN_FILENO, launcher->input_offset, SEEK_SET);
	if (launch.has_results && ftruncate(launcher->results, 0) == 0)
		lseek(launcher->results, 0, SEEK_SET);
	if (write(launcher->socket, &launcher->request, size) > 0)
		await(launcher, &launch, outcome);
	is_answered = read(launcher->socket, &reply, sizeof(reply)) == sizeof(reply);
	if (outcome->is_cut || !is_answered) {
		kill(-launcher->pid, SIGKILL);
		dismiss(launcher);
		return outcome->is_cut ||
		       kerf_fail(error,
				 "the launcher died while it ran %s" KERF_FIX
				 "keep the command from killing its parent, or reinstall Kerf",
				 launch.command);
	}
	kerf_strays_reap(launcher->strays, launcher->pid);
	outcome->wall_ns = reply.wall_ns;
	outcome->user_ns = to_ns(reply.usage.ru_utime);
	outcome->system_ns = to_ns(reply.usage.ru_stime);
	outcome->peak_rss_bytes = reply.usage.ru_maxrss * UINT64_C(1024);
	outcome->error = reply.error;
	outcome->status = reply.error ? reply.error == ENOENT ? 127 : 126
				      : kerf_process_decode_status(reply.status);
	outcome->cpu = reply.cpu;
	return true;
}

bool kerf_launcher_check(const KerfLauncher *launcher, const char *command,
			 const KerfOutcome *outcome, GError **error)
{
	g_autofree char *printed = outcome->status ? kerf_quote_text(launcher->printed->str) : NULL;

	if (outcome->error)
		return kerf_fail(error,
				 "cannot run %s: %s" KERF_FIX
				 "check its name, and that it runs without Kerf",
				 command, g_strerror(outcome->error));
	return !outcome->status ||
	       kerf_fail(error,
			 "%s ended with status %d%s" KERF_FIX
			 "make it succeed; if that status is right, add \"|| true\" to it",
			 command, outcome->status, printed);
}

bool kerf_launcher_do(KerfLauncher *launcher, const char *command, const char *directory,
		      GError **error)
{
	KerfOutcome outcome;

	return kerf_launcher_run(launcher,
				 (KerfLaunch){ .command = command, .directory = directory },
				 &outcome, error) &&
	       (!outcome.is_cut ||
		kerf_fail(error, "%s was cut short by %s" KERF_FIX "give it more time", command,
			  kerf_process_count_interruptions() ? "an interruption" : "the budget")) &&
	       kerf_launcher_check(launcher, command, &outcome, error);
}
