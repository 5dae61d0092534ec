#include "tune/variants.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>

#include "base/csv.h"
#include "base/error.h"
#include "base/plain_text.h"
#include "stats/ratio.h"
#include "tune/ir.h"

#define MAX_CSV_BYTES (16 << 20)

static void variant_free(gpointer data)
{
	KerfVariant *variant = data;

	g_free(variant->compiler);
	g_free(variant->flags);
	g_free(variant->object);
	g_free(variant->reason);
	g_clear_pointer(&variant->codes, g_ptr_array_unref);
	g_free(variant);
}

GPtrArray *kerf_variants_new(void)
{
	return g_ptr_array_new_with_free_func(variant_free);
}

void kerf_variants_add(GPtrArray *variants, const char *compiler, const char *flags)
{
	KerfVariant variant = { .compiler = compiler && *compiler ? g_strdup(compiler) : NULL,
				.flags = g_strdup(flags) };

	g_ptr_array_add(variants, g_memdup2(&variant, sizeof(variant)));
}

/* A spreadsheet needs an apostrophe before a dash, and Kerf's own CSV has one. */
static const char *unguard(const char *cell)
{
	return g_str_has_prefix(cell, "'-") && !strchr(cell + 1, '\'') ? cell + 1 : cell;
}

/* Text that was pasted from a web page has spaces at which no command is split. */
static char *read_cell(const KerfCsvRow *row, int column)
{
	GString *plain = g_string_new(NULL);
	const char *at = column >= 0 && (size_t)column < row->count ? row->cells[column] : "";

	for (; *at; at = g_utf8_next_char(at)) {
		gunichar c = g_utf8_get_char(at);

		g_string_append_unichar(plain, g_unichar_isspace(c) ? ' ' : c);
	}
	return g_strstrip(g_string_free(plain, FALSE));
}

static bool add_row(GPtrArray *variants, const KerfCsvRow *row, int compiler_column,
		    int flags_column, GError **error)
{
	g_autofree char *compiler = read_cell(row, compiler_column);
	g_autofree char *flags = read_cell(row, flags_column);

	/* #NAME?, in the user's language. */
	if (*flags == '#' && g_str_has_suffix(flags, "?"))
		return kerf_fail(error,
				 "line %zu has a spreadsheet's error in place of flags" KERF_CAUSE
				 "a cell that starts with a dash was taken for a formula" KERF_FIX
				 "type an apostrophe first, as in '-O3",
				 row->line);
	kerf_variants_add(variants, compiler, unguard(flags));
	return true;
}

bool kerf_variants_read(GPtrArray *variants, const char *path, GError **error)
{
	g_autofree char *text = kerf_plain_text_read(path, MAX_CSV_BYTES, error);
	KerfCsvRow row;
	g_autoptr(KerfCsv) csv =
		text ? kerf_csv_find_header(text, (const char *[]){ "flags", NULL }, &row) : NULL;
	int flags = csv ? kerf_csv_find_column(&row, "flags", 0) : -1,
	    compiler = csv ? kerf_csv_find_column(&row, "compiler", 0) : -1;
	size_t columns = csv ? row.count : 0, before = variants->len;

	if (!text)
		g_prefix_error(error, "cannot read %s: ", path);
	if (!csv)
		return text && kerf_fail(error,
					 "%s has no column \"flags\"" KERF_FIX
					 "start it with the line: flags,compiler",
					 path);
	while (kerf_csv_next(csv, &row, error)) {
		if (!row.count)
			return variants->len > before || kerf_fail(error,
								   "%s has no variants" KERF_FIX
								   "give a row of flags for each",
								   path);
		for (size_t i = columns; i < row.count; i++)
			if (*row.cells[i])
				return kerf_fail(error,
						 "%s, line %zu: the row has more cells than the "
						 "header" KERF_FIX
						 "put flags that hold a '%c' in double quotes",
						 path, row.line, kerf_csv_get_separator(csv));
		if (variants->len >= KERF_MAX_VARIANTS)
			return kerf_fail(error,
					 "%s has more than %d variants" KERF_FIX
					 "try the rest in another run",
					 path, KERF_MAX_VARIANTS);
		if (!add_row(variants, &row, compiler, flags, error))
			break;
	}
	g_prefix_error(error, "%s: ", path);
	return false;
}

static void add_flag_sets(GPtrArray *variants, const char *compiler, bool has_tolerance)
{
	/* A fused multiply-add rounds differently. */
	static const char *const exact[] = {
		"-O1",
		"-O2",
		"-O3",
		"-Os",
		"-O2 -funroll-loops",
		"-O3 -funroll-loops",
		"-O2 -ftree-vectorize",
		"-O3 -fno-tree-vectorize",
		"-O2 -march=native -ffp-contract=off",
		"-O3 -march=native -ffp-contract=off",
		"-O3 -march=native -ffp-contract=off -funroll-loops",
		"-O3 -march=native -ffp-contract=off -fno-math-errno",
	};
	static const char *const close[] = { "-O3 -march=native", "-O3 -ffast-math",
					     "-O3 -march=native -ffast-math",
					     "-O3 -march=native -ffast-math -funroll-loops" };

	for (size_t i = 0; i < G_N_ELEMENTS(exact); i++)
		kerf_variants_add(variants, compiler, exact[i]);
	for (size_t i = 0; has_tolerance && i < G_N_ELEMENTS(close); i++)
		kerf_variants_add(variants, compiler, close[i]);
}

void kerf_variants_add_search(GPtrArray *variants, const KerfRecipe *recipe, bool has_tolerance,
			      bool tries_other_compiler)
{
	bool is_c = g_str_has_suffix(recipe->source, ".c"),
	     is_fortran = kerf_is_fortran_file(recipe->source);
	const char *other = !kerf_compiler_is_clang((const char *const *)recipe->compiler)
				    ? kerf_ir_choose_clang(recipe->source)
			    : is_c ? "gcc"
				   : "g++";
	g_autofree char *installed = g_find_program_in_path(other);

	kerf_variants_add(variants, NULL, "");
	add_flag_sets(variants, NULL, has_tolerance);
	/* Only kerf cc, which takes two words, makes functions of loops. */
	if (tries_other_compiler && installed && !is_fortran && !recipe->compiler[1])
		add_flag_sets(variants, other, has_tolerance);
}

bool kerf_variant_is_likely(const KerfVariant *variant)
{
	return g_strv_contains(
		(const char *[]){ "", "-O3", "-O3 -march=native -ffp-contract=off", NULL },
		variant->flags);
}

char *kerf_variant_label(const KerfVariant *variant)
{
	return g_strstrip(g_strjoin(" ", variant->compiler ?: "",
				    *variant->flags || variant->compiler ? variant->flags
									 : "the command as it is",
				    NULL));
}

KerfSpeedup kerf_variant_get_speedup(const KerfVariant *variant)
{
	const KerfVariant *timed = variant->twin ?: variant;
	double logs[KERF_REPLAY_PROCESSES], original_ns[KERF_REPLAY_PROCESSES], mean, half = NAN;
	unsigned count = timed->rounds;

	if (timed->reason || !count)
		return (KerfSpeedup){ NAN, NAN, NAN, NAN };
	for (unsigned i = 0; i < count; i++) {
		logs[i] = log(timed->ratios[i]);
		original_ns[i] = timed->original_ns[i];
	}
	mean = gsl_stats_mean(logs, 1, count);
	if (count > 1)
		half = kerf_student_factor(count - 1) * gsl_stats_sd(logs, 1, count) / sqrt(count);
	return (KerfSpeedup){ exp(mean), exp(mean - half), exp(mean + half),
			      gsl_stats_median(original_ns, 1, count) };
}
