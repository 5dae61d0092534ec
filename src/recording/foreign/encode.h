/* Babeltrace's types and values in the form of message.h. A NULL scope is an empty struct. */
#pragma once

#include <babeltrace2/babeltrace.h>
#include <glib.h>

void kerf_encode_scope_type(GString *out, const bt_field_class *type, bt_field_path_scope scope);
void kerf_encode_scope(GString *out, const bt_field *field);
