#include "target/attach/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <unistd.h>

#include "base/error.h"
#include "binary/binary.h"
#include "target/proc.h"
#include "target/run/process.h"

KerfRemote *kerf_remote_open(uint32_t pid)
{
	/* Unlike flock's, this lock does not pass to Kerf's children. */
	struct flock whole = { .l_type = F_WRLCK };
	g_autofree char *thread = kerf_proc_find_directory(pid);
	g_autofree char *memory = g_build_filename(thread, "mem", NULL);
	KerfRemote *remote = g_new0(KerfRemote, 1);
	int cause;

	remote->pid = pid;
	remote->seccomp_filters = kerf_remote_count_filters(pid);
	remote->memory = open(memory, O_RDWR | O_CLOEXEC);
	if (remote->memory >= 0 && fcntl(remote->memory, F_SETLK, &whole) == 0)
		return remote;
	cause = errno;
	kerf_remote_free(remote);
	errno = cause;
	return NULL;
}

void kerf_remote_free(KerfRemote *remote)
{
	if (!remote)
		return;
	if (remote->memory >= 0)
		close(remote->memory);
	g_free(remote->runtime_path);
	g_free(remote);
}

bool kerf_remote_read(const KerfRemote *remote, uint64_t address, void *buffer, size_t size)
{
	return pread(remote->memory, buffer, size, (off_t)address) == (ssize_t)size;
}

bool kerf_remote_write(const KerfRemote *remote, uint64_t address, const void *data, size_t size)
{
	return pwrite(remote->memory, data, size, (off_t)address) == (ssize_t)size;
}

bool kerf_remote_is_gone(const KerfRemote *remote)
{
	char byte;

	/* Memory that exists gives this byte or an error, but no end of file. */
	return pread(remote->memory, &byte, 1, 0) == 0;
}

bool kerf_remote_find_runtime(KerfRemote *remote, GError **error)
{
	g_autoptr(GArray) maps = kerf_proc_read_maps(remote->pid);

	for (guint i = 0; i < maps->len && !remote->runtime_path; i++) {
		const KerfProcMap *map = &g_array_index(maps, KerfProcMap, i);
		g_autoptr(KerfBinary) binary = NULL;
		uint64_t bias;

		if (!map->is_code || !strstr(map->path, "/" KERF_RUNTIME_NAME))
			continue;
		binary = kerf_binary_open(map->path, NULL, NULL, NULL);
		if (binary && kerf_binary_find_bias(binary, map->start, map->offset, &bias))
			remote->control_address = bias + kerf_binary_get_info(binary)->entry;
		if (kerf_remote_read_control(remote).version != KERF_WIRE_VERSION)
			return kerf_fail(error,
					 "cannot attach to process %u" KERF_CAUSE
					 "it holds the runtime of another Kerf build: %s" KERF_FIX
					 "restart the program",
					 remote->pid, map->path);
		remote->runtime_path = g_strdup(map->path);
	}
	return true;
}

struct kerf_wire_control kerf_remote_read_control(const KerfRemote *remote)
{
	struct kerf_wire_control control;

	if (remote->control_address &&
	    kerf_remote_read(remote, remote->control_address, &control, sizeof(control)))
		return control;
	return (struct kerf_wire_control){ 0 };
}

unsigned kerf_remote_count_filters(uint32_t pid)
{
	g_autoptr(GArray) tids = kerf_process_list_threads(pid);
	unsigned most = 0;

	for (guint i = 0; i < tids->len; i++) {
		g_autofree char *status =
			kerf_proc_read(pid, g_array_index(tids, uint32_t, i), "status");
		uint64_t mode = kerf_proc_get_number(status, "Seccomp");
		unsigned count = kerf_proc_get_number(status, "Seccomp_filters");

		if (mode == SECCOMP_MODE_STRICT)
			return G_MAXUINT;
		/* Linux before 5.9 gives no count. */
		most = MAX(most, MAX(count, mode == SECCOMP_MODE_FILTER));
	}
	return most;
}
