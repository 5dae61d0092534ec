/* How far apart two words are, if they are floating-point numbers. */
#pragma once

#include <float.h>
#include <stdint.h>

/* Integers and addresses look like denormal numbers, so those that are below @least differ
 * infinitely. */
static inline double kerf_wire_compare_reals(double a, double b, double least)
{
	double first = __builtin_fabs(a), second = __builtin_fabs(b);
	double difference = __builtin_fabs(a - b) / (first > second ? first : second);

	return first >= least && second >= least && difference >= 0 ? difference : __builtin_inf();
}

/* Relative to the larger: as doubles if that is within @enough, or else as pairs of floats. */
static inline double kerf_wire_get_difference(const void *first, const void *second, double enough)
{
	union {
		double real;
		float floats[2];
		uint32_t halves[2];
	} a, b;
	double worst;

	__builtin_memcpy(&a, first, sizeof(a));
	__builtin_memcpy(&b, second, sizeof(b));
	worst = kerf_wire_compare_reals(a.real, b.real, DBL_MIN);
	if (worst <= enough)
		return worst;
	worst = 0;
	for (int i = 0; i < 2; i++) {
		double difference =
			a.halves[i] == b.halves[i]
				? 0
				: kerf_wire_compare_reals(a.floats[i], b.floats[i], FLT_MIN);

		worst = difference > worst ? difference : worst;
	}
	return worst;
}
