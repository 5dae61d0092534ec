/* The tables of a fit, which take their units from the columns that were fitted. */
#pragma once

#include "analysis/fit/fitting.h"

/* Adds to @result those that @fitting's options call for, and lends the one for the points. */
KerfTable *kerf_fitting_add_tables(KerfFitting *fitting, const KerfAxes *axes, KerfProfile *result);
