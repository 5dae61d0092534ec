#include "exchange/stacks/formats.h"

#include "base/error.h"
#include "base/units.h"

/* In the order in which a report leads with them, and then any that is left. */
static const KerfMeasure favourites[] = { KERF_MEASURE_ALLOCATED_BYTES, KERF_MEASURE_CPU_NS,
					  KERF_MEASURE_SAMPLES,         KERF_MEASURE_SELF_NS,
					  KERF_MEASURE_CALLS,           KERF_MEASURE_ALLOCATIONS };

static char *list_measures(const KerfTree *tree, KerfMeasure except)
{
	GString *names = g_string_new(NULL);

	for (KerfMeasure measure = 0; measure < KERF_MEASURES; measure++)
		if (tree->totals[measure] > 0 && measure != except)
			g_string_append_printf(names, "%s%s", names->len ? ", " : "",
					       kerf_measure_names[measure]);
	return g_string_free(names, !names->len);
}

/* Folded stacks have no unit, and their readers take them for samples. */
static KerfMeasure choose_measure(const KerfTree *tree, bool is_folded)
{
	for (size_t i = 0; i < G_N_ELEMENTS(favourites); i++)
		if (tree->totals[favourites[i]] > 0 &&
		    !(is_folded && favourites[i] == KERF_MEASURE_CPU_NS))
			return favourites[i];
	return KERF_MEASURE_SAMPLES;
}

static bool check_measure(const KerfTree *tree, KerfMeasure measure, GError **error)
{
	g_autofree char *others = list_measures(tree, measure);

	if (tree->totals[measure] > 0)
		return true;
	if (others)
		return kerf_fail(error, "it has no %s" KERF_FIX "give --weight one of: %s",
				 kerf_measure_names[measure], others);
	return kerf_fail(error,
			 "it has no stacks" KERF_CAUSE
			 "there is no sample, traced call or allocation in it, or in the part "
			 "selected" KERF_FIX "record with --sample, --trace or --heap" KERF_OR
			 "export its events with --to chrome");
}

static KerfFormatted format_total(const KerfTree *tree, KerfMeasure measure)
{
	const char *name = kerf_measure_names[measure];

	return (g_str_has_suffix(name, "_ns") ? kerf_format_duration
		: g_str_has_suffix(name, "_bytes")
			? kerf_format_bytes
			: kerf_format_significant)(tree->totals[measure]);
}

static void summarize(const KerfTreeOutput *output)
{
	const KerfTree *tree = output->tree;

	for (KerfMeasure measure = 0; measure < KERF_MEASURES; measure++)
		if (tree->is_measured[measure])
			kerf_profile_set_summary(output->result, kerf_measure_names[measure],
						 kerf_tree_weight_value(tree->totals[measure]));
	kerf_profile_set_summary(output->result, "weight",
				 kerf_string(kerf_measure_names[output->measure]));
	kerf_profile_set_headline(output->result, "exported stacks by %s, %s in all,",
				  kerf_measure_names[output->measure],
				  format_total(tree, output->measure).text);
}

bool kerf_tree_write(KerfTreeOutput output, void (*write)(const KerfTreeOutput *), GError **error)
{
	bool is_folded = write == kerf_folded_write;
	g_autofree char *others = NULL;

	if (output.measure == KERF_MEASURES) {
		output.measure = choose_measure(output.tree, is_folded);
		others = list_measures(output.tree, output.measure);
	}
	if (!check_measure(output.tree, output.measure, error))
		return false;
	write(&output);
	summarize(&output);
	if (others)
		kerf_profile_add_note(output.result,
				      is_folded ? "--weight chooses another of: %s"
						: "the file also holds %s",
				      others);
	return true;
}
