/* The table "models", which Kerf's own fits and imported ones share. */
#pragma once

#include "profile/profile.h"
#include "stats/growth/model.h"

extern const KerfSchema kerf_models_schema;

/* What is NaN, or a count of 0, becomes null. */
typedef struct {
	const char *name, *model, *method;
	double b[KERF_MODEL_MAX_TERMS];
	double r2, deficit, x_start, x_end;
	bool is_best;
	unsigned rank; /* in its range of x, from 1 */
	size_t points;
} KerfModelRow;

/* A row that has only NaN for numbers. */
KerfModelRow kerf_model_row(const char *name, const char *model, const char *method);

void kerf_models_add(KerfTable *models, const KerfModelRow *row);
