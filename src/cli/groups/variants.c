#include "cli/groups/variants.h"

#include <errno.h>
#include <glib/gstdio.h>

#include "base/error.h"
#include "extract/extract.h"

static const char *const warmup_names[] = { "warm", "trace", "cold", "auto", NULL };

static struct {
	const char *compile, *build_dir, *tolerance;
	int warmup;
	uint64_t timeout_ns;
} chosen = { .warmup = KERF_WARMUP_AUTO };

static const KerfOption compiling[] = {
	{ "compile", "'CC FLAGS FILE'",
	  "The command that compiles the function's source file, less -c and -o",
	  KERF_STRING(&chosen.compile) },
	{ "float-tolerance", "FRACTION",
	  "Let floating-point results differ by this much of their size, such as 1e-9",
	  KERF_STRING(&chosen.tolerance) },
	{ NULL },
};

static const KerfOption building[] = {
	{ "build-dir", "DIR",
	  "Take that command from DIR/compile_commands.json (default: look for one, or use the "
	  "debug information)",
	  KERF_DIRECTORY(&chosen.build_dir) },
	{ NULL },
};

static const KerfOption replaying[] = {
	{ "warmup", NULL,
	  "What the caches hold before each repetition (default: auto, the one that came closest "
	  "to the time in the program)",
	  KERF_CHOICE(&chosen.warmup, warmup_names) },
	{ "timeout", "T",
	  "Give up on a repetition after T (default: seconds more than it should take)",
	  KERF_DURATION(&chosen.timeout_ns) },
	{ NULL },
};

const KerfOptionGroup kerf_compile_options = { "Compiling", compiling };
const KerfOptionGroup kerf_build_options = { "Compiling", building };
const KerfOptionGroup kerf_warmup_options = { "Replaying", replaying };

bool kerf_variant_options_get(KerfTuneOptions *options, GError **error)
{
	char *end = NULL;

	if (chosen.compile && chosen.build_dir)
		return kerf_fail(error, "--compile and --build-dir both give the command" KERF_FIX
					"give only one of them");
	options->compile = chosen.compile;
	options->build_dir = chosen.build_dir;
	options->warmup = chosen.warmup;
	options->timeout_ns = chosen.timeout_ns;
	options->tolerance = chosen.tolerance ? g_ascii_strtod(chosen.tolerance, &end) : 0;
	return !end ||
	       (end != chosen.tolerance && !*end && options->tolerance >= 0 &&
		options->tolerance < 1) ||
	       kerf_fail(error,
			 "invalid --float-tolerance \"%s\"" KERF_FIX
			 "give a fraction below 1, such as 1e-9",
			 chosen.tolerance);
}

static bool add_codelets(const char *operand, GPtrArray *paths, GError **error)
{
	guint count = paths->len;

	if (kerf_codelet_exists(operand))
		g_ptr_array_add(paths, g_strdup(operand));
	else
		g_ptr_array_extend_and_steal(paths, kerf_codelet_list(operand));
	if (paths->len > count)
		return true;
	if (g_access(operand, R_OK) < 0)
		return kerf_fail(error,
				 "cannot open %s: %s" KERF_FIX
				 "check the path; only its owner can read a codelet",
				 operand, g_strerror(errno));
	return kerf_fail(error,
			 "%s is not a codelet, nor a folder of them" KERF_FIX
			 "make one with kerf capture or kerf extract",
			 operand);
}

GPtrArray *kerf_operands_list_codelets(const char *const *operands, GError **error)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

	for (; *operands; operands++)
		if (!add_codelets(*operands, paths, error))
			return NULL;
	return g_steal_pointer(&paths);
}

GPtrArray *kerf_operands_list_groups(const char *const *operands, GError **error)
{
	g_autoptr(GPtrArray) paths = NULL;
	GPtrArray *groups;

	if (!operands[1] && kerf_extract_exists(operands[0]))
		return kerf_extract_list_groups(operands[0], error);
	if (!(paths = kerf_operands_list_codelets(operands, error)))
		return NULL;
	groups = g_ptr_array_new_with_free_func((GDestroyNotify)kerf_codelet_group_free);
	for (guint i = 0; i < paths->len; i++) {
		g_ptr_array_add(groups, kerf_codelet_group_new(NAN));
		kerf_codelet_group_add(groups->pdata[i], paths->pdata[i], 1);
	}
	return groups;
}
