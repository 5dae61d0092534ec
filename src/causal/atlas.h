/*
 * The pieces of code that an experiment could speed up: functions, or lines. They are learnt from
 * sampled stacks, a function at a time, so the size of the program does not matter.
 */
#pragma once

#include "causal/causal.h"
#include "causal/rules.h"
#include "record/namer.h"
#include "wire/causal.h"

typedef struct {
	char *name;
	GArray *ranges; /* of places, in any order */
	bool is_excluded;
	bool is_dropped;    /* at the last choice of candidates, for merely containing others */
	bool is_system;     /* the system's function, as the program's own code calls it */
	uint64_t published; /* the offset of the ranges in the session; 0 once they have grown */

	/* With its callees, while the program made progress. */
	uint64_t samples, cpu_ns, wait_ns;
	uint64_t self_ns;    /* as the innermost piece */
	GHashTable *callers; /* the time under each, by KerfPiece */
	uint64_t seen_at_ns;
	KerfStoredTarget settled; /* its times when they were last written, or a whole run ended */
	uint32_t id;              /* as a target in the recording, or 0 */
} KerfPiece;

typedef struct {
	GArray *targets, *scope, *excluded, *idle; /* of KerfRule */
	bool is_by_line;
	GPtrArray *pieces;
	KerfPiece *idling; /* all that --idle names; not among the pieces */
	bool lacks_lines;  /* some function stands in for its lines */

	GHashTable *by_name, *bodies;
	char *folder; /* lines of files in it are named without it */
} KerfAtlas;

KerfAtlas *kerf_atlas_new(const KerfCausalOptions *options, GError **error);
void kerf_atlas_free(KerfAtlas *atlas);

/* The code of each frame of a sample, innermost first. */
typedef struct {
	KerfModule *program;
	size_t count;
	KerfLocatedCode frames[];
} KerfCodeStack;

/* Reads what is needed to follow @stacks. Debug information is slow, so pass many at once. */
void kerf_atlas_learn(KerfAtlas *atlas, const KerfCodeStack *const *stacks, size_t count);

/* The pieces on a stack that has been learnt, innermost first and each once. NULL if it idles. */
GPtrArray *kerf_atlas_follow(KerfAtlas *atlas, const KerfCodeStack *stack);

/* A struct kerf_wire_places. */
GBytes *kerf_piece_pack(KerfPiece *piece);
