/*
 * A trial runs its arms in rounds, each in a fresh random order, and sets each against the first.
 * It stops once the answer is clear. docs/bench.md has the method.
 */
#pragma once

#include "bench/launcher.h"
#include "profile/runs.h"
#include "profile/verdicts.h"

#define KERF_DEFAULT_THRESHOLD_PCT 2
#define KERF_MAX_ROUNDS 100000

typedef struct {
	char *name;    /* with its {parameters} not filled in */
	char *label;   /* and with them */
	char *version; /* these four may be NULL */
	char *directory, *prepare, *setup;
	char *command;
	bool may_be_absent; /* if it fails at first, the others are new */

	bool is_absent;
	GArray *outcomes; /* of KerfOutcome, by round */
	KerfFigures
		*figures; /* a value for each round, or NaN. Those of the whole run have no name */
} KerfArm;

typedef struct {
	double threshold_pct;
	double memory_threshold_pct; /* 0 to go by the other */
	unsigned warmups;
	unsigned most_rounds; /* 0 for no such limit */
	uint64_t usual_ns; /* past this it goes on only for its least rounds; 0 for no such limit */
	enum {
		KERF_PIN_AUTO,
		KERF_PIN_NONE,
		KERF_PIN_LIST
	} pin;
	cpu_set_t cpus;
} KerfRules;

/* What the command line says. */
typedef struct {
	KerfRules rules;
	bool has_threshold, has_pin, has_warmups;
	uint64_t budget_ns; /* 0 for none */
	guint32 seed;
	bool shows_output;
} KerfMeasuring;

typedef struct KerfTrial KerfTrial;

struct KerfTrial {
	const char *job; /* or NULL */
	KerfParameters parameters;
	KerfRules rules;
	GPtrArray *arms;
	/* If set, the figures are those that it gives for the run that has just ended, and not the
	 * run's times. */
	KerfFigures *(*collect)(KerfTrial *trial, KerfArm *arm, KerfLauncher *launcher,
				GError **error);
	void *data;
	GDestroyNotify free_data;
	bool has_results; /* on stdout */
	/* If set, the only question is on which side of @line this figure has moved. */
	const KerfFigure *focus;
	double line;

	unsigned rounds;
	uint64_t spent_ns;
	bool is_pinned, is_over;
};

/* Its arguments must outlive it. */
KerfTrial *kerf_trial_new(const char *job, KerfParameters parameters, KerfRules rules);
void kerf_trial_free(KerfTrial *trial);

/* Lends the arm. @command, @prepare and @setup are filled in with @places. */
KerfArm *kerf_trial_add_arm(KerfTrial *trial, const char *name, KerfParameters places,
			    const char *command, const char *prepare, const char *setup);

static inline KerfArm *kerf_trial_get_arm(const KerfTrial *trial, guint index)
{
	return trial->arms->pdata[index];
}

/* What tables call one of @arm's figures. It lasts for good. */
const char *kerf_trial_name_figure(const KerfTrial *trial, const KerfArm *arm,
				   const KerfFigure *figure);

bool kerf_rules_parse_pin(KerfRules *rules, const char *text, GError **error);

/*
 * Runs @trials, of KerfTrial, in turns. Ctrl-C or @deadline ends them early with their whole
 * rounds.
 * @activity is for the progress line.
 */
bool kerf_trials_run(const GPtrArray *trials, KerfLauncher *launcher, uint64_t deadline,
		     guint32 seed, const char *activity, GError **error);

/* Whether @trial, which is one of @count, needs no more rounds. */
bool kerf_trial_is_clear(const KerfTrial *trial, guint count);

/* An array of KerfComparison, the worst first, with their trials as sources. They borrow from
 * @trials. */
GArray *kerf_trials_compare(const GPtrArray *trials);

/* Adds the tables "runs" and "results", with notes on trust. With an @only of -1, of all arms. */
void kerf_trials_report(const GPtrArray *trials, int only, KerfProfile *profile);
/* Says what would settle @comparisons that are inconclusive. */
void kerf_trials_note_doubt(const GArray *comparisons, KerfProfile *profile);
