/* Sites of the form FILE:LINE. */
#include "binary/dwarf/lines.h"
#include "binary/dwarf/scopes.h"
#include "binary/site/private.h"

typedef struct {
	const KerfSite *site;
	KerfBinary *binary;
	char *path;
	GArray *is_wanted; /* bool, for each file of the unit being read */
	unsigned line;     /* the first at or after the site's that has code */
	GArray *addresses; /* of that line */
	GPtrArray *functions;
} Search;

static bool ends_with_path(const char *path, const char *tail)
{
	size_t length = strlen(path), tail_length = strlen(tail);

	return g_str_has_suffix(path, tail) &&
	       (length == tail_length || (*tail != '/' && path[length - tail_length - 1] == '/'));
}

static bool is_same_file(const char *wanted, const char *path)
{
	/* A build may record relative paths, which are then the end of the user's. */
	return path && (ends_with_path(path, wanted) ||
			(*wanted == '/' && *path && ends_with_path(wanted, path)));
}

/* What the site says of the file's path, which a leading ../ adds nothing to. */
static char *get_path_tail(const KerfSite *site)
{
	g_autofree char *normal = kerf_path_normalise(site->file);
	const char *tail = normal;

	while (g_str_has_prefix(tail, "../"))
		tail += strlen("../");
	return g_strdup(tail);
}

bool kerf_site_names_line(const KerfSite *site)
{
	return site->file;
}

bool kerf_site_matches_line(const KerfSite *site, const char *file, unsigned line)
{
	g_autofree char *wanted = site->file && line == site->line ? get_path_tail(site) : NULL;

	return wanted && is_same_file(wanted, file);
}

static bool select_files(Search *search, KerfUnit *unit)
{
	size_t count = kerf_lines_count_files(search->binary, unit);
	bool found = false;

	g_array_set_size(search->is_wanted, count);
	for (size_t i = 0; i < count; i++) {
		bool wanted =
			is_same_file(search->path, kerf_lines_get_file(search->binary, unit, i));

		g_array_index(search->is_wanted, bool, i) = wanted;
		found |= wanted;
	}
	return found;
}

static void consider_row(const KerfLineRow *row, void *data)
{
	Search *search = data;

	if (row->line < search->site->line || row->line > search->line ||
	    row->file >= search->is_wanted->len ||
	    !g_array_index(search->is_wanted, bool, row->file))
		return;
	if (row->line < search->line)
		g_array_set_size(search->addresses, 0);
	search->line = row->line;
	g_array_append_val(search->addresses, row->start);
}

/* The subprogram of a cold fragment has a range for the function proper, too. */
static const KerfFunction *find_hot_part(KerfBinary *binary, const KerfFunction *fragment)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t next = 0;
	Dwarf_Die die;

	if (!kerf_scopes_find_function(binary, fragment->address, &die))
		return NULL;
	while ((next = dwarf_ranges(&die, next, &base, &start, &end)) > 0) {
		const KerfFunction *function = kerf_binary_find_function(binary, start);

		if (function && !(function->flags & KERF_FUNCTION_COLD))
			return function;
	}
	return NULL;
}

static void add_function(Search *search, size_t index)
{
	const KerfFunction *function = kerf_binary_find_function(
		search->binary, g_array_index(search->addresses, uint64_t, index));

	if (function && (function->flags & KERF_FUNCTION_COLD))
		function = find_hot_part(search->binary, function);
	if (function && !(function->flags & KERF_FUNCTION_PLT))
		g_ptr_array_add(search->functions, (void *)function);
}

/* A line with no code belongs to the function of the next one, if that began by then. */
static void add_if_begun(size_t index, const KerfSourceFrame *frames, size_t count, void *data)
{
	Search *search = data;

	for (size_t i = 0; i < count; i++) {
		if (is_same_file(search->path, frames[i].function_file)) {
			if (frames[i].function_line <= search->site->line)
				add_function(search, index);
			return;
		}
	}
}

static int compare_functions(const void *a, const void *b)
{
	return kerf_compare_by_address(*(void *const *)a, *(void *const *)b);
}

bool kerf_site_match_line(const KerfSite *site, KerfBinary *binary, GPtrArray *functions)
{
	g_autoptr(GPtrArray) units = kerf_unit_list(binary);
	g_autoptr(GPtrArray) found = g_ptr_array_new();
	g_autoptr(GArray) is_wanted = g_array_new(FALSE, FALSE, sizeof(bool));
	g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autofree char *normal = get_path_tail(site);
	Search search = { site, binary, normal, is_wanted, UINT_MAX, addresses, found };
	bool knows_file = false;

	for (size_t i = 0; i < units->len; i++) {
		if (select_files(&search, units->pdata[i])) {
			knows_file = true;
			kerf_lines_visit(binary, units->pdata[i], consider_row, &search);
		}
	}
	if (search.line == site->line) {
		for (size_t i = 0; i < addresses->len; i++)
			add_function(&search, i);
	} else {
		kerf_source_describe(binary, (uint64_t *)addresses->data, addresses->len,
				     add_if_begun, &search);
	}

	g_ptr_array_sort(found, compare_functions);
	for (size_t i = 0; i < found->len; i++) {
		if (i == 0 || found->pdata[i] != found->pdata[i - 1])
			g_ptr_array_add(functions, found->pdata[i]);
	}
	return knows_file;
}
