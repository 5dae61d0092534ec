/*
 * Running the user's program, one at a time. It gets the signal settings, limits and descriptors
 * that Kerf was started with, and the signals that are sent to Kerf.
 */
#pragma once

#include <glib.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>

typedef struct {
	pid_t pid;
	bool is_adopted; /* it was running before, so it is no child of Kerf's */
	bool has_ended;
	int status; /* as a shell gives it */
	struct rusage usage;

	char *path;
	int release, failure, pidfd;
} KerfProcess;

/*
 * Notes what programs should inherit, and then sets Kerf up to outlast a full disk, a closed pipe
 * and many open files. Call it before anything else opens a file.
 */
void kerf_process_save_inheritance(void);
/* In a forked child: undoes that. The CPUs stay Kerf's, except in the program itself. */
void kerf_process_restore_inheritance(void);
/* In a forked child: it gets SIGTERM when Kerf dies, and exits if that has happened already. */
void kerf_process_end_with_kerf(void);

/* From now on Ctrl-C is only counted, even while no program runs. */
void kerf_process_catch_interruptions(void);

/* Programs that start from now on get @fd as their stdout and stderr; or Kerf's own, with -1.
 * They then get SIGTERM if Kerf dies. */
void kerf_process_redirect_output(int fd);

#define KERF_PIPE_CAUSE "its stdin is a pipe, which cannot be read again"

/* Fails if the program @name could not have the same input twice. */
bool kerf_process_check_rerun(const char *name, GError **error);

/* The CPUs that a program starts with. Fails if they are not known. */
bool kerf_process_get_cpus(cpu_set_t *cpus);

/* Forks a child that waits to be released. Its end, and any signal, will ring @doorbell. */
KerfProcess *kerf_process_prepare(const char *path, char *const *argv, char *const *environment,
				  _Atomic uint32_t *doorbell, GError **error);
/*
 * Stands for a process that is running already. Signals to Kerf do not reach it, nothing waits for
 * its end, and its status stays -1.
 */
KerfProcess *kerf_process_adopt(pid_t pid, _Atomic uint32_t *doorbell);
/* Lets it exec. Fails with one of the KERF_ERROR_PROGRAM codes. */
bool kerf_process_release(KerfProcess *process, GError **error);

/* What a shell would make of the @status from wait(). */
int kerf_process_decode_status(int status);

/* Whether that child or tracee, or with 0 any, can be reaped. It leaves a ptrace stop untaken. */
bool kerf_process_is_zombie(pid_t pid);

/* Returns whether it has ended, waiting for that if @waits. */
bool kerf_process_reap(KerfProcess *process, bool waits);

/* Kills a child that was never released. Signals then act on Kerf as usual again. */
void kerf_process_free(KerfProcess *process);

/* How many signals have asked the run to end, such as Ctrl-C. */
unsigned kerf_process_count_interruptions(void);

/* For a signal handler that acts as Ctrl-C does. The second fails if no program runs. */
void kerf_process_add_interruptions(int count);
bool kerf_process_signal_program(int number);

/* The program that has not been reaped yet, or 0. */
pid_t kerf_process_get_program(void);

/* False for a zombie too. */
bool kerf_process_is_alive(uint32_t pid);

/* The uint32_t ids of its threads; none if it is gone. */
GArray *kerf_process_list_threads(uint32_t pid);
/* Likewise, of its children. */
GArray *kerf_process_list_children(uint32_t pid);
