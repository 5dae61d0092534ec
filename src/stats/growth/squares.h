/* Linear least squares by QR, for up to three coefficients. */
#pragma once

#include <gsl/gsl_matrix.h>

#include "stats/growth/model.h"

typedef struct {
	size_t n_terms;
	double coefficients[KERF_MODEL_MAX_TERMS];
	double squares; /* of the residuals */
	double triangle[KERF_MODEL_MAX_TERMS][KERF_MODEL_MAX_TERMS];
} KerfSquares;

/* Each of @rows is its terms and then its y, and is overwritten. Fails if none is the solution. */
bool kerf_squares_solve(gsl_matrix *rows, KerfSquares *solution);

/* The variance of the fitted value at @terms, over that of one row. */
double kerf_squares_get_leverage(const KerfSquares *solution, const double *terms);
