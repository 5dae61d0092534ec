#include "codelet/shared.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"

bool kerf_shared_init(KerfShared *shared, size_t size, bool will_fill, GError **error)
{
	int fd = memfd_create("kerf", MFD_CLOEXEC), cause;
	void *bytes = fd >= 0 && ftruncate(fd, (off_t)size) == 0
			      ? mmap(NULL, size, PROT_READ | PROT_WRITE,
				     MAP_SHARED | (will_fill ? MAP_POPULATE : 0), fd, 0)
			      : MAP_FAILED;

	if (bytes != MAP_FAILED) {
		*shared = (KerfShared){ bytes, size, fd };
		return true;
	}
	cause = errno;
	close(fd);
	return kerf_fail(error,
			 "cannot get %s of shared memory: %s" KERF_FIX "check ulimit -v, -f and -n",
			 kerf_format_bytes((double)size).text, g_strerror(cause));
}

void kerf_shared_clear(KerfShared *shared)
{
	if (shared->bytes) {
		munmap(shared->bytes, shared->size);
		close(shared->fd);
	}
	*shared = (KerfShared){ 0 };
}
