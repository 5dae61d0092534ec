#include "causal/rules.h"

#include "binary/names/pattern.h"
#include "target/plan/hookable.h"

static void rule_clear(gpointer data)
{
	KerfRule *rule = data;

	kerf_site_free(rule->site);
	g_hash_table_unref(rule->names);
}

GArray *kerf_rules_new(const char *const *texts, GError **error)
{
	g_autoptr(GArray) rules = g_array_new(FALSE, FALSE, sizeof(KerfRule));

	g_array_set_clear_func(rules, rule_clear);
	for (; texts && *texts; texts++) {
		KerfRule rule = { .site = kerf_site_parse(*texts, error) };

		if (!rule.site)
			return NULL;
		rule.is_line = kerf_site_names_line(rule.site);
		rule.names =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
		g_array_append_val(rules, rule);
	}
	return g_steal_pointer(&rules);
}

/* By name, which a function shares with its clones and its cold fragments. */
static GHashTable *get_names(KerfRule *rule, KerfModule *module)
{
	GHashTable *names = g_hash_table_lookup(rule->names, module);
	g_autoptr(GPtrArray) matches = NULL;

	if (names)
		return names;
	names = g_hash_table_new(g_str_hash, g_str_equal);
	g_hash_table_insert(rule->names, module, names);
	if (!module->binary || module->is_runtime)
		return names;
	matches = kerf_site_match(rule->site, module->binary, module->name);
	for (guint i = 0; i < matches->len; i++) {
		g_autoptr(GPtrArray) bodies =
			kerf_hookable_find_bodies(module->binary, matches->pdata[i]);

		for (guint j = 0; j < bodies->len; j++)
			g_hash_table_add(names, (gpointer)kerf_binary_get_function_name(
							module->binary, bodies->pdata[j]));
	}
	return names;
}

bool kerf_rule_matches_module(KerfRule *rule, KerfModule *module)
{
	bool matches = g_hash_table_size(get_names(rule, module));

	rule->has_matched |= matches;
	return matches;
}

/* A line stands for the function that holds it. */
static bool matches_function(KerfRule *rule, const KerfFrame *frame)
{
	const KerfSite *site = rule->site;
	bool matches;

	if (frame->module != frame->program && frame->program && kerf_site_is_glob(site) &&
	    !kerf_site_names_module(site) && kerf_rule_matches_module(rule, frame->program))
		return false;
	matches = frame->is_inlined ? kerf_site_matches_name(site, frame->source.function,
							     frame->module->name)
				    : g_hash_table_contains(get_names(rule, frame->module),
							    frame->source.function);
	rule->has_matched |= matches;
	return matches;
}

bool kerf_rule_matches(KerfRule *rule, const KerfFrame *frame)
{
	return rule->is_line
		       ? kerf_site_matches_line(rule->site, frame->source.file, frame->source.line)
		       : matches_function(rule, frame);
}

static bool matches_place(KerfRule *rule, const KerfFrame *frame)
{
	const char *text = kerf_site_get_text(rule->site), *file = frame->source.function_file;
	g_autofree char *in_any_folder = strpbrk(text, "./") ? g_strconcat("*/", text, NULL) : NULL;
	bool matches = g_str_equal(text, frame->module->name) ||
		       (file && in_any_folder &&
			(kerf_glob_matches(text, file) || kerf_glob_matches(in_any_folder, file)));

	rule->has_matched |= matches;
	return matches;
}

bool kerf_rules_cover(GArray *rules, const KerfFrame *frame)
{
	bool is_covered = false;

	for (guint i = 0; i < rules->len; i++) {
		KerfRule *rule = &g_array_index(rules, KerfRule, i);

		is_covered |= matches_function(rule, frame) || matches_place(rule, frame);
	}
	return is_covered;
}

bool kerf_rules_cover_line(GArray *rules, const KerfFrame *frame)
{
	bool is_covered = false;

	for (guint i = 0; i < rules->len; i++) {
		KerfRule *rule = &g_array_index(rules, KerfRule, i);

		is_covered |= kerf_rule_matches(rule, frame) || matches_place(rule, frame);
	}
	return is_covered;
}

static bool has_any_prefix(const char *text, const char *const *prefixes)
{
	for (; text && *prefixes; prefixes++)
		if (g_str_has_prefix(text, *prefixes))
			return true;
	return false;
}

bool kerf_is_spinning_library(const char *module)
{
	static const char *const names[] = { "libgomp.so", "libomp.so", "libiomp5.so", NULL };

	return has_any_prefix(module, names);
}

bool kerf_is_spinning_module(const KerfModule *module)
{
	return kerf_is_spinning_library(module->name);
}

static bool is_system_library(const char *module)
{
	static const char *const names[] = {
		"libc.so",       "ld-linux",     "linux-vdso.so",  "libm.so",     "libmvec.so",
		"libpthread.so", "libdl.so",     "librt.so",       "libgcc_s.so", "libstdc++.so",
		"libc++.so",     "libc++abi.so", "libgfortran.so", "libstd-",     NULL,
	};

	return kerf_is_spinning_library(module) || has_any_prefix(module, names);
}

bool kerf_is_system_module(const KerfModule *module)
{
	return module->is_runtime || is_system_library(module->name);
}

bool kerf_is_system_function(const char *name, const char *module, const char *file)
{
	static const char *const names[] = { "std::",       "__gnu_cxx::",  "core::",   "alloc::",
					     "<std::",      "<core::",      "<alloc::", "__rust_",
					     "hashbrown::", "<hashbrown::", NULL };
	static const char *const folders[] = {
		"/usr/include/", "/usr/lib/", "/usr/bin/../", "/rustc/", "/usr/src/rustc",
		"/rust/deps/",   NULL
	};

	return is_system_library(module) || g_str_equal(name, "_start") ||
	       g_str_has_suffix(name, "@plt") || has_any_prefix(name, names) ||
	       has_any_prefix(file, folders);
}

bool kerf_is_system_code(const KerfFrame *frame)
{
	return frame->module->is_runtime ||
	       kerf_is_system_function(frame->source.function, frame->module->name,
				       frame->source.function_file);
}
