#include "tune/recipe.h"

#include <glib/gstdio.h>

#include "arch/relink.h"
#include "base/error.h"
#include "base/system/tool.h"
#include "base/text.h"
#include "tune/ir.h"

bool kerf_is_source_file(const char *word)
{
	static const char *const extensions[] = { ".c",   ".cc",  ".cpp", ".cxx", ".c++", ".f",
						  ".for", ".f90", ".f95", ".f03", ".f08", NULL };
	g_autofree char *extension = g_ascii_strdown(strrchr(word, '.') ?: "", -1);

	return *word != '-' && g_strv_contains(extensions, extension);
}

bool kerf_is_fortran_file(const char *word)
{
	return kerf_is_source_file(word) && strcasestr(strrchr(word, '.'), ".f");
}

static bool is_kerf_cc(const char *const *compiler)
{
	return compiler[1] && g_str_equal(compiler[1], "cc") &&
	       g_str_has_suffix(compiler[0], "kerf");
}

/* How many words at @word name an output, or would keep the object from holding code. */
static unsigned count_dropped(const char *const *word)
{
	static const char *const with_value[] = { "-o",       "-MF",       "-MT", "-MQ",
						  "-dumpdir", "-dumpbase", NULL };
	static const char *const prefixes[] = { "-o",
						"-M",
						"-flto",
						"-save-temps",
						"-gsplit-dwarf",
						"-ftime-trace",
						"-fdump-",
						"-fstack-usage",
						"-Wp,-M",
						"-fsave-optimization-record",
						NULL };

	if (g_strv_contains(with_value, *word))
		return word[1] ? 2 : 1;
	for (const char *const *prefix = prefixes; *prefix; prefix++)
		if (g_str_has_prefix(*word, *prefix))
			return 1;
	return g_str_equal(*word, "-c");
}

static void add_flags(GStrvBuilder *flags, const char *const *word, char **source)
{
	static const char *const with_file[] = { "-include", "-imacros", NULL };

	for (unsigned dropped; *word; word += MAX(dropped, 1)) {
		/* gfortran would write its modules there. */
		g_autofree char *as_include =
			g_str_has_prefix(*word, "-J") ? g_strconcat("-I", *word + 2, NULL) : NULL;

		if ((dropped = count_dropped(word)))
			continue;
		if (g_strv_contains(with_file, *word) && word[1])
			g_strv_builder_add(flags, *word++);
		else if (source && !*source && kerf_is_source_file(*word) &&
			 (*source = g_strdup(*word)))
			continue;
		g_strv_builder_add(flags, as_include ?: *word);
	}
}

KerfRecipe *kerf_recipe_new(const char *const *words, const char *directory, GError **error)
{
	g_autoptr(KerfRecipe) recipe = g_new0(KerfRecipe, 1);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autofree char *path = NULL;

	if (words[0] && words[1] && g_str_has_suffix(words[0], "ccache"))
		words++;
	if (words[0] && is_kerf_cc(words))
		g_strv_builder_add(builder, *words++);
	if (words[0])
		g_strv_builder_add(builder, *words++);
	recipe->compiler = g_strv_builder_end(builder);
	add_flags(builder, words, &recipe->source);
	recipe->flags = g_strv_builder_end(builder);
	recipe->directory = g_canonicalize_filename(directory ?: ".", NULL);
	if (!recipe->source) {
		(void)kerf_fail(error, "the command that compiles it names no source file of C, "
				       "C++ or Fortran" KERF_FIX
				       "write it as in --compile 'gcc -O2 -Iinclude kernel.c'");
		return NULL;
	}
	path = g_canonicalize_filename(recipe->source, recipe->directory);
	if (g_access(path, R_OK) == 0)
		return g_steal_pointer(&recipe);
	(void)kerf_fail(error,
			"cannot read the source file %s" KERF_FIX
			"say where it is now, with --compile 'CC FLAGS FILE'",
			path);
	return NULL;
}

KerfRecipe *kerf_recipe_parse(const char *command, const char *directory, GError **error)
{
	g_auto(GStrv) words = NULL;

	if (g_shell_parse_argv(command, NULL, &words, NULL))
		return kerf_recipe_new((const char *const *)words, directory, error);
	(void)kerf_fail(error,
			"cannot split the command \"%s\" into words" KERF_FIX "check its quotes",
			command);
	return NULL;
}

void kerf_recipe_free(KerfRecipe *recipe)
{
	if (!recipe)
		return;
	g_strfreev(recipe->compiler);
	g_strfreev(recipe->flags);
	g_free(recipe->source);
	g_free(recipe->directory);
	g_free(recipe);
}

char *kerf_recipe_format(const KerfRecipe *recipe)
{
	g_autofree char *compiler = kerf_text_join_quoted((const char *const *)recipe->compiler),
			*flags = kerf_text_join_quoted((const char *const *)recipe->flags),
			*source = kerf_text_quote(recipe->source);

	return g_strconcat(compiler, *flags ? " " : "", flags, " ", source, NULL);
}

/* A variant's -D may reach lines that the preprocessor left out. */
static void add_included_files(GChecksum *sum, const char *expanded, const char *directory)
{
	g_autoptr(GRegex) marker =
		g_regex_new("^# [01] \"(.+)\"( 1)?$", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	for (g_regex_match(marker, expanded, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_autofree char *escaped = g_match_info_fetch(match, 1),
				*name = g_strcompress(escaped);
		g_autofree char *path = g_canonicalize_filename(name, directory), *text = NULL;

		if (g_file_get_contents(path, &text, NULL, NULL))
			g_checksum_update(sum, (const guchar *)text, -1);
	}
}

char *kerf_recipe_fingerprint(const KerfRecipe *recipe)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autofree char *command = kerf_recipe_format(recipe), *expanded = NULL, *all = NULL;
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
	g_auto(GStrv) argv = NULL;

	g_strv_builder_addv(builder, (const char **)recipe->compiler);
	g_strv_builder_addv(builder, (const char **)recipe->flags);
	g_strv_builder_add_many(builder, "-E", recipe->source,
				kerf_is_fortran_file(recipe->source) ? "-cpp" : NULL, NULL);
	argv = g_strv_builder_end(builder);
	kerf_tool_run((const char *const *)argv, recipe->directory, &expanded);
	all = g_strjoin("\n", recipe->directory, command, expanded, NULL);
	g_checksum_update(sum, (const guchar *)all, -1);
	add_included_files(sum, expanded, recipe->directory);
	return g_strdup(g_checksum_get_string(sum));
}

bool kerf_compiler_is_clang(const char *const *compiler)
{
	g_autofree char *path = g_find_program_in_path(compiler[0]),
			*real = path ? realpath(path, NULL) : NULL;
	g_autofree char *name = g_path_get_basename(real ?: compiler[0]);

	return is_kerf_cc(compiler) || strstr(name, "clang") || strstr(compiler[0], "clang");
}

static char *explain(char *output)
{
	g_autofree char *kept = output, *line = kerf_tool_find_complaint(output);

	return g_strconcat("it does not compile: ", line, NULL);
}

/* Makes @argv, of a Fortran file, fit to run elsewhere than in its directory. */
static void anchor_paths(GStrv argv, const KerfRecipe *recipe)
{
	for (char **word = argv; *word; word++) {
		bool is_joined = g_str_has_prefix(*word, "-I") && (*word)[2];
		g_autofree char *path = NULL;

		if (word == argv ? !strchr(*word, '/')
				 : !is_joined && !g_str_equal(*word, recipe->source) &&
					   !g_str_equal(word[-1], "-I") &&
					   !g_str_equal(word[-1], "-isystem"))
			continue;
		path = g_canonicalize_filename(*word + (is_joined ? 2 : 0), recipe->directory);
		g_free(*word);
		*word = g_strconcat(is_joined ? "-I" : "", path, NULL);
	}
}

static char *compile_with_gcc(const KerfRecipe *recipe, const KerfCompilation *compilation,
			      GStrvBuilder *words, const char *object)
{
	/* gfortran writes modules where it runs, and reads those before any that the build left. */
	g_autofree char *modules =
		kerf_is_fortran_file(recipe->source) ? g_strconcat(object, ".modules", NULL) : NULL;
	g_auto(GStrv) argv = NULL;
	char *output;

	/* Otherwise a static function may be inlined away, and at -O0 strings have no symbols. */
	g_strv_builder_add_many(words, "-fkeep-static-functions", "-fmerge-constants", "-c",
				recipe->source, "-o", object, NULL);
	if (compilation->keeps_inline_functions)
		g_strv_builder_add(words, "-fkeep-inline-functions");
	if (compilation->keeps_variables)
		g_strv_builder_add(words, "-fno-ipa-reference-addressable");
	argv = g_strv_builder_end(words);
	if (modules) {
		g_mkdir(modules, 0700);
		anchor_paths(argv, recipe);
	}
	if (!kerf_tool_run((const char *const *)argv, modules ?: recipe->directory, &output))
		return explain(output);
	g_free(output);
	return NULL;
}

char *kerf_recipe_compile(const KerfRecipe *recipe, const KerfCompilation *compilation,
			  const char *object)
{
	const char *const *compiler = compilation->compiler
					      ? (const char *[]){ compilation->compiler, NULL }
					      : (const char *const *)recipe->compiler;
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_auto(GStrv) more = NULL, argv = NULL;
	bool outlines = is_kerf_cc(compiler);
	char *output = NULL;

	if (compilation->flags[strspn(compilation->flags, " \t")] &&
	    !g_shell_parse_argv(compilation->flags, NULL, &more, NULL))
		return g_strdup("its flags cannot be split into words");
	g_strv_builder_add(words, outlines ? kerf_ir_choose_clang(recipe->source) : compiler[0]);
	if (compilation->is_for_library)
		g_strv_builder_add(words, "-fPIC");
	if (kerf_is_fortran_file(recipe->source))
		g_strv_builder_add(words, "-I.");
	g_strv_builder_addv(words, (const char **)recipe->flags);
	add_flags(words, more ? (const char *const *)more : (const char *[]){ NULL }, NULL);
	g_strv_builder_add_many(words, "-g", "-w", "-ffunction-sections", "-fdata-sections",
				KERF_ARCH_TLS_FLAG, NULL);
	if (!kerf_compiler_is_clang(compiler))
		return compile_with_gcc(recipe, compilation, words, object);
	argv = g_strv_builder_end(words);
	if (!kerf_ir_compile(&(KerfIrJob){ .command = (const char *const *)argv,
					   .directory = recipe->directory,
					   .source = recipe->source,
					   .object = object,
					   .stem = object,
					   .outlines_loops = outlines,
					   .kept_symbol = compilation->symbol,
					   .may_shrink_variables = compilation->shrinks_variables },
			     &output))
		return explain(output);
	g_free(output);
	return NULL;
}
