/* What the steps of kerf advise share: the candidates, the time that is left, and the log. */
#pragma once

#include "advise/advise.h"
#include "record/record.h"
#include "target/run/reruns.h"

#define KERF_MAX_TUNED 3
#define KERF_LEAST_GAIN_PCT 2
#define KERF_FEW_SAMPLES 100
#define KERF_OUT_OF_TIME "the budget was too small for it; give a larger --budget"
#define KERF_SAMPLES_DIR "samples.kerf"
#define KERF_CAUSAL_DIR "causal.kerf"
#define KERF_DOUBTS_DIR "doubts.kerf"
#define KERF_CODELETS_DIR "codelets"

/* In per cent of the program's time. Each part is NaN if it is not known. */
typedef struct {
	double pct, low_pct, high_pct;
} KerfGain;

#define KERF_UNKNOWN_GAIN ((KerfGain){ NAN, NAN, NAN })

/* "31% (28 to 34)". */
char *kerf_gain_describe(KerfGain gain);

typedef struct {
	char *name;
	double cpu_pct;
	KerfGain if_halved;
	bool is_by_share; /* no experiment has tried it */
	bool mostly_waits;
	GPtrArray *evidence; /* of char * */

	char *subject;        /* the function that is captured for it, or NULL */
	char *flags;          /* of a variant that is clearly faster, or NULL */
	char *source, *tuned; /* its file, and where kerf tune's result is */
	double speedup_ratio;
	KerfGain predicted, measured;
	bool is_refuted; /* by running the program with it */
} KerfLead;

typedef struct {
	const KerfAdviseOptions *options;
	KerfProfile *profile;
	KerfReruns *reruns;
	uint64_t deadline_ns, step_began_ns;

	KerfProfile *samples;
	KerfTable *functions; /* its table, which must keep its order */
	GHashTable *rows;     /* of that, by name */
	uint64_t run_ns;
	bool is_cut;       /* the program runs for longer than that */
	double busy_share; /* of its time, were it never kept from a CPU: the rest is sleep */
	bool is_crowded;   /* it was often kept from one */

	char *point; /* a site; NULL if the program has its own, or none serves */
	bool has_own_points, is_end_to_end;
	const char *no_point;      /* why there is none */
	KerfProfile *causal;       /* NULL if the gains come from the samples */
	uint64_t capture_limit_ns; /* of each run, or 0 */
	GPtrArray *leads;          /* of KerfLead, best first */
} KerfInquiry;

KerfLead *kerf_inquiry_add_lead(KerfInquiry *inquiry, const char *name, double cpu_pct,
				KerfGain if_halved);
void kerf_lead_free(KerfLead *lead);
void kerf_lead_add_evidence(KerfLead *lead, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Whether it is hot, and making it faster would still gain next to nothing: likely, or surely. */
bool kerf_lead_seems_idle(const KerfLead *lead);
bool kerf_lead_is_idle(const KerfLead *lead);

/* This share of what is left of the budget: at least 1 ns, since 0 means no limit. */
uint64_t kerf_inquiry_allot(const KerfInquiry *inquiry, double share);

/* A path in the folder. */
char *kerf_inquiry_locate(const KerfInquiry *inquiry, const char *name);

/* For recording the program, without a word, into @output. */
KerfRecordOptions kerf_inquiry_describe_run(const KerfInquiry *inquiry, const char *output);

/* Announces a step. Returns false, having logged it as skipped, if Ctrl-C or the budget forbids it.
 */
bool kerf_step_begin(KerfInquiry *inquiry, const char *step, const char *name);

/* Logs the step, as skipped if there is a @reason. @name, of a function, may be NULL. */
void kerf_step_end(KerfInquiry *inquiry, const char *step, const char *name, const char *reason);

/* The same, with the cause and the fix in @failure, which may be NULL, as the reason. */
void kerf_step_end_with(KerfInquiry *inquiry, const char *step, const char *name,
			const GError *failure, bool has_expired);
