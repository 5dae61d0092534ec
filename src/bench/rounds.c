/* Running trials. */
#include "base/error.h"
#include "base/progress.h"
#include "base/time.h"
#include "bench/trial.h"
#include "target/run/process.h"

/* With fewer pairs, even a huge change may not be clear. */
#define LEAST_PAIRS 16
#define LEAST_RUNS 5
/* Looking takes time too, so it happens each time the rounds have grown by this share. */
#define LOOK_DIVISOR 16
#define PARALLEL_CPU_SHARE 1.1
#define UNTRACKED_FIX                                                                              \
	KERF_OR "if a file is missing, git add it or make it in [build]: jobs run in a fresh "     \
		"checkout"

typedef struct {
	KerfLauncher *launcher;
	GRand *random;
	KerfProgress *progress;
	guint trial_count;
	uint64_t runs;
	bool is_cut;
	int cpu; /* that trials are pinned to; negative until one is */
} Session;

static void shuffle(Session *session, GPtrArray *items)
{
	for (guint i = items->len; i > 1; i--) {
		gint32 other = g_rand_int_range(session->random, 0, (gint32)i);
		gpointer last = items->pdata[i - 1];

		items->pdata[i - 1] = items->pdata[other];
		items->pdata[other] = last;
	}
}

static bool launch(Session *session, KerfLaunch what, KerfOutcome *outcome, GError **error)
{
	bool is_fine = kerf_launcher_run(session->launcher, what, outcome, error);

	session->is_cut |= outcome->is_cut;
	return is_fine && kerf_launcher_check(session->launcher, what.command, outcome, error);
}

static bool run_arm(Session *session, const KerfTrial *trial, const KerfArm *arm, bool is_warmup,
		    KerfOutcome *outcome, GError **error)
{
	KerfLaunch what = { .command = arm->command,
			    .directory = arm->directory,
			    .cpus = trial->is_pinned ? &trial->rules.cpus : NULL,
			    .is_timed = !is_warmup,
			    .has_results = trial->has_results,
			    .is_watched = is_warmup && trial->rules.pin == KERF_PIN_AUTO };

	kerf_progress_update(session->progress, ++session->runs);
	return (!arm->prepare ||
		launch(session,
		       (KerfLaunch){ .command = arm->prepare, .directory = arm->directory },
		       outcome, error)) &&
	       launch(session, what, outcome, error);
}

static bool blame(const KerfTrial *trial, const KerfArm *arm, GError **error)
{
	if (trial->job)
		g_prefix_error(error, "job %s, at %s: ", trial->job, arm->version);
	return false;
}

/* Whether a baseline that failed at once, with @status, has no such job yet. */
static bool lacks_job(const KerfTrial *trial, const KerfArm *arm, int status)
{
	return trial->job && trial->arms->len > 1 && arm == kerf_trial_get_arm(trial, 0) &&
	       (arm->may_be_absent || status == 127);
}

static bool set_up(Session *session, const KerfTrial *trial, guint index, KerfOutcome *outcome,
		   GError **error)
{
	const KerfArm *arm = kerf_trial_get_arm(trial, index);

	return !arm->setup || (index && !arm->directory) ||
	       launch(session, (KerfLaunch){ .command = arm->setup, .directory = arm->directory },
		      outcome, error);
}

static void pin(Session *session, KerfTrial *trial, int cpu)
{
	/* The scheduler has just found that one free. */
	if (session->cpu < 0)
		session->cpu = cpu;
	CPU_ZERO(&trial->rules.cpus);
	CPU_SET(session->cpu, &trial->rules.cpus);
	trial->is_pinned = true;
}

static bool warm_up(Session *session, KerfTrial *trial, bool needs_setup, GError **error)
{
	bool is_single = trial->rules.pin == KERF_PIN_AUTO && trial->rules.warmups;
	KerfOutcome outcome = { 0 };

	trial->is_pinned = trial->rules.pin == KERF_PIN_LIST;
	for (guint i = 0; i < trial->arms->len; i++) {
		KerfArm *arm = kerf_trial_get_arm(trial, i);
		g_autoptr(GError) failure = NULL;
		bool is_fine = !needs_setup || set_up(session, trial, i, &outcome, &failure);

		for (unsigned run = 0; is_fine && run < trial->rules.warmups; run++) {
			is_fine = run_arm(session, trial, arm, true, &outcome, &failure);
			is_single &= !outcome.is_parallel &&
				     (double)(outcome.user_ns + outcome.system_ns) <
					     PARALLEL_CPU_SHARE *
						     (double)(outcome.wall_ns + KERF_NS_PER_MS);
		}
		arm->is_absent = !is_fine && lacks_job(trial, arm, outcome.status);
		if (!is_fine && !arm->is_absent) {
			(void)kerf_fail(error, "%s%s", failure->message,
					trial->job ? UNTRACKED_FIX : "");
			return blame(trial, arm, error);
		}
	}
	if (is_single && !session->is_cut && outcome.cpu >= 0)
		pin(session, trial, outcome.cpu);
	return true;
}

static void pad(KerfFigure *figure, unsigned rounds)
{
	while (figure->values->len < rounds)
		g_array_append_vals(figure->values, &(double){ NAN }, 1);
	g_array_set_size(figure->values, rounds);
}

static bool take_figures(Session *session, KerfTrial *trial, KerfArm *arm,
			 const KerfOutcome *outcome, GError **error)
{
	g_autoptr(KerfFigures) figures =
		trial->collect ? trial->collect(trial, arm, session->launcher, error) : NULL;

	g_array_append_vals(arm->outcomes, outcome, 1);
	if (!trial->collect) {
		kerf_figures_add(arm->figures, "", KERF_METRIC_WALL, (double)outcome->wall_ns);
		kerf_figures_add(arm->figures, "", KERF_METRIC_CPU,
				 (double)(outcome->user_ns + outcome->system_ns));
		kerf_figures_add(arm->figures, "", KERF_METRIC_MEMORY,
				 (double)outcome->peak_rss_bytes);
	}
	for (guint i = 0; figures && i < figures->all->len; i++) {
		const KerfFigure *given = figures->all->pdata[i];
		KerfFigure *kept = kerf_figures_get(arm->figures, given->name, given->metric,
						    given->unit, given->better);

		pad(kept, trial->rounds);
		g_array_append_vals(kept->values, &(double){ kerf_figure_get_median(given) }, 1);
	}
	return figures || !trial->collect;
}

/* A round that was cut is dropped. */
static void square_up(KerfTrial *trial)
{
	for (guint i = 0; i < trial->arms->len; i++) {
		KerfArm *arm = kerf_trial_get_arm(trial, i);

		g_array_set_size(arm->outcomes, MIN(arm->outcomes->len, trial->rounds));
		for (guint j = 0; j < arm->figures->all->len; j++)
			pad(arm->figures->all->pdata[j], trial->rounds);
	}
}

static bool has_had_enough(const Session *session, const KerfTrial *trial)
{
	const KerfRules *rules = &trial->rules;
	bool is_paired = trial->arms->len > 1 && !kerf_trial_get_arm(trial, 0)->is_absent;

	if (trial->rounds >= (rules->most_rounds ?: KERF_MAX_ROUNDS) ||
	    (rules->usual_ns && trial->spent_ns >= rules->usual_ns &&
	     trial->rounds >= (is_paired ? LEAST_PAIRS : LEAST_RUNS)))
		return true;
	/* With nothing to compare, a number of runs is what the user wants. */
	return (is_paired || !rules->most_rounds) &&
	       trial->rounds % (1 << g_bit_storage(trial->rounds / LOOK_DIVISOR / 2) >> 1) == 0 &&
	       kerf_trial_is_clear(trial, session->trial_count);
}

static bool run_round(Session *session, KerfTrial *trial, GError **error)
{
	g_autoptr(GPtrArray) arms = g_ptr_array_new();
	uint64_t began = kerf_monotonic_ns();

	g_ptr_array_extend(arms, trial->arms, NULL, NULL);
	shuffle(session, arms);
	for (guint i = 0; i < arms->len && !session->is_cut; i++) {
		KerfArm *arm = arms->pdata[i];
		g_autoptr(GError) failure = NULL;
		KerfOutcome outcome = { 0 };

		if (arm->is_absent ||
		    (run_arm(session, trial, arm, false, &outcome, &failure) &&
		     (session->is_cut || take_figures(session, trial, arm, &outcome, &failure))))
			continue;
		arm->is_absent = !trial->rounds && lacks_job(trial, arm, outcome.status);
		if (!arm->is_absent) {
			g_propagate_error(error, g_steal_pointer(&failure));
			return blame(trial, arm, error);
		}
	}
	trial->rounds += !session->is_cut;
	trial->spent_ns += kerf_monotonic_ns() - began;
	square_up(trial);
	trial->is_over = session->is_cut || has_had_enough(session, trial);
	return true;
}

/* It is left empty. */
static bool run_batch(Session *session, GPtrArray *batch, GError **error)
{
	for (guint i = 0; i < batch->len && !session->is_cut; i++)
		if (!warm_up(session, batch->pdata[i], !i, error))
			return false;
	while (batch->len) {
		shuffle(session, batch);
		for (guint i = batch->len; i--;) {
			if (!run_round(session, batch->pdata[i], error))
				return false;
			if (((KerfTrial *)batch->pdata[i])->is_over)
				g_ptr_array_remove_index(batch, i);
		}
	}
	return true;
}

/* One set-up may undo another, so only trials with the same one take turns. */
static bool share_setup(const KerfTrial *a, const KerfTrial *b)
{
	return !g_strcmp0(kerf_trial_get_arm(a, 0)->setup, kerf_trial_get_arm(b, 0)->setup);
}

bool kerf_trials_run(const GPtrArray *trials, KerfLauncher *launcher, uint64_t deadline,
		     guint32 seed, const char *activity, GError **error)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	g_autoptr(KerfProgress) progress = kerf_progress_new(activity, 0);
	g_autoptr(GPtrArray) batch = g_ptr_array_new();
	Session session = { launcher, random, progress, trials->len, .cpu = -1 };
	bool is_fine = true;

	for (guint i = 0, done = 0; is_fine && i < trials->len; i++) {
		uint64_t now = kerf_monotonic_ns();

		g_ptr_array_add(batch, trials->pdata[i]);
		if (i + 1 < trials->len && share_setup(trials->pdata[i], trials->pdata[i + 1]))
			continue;
		kerf_launcher_set_deadline(launcher,
					   deadline == UINT64_MAX || now >= deadline
						   ? deadline
						   : now + (deadline - now) / (trials->len - done) *
								     batch->len);
		done += batch->len;
		session.is_cut = false;
		is_fine = run_batch(&session, batch, error);
	}
	kerf_launcher_set_deadline(launcher, UINT64_MAX);
	return is_fine;
}
