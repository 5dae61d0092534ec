#include "analysis/heap/frames.h"

/* These allocate only on their callers' behalf, as do the standard containers. */
static const char *const known_wrappers[] = { "operator new*",
					      "malloc", /* these three are inlined in the loader */
					      "calloc",
					      "realloc",
					      "__cxa_allocate_exception",
					      "strdup",
					      "__strdup",
					      "__GI___strdup",
					      "strndup",
					      "__strndup",
					      "__GI___strndup",
					      "wcsdup",
					      "__wcsdup",
					      "std::*",
					      "__gnu_cxx::*",
					      "__rust_*alloc*",
					      "__rdl_*",
					      "__rg_*",
					      "__rustc::*",
					      "alloc::*",
					      "<alloc::*",
					      "core::*",
					      "<core::*",
					      "<std::*",
					      "hashbrown::*",
					      "<hashbrown::*",
					      "<T as *",
					      "_gfortrani_x*alloc*",
					      NULL };

#define RUST_LIBRARY "/rustc/"
/* By module, as its allocating functions have no symbols. */
#define FORTRAN_LIBRARY "libgfortran.so"

typedef enum {
	JUDGED = 1,
	WRAPS = 2,
	EXCLUDES = 4,
} Verdict;

typedef struct {
	KerfSite *site; /* NULL for a file */
	char *text;
	Verdict verdict;
	bool is_used;
} Rule;

struct KerfFrameRules {
	KerfCatalog *catalog;
	GArray *rules;
	GByteArray *by_function; /* Verdict */
	GHashTable *by_file;     /* likewise */
};

static void rule_clear(gpointer data)
{
	Rule *rule = data;

	kerf_site_free(rule->site);
	g_free(rule->text);
}

static bool add_site(KerfFrameRules *rules, const char *text, Verdict verdict, bool is_used,
		     GError **error)
{
	Rule rule = { kerf_site_parse(text, error), NULL, verdict, is_used };

	if (!rule.site)
		return false;
	rule.text = g_strdup(text);
	g_array_append_val(rules->rules, rule);
	g_byte_array_set_size(rules->by_function, 0);
	return true;
}

KerfFrameRules *kerf_frame_rules_new(KerfCatalog *catalog, const KerfHeapOptions *options,
				     GError **error)
{
	KerfFrameRules *rules = g_new(KerfFrameRules, 1);
	bool is_fine = true;

	*rules = (KerfFrameRules){ catalog, g_array_new(FALSE, FALSE, sizeof(Rule)),
				   g_byte_array_new(), g_hash_table_new(NULL, NULL) };
	g_array_set_clear_func(rules->rules, rule_clear);
	for (const char **text = options->wrappers; is_fine && text && *text; text++)
		is_fine = add_site(rules, *text, WRAPS, false, error);
	for (const char **text = options->excluded; is_fine && text && *text; text++)
		is_fine = add_site(rules, *text, EXCLUDES, false, error);
	for (const char **glob = options->excluded_files; glob && *glob; glob++)
		g_array_append_vals(rules->rules, &(Rule){ .text = g_strdup(*glob) }, 1);
	if (!is_fine)
		g_clear_pointer(&rules, kerf_frame_rules_free);
	return rules;
}

void kerf_frame_rules_free(KerfFrameRules *rules)
{
	if (!rules)
		return;
	g_array_unref(rules->rules);
	g_byte_array_unref(rules->by_function);
	g_hash_table_unref(rules->by_file);
	g_free(rules);
}

bool kerf_frame_rules_add_wrappers(KerfFrameRules *rules, const GPtrArray *texts, GError **error)
{
	for (guint i = 0; i < texts->len; i++)
		if (!add_site(rules, texts->pdata[i], WRAPS, true, error))
			return false;
	return true;
}

static Verdict judge_function(KerfFrameRules *rules, uint32_t number)
{
	const KerfCatalogEntry *entry = kerf_catalog_get(rules->catalog, number);
	Verdict verdict = JUDGED;

	while (rules->by_function->len <= number)
		g_byte_array_append(rules->by_function, &(guint8){ 0 }, 1);
	if (rules->by_function->data[number])
		return rules->by_function->data[number];
	if ((entry->file && g_str_has_prefix(entry->file, RUST_LIBRARY)) ||
	    (entry->module && g_str_has_prefix(entry->module, FORTRAN_LIBRARY)))
		verdict |= WRAPS;
	for (const char *const *glob = known_wrappers; *glob; glob++)
		verdict |= g_pattern_match_simple(*glob, entry->name) ? WRAPS : 0;
	for (guint i = 0; i < rules->rules->len; i++) {
		Rule *rule = &g_array_index(rules->rules, Rule, i);

		if (rule->site && kerf_site_matches_name(rule->site, entry->name, entry->module)) {
			verdict |= rule->verdict;
			rule->is_used = true;
		}
	}
	return rules->by_function->data[number] = verdict;
}

static Verdict judge_file(KerfFrameRules *rules, const char *file)
{
	Verdict verdict = GPOINTER_TO_UINT(g_hash_table_lookup(rules->by_file, file));

	if (verdict || !file)
		return verdict;
	for (guint i = 0; i < rules->rules->len; i++) {
		Rule *rule = &g_array_index(rules->rules, Rule, i);
		g_autofree char *at_end = g_strconcat("*/", rule->text, NULL);

		if (!rule->site && (g_pattern_match_simple(rule->text, file) ||
				    g_pattern_match_simple(at_end, file))) {
			verdict |= EXCLUDES;
			rule->is_used = true;
		}
	}
	g_hash_table_insert(rules->by_file, (gpointer)file, GUINT_TO_POINTER(verdict | JUDGED));
	return verdict;
}

static Verdict judge_line(KerfFrameRules *rules, const KerfHeapFrame *frame)
{
	Verdict verdict = 0;

	for (guint i = 0; i < rules->rules->len; i++) {
		Rule *rule = &g_array_index(rules->rules, Rule, i);

		if (rule->site && kerf_site_matches_line(rule->site, frame->file, frame->line)) {
			verdict |= rule->verdict;
			rule->is_used = true;
		}
	}
	return verdict;
}

bool kerf_frame_rules_apply(KerfFrameRules *rules, const KerfSymbols *symbols,
			    const uint32_t *numbers, uint32_t stack, GArray *frames)
{
	const KerfStoredStack *stacks = (const KerfStoredStack *)symbols->stacks->data;
	bool is_excluded = false, is_in_focus = false;
	guint wrappers = 0;

	g_array_set_size(frames, 0);
	for (; stack; stack = stacks[stack].caller) {
		uint32_t count;
		const KerfStoredFrame *stored =
			kerf_symbols_get_frames(symbols, stacks[stack].location, &count);

		for (; count--; stored++) {
			KerfHeapFrame frame = { numbers[stored->function], stored->line,
						kerf_catalog_intern(rules->catalog, stored->file) };
			Verdict verdict = judge_function(rules, frame.function) |
					  judge_file(rules, frame.file) | judge_line(rules, &frame);

			is_excluded |= verdict & EXCLUDES;
			is_in_focus |=
				kerf_catalog_get(rules->catalog, frame.function)->is_in_focus;
			wrappers += verdict & WRAPS && wrappers == frames->len;
			g_array_append_val(frames, frame);
		}
	}
	/* A stack of nothing else keeps its innermost frame for a site. */
	if (wrappers < frames->len &&
	    !g_str_equal(kerf_catalog_get(rules->catalog,
					  g_array_index(frames, KerfHeapFrame, wrappers).function)
				 ->name,
			 KERF_FRAME_CUT))
		g_array_remove_range(frames, 0, wrappers);
	return frames->len && is_in_focus && !is_excluded;
}

const char *kerf_frame_rules_find_unused(const KerfFrameRules *rules)
{
	for (guint i = 0; i < rules->rules->len; i++)
		if (!g_array_index(rules->rules, Rule, i).is_used)
			return g_array_index(rules->rules, Rule, i).text;
	return NULL;
}
