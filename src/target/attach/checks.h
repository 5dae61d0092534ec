/* Whether a running process can be recorded, learnt without disturbing it. */
#pragma once

#include "target/attach/remote.h"

/* That @pid is a process that the user may look into. This is all that perf_event needs. */
bool kerf_attach_check_process(uint32_t pid, GError **error);

/*
 * That the runtime can be loaded into it. Filters that Kerf is not under itself are refused unless
 * @trusts_seccomp. The caller owns the result.
 */
KerfRemote *kerf_attach_check_runtime(uint32_t pid, bool trusts_seccomp, GError **error);

/* Explains why ptrace failed with @errno_value. Returns false. */
bool kerf_attach_fail_ptrace(uint32_t pid, int errno_value, GError **error);

/* Sets @error to "cannot attach to process PID" with the cause and fix in @format. */
bool kerf_attach_fail(uint32_t pid, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
