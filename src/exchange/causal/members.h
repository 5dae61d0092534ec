/* Typed members of a JSON object. An error is a cause: the reader adds the place and the fix. */
#pragma once

#include "profile/json_value.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

/* All of @text as one value. */
json_object *kerf_members_parse(const char *text, GError **error);

/* @object may be of any type, or NULL. These lend the member, or fail and return NULL. */
json_object *kerf_members_get(json_object *object, const char *key, json_type type, GError **error);
const char *kerf_members_get_text(json_object *object, const char *key, GError **error);

bool kerf_members_get_integer(json_object *object, const char *key, KerfValue *value,
			      GError **error);
bool kerf_members_get_count(json_object *object, const char *key, uint64_t *count, GError **error);
bool kerf_members_get_number(json_object *object, const char *key, double min, double max,
			     double *number, GError **error);
