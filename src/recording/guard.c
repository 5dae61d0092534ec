#include "recording/guard.h"

#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "recording/directory.h"
#include "recording/format.h"
#include "recording/manifest.h"

static void trim_stream(int fd)
{
	uint64_t size = lseek(fd, 0, SEEK_END), whole = 0;
	KerfPacketHeader header;

	while (kerf_file_read_at(fd, &header, sizeof(header), whole) == sizeof(header) &&
	       header.packet_bits / 8 >= sizeof(header) && header.packet_bits / 8 <= size - whole)
		whole += header.packet_bits / 8;
	if (whole < size && ftruncate(fd, (off_t)whole) < 0)
		_exit(1);
}

/* Finishes deleting the streams that had aged out, and returns the number of the next. */
static uint64_t remove_aged_streams(const char *dir)
{
	g_autoptr(KerfManifest) manifest = kerf_manifest_load(dir, NULL);
	uint64_t first = manifest ? manifest->first_stream : 0;

	for (uint64_t stream = first; stream--;) {
		g_autofree char *path = kerf_stream_path(dir, stream);

		if (unlink(path) < 0)
			break;
	}
	return first;
}

static G_NORETURN void stand_guard(const char *dir, int lifeline, bool removes)
{
	sigset_t all;
	char unused;

	/* Out of reach of what is sent to Kerf's process group, or to Kerf by name. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "ctf-guard");
	if (read(lifeline, &unused, 1) != 0)
		_exit(1);
	if (removes)
		kerf_directory_discard(dir, false);
	for (uint64_t stream = remove_aged_streams(dir);; stream++) {
		g_autofree char *path = kerf_stream_path(dir, stream);
		int fd = open(path, O_RDWR);

		if (fd < 0)
			_exit(0);
		trim_stream(fd);
		close(fd);
	}
}

static KerfGuard start(const char *dir, bool removes)
{
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return (KerfGuard){ .lifeline = -1 };
	pid = fork();
	if (pid == 0) {
		close(ends[1]);
		stand_guard(dir, ends[0], removes);
	}
	close(ends[0]);
	return (KerfGuard){ pid, ends[1] };
}

KerfGuard kerf_guard_start(const char *dir)
{
	return start(dir, false);
}

KerfGuard kerf_guard_start_removal(const char *dir)
{
	return start(dir, true);
}

void kerf_guard_dismiss(KerfGuard *guard)
{
	if (guard->pid > 0) {
		kill(guard->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(guard->pid, NULL, 0));
	}
	if (guard->lifeline >= 0)
		close(guard->lifeline);
}
