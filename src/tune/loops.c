#include "tune/loops.h"

#include <string.h>

#include "tune/ir.h"

#define DEFINITION                                                                                 \
	"^define internal "                                                                        \
	"([^@\\n]*)@(\"[^\"]*\"|[^(\\n]+)(\\(.*\\))([^()\\n]*)\\{\\n((?:.*\\n)*?)\\}$"

typedef struct {
	GHashTable *nodes; /* the text of each piece of metadata, by its number */
	const char *before;
	char *file;
	GHashTable *new_names; /* by the old */
	GHashTable *taken;
} Naming;

static GRegex *compile(const char *pattern)
{
	return g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
}

static gboolean detour(const GMatchInfo *match G_GNUC_UNUSED, GString *out, gpointer count)
{
	unsigned number = ++*(unsigned *)count;

	g_string_append_printf(out, "  br label %%kerf.%u\nkerf.%u:\n  ret ", number, number);
	return FALSE;
}

char *kerf_loops_prepare(const char *ir, const char *unused G_GNUC_UNUSED)
{
	g_autoptr(GRegex) returns = compile("^  ret ");

	/* Nothing may come between such a call and its return. */
	return strstr(ir, " musttail call ") ? g_strdup(ir)
					     : g_regex_replace_eval(returns, ir, -1, 0, 0, detour,
								    &(unsigned){ 0 }, NULL);
}

static void index_nodes(const char *ir, GHashTable *nodes)
{
	for (const char *line = ir; (line = strstr(line, "\n!"));) {
		line += 2;
		if (g_ascii_isdigit(*line))
			g_hash_table_insert(nodes, GSIZE_TO_POINTER(strtoul(line, NULL, 10)),
					    g_strndup(line, strcspn(line, "\n")));
	}
}

/* The node whose number follows @label in @text; or "". */
static const char *follow(const Naming *naming, const char *text, const char *label)
{
	const char *found = strstr(text, label);

	return (found ? g_hash_table_lookup(
				naming->nodes,
				GSIZE_TO_POINTER(strtoul(found + strlen(label), NULL, 10)))
		      : NULL)
		       ?: "";
}

static char *get_file_name(const char *text, const char *label)
{
	const char *found = strstr(text, label);
	g_autofree char *path =
		found ? g_strndup(found + strlen(label), strcspn(found + strlen(label), "\""))
		      : g_strdup("");

	return g_path_get_basename(path);
}

/* The first line of any loop in @body; 0 if they are in another file. */
static unsigned long find_line(const Naming *naming, const char *head, const char *body)
{
	g_autofree char *file = get_file_name(
		follow(naming, follow(naming, head, "!dbg !"), "file: !"), "filename: \"");
	unsigned long least = 0;

	for (const char *at = body; (at = strstr(at, "!llvm.loop !")); at++) {
		const char *place = follow(naming, follow(naming, at, "!llvm.loop !"), ", !"),
			   *line = strstr(place, "line: ");
		unsigned long number = line ? strtoul(line + strlen("line: "), NULL, 10) : 0;

		if (number && (!least || number < least))
			least = number;
	}
	return g_str_equal(file, naming->file) ? least : 0;
}

static gboolean name_loop(const GMatchInfo *match, GString *out, gpointer data)
{
	Naming *naming = data;
	g_auto(GStrv) parts = g_match_info_fetch_all(match);
	g_autofree char *called = g_strdup_printf("@%s(", parts[2]), *stem = NULL;
	unsigned long line =
		strstr(naming->before, called) ? 0 : find_line(naming, parts[4], parts[5]);
	char *name;

	if (!line) {
		g_string_append(out, parts[0]);
		return FALSE;
	}
	stem = g_strcanon(g_strdup_printf(KERF_LOOP_PREFIX "%s_%lu", naming->file, line),
			  G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, '_');
	name = g_strdup(stem);
	for (unsigned copy = 2; g_hash_table_contains(naming->taken, name); copy++) {
		g_free(name);
		name = g_strdup_printf("%s_%u", stem, copy);
	}
	g_hash_table_add(naming->taken, name);
	g_hash_table_insert(naming->new_names, g_strdup(parts[2]), name);
	g_string_append_printf(out, "define hidden %s@%s%s noinline%s{\n%s}", parts[1], parts[2],
			       parts[3], parts[4], parts[5]);
	return FALSE;
}

static gboolean rename_use(const GMatchInfo *match, GString *out, gpointer data)
{
	g_auto(GStrv) parts = g_match_info_fetch_all(match);

	g_string_append_printf(out, "%s%s", parts[1],
			       (char *)g_hash_table_lookup(((Naming *)data)->new_names, parts[2])
				       ?: parts[2]);
	return FALSE;
}

char *kerf_loops_name(const char *ir, const char *before)
{
	g_autoptr(GHashTable) nodes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GHashTable) new_names =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GRegex) definitions = compile(DEFINITION);
	g_autoptr(GRegex) uses = compile("(@|[nN]ame: \")([\\w.$]+)");
	g_autofree char *file = get_file_name(ir, "source_filename = \""), *defined = NULL;
	Naming naming = { nodes, before, file, new_names, taken };

	index_nodes(ir, nodes);
	defined = g_regex_replace_eval(definitions, ir, -1, 0, 0, name_loop, &naming, NULL);
	return g_regex_replace_eval(uses, defined ?: ir, -1, 0, 0, rename_use, &naming, NULL);
}
