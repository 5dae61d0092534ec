/* Finding the command that compiled a codelet's function. */
#include "base/error.h"
#include "base/plain_text.h"
#include "profile/file.h"
#include "profile/json_text.h"
#include "tune/ir.h"
#include "tune/recipe.h"

#define DATABASE "compile_commands.json"
#define WITH_COMPILE "give the command with --compile 'CC FLAGS FILE'"
#define WRITE_AGAIN "have the build write it again, or " WITH_COMPILE

static const char *get_text(json_object *object, const char *name)
{
	return json_object_get_string(json_object_object_get(object, name)) ?: "";
}

static char *resolve(const char *file, const char *directory)
{
	g_autofree char *base = g_canonicalize_filename(directory ?: ".", NULL);
	char *path = g_canonicalize_filename(file, base), *real = realpath(path, NULL);

	g_free(real ? path : NULL);
	return real ?: path;
}

static KerfRecipe *take_entry(json_object *entry, GError **error)
{
	json_object *arguments = json_object_object_get(entry, "arguments");
	g_autoptr(GPtrArray) words = g_ptr_array_new_null_terminated(1, NULL, TRUE);

	if (!json_object_is_type(arguments, json_type_array) && !*get_text(entry, "command")) {
		(void)kerf_fail(error,
				"the entry for %s in " DATABASE
				" has no \"command\" or \"arguments\"" KERF_FIX WRITE_AGAIN,
				get_text(entry, "file"));
		return NULL;
	}
	if (!json_object_is_type(arguments, json_type_array))
		return kerf_recipe_parse(get_text(entry, "command"), get_text(entry, "directory"),
					 error);
	for (size_t i = 0; i < json_object_array_length(arguments); i++)
		g_ptr_array_add(words, (gpointer)(json_object_get_string(
							  json_object_array_get_idx(arguments, i))
							  ?: ""));
	return kerf_recipe_new((const char *const *)words->pdata, get_text(entry, "directory"),
			       error);
}

/* Leaves @recipe NULL if the database at @path does not have @source. */
static bool look_up(const char *path, const char *source, KerfRecipe **recipe, GError **error)
{
	g_autofree char *text = kerf_plain_text_read(path, KERF_PROFILE_MAX_BYTES, error);
	KerfJsonSyntax syntax = { .fix = WRITE_AGAIN, .is_lenient = true };
	json_object *entries = NULL;
	bool is_fine =
		text && kerf_json_parse(text, strlen(text), syntax, &entries, error) &&
		(json_object_is_type(entries, json_type_array) ||
		 kerf_fail(error, "it is not a JSON array of commands" KERF_FIX WRITE_AGAIN));

	if (!is_fine)
		g_prefix_error(error, "cannot read %s: ", path);
	for (size_t i = 0; is_fine && !*recipe && i < json_object_array_length(entries); i++) {
		json_object *entry = json_object_array_get_idx(entries, i);
		g_autofree char *file =
			resolve(get_text(entry, "file"), get_text(entry, "directory"));

		if (g_str_equal(file, source))
			is_fine = (*recipe = take_entry(entry, error)) != NULL;
	}
	json_object_put(entries);
	return is_fine;
}

static bool search_databases(const char *source, const char *directory, KerfRecipe **recipe,
			     GError **error)
{
	g_autofree char *at = g_canonicalize_filename(directory ?: ".", NULL);
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

	for (char *slash = at + strlen(at); slash; slash = strrchr(at, '/')) {
		*slash = 0;
		g_ptr_array_add(paths, g_strconcat(at, "/" DATABASE, NULL));
	}
	g_ptr_array_add(paths, g_strdup(DATABASE));
	g_ptr_array_add(paths, g_strdup("build/" DATABASE));
	for (guint i = 0; i < paths->len && !*recipe; i++)
		if (g_file_test(paths->pdata[i], G_FILE_TEST_IS_REGULAR) &&
		    !look_up(paths->pdata[i], source, recipe, error))
			return false;
	return true;
}

/* GCC lists its flags for code, as in "GNU C17 12.2.0 -mtune=generic -O2". Clang lists none. */
static KerfRecipe *guess(const KerfCodelet *codelet, const char *file, const char *producer,
			 GError **error)
{
	static const char *const defaults[] = { "-mtune=generic", "-march=x86-64", "-ffree-form",
						"-cpp", NULL };
	g_autoptr(GPtrArray) words = g_ptr_array_new_null_terminated(1, NULL, TRUE);
	g_auto(GStrv) listed = g_strsplit(producer, " ", -1);

	if (g_str_has_prefix(kerf_codelet_get_origin(codelet, "symbol"), KERF_LOOP_PREFIX) &&
	    strstr(producer, "clang")) {
		g_ptr_array_add(words, "kerf");
		g_ptr_array_add(words, "cc");
	} else if (strstr(producer, "clang"))
		g_ptr_array_add(words, (gpointer)kerf_ir_choose_clang(file));
	else
		g_ptr_array_add(words, g_str_has_prefix(producer, "GNU Fortran") ? "gfortran"
				       : g_str_has_prefix(producer, "GNU C++")   ? "g++"
										 : "gcc");
	if (strstr(producer, "clang"))
		g_ptr_array_add(words, "-O2");
	for (char **word = listed; g_str_has_prefix(producer, "GNU ") && *word; word++)
		if (**word == '-' && !g_strv_contains(defaults, *word) &&
		    !g_str_has_prefix(*word, "-fintrinsic") &&
		    !g_str_has_prefix(*word, "-fpre-include"))
			g_ptr_array_add(words, *word);
	g_ptr_array_add(words, (gpointer)file);
	return kerf_recipe_new((const char *const *)words->pdata,
			       kerf_codelet_get_origin(codelet, "directory"), error);
}

KerfRecipe *kerf_recipe_find(const KerfCodelet *codelet, const char *build_dir, bool *is_guessed,
			     GError **error)
{
	const char *file = kerf_codelet_get_origin(codelet, "file"),
		   *directory = kerf_codelet_get_origin(codelet, "directory");
	const char *producer = kerf_codelet_get_origin(codelet, "producer");
	g_autofree char *source = file ? resolve(file, directory) : NULL;
	g_autofree char *given = build_dir ? g_build_filename(build_dir, DATABASE, NULL) : NULL;
	KerfRecipe *recipe = NULL;

	if (!file || !producer) {
		(void)kerf_fail(error,
				"cannot tell how %s was compiled" KERF_CAUSE
				"%s has no debug information for it" KERF_FIX WITH_COMPILE,
				codelet->name, codelet->module);
		return NULL;
	}
	if (strstr(producer, "rustc")) {
		(void)kerf_fail(error,
				"cannot compile %s anew" KERF_CAUSE
				"it is in Rust, and variants are of C, C++ or Fortran" KERF_FIX
				"build the program both ways, and compare them with kerf bench",
				codelet->name);
		return NULL;
	}
	if (given ? !look_up(given, source, &recipe, error)
		  : !search_databases(source, directory, &recipe, error))
		return NULL;
	if (!recipe && given) {
		(void)kerf_fail(error, "%s has no command for %s" KERF_FIX WITH_COMPILE, given,
				source);
		return NULL;
	}
	*is_guessed = !recipe;
	return recipe ?: guess(codelet, file, producer, error);
}
