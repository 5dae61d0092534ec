#include "analysis/fit/tables.h"

#include "analysis/fit/models.h"

#define NUMBER(in) .type = KERF_NUMBER, .unit = (in), .show = KERF_SHOW_SIGNIFICANT
#define NAME "name", .type = KERF_STRING, .key = true
#define RANGE(in)                                                                                  \
	{ "x_start", NUMBER(in), .key = true, .heading = "from" },                                 \
	{                                                                                          \
		"x_end", NUMBER(in), .heading = "to"                                               \
	}

static KerfTable *add(KerfProfile *result, KerfSchema schema)
{
	schema.compare = KERF_COMPARE_NEVER;
	return kerf_profile_add_table(result, &schema);
}

static void add_for_models(KerfFitting *fitting, const KerfColumn *x, const KerfColumn *y,
			   KerfProfile *result)
{
	const KerfColumn orders[] = {
		{ NAME },
		{ "model", .type = KERF_STRING },
		{ "formula", .type = KERF_STRING, .heading = y->name },
		{ "rivals", .type = KERF_STRING, .heading = "or perhaps",
		  .show = KERF_SHOW_IF_ANY },
		{ "points", .type = KERF_INTEGER },
		{ "spikes", .type = KERF_INTEGER, .show = KERF_SHOW_IF_ANY },
		RANGE(x->unit),
		{ "error_pct", .type = KERF_NUMBER, .unit = "%" },
		{ "b0", .type = KERF_NUMBER, .show = KERF_SHOW_NEVER },
		{ "b1", .type = KERF_NUMBER, .show = KERF_SHOW_NEVER },
		{ "b2", .type = KERF_NUMBER, .show = KERF_SHOW_NEVER },
	};
	const KerfColumn predictions[] = {
		{ NAME },
		{ "model", .type = KERF_STRING },
		{ "x", NUMBER(x->unit), .key = true, .heading = x->name },
		{ "predicted", NUMBER(y->unit) },
		{ "low", NUMBER(y->unit) },
		{ "high", NUMBER(y->unit) },
	};

	fitting->orders =
		add(result, (KerfSchema){ "orders", KERF_COLUMNS(orders), .title = "Best models" });
	if (fitting->options->n_sizes)
		fitting->predictions =
			add(result, (KerfSchema){ "predictions", KERF_COLUMNS(predictions),
						  .title = "Predictions" });
}

static void add_for_smoothing(KerfFitting *fitting, const KerfColumn *x, const KerfColumn *y,
			      KerfProfile *result)
{
	const KerfColumn smoothing[] = {
		{ NAME },
		{ "smoothing", .type = KERF_STRING },
		{ "points", .type = KERF_INTEGER },
		RANGE(x->unit),
		{ "r2", NUMBER(NULL) },
	};
	const KerfColumn buckets[] = {
		{ NAME },
		RANGE(x->unit),
		{ "points", .type = KERF_INTEGER, .additive = true },
		{ "value", NUMBER(y->unit) },
	};

	fitting->orders = add(
		result, (KerfSchema){ "smoothing", KERF_COLUMNS(smoothing), .title = "Smoothing" });
	if (fitting->options->method == KERF_FIT_REGRESSOGRAM)
		fitting->buckets = add(result, (KerfSchema){ "buckets", KERF_COLUMNS(buckets),
							     .title = "Buckets" });
}

KerfTable *kerf_fitting_add_tables(KerfFitting *fitting, const KerfAxes *axes, KerfProfile *result)
{
	const KerfColumn *x = kerf_axes_get_column(axes, axes->x);
	const KerfColumn *y = kerf_axes_get_column(axes, axes->y);
	const KerfColumn points[] = {
		{ NAME },
		{ "x", NUMBER(x->unit), .key = true, .heading = x->name, .axis = KERF_AXIS_X },
		{ "y", NUMBER(y->unit), .better = y->better, .heading = y->name,
		  .axis = KERF_AXIS_POINTS },
		{ "fitted", NUMBER(y->unit), .axis = KERF_AXIS_LINE },
	};

	fitting->models = kerf_profile_add_table(result, &kerf_models_schema);
	if (fitting->options->method < KERF_FIT_REGRESSOGRAM)
		add_for_models(fitting, x, y, result);
	else
		add_for_smoothing(fitting, x, y, result);
	return add(result, (KerfSchema){ "points", KERF_COLUMNS(points), .view = KERF_VIEW_CURVE,
					 .title = "Points" });
}
