/* A fit in progress, for the methods that fill in its tables. */
#pragma once

#include "analysis/fit/fit.h"
#include "analysis/fit/series.h"
#include "stats/growth/choice.h"

typedef struct {
	const KerfFitOptions *options;
	KerfTable *models, *orders, *predictions, *buckets;
} KerfFitting;

/* What one series came to. */
typedef struct {
	const KerfSeries *series;
	double *fitted; /* for each point */
	char *finding;  /* what follows its name in a headline: "is linear" */
	char *doubt;    /* a note, or NULL */
	double degree;  /* of its growth at the largest sizes; 0 without a model */
} KerfOutcome;

/* @outcome has its series, with three sizes or more. Fails if none of the models can be fitted. */
bool kerf_fitting_add_models(const KerfFitting *fitting, KerfOutcome *outcome);

void kerf_fitting_add_smooth(const KerfFitting *fitting, KerfOutcome *outcome);
