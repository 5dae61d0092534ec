#include "target/plan/hooks.h"

static void hook_clear(gpointer hook)
{
	g_clear_pointer(&((KerfHook *)hook)->marks, g_array_unref);
}

KerfHooks *kerf_hooks_new(void)
{
	KerfHooks *hooks = g_new0(KerfHooks, 1);

	hooks->all = g_array_new(FALSE, FALSE, sizeof(KerfHook));
	g_array_set_clear_func(hooks->all, hook_clear);
	hooks->by_function = g_hash_table_new(NULL, NULL);
	hooks->by_probe = kerf_probe_table_new();
	hooks->timed_modules = g_hash_table_new(NULL, NULL);
	return hooks;
}

void kerf_hooks_free(KerfHooks *hooks)
{
	if (!hooks)
		return;
	g_array_unref(hooks->all);
	g_hash_table_unref(hooks->by_function);
	g_hash_table_unref(hooks->by_probe);
	g_hash_table_unref(hooks->timed_modules);
	g_free(hooks);
}

uint32_t kerf_hooks_intern(KerfHooks *hooks, KerfHook hook, const GPtrArray *scores)
{
	GHashTable *numbers = hook.probe ? hooks->by_probe : hooks->by_function;
	gpointer key = hook.probe ? (gpointer)hook.probe : (gpointer)hook.function;
	uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key));

	if (known)
		return known - 1;
	for (guint i = 0; i < scores->len; i++) {
		const KerfSiteScore *score = scores->pdata[i];

		hook.was_named_exactly |= !kerf_site_is_glob(score->site);
		if (score->mark.option && !hook.marks)
			hook.marks = g_array_new(FALSE, FALSE, sizeof(KerfStoredMark));
		if (score->mark.option)
			g_array_append_val(hook.marks, score->mark);
	}
	if (hook.marks || hook.probe)
		g_hash_table_add(hooks->timed_modules, hook.module);
	hooks->has_transactions |=
		hook.marks || (hook.probe && kerf_probe_is_for_transactions(hook.probe->kind));
	g_array_append_val(hooks->all, hook);
	g_hash_table_insert(numbers, key, GUINT_TO_POINTER(hooks->all->len));
	return hooks->all->len - 1;
}
