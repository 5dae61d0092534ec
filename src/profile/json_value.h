/* Single JSON values. json-c's own writer would let NaN and invalid UTF-8 through. */
#pragma once

#include <glib.h>
#include <json.h>

#include "profile/value.h"

/* The caller owns the result. NULL is JSON's null. */
json_object *kerf_value_to_json(KerfValue value);

/* Lends @json's string. Arrays and objects give a null. */
KerfValue kerf_value_from_json(json_object *json);

/* These append strict JSON, on one line. A byte that is not UTF-8 becomes U+FFFD. */
void kerf_json_append_value(GString *out, KerfValue value);
void kerf_json_append(GString *out, json_object *json);

/* Lends @object's member @name in *@member, or NULL if it is absent or null. Fails on another type.
 */
gboolean kerf_json_get_optional(json_object *object, const char *name, json_type type,
				json_object **member, GError **error);

/* The same for a member that must be there. */
gboolean kerf_json_get(json_object *object, const char *name, json_type type, json_object **member,
		       GError **error);
