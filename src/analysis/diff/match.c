/*
 * Only rows with equal keys, namesakes, are set against each other. Each pass over them asks for
 * less of their places to agree, and pairs those for which that leaves no choice.
 */
#include "analysis/diff/match.h"

#include <stdbool.h>

#define WHOLE_PATH G_MAXUINT

enum {
	OLD,
	NEW,
	SIDES
};

typedef struct {
	KerfIdentity *identity;
	size_t index;
	int side;
	const char *module, *file; /* as much of them as has to agree in this pass */
} Entry;

typedef struct {
	/* What occurs on each side. */
	GHashTable *modules[SIDES], *paths[SIDES], *file_names[SIDES];
	KerfDoubts *doubts;
} Matcher;

/* The last @depth components of @path. */
static const char *get_tail(const char *path, unsigned depth)
{
	const char *start = path + strlen(path);

	while (depth && start > path && (start[-1] != '/' || --depth))
		start--;
	return start;
}

static int compare_places(const Entry *a, const Entry *b)
{
	return strcmp(a->module, b->module) ?: strcmp(a->file, b->file);
}

static int compare_entries(const void *first, const void *second)
{
	const Entry *a = first, *b = second;
	double x = a->identity->line, y = b->identity->line;
	int order = compare_places(a, b);

	if (order || a->side != b->side)
		return order ?: a->side - b->side;
	return x != y ? (x > y) - (x < y) : (a->index > b->index) - (a->index < b->index);
}

static bool share_place(const Entry *entries, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (!g_str_equal(entries[i].identity->module, entries->identity->module) ||
		    !g_str_equal(entries[i].identity->file, entries->identity->file))
			return false;
	return true;
}

/* A place that the other side has too has not been renamed: it is another place. */
static bool may_become(GHashTable *const places[SIDES], const char *old, const char *new)
{
	return g_str_equal(old, new) || (!g_hash_table_contains(places[NEW], old) &&
					 !g_hash_table_contains(places[OLD], new));
}

static bool is_renamed(const KerfIdentity *old, const KerfIdentity *new)
{
	return *old->file && *new->file &&
	       !g_str_equal(get_tail(old->file, 1), get_tail(new->file, 1));
}

/* As in folded stacks, which have only names. */
static bool names_no_module(const Matcher *matcher, int side)
{
	return g_hash_table_size(matcher->modules[side]) == 1 &&
	       g_hash_table_contains(matcher->modules[side], "");
}

static bool may_have_moved(const Matcher *matcher, const KerfIdentity *old, const KerfIdentity *new)
{
	if (!*old->file || !*new->file)
		return names_no_module(matcher, OLD) || names_no_module(matcher, NEW) ||
		       may_become(matcher->modules, old->module, new->module);
	if (is_renamed(old, new))
		return may_become(matcher->file_names, get_tail(old->file, 1),
				  get_tail(new->file, 1));
	return may_become(matcher->paths, old->file, new->file);
}

/* Both sides are in the order of their lines. */
static void pair(const Matcher *matcher, const Entry *old, size_t n_old, const Entry *new,
		 size_t n_new)
{
	if (!n_old || !n_new || !share_place(old, n_old) || !share_place(new, n_new) ||
	    !may_have_moved(matcher, old->identity, new->identity))
		return;
	for (size_t i = 0, k = 0; i < n_old && k < n_new;) {
		KerfIdentity *a = old[i].identity, *b = new[k].identity;

		/* Overloads that move keep their order, unless one was added or removed. */
		if (n_old != n_new && a->line != b->line) {
			*(a->line < b->line ? &i : &k) += 1;
			continue;
		}
		matcher->doubts->renamed += is_renamed(a, b);
		matcher->doubts->repeated +=
			(i + 1 < n_old && old[i + 1].identity->line == a->line) ||
			(k + 1 < n_new && new[k + 1].identity->line == b->line);
		a->partner = new[k++].index;
		b->partner = old[i++].index;
	}
}

/* Moves those that are still single to the front, and returns how many they are. */
static size_t run_pass(const Matcher *matcher, Entry *entries, size_t count, unsigned depth,
		       bool needs_module)
{
	size_t left = 0;

	for (size_t i = 0; i < count; i++) {
		entries[i].module = needs_module ? entries[i].identity->module : "";
		entries[i].file = get_tail(entries[i].identity->file, depth);
	}
	qsort(entries, count, sizeof(*entries), compare_entries);
	for (size_t start = 0, end = 0; start < count; start = end) {
		size_t n_old = 0;

		for (; end < count && !compare_places(&entries[start], &entries[end]); end++)
			n_old += entries[end].side == OLD;
		pair(matcher, entries + start, n_old, entries + start + n_old, end - start - n_old);
	}
	for (size_t i = 0; i < count; i++)
		if (entries[i].identity->partner == KERF_NO_ROW)
			entries[left++] = entries[i];
	return left;
}

static void match_namesakes(const Matcher *matcher, Entry *entries, size_t count)
{
	static const unsigned depths[] = { WHOLE_PATH, 4, 3, 2, 1, 0 };
	size_t left = count;

	for (size_t i = 0; i < G_N_ELEMENTS(depths) && left > 1; i++) {
		/* A name that several files use says nothing without its file. */
		if (!depths[i] && left != count)
			return;
		left = run_pass(matcher, entries, left, depths[i], true);
		left = run_pass(matcher, entries, left, depths[i], false);
	}
}

static void add_side(Matcher *matcher, GHashTable *namesakes, GArray *identities, int side)
{
	matcher->modules[side] = g_hash_table_new(g_str_hash, g_str_equal);
	matcher->paths[side] = g_hash_table_new(g_str_hash, g_str_equal);
	matcher->file_names[side] = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < identities->len; i++) {
		KerfIdentity *identity = &g_array_index(identities, KerfIdentity, i);
		GArray *group = g_hash_table_lookup(namesakes, identity->key);
		Entry entry = { .identity = identity, .index = i, .side = side };

		if (!group) {
			group = g_array_new(FALSE, FALSE, sizeof(Entry));
			g_hash_table_insert(namesakes, (char *)identity->key, group);
		}
		g_array_append_val(group, entry);
		identity->partner = KERF_NO_ROW;
		g_hash_table_add(matcher->modules[side], (char *)identity->module);
		g_hash_table_add(matcher->paths[side], (char *)identity->file);
		g_hash_table_add(matcher->file_names[side], (char *)get_tail(identity->file, 1));
	}
}

void kerf_identities_match(GArray *old, GArray *new, KerfDoubts *doubts)
{
	g_autoptr(GHashTable) namesakes =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
	Matcher matcher = { .doubts = doubts };
	GHashTableIter all;
	GArray *group;

	add_side(&matcher, namesakes, old, OLD);
	add_side(&matcher, namesakes, new, NEW);
	g_hash_table_iter_init(&all, namesakes);
	while (g_hash_table_iter_next(&all, NULL, (gpointer *)&group))
		match_namesakes(&matcher, (Entry *)group->data, group->len);
	for (int side = 0; side < SIDES; side++) {
		g_hash_table_unref(matcher.modules[side]);
		g_hash_table_unref(matcher.paths[side]);
		g_hash_table_unref(matcher.file_names[side]);
	}
}
