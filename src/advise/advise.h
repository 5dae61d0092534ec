/* The whole loop, made of the other commands' work. docs/advise.md describes it. */
#pragma once

#include "profile/profile.h"
#include "target/server/driver.h"

typedef struct {
	char *const *command;
	const char *dir;      /* for the recordings and the codelets */
	const char *progress; /* a site; or NULL, to have one chosen */
	uint64_t budget_ns;
	const char *compile, *build_dir; /* as in KerfTuneOptions */
	double tolerance;
	const char *const *debug_dirs;
	const KerfServerOptions *server;
	void (*tell)(const char *text);
} KerfAdviseOptions;

/* With its empty tables. */
KerfProfile *kerf_advise_new_profile(void);

/* Fails only if the program cannot be sampled, or the options are wrong for it. */
bool kerf_advise(const KerfAdviseOptions *options, KerfProfile *profile, GError **error);
