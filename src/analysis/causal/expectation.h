/* A claim about a causal profile's gains: target=SITE;point=NAME;speedup=50;gain=35..45. */
#pragma once

#include "profile/profile.h"

typedef struct KerfExpectation KerfExpectation;

KerfExpectation *kerf_expectation_parse(const char *text, GError **error);
void kerf_expectation_free(KerfExpectation *expectation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfExpectation, kerf_expectation_free)

/*
 * Holds @expectations against the table curves, and sets the table expectations and
 * summary.unmet_expectations. Returns a message for each unmet one.
 */
GPtrArray *kerf_expectations_check(const GPtrArray *expectations, KerfProfile *profile);
