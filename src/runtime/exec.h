/*
 * Following exec. The runtime takes Kerf's variables out of the environment, so that the program
 * sees the user's, and puts them into each exec's, so that `env -i` does not shake it off.
 */
#pragma once

#include <stdbool.h>

/* The value of the session's variable, or NULL. */
const char *kerf_rt_find_session(char *const *environment);

/* Remembers Kerf's variables, for later execs. */
void kerf_rt_exec_init(char *const *environment);
void kerf_rt_hide_variables(char **environment);

/* These replace libc's functions, which every other way to run a program ends in. */
int kerf_rt_execve(const char *path, char *const *argv, char *const *environment);
int kerf_rt_execveat(int directory, const char *path, char *const *argv, char *const *environment,
		     int flags);
int kerf_rt_fexecve(int fd, char *const *argv, char *const *environment);
