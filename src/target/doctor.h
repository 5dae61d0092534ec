/* What this machine allows the current user, found by trying each feature. */
#pragma once

#include "profile/profile.h"

/* A profile with the table "checks". It starts, traces and ends two child processes. */
KerfProfile *kerf_doctor_examine(void);
