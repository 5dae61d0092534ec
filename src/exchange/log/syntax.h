/* The two ways to write an event log. Their errors name the line, and no file. */
#pragma once

#include "exchange/log/rows.h"

/* @start may end in the middle of a row. */
bool kerf_log_is_csv(const char *start);
bool kerf_log_is_json(const char *start);

bool kerf_log_parse_csv(const char *text, KerfRows *rows, GError **error);
bool kerf_log_parse_json(const char *text, KerfRows *rows, GError **error);
