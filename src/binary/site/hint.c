/* Why a site matched nothing, and what the user may have meant. */
#include <inttypes.h>

#include "binary/dwarf/origin.h"
#include "binary/dwarf/scopes.h"
#include "binary/elf/symbols.h"
#include "binary/names/demangle.h"
#include "binary/site/private.h"

#define MAX_LISTED 3
#define MAX_WORD 128

/* Takes the array, of distinct strings. */
static char *join_some(GPtrArray *taken)
{
	g_autoptr(GPtrArray) names = taken;
	GString *list = g_string_new(NULL);

	for (size_t i = 0; i < MIN(names->len, MAX_LISTED); i++)
		g_string_append_printf(list, "%s%s", i ? ", " : "", (char *)names->pdata[i]);
	if (names->len > MAX_LISTED)
		g_string_append_printf(list, " and %u more", names->len - MAX_LISTED);
	return g_string_free(list, !names->len);
}

static void add_distinct(GPtrArray *names, const char *name)
{
	if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
		g_ptr_array_add(names, (char *)name);
}

static char *explain_module(const KerfSite *site, KerfBinary *const *binaries, size_t count)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (size_t i = 0; i < count; i++)
		g_string_append_printf(names, "%s%s", i ? ", " : "", binaries[i]->info.name);
	return g_strdup_printf("no module is called %s; there %s %s",
			       site->module ?: site->address_module, count == 1 ? "is" : "are",
			       names->str);
}

static char *explain_address(const KerfSite *site, KerfBinary *binary)
{
	const KerfFunction *function = kerf_binary_find_function(binary, site->address);

	if (!function)
		return g_strdup_printf("no function of %s holds the address 0x%" PRIx64,
				       binary->info.name, site->address);
	return g_strdup(function->flags & KERF_FUNCTION_PLT
				? "that is a linker's stub; name the function that it leads to"
				: "that is a fragment of another function, and is never called");
}

static char *explain_missing(KerfBinary *binary, const char *what, const char *fix)
{
	if (binary->mismatched_debug_path)
		return g_strdup_printf("%s has no %s, and %s is from another build",
				       binary->info.name, what, binary->mismatched_debug_path);
	return g_strdup_printf("%s has no %s; %s, or point --debug-dir at its debug file",
			       binary->info.name, what, fix);
}

static char *explain_line(const KerfSite *site, const GPtrArray *binaries)
{
	g_autoptr(GPtrArray) functions = g_ptr_array_new();

	for (size_t i = 0; i < binaries->len; i++) {
		if (kerf_site_match_line(site, binaries->pdata[i], functions))
			return g_strdup_printf("line %u of %s is in no function that has code",
					       site->line, site->file);
	}
	if (!kerf_source_is_available(binaries->pdata[0]))
		return explain_missing(binaries->pdata[0], "line information", "build it with -g");
	return g_strdup_printf("no code was compiled from a file called %s", site->file);
}

static void add_callers(const KerfSite *site, KerfBinary *binary, KerfUnit *unit,
			GHashTable *callers)
{
	GHashTableIter iterator;
	KerfCopies *copies;

	g_hash_table_iter_init(&iterator, kerf_scopes_get_copies(binary, unit));
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&copies)) {
		bool is_fortran = kerf_die_get_language(&copies->origin) == KERF_LANGUAGE_FORTRAN;
		const KerfPattern *pattern = is_fortran ? site->lowered : site->pattern;
		const char *symbol = kerf_origin_get_linkage_name(&copies->origin);

		if (!copies->inlined->len ||
		    (symbol && !strstr(symbol, pattern->needle) && kerf_symbol_is_mangled(symbol)))
			continue;

		const char *name = kerf_origin_get_name(binary, unit, &copies->origin);

		if (!kerf_pattern_matches(pattern, name, false) &&
		    !kerf_site_matches_name(site, name, NULL))
			continue;
		for (size_t i = 0; i < copies->inlined->len; i++) {
			const KerfFunction *caller = kerf_binary_find_function(
				binary, g_array_index(copies->inlined, uint64_t, i));

			if (caller)
				g_hash_table_add(callers, (char *)kerf_binary_get_function_name(
								  binary, caller));
		}
	}
}

static char *explain_inlined(const KerfSite *site, KerfBinary *binary)
{
	g_autoptr(GPtrArray) units = kerf_unit_list(binary);
	g_autoptr(GHashTable) callers = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < units->len; i++)
		add_callers(site, binary, units->pdata[i], callers);

	g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(callers), (GCompareFunc)strcmp);
	GPtrArray *names = g_ptr_array_new();

	for (GList *link = sorted; link; link = link->next)
		g_ptr_array_add(names, link->data);

	g_autofree char *list = join_some(names);

	return list ? g_strdup_printf("%s exists only inlined, in %s; name a caller, or mark it "
				      "noinline",
				      site->pattern->text, list)
		    : NULL;
}

/* Edits between two words, ignoring case. Swapping two neighbours is one edit. */
static unsigned count_edits(const char *a, size_t a_length, const char *b, size_t b_length)
{
	unsigned rows[3][MAX_WORD + 1];

	for (size_t i = 0; i <= a_length; i++) {
		unsigned *row = rows[i % 3], *above = rows[(i + 2) % 3], *older = rows[(i + 1) % 3];

		for (size_t j = 0; j <= b_length; j++) {
			if (!i || !j) {
				row[j] = i + j;
				continue;
			}

			bool differs = g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]);

			row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + differs);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				row[j] = MIN(row[j], older[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

/* How far @word is from @wanted, or UINT_MAX if they are not alike. */
static unsigned measure_distance(const char *wanted, const char *word)
{
	size_t wanted_length = strlen(wanted), length = strlen(word);
	size_t limit = MIN(wanted_length / 3, 3);

	if (MAX(length, wanted_length) <= MAX_WORD &&
	    MAX(length, wanted_length) - MIN(length, wanted_length) <= limit) {
		unsigned edits = count_edits(wanted, wanted_length, word, length);

		if (edits <= limit)
			return edits;
	}
	return wanted_length >= 4 && strstr(word, wanted) ? limit + length - wanted_length
							  : UINT_MAX;
}

typedef struct {
	uint64_t distance; /* first, to sort by */
	const char *name;
} Candidate;

static void add_candidates(KerfBinary *binary, const char *wanted, GArray *candidates)
{
	size_t count;
	const KerfFunction *functions = kerf_binary_get_functions(binary, &count);

	for (size_t i = 0; i < count; i++) {
		if (!functions[i].symbol ||
		    (functions[i].flags & (KERF_FUNCTION_COLD | KERF_FUNCTION_PLT)))
			continue;

		const char *name = kerf_binary_get_function_name(binary, &functions[i]);
		g_autofree char *word = kerf_name_get_last_word(name);
		Candidate candidate = { measure_distance(wanted, word), name };

		if (candidate.distance != UINT_MAX)
			g_array_append_val(candidates, candidate);
	}
}

static char *list_near_names(const KerfSite *site, const GPtrArray *binaries)
{
	g_autofree char *wanted = kerf_name_get_last_word(site->pattern->normal);
	g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
	GPtrArray *names = g_ptr_array_new();

	for (size_t i = 0; *wanted && i < binaries->len; i++)
		add_candidates(binaries->pdata[i], wanted, candidates);
	g_array_sort(candidates, kerf_compare_by_address);
	for (size_t i = 0; i < candidates->len && names->len < MAX_LISTED; i++)
		add_distinct(names, g_array_index(candidates, Candidate, i).name);
	return join_some(names);
}

static char *explain_name(const KerfSite *site, const GPtrArray *binaries)
{
	KerfBinary *first = binaries->pdata[0];

	if (g_str_has_suffix(site->pattern->text, "@plt"))
		return g_strdup("that is a linker's stub; leave out @plt to name the function");

	/* Reading all of the system's debug files would take longer than the hint is worth. */
	for (size_t i = 0; i < binaries->len; i++) {
		KerfBinary *binary = binaries->pdata[i];
		bool is_cheap = kerf_binary_has_symbols(binary) && !binary->debug_elf;
		char *hint = i == 0 || is_cheap ? explain_inlined(site, binary) : NULL;

		if (hint)
			return hint;
	}

	g_autofree char *near = list_near_names(site, binaries);
	g_autofree char *missing = kerf_binary_has_symbols(first)
					   ? NULL
					   : explain_missing(first, "symbols", "do not strip it");

	if (!near)
		return g_steal_pointer(&missing);
	return g_strdup_printf("did you mean %s?%s%s", near, missing ? " Also, " : "",
			       missing ?: "");
}

static char *explain_probe(const GPtrArray *binaries)
{
	GPtrArray *names = g_ptr_array_new();
	g_autofree char *some = NULL;

	for (size_t i = 0; i < binaries->len; i++) {
		size_t count;
		const KerfProbe *probes = kerf_binary_get_probes(binaries->pdata[i], &count);

		for (size_t j = 0; j < count; j++)
			if (probes[j].kind != KERF_PROBE_SCOPE_END)
				add_distinct(names, probes[j].name);
	}
	some = join_some(names);
	return some ? g_strconcat("the probes are ", some, NULL)
		    : g_strdup("it has no probes; add some from <kerf/probe.h>, and build without "
			       "KERF_DISABLE");
}

char *kerf_site_explain_miss(const KerfSite *site, KerfBinary *const *binaries, size_t count)
{
	g_autoptr(GPtrArray) covered = g_ptr_array_new();

	for (size_t i = 0; i < count; i++) {
		if (kerf_site_covers_module(site, binaries[i], NULL))
			g_ptr_array_add(covered, binaries[i]);
	}
	if (!covered->len)
		return count ? explain_module(site, binaries, count) : NULL;
	if (site->probe)
		return explain_probe(covered);
	if (site->address_module)
		return explain_address(site, covered->pdata[0]);
	return site->file ? explain_line(site, covered) : explain_name(site, covered);
}
