/* What kerf tune, kerf advise and kerf replay --compile share. */
#pragma once

#include "cli/option.h"
#include "tune/tune.h"

/* --compile and --float-tolerance. */
extern const KerfOptionGroup kerf_compile_options;
/* --build-dir. */
extern const KerfOptionGroup kerf_build_options;
/* --warmup and --timeout. */
extern const KerfOptionGroup kerf_warmup_options;

/* Fills in what those set. */
bool kerf_variant_options_get(KerfTuneOptions *options, GError **error);

/* The paths of the codelets that @operands name, alone or in folders. */
GPtrArray *kerf_operands_list_codelets(const char *const *operands, GError **error);
/* The same as KerfCodeletGroup: an extraction's regions, or else each codelet alone. */
GPtrArray *kerf_operands_list_groups(const char *const *operands, GError **error);
