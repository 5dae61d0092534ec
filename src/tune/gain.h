/* What the winners of a tuning should gain in the program, and what they did. */
#pragma once

#include "profile/profile.h"

typedef struct {
	double plain_ns, hybrid_ns;
} KerfPair;

/* These read an element of meta.winners. What is missing is "" or NaN. */
const char *kerf_winner_get_text(json_object *winner, const char *name);
double kerf_winner_get_number(json_object *winner, const char *name);

/* NaN unless all have a coverage. */
double kerf_winners_predict_gain(json_object *winners);
bool kerf_winners_lack_coverage(json_object *winners);
/* Gives those that lack one their share of the samples in the recording @dir. */
bool kerf_winners_take_coverage(json_object *winners, const char *dir, GError **error);

/* Fills a profile from kerf_hybrid_new_profile(). */
void kerf_gain_report(char *const *command, json_object *winners, const GArray *pairs,
		      bool has_other_output, KerfProfile *profile);
