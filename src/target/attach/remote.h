/* The memory of a running program, and the runtime in it. All that is read there is untrusted. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "wire/attach.h"

typedef struct {
	uint32_t pid;
	unsigned seccomp_filters; /* the most that any thread had when it was opened */
	char *runtime_path;       /* of the one that is loaded in it, or NULL */
	uint64_t control_address;

	int memory;
} KerfRemote;

/* Opens the memory of @pid, and keeps other Kerfs from doing so. On failure, errno is set. */
KerfRemote *kerf_remote_open(uint32_t pid);
void kerf_remote_free(KerfRemote *remote);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfRemote, kerf_remote_free)

/* These fail for good once the process has ended or run another program. Code can be written. */
bool kerf_remote_read(const KerfRemote *remote, uint64_t address, void *buffer, size_t size);
bool kerf_remote_write(const KerfRemote *remote, uint64_t address, const void *data, size_t size);
bool kerf_remote_is_gone(const KerfRemote *remote);

/* Looks for the runtime among its mappings. Fails if one is there that Kerf cannot use. */
bool kerf_remote_find_runtime(KerfRemote *remote, GError **error);
/* All zero if there is no runtime. */
struct kerf_wire_control kerf_remote_read_control(const KerfRemote *remote);

/* The most seccomp filters that any thread of @pid has; G_MAXUINT for the strict mode. */
unsigned kerf_remote_count_filters(uint32_t pid);
