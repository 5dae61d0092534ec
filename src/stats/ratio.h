/* A ratio of two sums, such as time over visits, from pairs that vary in size. */
#pragma once

typedef struct {
	unsigned count;
	double numerator, denominator;
	double numerator_squares, denominator_squares, products;
} KerfRatio;

void kerf_ratio_add(KerfRatio *ratio, double numerator, double denominator);

/* Not finite if the denominators sum to 0. */
double kerf_ratio_get(const KerfRatio *ratio);

/* Its standard error. NaN with fewer than two pairs. */
double kerf_ratio_get_error(const KerfRatio *ratio);

/* How many standard errors make half of a 95% interval. NaN if @degrees is below 1. */
double kerf_student_factor(double degrees);
