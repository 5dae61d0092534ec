/* Running the replayer on a codelet, in a fresh process each time, and judging its answer. */
#pragma once

#include "codelet/relink/link.h"

#define KERF_DIFFERS "its outcome differs from the expected one "
#define KERF_OWN_ADDRESS_REASON                                                                    \
	KERF_DIFFERS "where it stores an address of its own code or constants"
#define KERF_OTHER_PAGE_REASON KERF_DIFFERS "in the page at "
#define KERF_ENDED_REASON "the program ended during it"
#define KERF_INTERRUPTED_REASON "Kerf was interrupted"

typedef struct {
	const KerfCodelet *codelet;
	struct kerf_wire_job *wire; /* set the repetitions' limits and the counters here */
	struct kerf_wire_repetition *repetitions;
	const uint64_t *learned;
	const uint8_t *copies; /* of those pages after the call, if it has an OpenMP region */

	KerfShared shared;
	struct kerf_wire_job pristine;
	int contents;
	char *replayer;
	unsigned interruptions; /* before it was made */
} KerfJob;

/* @codelet must outlive the job, which has room for @repetitions. */
KerfJob *kerf_job_new(const KerfCodelet *codelet, unsigned repetitions, GError **error);
KerfJob *kerf_job_new_with_variant(const KerfCodelet *codelet, const KerfVariantCode *code,
				   unsigned repetitions, GError **error);
/* One that learns the pages of a @codelet that has none yet, from the memory of a @snapshot. */
KerfJob *kerf_job_new_learning(const KerfCodelet *codelet, int snapshot, GError **error);
void kerf_job_free(KerfJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfJob, kerf_job_free)

/*
 * Sets @reason unless the outcome is the expected one. The replayer is ended if it shows no
 * progress for @timeout_ns. It is an error if this machine cannot replay at all.
 */
bool kerf_job_run(KerfJob *job, uint64_t timeout_ns, char **reason, GError **error);

/* For a call that is known to take about @call_ns. */
uint64_t kerf_job_choose_timeout(uint64_t call_ns);

/* After a run that verified. */
double kerf_job_get_ns(const KerfJob *job, unsigned repetition);
