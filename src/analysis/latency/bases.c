#include "analysis/latency/bases.h"

static GPtrArray *bases_new(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
}

GPtrArray *kerf_bases_parse(const char *text, KerfLabels *labels)
{
	/* C++ names may hold commas, and a bare > but never one between spaces. */
	g_auto(GStrv) names = g_strsplit(text, strstr(text, " > ") ? " > " : ",", -1);
	GArray *base = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	GPtrArray *bases = bases_new();

	for (char **name = names; *name; name++) {
		uint32_t label;

		if (g_str_has_suffix(g_strstrip(*name), "*") &&
		    !g_str_has_suffix(*name, "operator*"))
			(*name)[strlen(*name) - 1] = '\0';
		label = kerf_labels_intern(labels, *name);
		g_array_append_val(base, label);
	}
	g_ptr_array_add(bases, base);
	return bases;
}

static int compare_lengths(const void *a, const void *b)
{
	const KerfRoute *first = *(KerfRoute *const *)a, *second = *(KerfRoute *const *)b;

	if (first->length != second->length)
		return first->length > second->length ? 1 : -1;
	return (first->durations.count > second->durations.count) -
	       (first->durations.count < second->durations.count);
}

static void add_if_minimal(GPtrArray *bases, const KerfRoute *route)
{
	GArray *base;

	for (guint i = 0; i < bases->len; i++)
		if (kerf_route_contains(route, bases->pdata[i], true))
			return;
	base = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	for (uint32_t i = 0; i < route->length; i++) {
		uint32_t label = kerf_point_get_label(route->points[i] & ~KERF_ROUTE_REPEATED);

		g_array_append_val(base, label);
	}
	g_ptr_array_insert(bases, 0, base);
}

GPtrArray *kerf_bases_choose(const KerfDigest *digest)
{
	GPtrArray *bases = bases_new();

	for (guint name = 0; name < digest->families->len; name++) {
		const KerfFamily *family = digest->families->pdata[name];
		g_autofree gpointer *routes = NULL;
		guint count;

		if (!family)
			continue;
		routes = g_hash_table_get_keys_as_array(family->routes, &count);
		qsort(routes, count, sizeof(*routes), compare_lengths);
		for (guint i = 0; i < count; i++)
			if (((const KerfRoute *)routes[i])->length)
				add_if_minimal(bases, routes[i]);
	}
	return bases;
}
