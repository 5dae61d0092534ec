#include "recording/foreign/decoder.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "recording/foreign/graph.h"

static G_NORETURN void run(const KerfDecoderJob *job, pid_t parent)
{
	int log = memfd_create("babeltrace", 0);

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(1);
	prctl(PR_SET_NAME, "ctf-decoder");
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	dup2(log, STDOUT_FILENO);
	dup2(log, STDERR_FILENO);
	kerf_file_allow_many();
	kerf_graph_run(job);
}

bool kerf_decoder_start(KerfDecoder *decoder, KerfDecoderJob job, GError **error)
{
	pid_t parent = getpid();

	job.state = mmap(NULL, sizeof(*job.state), PROT_READ | PROT_WRITE,
			 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	*decoder = (KerfDecoder){ .pid = -1 };
	if (job.state != MAP_FAILED) {
		decoder->state = job.state;
		decoder->pid = fork();
	}
	if (decoder->pid == 0)
		run(&job, parent);
	return decoder->pid > 0 || kerf_fail(error,
					     "cannot start a process to read the trace" KERF_CAUSE
					     "%s" KERF_FIX "end some processes, or raise ulimit -u",
					     g_strerror(errno));
}

bool kerf_decoder_wait(KerfDecoder *decoder)
{
	if (decoder->pid > 0)
		TEMP_FAILURE_RETRY(waitpid(decoder->pid, NULL, 0));
	decoder->pid = 0;
	return decoder->state->is_finished;
}

void kerf_decoder_clear(KerfDecoder *decoder)
{
	if (!decoder->state)
		return;
	if (decoder->pid > 0)
		kill(decoder->pid, SIGKILL);
	kerf_decoder_wait(decoder);
	munmap(g_steal_pointer(&decoder->state), sizeof(KerfDecoderState));
}
