/* Assertions on text and on errors. */
#pragma once

#include <glib.h>

#include "unit.h"

#define assert_contains(text, part)                                                                \
	do {                                                                                       \
		if (!strstr(text, part))                                                           \
			fail_msg("no \"%s\" in:\n%s", part, text);                                 \
	} while (0)

/* Checks that the GError variable @error is set and mentions @part, and clears it. */
#define assert_error(error, part)                                                                  \
	do {                                                                                       \
		assert_non_null(error);                                                            \
		assert_contains((error)->message, part);                                           \
		g_clear_error(&(error));                                                           \
	} while (0)

/* Compares a string that the caller owns, and frees it. */
#define assert_owned_equal(owned, expected)                                                        \
	do {                                                                                       \
		g_autofree char *actual_ = (owned);                                                \
		assert_string_equal(actual_, expected);                                            \
	} while (0)
