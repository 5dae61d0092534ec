#include "analysis/fit/cluster.h"

#include "base/error.h"
#include "base/units.h"
#include "profile/cells.h"

#define CLUSTERS "clusters"
#define ROUNDING 1e-12

typedef struct {
	size_t row;
	const char *name; /* interned, so equal names are one pointer */
	double value;
} Member;

typedef struct {
	const KerfClusterOptions *options;
	const KerfAxes *axes;
	GArray *members; /* by name, then by value */
	size_t *numbers; /* by row: its cluster, or 0 */
	size_t n_names;
	int normalized;     /* or -1 */
	GHashTable *maxima; /* of that column, by type */
} Clustering;

static int compare_members(const void *a, const void *b)
{
	const Member *left = a, *right = b;

	if (left->name != right->name)
		return strcmp(left->name, right->name);
	return (left->value > right->value) - (left->value < right->value);
}

static double get_number(const Clustering *clustering, size_t row, int column)
{
	return kerf_value_to_double(kerf_table_get(clustering->axes->table, row, column));
}

static void sort_members(Clustering *clustering, GStringChunk *names)
{
	g_autoptr(GString) name = g_string_new(NULL);

	for (size_t row = 0; row < kerf_table_count_rows(clustering->axes->table); row++) {
		Member member = { row, NULL, get_number(clustering, row, clustering->axes->y) };

		if (isnan(member.value))
			continue;
		kerf_axes_name_group(clustering->axes, row, name);
		member.name = g_string_chunk_insert_const(names, name->str);
		g_array_append_val(clustering->members, member);
	}
	g_array_sort(clustering->members, compare_members);
}

static double resolve(KerfExtent extent, double whole)
{
	return extent.is_share ? extent.amount * fabs(whole) : extent.amount;
}

/* How many of @count members from @first are one cluster. Their name has @all. */
static size_t measure_cluster(const KerfClusterOptions *options, const Member *first, size_t count,
			      size_t all)
{
	double width = resolve(options->width, (double)all) * (1 - ROUNDING);
	double height = resolve(options->height, first->value) * (1 + ROUNDING);
	size_t length = 1;

	while (options->strategy == KERF_CLUSTER_SLIDING_WINDOW && length < count &&
	       (double)length < width && first[length].value - first->value <= height)
		length++;
	return length;
}

static void cluster_name(Clustering *clustering, const Member *members, size_t count,
			 KerfTable *clusters)
{
	for (size_t start = 0, number = 1; start < count; number++) {
		const Member *first = members + start;
		size_t length = measure_cluster(clustering->options, first, count - start, count);
		double mean = 0;

		for (size_t i = 0; i < length; i++) {
			clustering->numbers[first[i].row] = number;
			mean += (first[i].value - mean) / (double)(i + 1);
		}
		kerf_table_add(clusters, kerf_string(first->name), kerf_uint(number),
			       kerf_real(first->value), kerf_real(mean),
			       kerf_real(first[length - 1].value), kerf_uint(length));
		start += length;
	}
	clustering->n_names++;
}

static KerfTable *add_clusters(Clustering *clustering, KerfProfile *result)
{
	const char *unit = kerf_axes_get_column(clustering->axes, clustering->axes->y)->unit;
	const KerfColumn columns[] = {
		{ "name", .type = KERF_STRING, .key = true },
		{ "cluster", .type = KERF_INTEGER, .key = true },
		{ "min", .type = KERF_NUMBER, .unit = unit, .show = KERF_SHOW_SIGNIFICANT },
		{ "mean", .type = KERF_NUMBER, .unit = unit, .show = KERF_SHOW_SIGNIFICANT },
		{ "max", .type = KERF_NUMBER, .unit = unit, .show = KERF_SHOW_SIGNIFICANT },
		{ "rows", .type = KERF_INTEGER, .additive = true, .show = KERF_SHOW_BAR },
	};
	KerfTable *clusters = kerf_profile_add_table(
		result, &(KerfSchema){ CLUSTERS, KERF_COLUMNS(columns), .title = "Clusters",
				       .compare = KERF_COMPARE_NEVER });
	const Member *members = (const Member *)clustering->members->data;

	for (size_t start = 0, end = 0; start < clustering->members->len; start = end) {
		while (end < clustering->members->len && members[end].name == members[start].name)
			end++;
		cluster_name(clustering, members + start, end - start, clusters);
	}
	return clusters;
}

/* Perun's resources mix times and bytes in one column, and their type tells which. */
static double *get_maximum(const Clustering *clustering, size_t row)
{
	const KerfTable *table = clustering->axes->table;
	const char *type = kerf_table_find_column(table, "uid") < 0
				   ? ""
				   : kerf_cells_get_text(table, row, "type");
	double *maximum = g_hash_table_lookup(clustering->maxima, type);

	if (!maximum) {
		maximum = g_new0(double, 1);
		g_hash_table_insert(clustering->maxima, (gpointer)type, maximum);
	}
	return maximum;
}

static void copy_rows(const Clustering *clustering, KerfTable *copy)
{
	const KerfTable *table = clustering->axes->table;
	size_t count = kerf_table_get_schema(copy)->n_columns;
	int number = kerf_table_find_column(copy, "cluster"), scaled = clustering->normalized;
	g_autofree KerfValue *values = g_new(KerfValue, count);

	for (size_t row = 0; scaled >= 0 && row < kerf_table_count_rows(table); row++) {
		double *maximum = get_maximum(clustering, row);

		*maximum = fmax(*maximum, fabs(get_number(clustering, row, scaled)));
	}
	for (size_t row = 0; row < kerf_table_count_rows(table); row++) {
		for (size_t i = 0; i < kerf_table_get_schema(table)->n_columns; i++)
			values[i] = kerf_table_get(table, row, i);
		if (scaled >= 0) {
			double maximum = *get_maximum(clustering, row);

			values[count - 1] = values[scaled];
			values[scaled] = kerf_real(get_number(clustering, row, scaled) /
						   (maximum > 0 ? maximum : 1));
		}
		values[number] =
			kerf_if(clustering->numbers[row], kerf_uint(clustering->numbers[row]));
		kerf_table_add_row(copy, values, count);
	}
}

static KerfTable *add_copy(const Clustering *clustering, KerfProfile *result, GError **error)
{
	KerfSchema schema = *kerf_table_get_schema(clustering->axes->table);
	g_autofree KerfColumn *columns = g_new(KerfColumn, schema.n_columns + 2);
	int number = kerf_table_find_column(clustering->axes->table, "cluster");
	g_autofree char *original = NULL;

	schema.columns = memcpy(columns, schema.columns, schema.n_columns * sizeof(*columns));
	/* A table that was clustered before gets new numbers. */
	columns[number < 0 ? schema.n_columns++ : (size_t)number] =
		(KerfColumn){ "cluster", .type = KERF_INTEGER, .show = KERF_SHOW_BARE };
	if (clustering->normalized >= 0) {
		KerfColumn *scaled = &columns[clustering->normalized];

		original = g_strconcat("original_", scaled->name, NULL);
		columns[schema.n_columns] = *scaled;
		columns[schema.n_columns].heading = NULL;
		columns[schema.n_columns++].name = original;
		*scaled =
			(KerfColumn){ scaled->name, .type = KERF_NUMBER, .better = scaled->better };
	}
	if (g_str_equal(schema.name, CLUSTERS) ||
	    (original && kerf_table_find_column(clustering->axes->table, original) >= 0)) {
		(void)kerf_fail(error, "that was done to it already" KERF_FIX
				       "start from the input that it came from");
		return NULL;
	}
	schema.on_request =
		clustering->options->strategy == KERF_CLUSTER_SLIDING_WINDOW && !original;
	return kerf_profile_add_table(result, &schema);
}

static void conclude(const Clustering *clustering, const KerfTable *clusters, KerfProfile *result)
{
	size_t rows = clustering->members->len, count = kerf_table_count_rows(clusters);
	size_t blank = kerf_table_count_rows(clustering->axes->table) - rows;

	kerf_profile_set_headline(
		result, "%s %s of %s %s in %s %s", kerf_format_count(rows).text,
		rows == 1 ? "row" : "rows", kerf_format_count(clustering->n_names).text,
		clustering->n_names == 1 ? "name" : "names", kerf_format_count(count).text,
		count == 1 ? "cluster" : "clusters");
	result->subtitle = kerf_axes_describe(clustering->axes);
	kerf_profile_set_summary(result, "rows", kerf_uint(rows));
	kerf_profile_set_summary(result, "clusters", kerf_uint(count));
	if (blank)
		kerf_profile_add_note(result, "%s %s no value, and so no cluster",
				      kerf_format_count(blank).text,
				      blank == 1 ? "row has" : "rows have");
}

static bool find_normalized(Clustering *clustering, GError **error)
{
	const char *name = clustering->options->normalized;

	clustering->normalized = name ? clustering->axes->y : -1;
	return !name || !*name ||
	       kerf_axes_find_numbers(clustering->axes, name, &clustering->normalized, error);
}

KerfProfile *kerf_cluster(const KerfProfile *source, const KerfClusterOptions *options,
			  GError **error)
{
	g_autoptr(KerfProfile) result = kerf_profile_new("cluster");
	g_autoptr(KerfAxes) axes = kerf_axes_choose(source, &options->axes, false, error);
	g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(Member));
	g_autoptr(GStringChunk) names = g_string_chunk_new(4096);
	g_autoptr(GHashTable) maxima = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	g_autofree size_t *numbers =
		axes ? g_new0(size_t, kerf_table_count_rows(axes->table)) : NULL;
	Clustering clustering = { options, axes, members, numbers, .maxima = maxima };
	KerfTable *copy, *clusters;

	if (!axes || !find_normalized(&clustering, error) ||
	    !(copy = add_copy(&clustering, result, error)))
		return NULL;
	sort_members(&clustering, names);
	clusters = add_clusters(&clustering, result);
	kerf_table_set_on_request(clusters, options->strategy == KERF_CLUSTER_SORT_ORDER);
	copy_rows(&clustering, copy);
	conclude(&clustering, clusters, result);
	kerf_profile_inherit(result, source);
	return g_steal_pointer(&result);
}
