#include "runtime/exec.h"

#include <fcntl.h>
#include <unistd.h>

#include "runtime/attach.h"
#include "runtime/sandbox.h"
#include "runtime/session.h"
#include "runtime/system.h"
#include "runtime/thread.h"

#define SESSION_PREFIX KERF_SESSION_VARIABLE "="
#define PRELOAD_PREFIX KERF_PRELOAD_VARIABLE "="

/* posix_spawn gives its child 32 KB of stack. A larger environment is built in a mapping. */
#define MAX_STACK_BYTES 8192

struct exec_call {
	int directory;
	const char *path;
	char *const *argv;
	int flags;
};

/* Copies: a program that sets its title overwrites the originals. */
static char session_variable[64];
static char runtime_path[PATH_MAX];

static char *const *find_variable(char *const *environment, const char *prefix)
{
	for (; environment && *environment; environment++)
		if (kerf_rt_skip_prefix(*environment, prefix))
			return environment;
	return NULL;
}

static const char *find_value(char *const *environment, const char *prefix)
{
	char *const *variable = find_variable(environment, prefix);

	return variable ? kerf_rt_skip_prefix(*variable, prefix) : NULL;
}

const char *kerf_rt_find_session(char *const *environment)
{
	return find_value(environment, SESSION_PREFIX);
}

void kerf_rt_exec_init(char *const *environment)
{
	const char *preload = find_value(environment, PRELOAD_PREFIX);

	kerf_rt_append(session_variable, sizeof(session_variable), SESSION_PREFIX);
	kerf_rt_append(session_variable, sizeof(session_variable),
		       kerf_rt_find_session(environment));
	for (size_t i = 0; preload && preload[i] && preload[i] != ':' && i + 1 < PATH_MAX; i++)
		runtime_path[i] = preload[i];
}

static void remove_variable(char **variable)
{
	for (; *variable; variable++)
		variable[0] = variable[1];
}

void kerf_rt_hide_variables(char **environment)
{
	char **preload;
	char *rest;

	remove_variable((char **)find_variable(environment, SESSION_PREFIX));
	preload = (char **)find_variable(environment, PRELOAD_PREFIX);
	if (!preload)
		return;
	rest = *preload + sizeof(PRELOAD_PREFIX) - 1 + kerf_rt_length(runtime_path);
	if (!*rest) {
		remove_variable(preload);
		return;
	}
	/* The user's own list follows the colon: write the variable's name just before it. */
	*preload = rest + 1 - (sizeof(PRELOAD_PREFIX) - 1);
	kerf_rt_copy(*preload, PRELOAD_PREFIX, sizeof(PRELOAD_PREFIX) - 1);
}

static void append_number(char *buffer, size_t size, unsigned number)
{
	char digits[16];
	char *first = digits + sizeof(digits) - 1;

	*first = '\0';
	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	kerf_rt_append(buffer, size, first);
}

/* Kerf looks at the program. Where preloading failed, the loader would write to stderr. */
static bool may_preload(const struct exec_call *call)
{
	struct kerf_wire_mailbox *mailbox;
	struct kerf_wire_request *request;
	struct kerf_wire_reply reply;

	/* Kerf could not restore a program that it does not know of. */
	if (kerf_rt_control.is_attached)
		return false;
	/* Filters outlast exec, and the next program's runtime would not know of them. */
	if (kerf_rt_sandbox_hampers())
		return false;
	/* A search along PATH tries many files that do not exist. */
	if (!(call->flags & AT_EMPTY_PATH) &&
	    kerf_rt_syscall(SYS_faccessat, call->directory, call->path, X_OK))
		return false;
	mailbox = kerf_rt_begin_request(KERF_REQUEST_EXEC);
	if (!mailbox)
		return false;
	request = &mailbox->request;
	request->error = (int)-kerf_rt_syscall(SYS_faccessat, AT_FDCWD, runtime_path, R_OK);
	if (call->directory == AT_FDCWD || *call->path == '/') {
		kerf_rt_set_request_path(request, call->path);
	} else {
		kerf_rt_append(request->path, PATH_MAX, "/proc/self/fd/");
		append_number(request->path, PATH_MAX, call->directory);
		kerf_rt_append(request->path, PATH_MAX, *call->path ? "/" : "");
		kerf_rt_append(request->path, PATH_MAX, call->path);
	}
	return kerf_rt_ask(mailbox, &reply) && reply.is_allowed;
}

static long exec_with(const struct exec_call *call, char *const *environment)
{
	kerf_rt_process_take_leave();
	if (call->directory == AT_FDCWD && !call->flags)
		return kerf_rt_syscall_for_program(SYS_execve, call->path, call->argv, environment);
	return kerf_rt_syscall_for_program(SYS_execveat, call->directory, call->path, call->argv,
					   environment, call->flags);
}

static long exec_with_runtime(const struct exec_call *call, char *const *environment)
{
	char *const *old_preload = find_variable(environment, PRELOAD_PREFIX);
	size_t count = 0, preload_size, size;
	char **copy, *preload;
	long result;

	while (environment && environment[count])
		count++;
	preload_size = sizeof(PRELOAD_PREFIX) + kerf_rt_length(runtime_path) +
		       (old_preload ? kerf_rt_length(*old_preload) : 0);
	size = (count + 3) * sizeof(char *) + preload_size;
	copy = size <= MAX_STACK_BYTES ? __builtin_alloca(size) : kerf_rt_map(0, size);
	if (!copy)
		return exec_with(call, environment);

	kerf_rt_copy(copy, environment, count * sizeof(char *));
	preload = (char *)(copy + count + 3);
	*preload = '\0';
	kerf_rt_append(preload, preload_size, PRELOAD_PREFIX);
	kerf_rt_append(preload, preload_size, runtime_path);
	if (old_preload) {
		kerf_rt_append(preload, preload_size, ":");
		kerf_rt_append(preload, preload_size, find_value(old_preload, PRELOAD_PREFIX));
	}
	copy[old_preload ? (size_t)(old_preload - environment) : count++] = preload;
	copy[count++] = session_variable;
	copy[count] = NULL;

	result = exec_with(call, copy);
	if (size > MAX_STACK_BYTES)
		kerf_rt_syscall(SYS_munmap, copy, size);
	return result;
}

int kerf_rt_execveat(int directory, const char *path, char *const *argv, char *const *environment,
		     int flags)
{
	struct exec_call call = { directory, path, argv, flags };

	/* An environment that names a session comes from another Kerf, or was never cleaned. */
	if (!path || kerf_rt_find_session(environment) || !may_preload(&call))
		return kerf_rt_to_libc(exec_with(&call, environment));
	return kerf_rt_to_libc(exec_with_runtime(&call, environment));
}

int kerf_rt_execve(const char *path, char *const *argv, char *const *environment)
{
	return kerf_rt_execveat(AT_FDCWD, path, argv, environment, 0);
}

int kerf_rt_fexecve(int fd, char *const *argv, char *const *environment)
{
	if (fd < 0 || !argv || !environment)
		return kerf_rt_to_libc(-EINVAL);
	return kerf_rt_execveat(fd, "", argv, environment, AT_EMPTY_PATH);
}
