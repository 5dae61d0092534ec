/* Trying compilers, flags and edits on codelets. docs/tune.md describes it. */
#pragma once

#include "codelet/store.h"
#include "jobs/array.h"
#include "profile/profile.h"

#define KERF_UNTRIED_REASON "there was no time to compile it"

typedef struct {
	const char *compile, *build_dir; /* each may be NULL */
	const char *const *variants;     /* flags; with neither these nor a file, it searches */
	const char *variants_file;
	double tolerance;
	int warmup; /* as in KerfReplayOptions */
	uint64_t timeout_ns;
	unsigned rounds;               /* 0 for the usual */
	uint64_t budget_ns;            /* for timing a variant; likewise */
	uint64_t compile_ns;           /* after which only the likeliest variants are begun; or 0 */
	unsigned threads;              /* for an OpenMP region; likewise */
	bool is_edit;                  /* the one variant is the source as it is now */
	bool keeps_compiler;           /* a search tries no other */
	bool is_one_of_several;        /* so @compile may be for another function's file */
	bool is_final;                 /* nothing is kept to resume from */
	const KerfSlurmOptions *slurm; /* NULL to do the work here */
} KerfTuneOptions;

/* With the empty table variants. */
KerfProfile *kerf_tune_new_profile(const char *kind);

/* Tunes each KerfCodeletGroup of @groups. Of several, one that cannot be tuned gets a note. */
bool kerf_tune(const GPtrArray *groups, const KerfTuneOptions *options, KerfProfile *profile,
	       GError **error);
