#include "analysis/fit/models.h"

static const KerfColumn columns[] = {
	{ "name", .type = KERF_STRING, .key = true },
	{ "model", .type = KERF_STRING, .key = true },
	{ "b0", .type = KERF_NUMBER, .show = KERF_SHOW_SIGNIFICANT },
	{ "b1", .type = KERF_NUMBER, .show = KERF_SHOW_SIGNIFICANT },
	{ "b2", .type = KERF_NUMBER, .show = KERF_SHOW_SIGNIFICANT },
	{ "r2", .type = KERF_NUMBER, .show = KERF_SHOW_SIGNIFICANT },
	{ "best", .type = KERF_BOOLEAN },
	{ "rank", .type = KERF_INTEGER, .show = KERF_SHOW_NEVER },
	{ "deficit", .type = KERF_NUMBER, .show = KERF_SHOW_IF_ANY },
	{ "x_start", .type = KERF_NUMBER, .key = true, .heading = "from",
	  .show = KERF_SHOW_SIGNIFICANT },
	{ "x_end", .type = KERF_NUMBER, .heading = "to", .show = KERF_SHOW_SIGNIFICANT },
	{ "points", .type = KERF_INTEGER, .show = KERF_SHOW_NEVER },
	{ "method", .type = KERF_STRING, .show = KERF_SHOW_NEVER },
};

const KerfSchema kerf_models_schema = { "models", KERF_COLUMNS(columns), .title = "Models",
					.on_request = true, .compare = KERF_COMPARE_NEVER };

KerfModelRow kerf_model_row(const char *name, const char *model, const char *method)
{
	return (KerfModelRow){
		name, model, method, { NAN, NAN, NAN }, NAN, NAN, NAN, .x_end = NAN
	};
}

void kerf_models_add(KerfTable *models, const KerfModelRow *row)
{
	kerf_table_add(models, kerf_string(row->name), kerf_string(row->model),
		       kerf_real(row->b[0]), kerf_real(row->b[1]), kerf_real(row->b[2]),
		       kerf_real(row->r2), kerf_bool(row->is_best),
		       kerf_if(row->rank, kerf_uint(row->rank)), kerf_real(row->deficit),
		       kerf_real(row->x_start), kerf_real(row->x_end),
		       kerf_if(row->points, kerf_uint(row->points)), kerf_string(row->method));
}
