/* Generated inputs. A recipe and its parameters always give the same bytes. */
#pragma once

#include "bench/launcher.h"
#include "profile/runs.h"

bool kerf_workload_check(const char *recipe, KerfParameters parameters, GError **error);

/*
 * What stands for it in a command: the string, or @path, which it writes. An external generator
 * runs in @directory.
 */
char *kerf_workload_make(const char *template, KerfParameters parameters, const char *path,
			 KerfLauncher *launcher, const char *directory, GError **error);
