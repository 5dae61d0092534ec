/* The seven models of how a cost y grows with a size x, and their ordinary least squares. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define KERF_MODEL_MIN_POINTS 3
#define KERF_MODEL_MAX_TERMS 3

typedef enum {
	KERF_MODEL_CONSTANT,     /* b0 */
	KERF_MODEL_LOGARITHMIC,  /* b0 + b1 ln x */
	KERF_MODEL_LINEAR,       /* b0 + b1 x */
	KERF_MODEL_LINEARITHMIC, /* b0 + b1 x ln x */
	KERF_MODEL_QUADRATIC,    /* b0 + b1 x + b2 x^2 */
	KERF_MODEL_POWER,        /* b0 x^b1 */
	KERF_MODEL_EXPONENTIAL,  /* b0 b1^x */
	KERF_MODELS,
} KerfModel;

#define KERF_ALL_MODELS ((1u << KERF_MODELS) - 1)

/* By KerfModel, and then NULL. */
extern const char *const kerf_model_names[];

typedef struct {
	double x, y;
} KerfDatum;

/* Lent, finite, and sorted by x. */
typedef struct {
	const KerfDatum *at;
	size_t count;
} KerfData;

typedef struct {
	KerfModel model;
	double b[KERF_MODEL_MAX_TERMS];
} KerfFormula;

typedef struct {
	KerfFormula formula;
	double r2;   /* NaN if y does not vary */
	size_t used; /* the points that have the logarithms that the model needs */
} KerfRegression;

/* KERF_MODELS if there is none of that name. */
KerfModel kerf_model_find(const char *name);

/* Whether it is a product, which is fitted to ln y. */
static inline bool kerf_model_is_product(KerfModel model)
{
	return model == KERF_MODEL_POWER || model == KERF_MODEL_EXPONENTIAL;
}

/* Fills in what the coefficients multiply, in ln y for a product, and returns how many. */
size_t kerf_model_get_terms(KerfModel model, double x, double terms[KERF_MODEL_MAX_TERMS]);

/* Not finite where the model has no value. */
double kerf_formula_evaluate(const KerfFormula *formula, double x);

/* How many different x there are. */
size_t kerf_data_count_sizes(KerfData data);

/* Fails, leaving NaN, if too few points are usable. A product's r2 is that of ln y. */
bool kerf_model_regress(KerfModel model, KerfData data, KerfRegression *regression);
