#include "exchange/table/perun_models.h"

#include "analysis/fit/models.h"
#include "exchange/causal/members.h"
#include "exchange/table/perun_fields.h"
#include "stats/growth/order.h"

static double get_number(json_object *object, const char *name)
{
	return kerf_value_to_double(kerf_value_from_json(json_object_object_get(object, name)));
}

static void read_coefficients(json_object *model, KerfModelRow *row)
{
	static const char *const names[KERF_MODEL_MAX_TERMS] = { "b0", "b1", "b2" };
	json_object *list = kerf_members_get(model, "coeffs", json_type_array, NULL);

	for (size_t i = 0; list && i < json_object_array_length(list); i++) {
		json_object *coefficient = json_object_array_get_idx(list, i);

		for (size_t j = 0; j < G_N_ELEMENTS(names); j++)
			if (g_strcmp0(kerf_members_get_text(coefficient, "name", NULL), names[j]) ==
			    0)
				row->b[j] = get_number(coefficient, "value");
	}
}

static KerfModelRow read_model(json_object *model, GStringChunk *names)
{
	g_autoptr(GString) uid = g_string_new(NULL);
	KerfModelRow row;

	kerf_perun_append_name(uid, json_object_object_get(model, "uid"));
	row = kerf_model_row(g_string_chunk_insert_const(names, uid->str),
			     kerf_members_get_text(model, "model", NULL) ?: "",
			     kerf_members_get_text(model, "method", NULL));
	/* A range has one of two spellings, and fmin() passes over the missing one. */
	row.x_start = fmin(get_number(model, "x_start"), get_number(model, "x_interval_start"));
	row.x_end = fmin(get_number(model, "x_end"), get_number(model, "x_interval_end"));
	row.r2 = get_number(model, "r_square");
	read_coefficients(model, &row);
	return row;
}

/* One with a formula, then one that reaches the largest sizes, then the better fit. */
static bool beats(const KerfModelRow *row, const KerfModelRow *other)
{
	KerfModel model = kerf_model_find(row->model), theirs = kerf_model_find(other->model);

	if ((model == KERF_MODELS) != (theirs == KERF_MODELS))
		return theirs == KERF_MODELS;
	if (islessgreater(row->x_end, other->x_end))
		return row->x_end > other->x_end;
	return kerf_growth_score_formula(model, row->r2) <
	       kerf_growth_score_formula(theirs, other->r2);
}

void kerf_perun_add_models(KerfProfile *profile, json_object *models)
{
	size_t count = json_object_array_length(models);
	g_autofree KerfModelRow *rows = g_new(KerfModelRow, count);
	g_autoptr(GStringChunk) names = g_string_chunk_new(4096);
	g_autoptr(GHashTable) leaders = g_hash_table_new(g_str_hash, g_str_equal);
	KerfTable *table = kerf_profile_add_table(profile, &kerf_models_schema);

	for (size_t i = 0; i < count; i++) {
		const KerfModelRow *leader;

		rows[i] = read_model(json_object_array_get_idx(models, i), names);
		leader = g_hash_table_lookup(leaders, rows[i].name);
		if (!leader || beats(&rows[i], leader))
			g_hash_table_insert(leaders, (gpointer)rows[i].name, &rows[i]);
	}
	for (size_t i = 0; i < count; i++) {
		rows[i].is_best = g_hash_table_lookup(leaders, rows[i].name) == &rows[i];
		kerf_models_add(table, &rows[i]);
	}
	kerf_table_set_on_request(table, false);
}
