#include "analysis/fit/axes.h"

#include "base/error.h"
#include "base/text.h"
#include "profile/cells.h"

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define MAX_LISTED 40

/* In order of preference. */
static const char *const *const usual_tables = NAMES("sizes", "resources", "runs", "points");
static const char *const *const usual_x = NAMES("size", "structure-unit-size", "x", "n", "cluster");
static const char *const *const usual_y = NAMES("steady_ns", "mean_ns", "wall_ns", "amount", "y",
						"time", "time_ns", "cost", "value", "duration");
static const char *const *const usual_by = NAMES("uid", "name", "function");

/* Numbers that count or label rows, and are neither a size nor a cost. */
static const char *const *const bookkeeping =
	NAMES("exit_status", "calls", "snapshot", "line", "uid_line", "run", "pair", "round", "rep",
	      "repeat", "trial", "index", "id", "seed");

static int count_columns(const KerfAxes *axes)
{
	return (int)kerf_table_get_schema(axes->table)->n_columns;
}

static bool is_among(const char *name, const char *const *names)
{
	while (*names && g_ascii_strcasecmp(*names, name) != 0)
		names++;
	return *names != NULL;
}

static int find_column(const KerfAxes *axes, const char *name)
{
	int found = kerf_table_find_column(axes->table, name);

	for (int i = 0; found < 0 && i < count_columns(axes); i++)
		if (is_among(name, NAMES(kerf_axes_get_column(axes, i)->name)))
			found = i;
	return found;
}

static bool is_taken(const KerfAxes *axes, int column)
{
	for (guint i = 0; i < axes->by->len; i++)
		if (g_array_index(axes->by, int, i) == column)
			return true;
	return column == axes->x || column == axes->y;
}

static int find_usual(const KerfAxes *axes, const char *const *names)
{
	for (; *names; names++) {
		int column = find_column(axes, *names);

		if (column >= 0 && !is_taken(axes, column))
			return column;
	}
	return -1;
}

static char *list_columns(const KerfAxes *axes)
{
	g_autoptr(GString) list = g_string_new(NULL);

	for (int i = 0; i < MIN(count_columns(axes), MAX_LISTED); i++)
		g_string_append_printf(list, "%s%s", i ? ", " : "",
				       kerf_axes_get_column(axes, i)->name);
	g_string_append(list, count_columns(axes) > MAX_LISTED ? " and more" : "");
	return kerf_text_sanitize(list->str);
}

static bool find_named(const KerfAxes *axes, const char *name, int *column, GError **error)
{
	g_autofree char *list = list_columns(axes);

	*column = name ? find_column(axes, name) : -1;
	return !name || *column >= 0 ||
	       kerf_fail(error, "there is no column \"%s\"" KERF_FIX "choose from %s", name, list);
}

static bool is_number(const char *text)
{
	g_autofree char *pointed = g_strdelimit(g_strdup(text), ",", '.');
	char *end;

	g_ascii_strtod(pointed, &end);
	return end != pointed && !*end;
}

static bool check_numbers(const KerfAxes *axes, int column, GError **error)
{
	g_autofree char *name = kerf_text_sanitize(kerf_axes_get_column(axes, column)->name);
	const char *text = NULL;
	g_autofree char *shown = NULL, *safe = NULL;
	size_t place = 0;

	for (size_t row = 0; row < kerf_table_count_rows(axes->table); row++) {
		KerfValue value = kerf_table_get(axes->table, row, column);

		/* The worst offender is plain text, then a number with a doubtful comma. */
		if (value.kind == KERF_VALUE_STRING &&
		    (!text ||
		     (is_number(text) && (!is_number(value.string) ||
					  (!strchr(text, ',') && strchr(value.string, ',')))))) {
			text = value.string;
			place = row;
		}
	}
	if (!text)
		return true;
	safe = kerf_text_sanitize(text);
	shown = kerf_text_shorten(safe, MAX_LISTED);
	return kerf_fail(
		error,
		"the column %s does not hold plain numbers" KERF_CAUSE "row %zu has \"%s\"" KERF_FIX
		"write numbers without units or thousands separators, or choose another column",
		name, place + 1, shown);
}

bool kerf_axes_find_numbers(const KerfAxes *axes, const char *name, int *column, GError **error)
{
	return find_named(axes, name, column, error) && check_numbers(axes, *column, error);
}

/* One stray word must not make a column of numbers lose its turn to another. */
static bool is_mostly_numbers(const KerfAxes *axes, int column)
{
	ssize_t balance = 0;

	for (size_t row = 0; row < kerf_table_count_rows(axes->table); row++) {
		KerfValue value = kerf_table_get(axes->table, row, column);

		if (value.kind == KERF_VALUE_STRING)
			balance += g_ascii_isdigit(*value.string) ? 1 : -1;
		else
			balance += value.kind != KERF_VALUE_NULL && value.kind != KERF_VALUE_BOOL;
	}
	return balance > 0;
}

static size_t count_values(const KerfAxes *axes, int column)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	char buffer[KERF_VALUE_TEXT_SIZE];

	for (size_t row = 0; row < kerf_table_count_rows(axes->table); row++)
		g_hash_table_add(seen, g_strdup(kerf_value_to_text(
					       kerf_table_get(axes->table, row, column), buffer)));
	return g_hash_table_size(seen);
}

static bool is_free(const KerfAxes *axes, int column)
{
	return !is_taken(axes, column) &&
	       !is_among(kerf_axes_get_column(axes, column)->name, bookkeeping);
}

static bool is_measured(const KerfColumn *column)
{
	return column->unit || column->better;
}

static bool is_sweep(const KerfAxes *axes)
{
	return find_column(axes, "wall_ns") >= 0 && find_column(axes, "exit_status") >= 0;
}

/* The numeric columns that are still free, less measurements if @only_parameters. */
static GArray *list_candidates(const KerfAxes *axes, bool only_parameters)
{
	GArray *found = g_array_new(FALSE, FALSE, sizeof(int));

	for (int i = 0; i < count_columns(axes); i++)
		if (is_free(axes, i) && is_mostly_numbers(axes, i) &&
		    !is_among(kerf_axes_get_column(axes, i)->name, usual_by) &&
		    !(only_parameters && is_measured(kerf_axes_get_column(axes, i))))
			g_array_append_val(found, i);
	return found;
}

/* The size in a sweep is the parameter with the most values. */
static int find_swept(const KerfAxes *axes)
{
	g_autoptr(GArray) parameters = list_candidates(axes, true);
	size_t most = 1;
	int swept = -1;

	for (guint i = 0; i < parameters->len; i++) {
		size_t count = count_values(axes, g_array_index(parameters, int, i));

		if (count > most) {
			most = count;
			swept = g_array_index(parameters, int, i);
		}
	}
	return swept;
}

static int find_cost(const KerfAxes *axes)
{
	int cost = find_usual(axes, usual_y);

	for (int i = 0; cost < 0 && i < count_columns(axes); i++)
		if (kerf_axes_get_column(axes, i)->better && !is_taken(axes, i))
			cost = i;
	return cost;
}

static bool choose_numbers(KerfAxes *axes, bool needs_x, GError **error)
{
	g_autofree char *list = list_columns(axes);
	g_autoptr(GArray) left = NULL;
	guint next = 0;

	if (axes->y < 0)
		axes->y = find_cost(axes);
	if (axes->x < 0 && needs_x)
		axes->x = is_sweep(axes) ? find_swept(axes) : find_usual(axes, usual_x);
	left = list_candidates(axes, is_sweep(axes));
	if (!needs_x && left->len == 2 && g_array_index(left, int, 0) == find_usual(axes, usual_x))
		g_array_remove_index(left, 0);
	/* Just as many as are missing leave no doubt: sizes come before costs. */
	if (left->len == (guint)(needs_x && axes->x < 0) + (axes->y < 0)) {
		axes->x = needs_x && axes->x < 0 ? g_array_index(left, int, next++) : axes->x;
		axes->y = axes->y < 0 ? g_array_index(left, int, next) : axes->y;
	}
	if (axes->y < 0 || (needs_x && axes->x < 0))
		return kerf_fail(error,
				 "cannot tell which column is the %s" KERF_CAUSE
				 "the columns are %s" KERF_FIX "name it with %s",
				 axes->y < 0 ? "cost" : "size", list,
				 axes->y >= 0             ? "--x COLUMN"
				 : needs_x && axes->x < 0 ? "--y COLUMN, and the size with --x"
							  : "--y COLUMN");
	return check_numbers(axes, axes->y, error) &&
	       (!needs_x || check_numbers(axes, axes->x, error));
}

static void group_by(KerfAxes *axes, int column)
{
	if (column >= 0 && !is_taken(axes, column))
		g_array_append_val(axes->by, column);
}

static bool repeats(const KerfAxes *axes, int column)
{
	return column >= 0 && 2 * count_values(axes, column) <= kerf_table_count_rows(axes->table);
}

/* As where hyperfine has filled each size in to its command. */
static bool names_sizes(const KerfAxes *axes, int name)
{
	size_t count = kerf_table_count_rows(axes->table);

	for (size_t row = 0; name >= 0 && axes->x >= 0 && row < count; row++) {
		char buffer[KERF_VALUE_TEXT_SIZE];
		KerfValue text = kerf_table_get(axes->table, row, name);

		if (text.kind != KERF_VALUE_STRING ||
		    !strstr(text.string,
			    kerf_value_to_text(kerf_table_get(axes->table, row, axes->x), buffer)))
			return false;
	}
	return name >= 0 && axes->x >= 0 && count_values(axes, name) == count_values(axes, axes->x);
}

static void choose_groups(KerfAxes *axes)
{
	bool is_perun = find_column(axes, "uid") >= 0;
	int name = find_usual(axes, usual_by);

	/* Names that are all different label rows, and make no groups. */
	if (is_sweep(axes) ? !names_sizes(axes, name)
			   : is_perun || (name >= 0 && count_values(axes, name) <
							       kerf_table_count_rows(axes->table)))
		group_by(axes, name);
	for (int i = 0; i < count_columns(axes); i++) {
		const KerfColumn *column = kerf_axes_get_column(axes, i);
		bool parts_rows;

		if (is_perun)
			parts_rows =
				axes->x < 0 && is_among(column->name, NAMES("type", "subtype"));
		else if (is_sweep(axes))
			parts_rows = i != name && is_free(axes, i) && !is_measured(column);
		else
			parts_rows = name < 0 && column->type == KERF_STRING && repeats(axes, i);
		if (parts_rows && count_values(axes, i) > 1)
			group_by(axes, i);
	}
}

static bool find_groups(KerfAxes *axes, const char *by, GError **error)
{
	g_auto(GStrv) names = g_strsplit(by ?: "", ",", 0);

	for (char **name = names; *name; name++) {
		int column;

		if (!find_named(axes, g_strstrip(*name), &column, error))
			return false;
		g_array_append_val(axes->by, column);
	}
	return true;
}

static const KerfTable *find_usual_table(const KerfProfile *profile)
{
	for (const char *const *name = usual_tables; *name; name++)
		if (kerf_cells_count_rows(kerf_profile_get_table(profile, *name)))
			return kerf_profile_get_table(profile, *name);
	return profile->tables->len == 1 ? profile->tables->pdata[0] : NULL;
}

static bool choose_table(const KerfProfile *profile, const char *from, KerfAxes *axes,
			 GError **error)
{
	g_autoptr(GString) list = g_string_new(NULL);
	g_autofree char *safe = NULL;

	axes->table = from ? kerf_profile_get_table(profile, from) : find_usual_table(profile);
	if (kerf_cells_count_rows(axes->table))
		return true;
	for (guint i = 0; i < profile->tables->len; i++)
		if (kerf_table_count_rows(profile->tables->pdata[i]))
			g_string_append_printf(
				list, "%s%s", list->len ? ", " : "",
				kerf_table_get_schema(profile->tables->pdata[i])->name);
	safe = kerf_text_sanitize(list->str);
	if (!list->len)
		return kerf_fail(error, "it has no rows" KERF_FIX "check how it was made");
	if (from)
		return kerf_fail(error,
				 "it has no rows in a table \"%s\"" KERF_FIX "choose from %s", from,
				 safe);
	return kerf_fail(error,
			 "it has no sizes" KERF_FIX
			 "record the argument that is the size: kerf record --trace 'SITE@arg2' -- "
			 "PROGRAM" KERF_OR "name one of its tables with --from: %s",
			 safe);
}

KerfAxes *kerf_axes_choose(const KerfProfile *profile, const KerfAxisNames *names, bool needs_x,
			   GError **error)
{
	g_autoptr(KerfAxes) axes = g_new0(KerfAxes, 1);

	axes->by = g_array_new(FALSE, FALSE, sizeof(int));
	if (!choose_table(profile, names->from, axes, error) ||
	    !find_named(axes, names->x, &axes->x, error) ||
	    !find_named(axes, names->y, &axes->y, error) || !find_groups(axes, names->by, error) ||
	    !choose_numbers(axes, needs_x, error))
		return NULL;
	if (!names->by)
		choose_groups(axes);
	return g_steal_pointer(&axes);
}

void kerf_axes_free(KerfAxes *axes)
{
	if (axes)
		g_array_unref(axes->by);
	g_free(axes);
}

void kerf_axes_name_group(const KerfAxes *axes, size_t row, GString *name)
{
	char buffer[KERF_VALUE_TEXT_SIZE];

	g_string_assign(name, axes->by->len ? "" : kerf_axes_get_column(axes, axes->y)->name);
	for (guint i = 0; i < axes->by->len; i++) {
		int column = g_array_index(axes->by, int, i);

		g_string_append(name, i ? " / " : "");
		if (kerf_axes_get_column(axes, column)->type != KERF_STRING)
			g_string_append_printf(name,
					       "%s=", kerf_axes_get_column(axes, column)->name);
		g_string_append(
			name, kerf_value_to_text(kerf_table_get(axes->table, row, column), buffer));
	}
}

char *kerf_axes_describe(const KerfAxes *axes)
{
	GString *text = g_string_new(kerf_axes_get_column(axes, axes->y)->name);

	if (axes->x >= 0)
		g_string_append_printf(text, " against %s",
				       kerf_axes_get_column(axes, axes->x)->name);
	for (guint i = 0; i < axes->by->len; i++)
		g_string_append_printf(
			text, "%s %s", i ? " and" : ", by",
			kerf_axes_get_column(axes, g_array_index(axes->by, int, i))->name);
	g_string_append_printf(text, ", in the table %s", kerf_table_get_schema(axes->table)->name);
	return g_string_free(text, FALSE);
}
