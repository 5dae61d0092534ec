/* Built versions, cached by their tree, the build command and the compilers' variables. */
#pragma once

#include "bench/launcher.h"
#include "history/build/repository.h"

typedef struct {
	const KerfVersion *version;
	char *top;
	int lock; /* keeps it in the cache */
} KerfBuild;

/* @version must outlive the result. With no @command it is only checked out. */
KerfBuild *kerf_build_get(const KerfRepository *repository, const KerfVersion *version,
			  const char *command, KerfLauncher *launcher, GError **error);
void kerf_build_free(KerfBuild *build);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfBuild, kerf_build_free)

/* @command, which may be NULL, and the compilers' variables. The caller owns it. */
char *kerf_builds_describe(const char *command);

/* For a cluster's node, whose home folder other nodes share, without its locks or its CPU. */
void kerf_builds_keep_on_this_machine(void);
