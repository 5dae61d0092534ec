/* A table's schema as JSON, both ways, so that the two spellings cannot drift apart. */
#pragma once

#include <glib.h>
#include <json.h>

#include "profile/schema.h"

/* The caller owns the result. */
json_object *kerf_schema_to_json(const KerfSchema *schema);

/* Fills all of @schema but its name. It borrows @json's strings, and @columns (of KerfColumn). */
gboolean kerf_schema_from_json(json_object *json, KerfSchema *schema, GArray *columns,
			       GError **error);

const char *kerf_type_get_name(KerfType type);
