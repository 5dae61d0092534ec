#include "tune/cc.h"

#include <stdio.h>

#include "base/error.h"
#include "base/system/scratch.h"
#include "base/system/tool.h"
#include "tune/ir.h"
#include "tune/recipe.h"

typedef struct {
	const char *const *arguments;
	const char *clang, *output;
	GPtrArray *flags; /* for compiling a source */
	bool links, passes_through, writes_dependencies, names_dependencies, has_debug;
} Call;

static bool is_input(const char *word)
{
	return *word != '-' && (g_str_has_suffix(word, ".o") || g_str_has_suffix(word, ".a") ||
				strstr(word, ".so"));
}

static void read_arguments(Call *call)
{
	static const char *const stops[] = { "-E",         "-S", "-M", "-MM", "-fsyntax-only",
					     "-emit-llvm", NULL };
	static const char *const with_value[] = { "-MF",      "-MT", "-MQ", "-include", "-I",
						  "-isystem", "-L",  "-D",  NULL };

	for (const char *const *word = call->arguments; *word; word++) {
		call->passes_through |= g_strv_contains(stops, *word);
		call->writes_dependencies |=
			g_str_equal(*word, "-MD") || g_str_equal(*word, "-MMD");
		call->names_dependencies |= g_str_has_prefix(*word, "-MF");
		call->has_debug |= g_str_has_prefix(*word, "-g") && !g_str_equal(*word, "-g0");
		if (g_str_equal(*word, "-c")) {
			call->links = false;
		} else if (g_str_has_prefix(*word, "-o") && ((*word)[2] || word[1])) {
			call->output = (*word)[2] ? *word + 2 : *++word;
		} else if (g_strv_contains(with_value, *word) && word[1]) {
			g_ptr_array_add(call->flags, (gpointer)*word++);
			g_ptr_array_add(call->flags, (gpointer)*word);
		} else if (kerf_is_source_file(*word)) {
			call->clang = g_str_has_suffix(*word, ".c") ? call->clang : "clang++";
		} else if (!is_input(*word)) {
			g_ptr_array_add(call->flags, (gpointer)*word);
		}
	}
}

static bool show(bool is_fine, char **output)
{
	fputs(*output, stderr);
	g_clear_pointer(output, g_free);
	return is_fine;
}

static char *replace_extension(const char *path, const char *extension)
{
	return g_strdup_printf(
		"%.*s%s",
		(int)(strrchr(path, '.') ? strrchr(path, '.') - path : (ptrdiff_t)strlen(path)),
		path, extension);
}

static bool compile(const Call *call, const char *source, const char *object, const char *stem)
{
	g_autoptr(GPtrArray) command = g_ptr_array_new_null_terminated(1, NULL, TRUE);
	g_autofree char *dependencies = replace_extension(object, ".d");
	KerfIrJob job = {
		.source = source, .object = object, .stem = stem, .outlines_loops = true
	};
	const char *loops = KERF_LOOP_PREFIX "*_c*_[0-9]*";
	char *output;

	g_ptr_array_add(command, (gpointer)kerf_ir_choose_clang(source));
	g_ptr_array_extend(command, call->flags, NULL, NULL);
	if (!call->has_debug)
		g_ptr_array_add(command, "-g");
	for (const char **word = (const char *[]){ "-MF", dependencies, "-MT", object, NULL };
	     call->writes_dependencies && !call->names_dependencies && *word; word++)
		g_ptr_array_add(command, (gpointer)*word);
	job.command = (const char *const *)command->pdata;
	/* Two files of one name may have a loop on the same line. */
	return show(kerf_ir_compile(&job, &output), &output) &&
	       show(kerf_tool_run((const char *[]){ "objcopy", "--wildcard", "--localize-symbol",
						    loops, object, NULL },
				  NULL, &output),
		    &output);
}

static bool run_clang(const char *const *argv, GError **error)
{
	g_autoptr(GError) failure = NULL;
	int status;

	if (!g_spawn_sync(NULL, (char **)argv, NULL,
			  G_SPAWN_SEARCH_PATH | G_SPAWN_CHILD_INHERITS_STDIN, NULL, NULL, NULL,
			  NULL, &status, &failure))
		return kerf_fail(error,
				 "cannot run %s" KERF_CAUSE "%s" KERF_FIX "install clang and llvm",
				 argv[0], failure->message);
	return !status;
}

gboolean kerf_cc(const char *const *arguments, GError **error)
{
	g_autoptr(GPtrArray) flags = g_ptr_array_new();
	g_autoptr(GPtrArray) last = g_ptr_array_new_null_terminated(1, g_free, TRUE);
	g_autoptr(KerfScratch) scratch = kerf_scratch_new(NULL, error);
	Call call = { .arguments = arguments, .clang = "clang", .flags = flags, .links = true };
	bool has_compiled = false;

	if (!scratch)
		return false;
	read_arguments(&call);
	g_ptr_array_add(last, g_strdup(call.clang));
	for (const char *const *word = arguments; *word; word++) {
		g_autofree char *stem = g_strdup_printf("%s/%u", scratch->dir, last->len),
				*name = g_path_get_basename(*word);
		char *object;

		if (call.passes_through || !kerf_is_source_file(*word) ||
		    kerf_is_fortran_file(*word) || g_ptr_array_find(flags, *word, NULL)) {
			g_ptr_array_add(last, g_strdup(*word));
			continue;
		}
		object = call.links ? g_strconcat(stem, ".o", NULL) : g_strdup(call.output) ?: replace_extension(name, ".o");
		g_ptr_array_add(last, object);
		if (!compile(&call, *word, object, stem))
			return false;
		has_compiled = true;
	}
	if (has_compiled)
		g_ptr_array_add(last, g_strdup("-Qunused-arguments"));
	return (has_compiled && !call.links) || run_clang((const char *const *)last->pdata, error);
}
