/* Replaces a trace's metadata file so that a reader always finds a whole one. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "ctf/directory.h"
#include "ctf/error.h"
#include "ctf/tsdl.h"

/* Sets errno on failure. */
static bool write_temporary(const kerf_ctf_trace *trace)
{
	int fd = openat(trace->dir_fd, KERF_CTF_METADATA_DRAFT,
			O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);

	if (fd < 0)
		return false;

	FILE *out = fdopen(fd, "w");

	if (!out) {
		close(fd);
		return false;
	}
	kerf_ctf_write_tsdl(out, trace);

	bool written = !ferror(out);

	return fclose(out) == 0 && written;
}

static bool replace_metadata(kerf_ctf_trace *trace)
{
	if (write_temporary(trace) &&
	    renameat(trace->dir_fd, KERF_CTF_METADATA_DRAFT, trace->dir_fd, "metadata") == 0) {
		trace->metadata_is_current = true;
		return true;
	}

	int cause = errno;

	unlinkat(trace->dir_fd, KERF_CTF_METADATA_DRAFT, 0);
	errno = cause;
	return kerf_ctf_fail_system("cannot write %s/metadata", trace->dir);
}

bool kerf_ctf_update_metadata(kerf_ctf_trace *trace)
{
	kerf_ctf_lock(trace);

	bool current = trace->metadata_is_current || replace_metadata(trace);

	kerf_ctf_unlock(trace);
	return current;
}

int kerf_ctf_trace_write_metadata(kerf_ctf_trace *trace)
{
	if (!kerf_ctf_exists(trace))
		return -1;
	kerf_ctf_lock(trace);

	bool written = replace_metadata(trace);

	kerf_ctf_unlock(trace);
	return written ? 0 : -1;
}
