#include "target/server/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/system/words.h"
#include "target/run/process.h"
#include "target/run/program.h"

#define QUOTED_BYTES 4096
#define QUOTED_LINES 20
#define STOP_POLLS 1000
#define STOP_POLL_US 1000

KerfHelper *kerf_helper_new(const char *text, bool shows_output, GError **error)
{
	g_auto(GStrv) argv = kerf_words_split(text, error);
	char *path = argv ? kerf_program_find(argv[0], error) : NULL;
	KerfHelper *helper;

	if (!path) {
		/* 126 and 127 are for the program itself. */
		if (error)
			(*error)->code = KERF_ERROR_FAILED;
		return NULL;
	}
	helper = g_new(KerfHelper, 1);
	*helper = (KerfHelper){
		.text = text,
		.argv = g_steal_pointer(&argv),
		.path = path,
		.output = shows_output ? -1 : memfd_create("output", MFD_CLOEXEC),
	};
	return helper;
}

void kerf_helper_free(KerfHelper *helper)
{
	if (!helper)
		return;
	kerf_helper_stop(helper);
	if (helper->output >= 0)
		close(helper->output);
	g_strfreev(helper->argv);
	g_free(helper->path);
	g_free(helper);
}

static G_NORETURN void become_helper(const KerfHelper *helper)
{
	/* stdin and stdout are the program's. */
	int output = helper->output >= 0 ? helper->output : STDERR_FILENO;

	setpgid(0, 0);
	kerf_process_end_with_kerf();
	kerf_process_restore_inheritance();
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	execvp(helper->path, helper->argv);
	_exit(errno == ENOENT ? 127 : 126);
}

bool kerf_helper_start(KerfHelper *helper, GError **error)
{
	sigset_t all, old;
	pid_t pid;

	if (helper->output >= 0 && ftruncate(helper->output, 0) == 0)
		lseek(helper->output, 0, SEEK_SET);
	/* Kerf's handler must not run in a child. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	pid = fork();
	if (pid == 0)
		become_helper(helper);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (pid < 0)
		return kerf_fail(error, "cannot start %s: %s" KERF_FIX "check ulimit -u",
				 helper->path, g_strerror(errno));
	setpgid(pid, pid);
	helper->pid = pid;
	return true;
}

bool kerf_helper_reap(KerfHelper *helper)
{
	int status;

	if (helper->pid && waitpid(helper->pid, &status, WNOHANG) > 0) {
		helper->pid = 0;
		helper->status = kerf_process_decode_status(status);
	}
	return !helper->pid;
}

void kerf_helper_stop(KerfHelper *helper)
{
	siginfo_t ended = { 0 };

	if (!helper->pid)
		return;
	kill(-helper->pid, SIGTERM);
	/* It is not reaped yet, so that its group's id cannot pass to another. */
	for (int i = 0; i < STOP_POLLS && !ended.si_pid; i++) {
		g_usleep(STOP_POLL_US);
		waitid(P_PID, helper->pid, &ended, WEXITED | WNOHANG | WNOWAIT);
	}
	kill(-helper->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(helper->pid, NULL, 0));
	helper->pid = 0;
}

char *kerf_quote_text(const char *text)
{
	g_autofree char *trimmed = g_strchomp(g_strdup(text));
	g_auto(GStrv) lines = g_strsplit_set(trimmed, "\r\n", -1);
	GString *quoted = g_string_new(NULL);
	guint count = g_strv_length(lines);

	for (guint i = count - MIN(count, QUOTED_LINES); i < count; i++)
		if (*lines[i])
			g_string_append_printf(quoted, KERF_QUOTE "%s", lines[i]);
	return g_string_free(quoted, FALSE);
}

char *kerf_quote_output(int output)
{
	off_t size = output >= 0 ? lseek(output, 0, SEEK_END) : 0;
	char text[QUOTED_BYTES + 1] = "";

	if (size > 0)
		kerf_file_read_at(output, text, QUOTED_BYTES, MAX(size - QUOTED_BYTES, 0));
	return kerf_quote_text(text);
}
