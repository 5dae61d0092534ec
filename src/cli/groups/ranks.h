/* What commands do when a launcher such as mpirun starts them once for each rank. */
#pragma once

#include "cli/option.h"
#include "jobs/rank.h"

/* --rank, for a command that looks at one rank. */
extern const KerfOptionGroup kerf_rank_options;

/* In the ranks that --rank did not choose, this process becomes @program and never returns. */
bool kerf_rank_options_apply(char *const *program, GError **error);

/* Fails in a job of several ranks. @what is a command or an option. */
bool kerf_rank_check_is_alone(const char *what, GError **error);
