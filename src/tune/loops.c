#include "tune/loops.h"

#include <string.h>

#include "tune/ir.h"

#define DEFINITION                                                                                 \
	"^define internal "                                                                        \
	"([^@\\n]*)@(\"[^\"]*\"|[^(\\n]+)(\\(.*?\\))((?: (?:#|personality |!dbg ).*)? "            \
	")\\{\\n((?:.*\\n)*?)\\}$"

#define EXIT_TYPE                                                                                  \
	"!DISubroutineType(types: !{!DIBasicType(name: \"exit\", size: 8, encoding: "              \
	"DW_ATE_unsigned)})"

typedef struct {
	GHashTable *nodes;          /* the text of each piece of metadata, by its number */
	const char *before, *after; /* the IR, around the outlining */
	char *file;
	GHashTable *new_names; /* by the old */
	GHashTable *taken;
	GHashTable *branching; /* the debug nodes of the loops that return which exit they took */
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

/* A loop inherits that from its function, and then it cannot be one of its own. */
static bool is_always_inlined(const Naming *naming, const char *head)
{
	g_autofree char *label = g_strdup_printf("\nattributes%.*s = {",
						 (int)strspn(head + 1, "#0123456789") + 1, head);
	const char *group = strstr(naming->after, label);

	return group && g_strstr_len(group, (gssize)strcspn(group + 1, "\n"), " alwaysinline ");
}

static gboolean name_loop(const GMatchInfo *match, GString *out, gpointer data)
{
	Naming *naming = data;
	g_auto(GStrv) parts = g_match_info_fetch_all(match);
	g_autofree char *called = g_strdup_printf("@%s(", parts[2]), *stem = NULL;
	unsigned long line =
		strstr(naming->before, called) ? 0 : find_line(naming, parts[4], parts[5]);
	char *name;

	if (!line || is_always_inlined(naming, parts[4])) {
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
	if (!g_str_has_prefix(parts[1], "void "))
		g_hash_table_add(naming->branching, (gpointer)follow(naming, parts[4], "!dbg !"));
	g_string_append_printf(out, "define hidden %s%s@%s%s noinline%s{\n%s}",
			       g_str_equal(parts[1], "i1 ") ? "zeroext " : "", parts[1], parts[2],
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

/* opt says that they all return nothing, and Kerf verifies and passes on what the type says. */
static gboolean give_result(const GMatchInfo *match, GString *out, gpointer data)
{
	g_auto(GStrv) parts = g_match_info_fetch_all(match);
	const Naming *naming = data;
	bool returns = g_hash_table_contains(naming->branching, follow(naming, parts[1], "!"));

	g_string_append(out, parts[1]);
	g_string_append(out, returns ? EXIT_TYPE : parts[2]);
	return FALSE;
}

char *kerf_loops_name(const char *ir, const char *before)
{
	g_autoptr(GHashTable) nodes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GHashTable) new_names =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) branching = g_hash_table_new(NULL, NULL);
	g_autoptr(GRegex) types = compile("^(!\\d+ = distinct !DISubprogram\\(.*? type: )(!\\d+)");
	g_autoptr(GRegex) definitions = compile(DEFINITION);
	g_autoptr(GRegex) uses = compile("(@|[nN]ame: \")([\\w.$]+)");
	g_autofree char *file = get_file_name(ir, "source_filename = \""), *defined = NULL,
			*typed = NULL;
	Naming naming = { nodes, before, ir, file, new_names, taken, branching };

	index_nodes(ir, nodes);
	defined = g_regex_replace_eval(definitions, ir, -1, 0, 0, name_loop, &naming, NULL);
	typed = g_regex_replace_eval(types, defined ?: ir, -1, 0, 0, give_result, &naming, NULL);
	return g_regex_replace_eval(uses, typed ?: ir, -1, 0, 0, rename_use, &naming, NULL);
}
