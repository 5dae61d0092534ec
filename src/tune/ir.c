#include "tune/ir.h"

#include <string.h>

#include "base/file.h"
#include "base/system/tool.h"
#include "tune/loops.h"

typedef struct {
	const KerfIrJob *job;
	char *path;
	GString *output;
} Run;

const char *kerf_ir_choose_clang(const char *source)
{
	return g_str_has_suffix(source, ".c") ? "clang" : "clang++";
}

static bool run_tool(Run *run, const char *const *first, const char *const *rest)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autofree char *output = NULL;
	g_auto(GStrv) argv = NULL;
	bool is_fine;

	g_strv_builder_addv(builder, (const char **)first);
	g_strv_builder_addv(builder, (const char **)rest);
	argv = g_strv_builder_end(builder);
	is_fine = kerf_tool_run((const char *const *)argv, run->job->directory, &output);
	g_string_append(run->output, output);
	return is_fine;
}

static bool edit(Run *run, char *(*change)(const char *ir, const char *detail), const char *detail,
		 char **before)
{
	g_autofree char *ir = NULL, *changed = NULL;

	if (!g_file_get_contents(run->path, &ir, NULL, NULL))
		return false;
	changed = change(ir, detail);
	if (before)
		*before = g_steal_pointer(&ir);
	return kerf_file_write(run->path, changed, strlen(changed), NULL);
}

/* The names of the variables that some line does more with than define them, or load from them. */
static GHashTable *list_changeable(const char *ir)
{
	g_autoptr(GRegex) uses =
		g_regex_new("^ +%[^ ]+ = load .*|^@[^ ]+|(@[-\\w.$]+|@\"[^\"\\n]*\")",
			    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	for (g_regex_match(uses, ir, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL))
		if (g_match_info_get_match_count(match) > 1)
			g_hash_table_add(names, g_match_info_fetch(match, 1));
	return names;
}

/* One that nothing writes becomes a constant, as it does in a real build. */
static gboolean expose_variable(const GMatchInfo *match, GString *out, gpointer changeable)
{
	g_autofree char *name = g_match_info_fetch(match, 1);

	g_string_append_printf(out, "%s = %s ", name,
			       g_hash_table_contains(changeable, name) ? "hidden" : "internal");
	return FALSE;
}

/* The optimiser shrinks and splits those that are internal. */
static char *keep_variables(const char *ir, const char *unused G_GNUC_UNUSED)
{
	g_autoptr(GHashTable) changeable = list_changeable(ir);
	g_autoptr(GRegex) variables = g_regex_new("^(@[^ ]+) = internal (?=[^=\\n]*\\bglobal )",
						  G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);

	return g_regex_replace_eval(variables, ir, -1, 0, 0, expose_variable, changeable, NULL);
}

/* It also changes the arguments of an internal function. */
static char *keep_function(const char *ir, const char *symbol)
{
	g_autofree char *escaped = g_regex_escape_string(symbol, -1);
	g_autofree char *pattern = g_strdup_printf("^define internal (?=.*@%s\\()", escaped);
	g_autofree char *inline_pattern =
		g_strdup_printf("^define linkonce_odr (?=.*@%s\\()", escaped);
	g_autoptr(GRegex) internal = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autoptr(GRegex) inlined =
		g_regex_new(inline_pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autofree char *half = g_regex_replace(internal, ir, -1, 0, "define hidden ", 0, NULL);

	return g_regex_replace(inlined, half, -1, 0, "define weak_odr ", 0, NULL);
}

static bool outline_loops(Run *run)
{
	const char *ask[] = { run->job->command[0], "-print-prog-name=opt", NULL };
	g_autofree char *opt = NULL, *before = NULL;

	kerf_tool_run(ask, NULL, &opt);
	return edit(run, kerf_loops_prepare, NULL, &before) &&
	       run_tool(run, (const char *[]){ g_strstrip(opt), NULL },
			(const char *[]){ "-passes=function(sroa,loop-simplify),loop-extract", "-S",
					  run->path, "-o", run->path, NULL }) &&
	       edit(run, kerf_loops_name, before, NULL);
}

bool kerf_ir_compile(const KerfIrJob *job, char **output)
{
	g_autofree char *path = g_strconcat(job->stem, ".ll", NULL);
	Run run = { job, path, g_string_new(NULL) };
	bool is_fine =
		run_tool(&run, job->command,
			 (const char *[]){ "-Qunused-arguments", "-Xclang", "-disable-llvm-passes",
					   "-Xclang", "-disable-O0-optnone", "-S", "-emit-llvm",
					   job->source, "-o", path, NULL }) &&
		(!job->outlines_loops || outline_loops(&run)) &&
		(!job->kept_symbol || edit(&run, keep_function, job->kept_symbol, NULL)) &&
		(!job->kept_symbol || job->may_shrink_variables ||
		 edit(&run, keep_variables, NULL, NULL)) &&
		run_tool(&run, job->command,
			 (const char *[]){ "-Qunused-arguments", "-c", "-x", "ir", path, "-o",
					   job->object, NULL });

	*output = g_string_free(run.output, FALSE);
	return is_fine;
}
