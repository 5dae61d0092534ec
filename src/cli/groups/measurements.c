#include "cli/groups/measurements.h"

#include "base/error.h"
#include "cli/groups/result.h"
#include "cli/groups/selection.h"
#include "exchange/load.h"

static KerfAxisNames chosen;

static const KerfOption options[] = {
	{ "from", "TABLE",
	  "Take the rows of this table (default: sizes, resources, runs or the only one)",
	  KERF_STRING(&chosen.from) },
	{ "y", "COLUMN", "The cost (default: steady_ns, amount, wall_ns or the evident one)",
	  KERF_STRING(&chosen.y) },
	{ "by", "COLUMN,...",
	  "Treat rows apart if they differ in these (default: name or uid); '' for none",
	  KERF_STRING(&chosen.by) },
	{ NULL },
};

const KerfOptionGroup kerf_measurement_options = { "Data", options };

KerfProfile *kerf_measurements_load(const KerfArguments *arguments, KerfAxisNames *names,
				    GError **error)
{
	g_autofree const char **paths = g_new0(const char *, arguments->operand_count + 2);
	KerfReportOptions report = { .skips_stacks = g_strcmp0(chosen.from, "stacks") != 0 };
	KerfInputOptions reading;

	*names = (KerfAxisNames){ chosen.from, names->x, chosen.y, chosen.by };
	paths[0] = KERF_DEFAULT_RECORDING;
	for (unsigned i = 0; i < arguments->operand_count; i++)
		paths[i] = g_str_equal(arguments->operands[i], "-") ? "/dev/stdin"
								    : arguments->operands[i];
	if (!kerf_result_check_options(NULL, error) ||
	    !kerf_selection_get_options(&report, &reading, error))
		return NULL;
	reading.tables = KERF_TABLES_ALWAYS;
	return kerf_load(paths, &reading, &report, error);
}

void kerf_measurements_blame(const KerfArguments *arguments, const char *verb, GError **error)
{
	g_prefix_error(error, "cannot %s %s%s: ", verb,
		       arguments->operand_count ? *arguments->operands : KERF_DEFAULT_RECORDING,
		       arguments->operand_count > 1 ? " and the others" : "");
}

bool kerf_measurements_parse_number(const char *option, const char *text, double *number,
				    bool *is_share, GError **error)
{
	static const struct {
		const char *suffix;
		double factor;
	} scales[] = { { "", 1 }, { "k", 1e3 }, { "M", 1e6 }, { "G", 1e9 }, { "%", 0.01 } };
	char *suffix;
	double digits = g_ascii_strtod(text, &suffix);

	for (size_t i = 0; suffix > text && i < G_N_ELEMENTS(scales) - !is_share; i++) {
		*number = digits * scales[i].factor;
		if (is_share)
			*is_share = *suffix == '%';
		if (g_str_equal(suffix, scales[i].suffix) && isfinite(*number) && *number >= 0)
			return true;
	}
	return kerf_fail(error,
			 "--%s: \"%s\" is not a number from 0 up" KERF_FIX
			 "write it as 1500, 1e6 or 2.5M%s",
			 option, text, is_share ? ", or as a share such as 10%" : "");
}
