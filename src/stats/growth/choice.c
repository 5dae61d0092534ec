#include "stats/growth/choice.h"

#include <gsl/gsl_math.h>
#include <gsl/gsl_statistics_double.h>

#include "stats/growth/sift.h"

/* All in -2 ln likelihood, where 6 is odds of 20 to 1. */
#define CLOSE 5.0
#define KNEE_PENALTY 10.0
#define SLOW_GROWTH_PENALTY 4.0

/* A look-alike of a plainer model must leave this many times less error than that does. */
#define LOOK_ALIKE_RATIO 4.0

/* At this, a model four times as far behind is still close. */
#define MAX_CORRELATION 0.6

/* Among a few points even a wrong model is close, so a rival must also fit about as well. */
#define RIVAL_NOISE_RATIO 2.5
#define USUAL_NOISE 0.1

/* With fewer points than this, the full penalties would outweigh any evidence. */
#define ENOUGH_RUNS 8

/* Timings have outliers. Noise that does not grow with y is taken to be nearly normal. */
#define HEAVY_TAILS 4
#define LIGHT_TAILS 30

/* Trends are numbered as their models are, and then comes this one. */
#define SQUARE_ONLY KERF_MODELS

static const double penalties[KERF_CHOICE_TRENDS] = {
	[KERF_MODEL_CONSTANT] = 0,     [KERF_MODEL_LINEAR] = 7,     [KERF_MODEL_LOGARITHMIC] = 8,
	[KERF_MODEL_LINEARITHMIC] = 8, [SQUARE_ONLY] = 9,           [KERF_MODEL_POWER] = 13,
	[KERF_MODEL_EXPONENTIAL] = 13, [KERF_MODEL_QUADRATIC] = 16,
};

typedef struct {
	KerfTrend trends[KERF_CHOICE_TRENDS];
	double scores[KERF_CHOICE_TRENDS]; /* infinite for a trend that was not fitted */
	double point_misfit;               /* the least */
} Contest;

/* |a - b| as a share of their mean size: from 0 to 2. */
static double get_distance(double a, double b)
{
	if (a == b)
		return 0;
	return isfinite(a - b) ? 2 * fabs(a - b) / (fabs(a) + fabs(b)) : 2;
}

/* 1 up to @full, 0 from @none, and a slope between. */
static double fade(double value, double full, double none)
{
	return fmin(1, fmax(0, (none - value) / (none - full)));
}

static double get_change(const KerfFormula *formula, KerfData data)
{
	double first = kerf_formula_evaluate(formula, data.at[0].x);
	double middle = kerf_formula_evaluate(formula, data.at[data.count / 2].x);
	double last = kerf_formula_evaluate(formula, data.at[data.count - 1].x);

	return fmax(get_distance(first, last), get_distance(first, middle));
}

/* Whether the machine may have bent the data, from 0 to 1. Not if many points only scatter. */
static double get_suspicion(const KerfTrend *trend, KerfData data)
{
	return data.count > trend->runs ? 1 - fade(trend->correlation, 0.15, 0.4) : 1;
}

/*
 * How much @trend is a plainer model with a bend in it, from 0 to 1. Caches and a drifting clock
 * bend real timings smoothly, and a spare coefficient would always follow that.
 */
static double get_likeness(const KerfTrend *trend, KerfData data)
{
	const KerfFormula *formula = &trend->formula;
	double x = data.at[data.count - 1].x;
	const double *b = formula->b;

	if (formula->model == KERF_MODEL_POWER) {
		double as_logarithm = fade(fabs(b[1]), 0.25, 0.35);
		double as_line = fade(fabs(b[1] - 1.05), 0.15, 0.25);
		double as_square = b[1] < 2 ? fade(2 - b[1], 0.2, 0.47) : fade(b[1] - 2, 0.1, 0.2);

		as_square = fmax(as_square * get_suspicion(trend, data),
				 fade(fabs(b[1] - 2), 0.1, 0.2));
		return fmax(as_logarithm, fmax(as_line, as_square));
	}
	/* A square term matters if it makes much of the growth, or turns it round. */
	if (formula->model == KERF_MODEL_QUADRATIC && b[1] > 0 && b[1] + 2 * b[2] * x > 0)
		return fade(b[2] * x / (b[1] + b[2] * x) - 0.15 * get_suspicion(trend, data), 0.3,
			    0.55);
	return 0;
}

static double get_look_alike_penalty(const KerfTrend *trend)
{
	return 2 * (double)(trend->runs - 1) * log(LOOK_ALIKE_RATIO);
}

static double score(const KerfTrend *trend, double penalty, KerfData data)
{
	KerfModel model = trend->formula.model;
	double runs = (double)trend->runs, change = get_change(&trend->formula, data);
	double as_constant = model == KERF_MODEL_CONSTANT
				     ? 0
				     : fade(change - 0.05 * get_suspicion(trend, data), 0.05, 0.15);

	/* A cost that hardly doubles while its size grows tenfold is more often a logarithm's. */
	if (model > KERF_MODEL_LOGARITHMIC && data.at[data.count - 1].x >= 10 * data.at[0].x)
		penalty += SLOW_GROWTH_PENALTY * fade(change, 0.7, 1.2);
	return trend->run_misfit * (runs - 1) / runs + penalty * fmin(1, runs / ENOUGH_RUNS) +
	       fmax(as_constant, get_likeness(trend, data)) * get_look_alike_penalty(trend);
}

/* A power that loses for being a bent logarithm or square speaks for that, and not for a third. */
static void credit_plain_model(Contest *contest, KerfData data)
{
	const KerfTrend *power = &contest->trends[KERF_MODEL_POWER];
	double exponent = power->formula.b[1], own = contest->scores[KERF_MODEL_POWER];
	size_t plain = exponent < 1 ? KERF_MODEL_LOGARITHMIC : KERF_MODEL_QUADRATIC;

	if (contest->scores[SQUARE_ONLY] < contest->scores[plain] && plain == KERF_MODEL_QUADRATIC)
		plain = SQUARE_ONLY;
	if (isfinite(own) && contest->scores[plain] < own && fabs(exponent - 1) > 0.5 &&
	    get_change(&power->formula, data) > 0.2)
		contest->scores[plain] =
			fmin(contest->scores[plain],
			     own - get_likeness(power, data) * get_look_alike_penalty(power));
}

static void hold_contest(KerfData data, unsigned models, double knee, double tails,
			 Contest *contest)
{
	contest->point_misfit = INFINITY;
	for (size_t i = 0; i < KERF_CHOICE_TRENDS; i++) {
		KerfTrend *trend = &contest->trends[i];

		*trend = (KerfTrend){ .formula.model = i == SQUARE_ONLY ? KERF_MODEL_QUADRATIC : i,
				      .is_square_only = i == SQUARE_ONLY,
				      .knee = knee,
				      .tails = tails };
		contest->scores[i] = INFINITY;
		if (!(models & 1u << trend->formula.model) || !kerf_trend_fit(trend, data))
			continue;
		contest->point_misfit = fmin(contest->point_misfit, trend->point_misfit);
		contest->scores[i] = score(trend, penalties[i], data);
	}
	credit_plain_model(contest, data);
}

/* Noise is in proportion to y unless the data clearly say that some or all of it is not. */
static void hold_contests(KerfData data, unsigned models, Contest *contest)
{
	double lowest = gsl_stats_min(&data.at->y, 2, data.count), finest = INFINITY, mean = 0;

	for (size_t i = 0; i < data.count; i++) {
		finest = data.at[i].y != 0 ? fmin(finest, fabs(data.at[i].y)) : finest;
		mean += fabs(data.at[i].y) / (double)data.count;
	}
	/* Noise that reaches 0 is no share of y. */
	hold_contest(data, models,
		     lowest > 0 ? 0
		     : mean > 0 ? fmax(finest, -4 * lowest)
				: 1,
		     HEAVY_TAILS, contest);
	contest->point_misfit -= lowest < 0 ? 0 : KNEE_PENALTY;
	for (int i = lowest < 0; i < 2 && mean > 0; i++) {
		Contest other;

		hold_contest(data, models, mean * (i ? 100 : 0.1), LIGHT_TAILS, &other);
		if (other.point_misfit < contest->point_misfit)
			*contest = other;
	}
}

static double get_error(const KerfFormula *formula, KerfData data)
{
	double sum = 0;

	for (size_t i = 0; i < data.count; i++)
		sum += get_distance(data.at[i].y, kerf_formula_evaluate(formula, data.at[i].x));
	return sum / (double)data.count;
}

/* Exact data would otherwise give an intercept such as -2.5e-17. */
static void round_intercept(KerfFormula *formula, KerfData data)
{
	double rounding = fmax(1e-10 * fabs(data.at[0].y), 1e-15 * fabs(data.at[data.count - 1].y));

	if (!kerf_model_is_product(formula->model) && fabs(formula->b[0]) < rounding)
		formula->b[0] = 0;
}

static void rank(const Contest *contest, size_t winner, KerfChoice *choice)
{
	/* Residuals that wander are fewer observations than they seem. */
	double correlation = fmin(fmax(contest->trends[winner].correlation, 0), MAX_CORRELATION);
	double close = CLOSE * (1 + correlation) / (1 - correlation);
	double noisiest = fmax(RIVAL_NOISE_RATIO * contest->trends[winner].noise, USUAL_NOISE);

	choice->best = contest->trends[winner].formula;
	for (KerfModel model = 0; model < KERF_MODELS; model++)
		choice->deficits[model] = NAN;
	for (size_t i = 0; i < KERF_CHOICE_TRENDS; i++) {
		double deficit = contest->scores[i] - contest->scores[winner];
		KerfModel model = contest->trends[i].formula.model;

		if (isfinite(deficit))
			choice->deficits[model] = fmin(choice->deficits[model], deficit);
		if (deficit < close && contest->trends[i].noise <= noisiest) {
			choice->close[choice->n_close++] = contest->trends[i];
			choice->rivals |= model == choice->best.model ? 0 : 1u << model;
		}
	}
}

bool kerf_choice_make(KerfData data, unsigned models, KerfChoice *choice)
{
	KerfSifted sifted;
	Contest contest;
	size_t winner;

	if (data.count < KERF_MODEL_MIN_POINTS)
		return false;
	kerf_data_sift(data, &sifted);
	hold_contests(sifted.data, models, &contest);
	winner = gsl_stats_min_index(contest.scores, 1, KERF_CHOICE_TRENDS);
	if (!isfinite(contest.scores[winner]))
		return false;
	*choice = (KerfChoice){
		.x_start = data.at[0].x,
		.x_end = data.at[data.count - 1].x,
		.thinning = sifted.thinning,
		.spikes = sifted.spikes,
		.is_never_negative = gsl_stats_min(&data.at->y, 2, data.count) >= 0,
	};
	rank(&contest, winner, choice);
	round_intercept(&choice->best, sifted.data);
	choice->error = get_error(&choice->best, sifted.data);
	return true;
}

KerfPrediction kerf_choice_predict(const KerfChoice *choice, double x)
{
	double value = kerf_formula_evaluate(&choice->best, x);
	KerfPrediction prediction = { value, value, value };

	for (size_t i = 0; i < choice->n_close && isfinite(value); i++) {
		KerfTrend trend = choice->close[i];
		double middle = kerf_formula_evaluate(&trend.formula, x), margin;

		/* A single measurement scatters more than the means that were fitted. */
		trend.noise *= sqrt(choice->thinning);
		margin = kerf_trend_get_margin(&trend, x);
		prediction.low = fmin(prediction.low, middle - margin);
		prediction.high = fmax(prediction.high, isinf(middle) ? middle : middle + margin);
	}
	if (choice->is_never_negative && value >= 0)
		prediction.low = fmax(prediction.low, 0);
	return prediction;
}
