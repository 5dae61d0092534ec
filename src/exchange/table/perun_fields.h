/* One of Perun's resources as a flat row, and the sums of such rows. */
#pragma once

#include "exchange/table/draft.h"

/* @snapshot counts unless @resource has its own. @lacks_leaf says that its trace omits its uid. */
bool kerf_perun_add_resource(KerfDraft *rows, json_object *resource, size_t snapshot,
			     bool lacks_leaf, GError **error);

/* A uid or a frame as one name: "source:function:line". */
void kerf_perun_append_name(GString *name, json_object *place);

/* Adds the table "totals", with a row for each uid. */
void kerf_perun_add_totals(KerfProfile *profile, const KerfTable *resources, const char *unit);
