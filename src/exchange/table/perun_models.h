/* The models that Perun fitted. It names no best one, so Kerf picks that from their r2. */
#pragma once

#include "profile/profile.h"

/* Adds the table "models". @models is an array of objects. */
void kerf_perun_add_models(KerfProfile *profile, json_object *models);
