/* Sums the samples of a causal run by piece of code, and says which are worth an experiment. */
#pragma once

#include "causal/atlas.h"
#include "record/sampling/stacks.h"

typedef struct {
	KerfAtlas *atlas;
	uint64_t samples, cpu_ns; /* of the whole program */

	GHashTable *tallies; /* by a stack's locations */
	GPtrArray *fresh, *accepted;
} KerfCensus;

/* @atlas must outlive the result. */
KerfCensus *kerf_census_new(KerfAtlas *atlas);
void kerf_census_free(KerfCensus *census);

/* Returns the stack's code. The sample counts once it is accepted. */
const KerfCodeStack *kerf_census_add(KerfCensus *census, const KerfNamer *namer,
				     KerfModule *program, const KerfStack *stack,
				     struct kerf_wire_sample sample);

/* Accepts the samples since the last call, or else throws them away. */
void kerf_census_decide(KerfCensus *census, bool accepts);

/* Adds the accepted samples to the pieces. It may read debug information. */
void kerf_census_update(KerfCensus *census, uint64_t period_ns, uint64_t now_ns);

/* The pieces to experiment on, by falling time. Those under @least_ns are left out. */
GPtrArray *kerf_census_choose(const KerfCensus *census, uint64_t least_ns);

static inline uint64_t kerf_piece_get_time(const KerfPiece *piece)
{
	return piece->cpu_ns + piece->wait_ns;
}
