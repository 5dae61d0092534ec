#include "history/jobs/workloads.h"

#include "base/error.h"
#include "base/text.h"
#include "profile/output.h"

#define MAX_STRING_BYTES 32768
#define MAX_FILE_BYTES (UINT64_C(4) << 30)
#define INTEGER_BYTES 11
#define USUAL_LINE 80
#define MEAN_WORD 6
#define GENERATOR "command "
#define FORMS "write one of: integers COUNT, string LENGTH, text LINES [LENGTH], command CMD"

typedef struct {
	enum {
		INTEGERS,
		STRING,
		TEXT
	} kind;
	guint64 count, length;
} Recipe;

static bool parse(const char *text, Recipe *recipe, GError **error)
{
	g_auto(GStrv) words = g_regex_split_simple("\\s+", text, 0, 0);
	guint count = g_strv_length(words);

	*recipe = (Recipe){ INTEGERS, 0, INTEGER_BYTES };
	if (count && g_ascii_strcasecmp(words[0], "string") == 0)
		*recipe = (Recipe){ STRING, 0, 0 };
	else if (count && g_ascii_strcasecmp(words[0], "text") == 0)
		*recipe = (Recipe){ TEXT, 0, USUAL_LINE };
	else if (count && g_ascii_strcasecmp(words[0], "integers") != 0)
		count = 0;
	if (count < 2 || count > 2u + (recipe->kind == TEXT) ||
	    !g_ascii_string_to_unsigned(words[1], 10, 0, G_MAXINT32, &recipe->count, NULL) ||
	    (words[2] &&
	     !g_ascii_string_to_unsigned(words[2], 10, 0, G_MAXINT32, &recipe->length, NULL)))
		return kerf_fail(error, "\"%s\" is not a workload" KERF_FIX FORMS, text);
	if (recipe->count * (recipe->length + 1) >
	    (recipe->kind == STRING ? MAX_STRING_BYTES : MAX_FILE_BYTES))
		return kerf_fail(error,
				 "\"%s\" is too large" KERF_FIX
				 "keep a string to 32 KiB, and a file to 4 GiB",
				 text);
	return true;
}

bool kerf_workload_check(const char *recipe, KerfParameters parameters, GError **error)
{
	g_autofree char *text = kerf_parameters_fill(parameters, recipe);

	return g_str_has_prefix(text, GENERATOR) || parse(text, &(Recipe){ 0 }, error);
}

static char draw_letter(GRand *random)
{
	return (char)g_rand_int_range(random, 'a', 'z' + 1);
}

static bool write_file(const Recipe *recipe, GRand *random, const char *path, GError **error)
{
	g_autoptr(KerfOutput) output = kerf_output_open(path, error);
	FILE *out = output ? kerf_output_get_stream(output) : NULL;

	for (guint64 line = 0; out && line < recipe->count; line++) {
		if (recipe->kind == INTEGERS)
			fprintf(out, "%d", g_rand_int_range(random, 0, G_MAXINT32));
		for (guint64 i = 0; recipe->kind == TEXT && i < recipe->length; i++)
			putc_unlocked(i && i + 1 < recipe->length &&
						      !g_rand_int_range(random, 0, MEAN_WORD)
					      ? ' '
					      : draw_letter(random),
				      out);
		putc_unlocked('\n', out);
	}
	return out && kerf_output_commit(output, error);
}

char *kerf_workload_make(const char *template, KerfParameters parameters, const char *path,
			 KerfLauncher *launcher, const char *directory, GError **error)
{
	g_autofree char *text = kerf_parameters_fill(parameters, template),
			*quoted = kerf_text_quote(path);
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	Recipe recipe;
	char *string;

	if (g_str_has_prefix(text, GENERATOR)) {
		g_autofree char *command =
			g_strdup_printf("(%s) > %s", text + strlen(GENERATOR), quoted);

		return kerf_launcher_do(launcher, command, directory, error)
			       ? g_steal_pointer(&quoted)
			       : NULL;
	}
	if (!parse(text, &recipe, error))
		return NULL;
	if (recipe.kind != STRING)
		return write_file(&recipe, random, path, error) ? g_steal_pointer(&quoted) : NULL;
	string = g_malloc0(recipe.count + 1);
	for (guint64 i = 0; i < recipe.count; i++)
		string[i] = draw_letter(random);
	return string;
}
