/* The variants to try: the user's, or a search. */
#pragma once

#include "codelet/replay/replay.h"
#include "tune/recipe.h"

#define KERF_MAX_VARIANTS 1000

typedef struct KerfVariant {
	char *compiler; /* or NULL for the recipe's */
	char *flags;

	char *object;
	char *reason;     /* why it is not verified, or NULL */
	GPtrArray *codes; /* KerfVariantCode, for each codelet */
	bool keeps_addresses, keeps_inline_functions, keeps_variables, shrinks_variables;
	const struct KerfVariant *twin; /* an earlier one with the same code, whose times it has */

	bool is_untried; /* time ran out or its Slurm task failed, which says nothing of the variant
			  */
	unsigned rounds;
	bool is_dropped; /* as clearly slower than the best */
	double original_ns[KERF_REPLAY_PROCESSES], ratios[KERF_REPLAY_PROCESSES];
	double difference;
} KerfVariant;

/* An array of them, to which these add. */
GPtrArray *kerf_variants_new(void);
void kerf_variants_add(GPtrArray *variants, const char *compiler, const char *flags);
bool kerf_variants_read(GPtrArray *variants, const char *csv_path, GError **error);
void kerf_variants_add_search(GPtrArray *variants, const KerfRecipe *recipe, bool has_tolerance,
			      bool tries_other_compiler);

/* Whether it is one of the few to try if time is short. */
bool kerf_variant_is_likely(const KerfVariant *variant);

/* Its compiler and flags, for people. */
char *kerf_variant_label(const KerfVariant *variant);

typedef struct {
	double ratio, low, high; /* the original's time over its own. The bounds need two rounds */
	double original_ns;
} KerfSpeedup;

KerfSpeedup kerf_variant_get_speedup(const KerfVariant *variant);
