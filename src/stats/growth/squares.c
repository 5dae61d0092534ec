#include "stats/growth/squares.h"

#include <gsl/gsl_blas.h>
#include <gsl/gsl_linalg.h>
#include <math.h>
#include <string.h>

static void divide_by_triangle(const KerfSquares *solution, CBLAS_TRANSPOSE_t side, double *values)
{
	size_t count = solution->n_terms;
	gsl_matrix_const_view triangle = gsl_matrix_const_view_array_with_tda(
		&solution->triangle[0][0], count, count, KERF_MODEL_MAX_TERMS);
	gsl_vector_view vector = gsl_vector_view_array(values, count);

	gsl_blas_dtrsv(CblasUpper, side, CblasNonUnit, &triangle.matrix, &vector.vector);
}

bool kerf_squares_solve(gsl_matrix *rows, KerfSquares *solution)
{
	size_t count = rows->size2 - 1;
	double reflections[KERF_MODEL_MAX_TERMS + 1], sum = 0;
	gsl_vector_view tau;

	*solution = (KerfSquares){ .n_terms = count };
	if (rows->size1 < count)
		return false;
	/* With y as a last column, the decomposition also rotates it and sums its residuals. */
	tau = gsl_vector_view_array(reflections, count + 1);
	if (rows->size1 == count)
		tau = gsl_vector_view_array(reflections, count);
	gsl_linalg_QR_decomp_old(rows, &tau.vector);
	for (size_t i = 0; i < count; i++) {
		for (size_t j = i; j < count; j++)
			solution->triangle[i][j] = gsl_matrix_get(rows, i, j);
		solution->coefficients[i] = gsl_matrix_get(rows, i, count);
	}
	if (rows->size1 > count)
		solution->squares = pow(gsl_matrix_get(rows, count, count), 2);
	divide_by_triangle(solution, CblasNoTrans, solution->coefficients);
	for (size_t i = 0; i < count; i++)
		sum += solution->coefficients[i];
	return isfinite(sum);
}

double kerf_squares_get_leverage(const KerfSquares *solution, const double *terms)
{
	double scaled[KERF_MODEL_MAX_TERMS], sum = 0;

	memcpy(scaled, terms, solution->n_terms * sizeof(*terms));
	divide_by_triangle(solution, CblasTrans, scaled);
	for (size_t i = 0; i < solution->n_terms; i++)
		sum += scaled[i] * scaled[i];
	return sum;
}
