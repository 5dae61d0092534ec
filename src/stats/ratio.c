#include "stats/ratio.h"

#include <gsl/gsl_cdf.h>
#include <math.h>

void kerf_ratio_add(KerfRatio *ratio, double numerator, double denominator)
{
	ratio->count++;
	ratio->numerator += numerator;
	ratio->denominator += denominator;
	ratio->numerator_squares += numerator * numerator;
	ratio->denominator_squares += denominator * denominator;
	ratio->products += numerator * denominator;
}

double kerf_ratio_get(const KerfRatio *ratio)
{
	return ratio->numerator / ratio->denominator;
}

double kerf_ratio_get_error(const KerfRatio *ratio)
{
	double value = kerf_ratio_get(ratio), count = ratio->count;
	double residuals = ratio->numerator_squares - 2 * value * ratio->products +
			   value * value * ratio->denominator_squares;

	if (ratio->count < 2 || !isfinite(value))
		return NAN;
	return sqrt(fmax(residuals, 0) * count / (count - 1)) / fabs(ratio->denominator);
}

double kerf_student_factor(double degrees)
{
	return degrees >= 1 ? gsl_cdf_tdist_Pinv(0.975, degrees) : NAN;
}
