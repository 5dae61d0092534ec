/* The command that compiles a function's source file, and compiling with it into Kerf's own folder.
 */
#pragma once

#include "codelet/codelet.h"

typedef struct {
	GStrv compiler; /* with any launcher before it */
	GStrv flags;    /* less those that name outputs */
	char *source, *directory;
} KerfRecipe;

/* @words are a compiler's command line, run in @directory. */
KerfRecipe *kerf_recipe_new(const char *const *words, const char *directory, GError **error);
KerfRecipe *kerf_recipe_parse(const char *command, const char *directory, GError **error);
void kerf_recipe_free(KerfRecipe *recipe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfRecipe, kerf_recipe_free)

/* From compile_commands.json, in @build_dir or near the source; or else from the debug information.
 */
KerfRecipe *kerf_recipe_find(const KerfCodelet *codelet, const char *build_dir, bool *is_guessed,
			     GError **error);

/* The command as a shell would take it. */
char *kerf_recipe_format(const KerfRecipe *recipe);
/* It changes with the source and all that that includes. */
char *kerf_recipe_fingerprint(const KerfRecipe *recipe);

bool kerf_is_source_file(const char *word);
bool kerf_is_fortran_file(const char *word);
bool kerf_compiler_is_clang(const char *const *compiler);

typedef struct {
	const char *compiler; /* in place of the recipe's; or NULL */
	const char *flags;
	const char *symbol; /* of the function that must be in the object */
	bool is_for_library;
	bool keeps_inline_functions; /* which is slow, for a function that is otherwise inlined away
				      */
	bool keeps_variables;        /* that are never read, or never written */
	bool shrinks_variables;      /* as clang does in a real build, to one byte for a flag */
} KerfCompilation;

/* Returns NULL, or why it failed. It writes only files whose names start with @object. Thread-safe.
 */
char *kerf_recipe_compile(const KerfRecipe *recipe, const KerfCompilation *compilation,
			  const char *object);
