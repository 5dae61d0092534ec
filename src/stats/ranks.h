/* What the tests on ranks share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The caller frees it. */
double *kerf_sort_copy(const double *values, size_t count);

/*
 * The @rank-th smallest, from 1, of the sums of one of sorted @a and one of sorted @b. With a NULL
 * @b, of two of @a, each pair once. It takes no memory for the sums.
 */
double kerf_select_sum(const double *a, size_t a_count, const double *b, size_t b_count,
		       double rank);

/* Hodges and Lehmann's: the median of the means of all pairs. */
double kerf_pseudo_median(const double *sorted, size_t count);
