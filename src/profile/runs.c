#include "profile/runs.h"

#include "profile/cells.h"
#include "stats/shift.h"

#define TIME .type = KERF_NUMBER, .unit = "ns", .better = KERF_LOWER
#define IN_UNIT .type = KERF_NUMBER, .show = KERF_SHOW_ROW_UNIT

static const KerfColumn run_columns[] = {
	{ "name", .type = KERF_STRING, .key = true },
	{ "version", .type = KERF_STRING, .key = true, .show = KERF_SHOW_IF_ANY },
	{ "run", .type = KERF_INTEGER, .key = true },
	{ KERF_METRIC_WALL, TIME },
	{ KERF_METRIC_CPU, TIME },
	{ "user_ns", TIME },
	{ "system_ns", TIME },
	{ KERF_METRIC_MEMORY, .type = KERF_INTEGER, .unit = "bytes", .better = KERF_LOWER },
	{ "exit_status", .type = KERF_INTEGER, .show = KERF_SHOW_IF_ANY },
};
static const KerfColumn result_columns[] = {
	{ "name", .type = KERF_STRING, .key = true },
	{ "version", .type = KERF_STRING, .key = true, .show = KERF_SHOW_IF_ANY },
	{ "metric", .type = KERF_STRING, .key = true },
	{ "value", IN_UNIT },
	{ "unit", .type = KERF_STRING, .show = KERF_SHOW_NEVER },
	{ "better", .type = KERF_STRING },
};
static const KerfColumn timing_columns[] = {
	{ "name", .type = KERF_STRING, .key = true },
	{ KERF_METRIC_WALL, TIME, .heading = "median" },
	{ "low_ns", .type = KERF_NUMBER, .unit = "ns", .show = KERF_SHOW_IF_ANY },
	{ "high_ns", .type = KERF_NUMBER, .unit = "ns", .show = KERF_SHOW_IF_ANY },
	{ KERF_METRIC_CPU, TIME, .heading = "CPU", .show = KERF_SHOW_IF_ANY },
	{ KERF_METRIC_MEMORY, .type = KERF_INTEGER, .unit = "bytes", .better = KERF_LOWER,
	  .heading = "memory", .show = KERF_SHOW_IF_ANY },
	{ "runs", .type = KERF_INTEGER },
};
static const KerfColumn median_columns[] = {
	{ "name", .type = KERF_STRING, .key = true },
	{ "metric", .type = KERF_STRING, .key = true },
	{ "median", IN_UNIT },
	{ "low", IN_UNIT },
	{ "high", IN_UNIT },
	{ "runs", .type = KERF_INTEGER },
	{ "unit", .type = KERF_STRING, .show = KERF_SHOW_NEVER },
};
static const KerfSchema result_schema = { "results", KERF_COLUMNS(result_columns),
					  .title = "Each result", .on_request = true,
					  .compare = KERF_COMPARE_NEVER };
static const KerfSchema timing_schema = { "timings", KERF_COLUMNS(timing_columns),
					  .title = "Timings", .compare = KERF_COMPARE_NEVER };
static const KerfSchema median_schema = { "medians", KERF_COLUMNS(median_columns),
					  .title = "Results", .compare = KERF_COMPARE_NEVER };

bool kerf_runs_reserves(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(run_columns); i++)
		if (g_str_equal(run_columns[i].name, name))
			return true;
	return false;
}

static const char *look_up(KerfParameters parameters, const char *name, size_t length)
{
	for (; parameters && *parameters; parameters += 2)
		if (strlen(parameters[0]) == length && strncmp(parameters[0], name, length) == 0)
			return parameters[1];
	return NULL;
}

static KerfValue to_value(double number)
{
	return number == floor(number) && fabs(number) < 0x1p63 ? kerf_rounded(number)
								: kerf_real(number);
}

/* A number only if it reads the same again, so that 007 and 1.10 stay as they are. */
static KerfValue parse(const char *text)
{
	char buffer[KERF_VALUE_TEXT_SIZE];
	KerfValue number = to_value(g_ascii_strtod(text, NULL));

	return *text && g_str_equal(kerf_value_to_text(number, buffer), text) ? number
									      : kerf_string(text);
}

static void add_parameter(GArray *columns, const char *name, const char *value)
{
	guint i = G_N_ELEMENTS(run_columns);

	while (i < columns->len && !g_str_equal(g_array_index(columns, KerfColumn, i).name, name))
		i++;
	if (i == columns->len)
		g_array_append_vals(columns,
				    &(KerfColumn){ name, .type = KERF_NUMBER, .key = true }, 1);
	if (parse(value).kind == KERF_VALUE_STRING)
		g_array_index(columns, KerfColumn, i).type = KERF_STRING;
}

static void add_run(KerfTable *table, const KerfRunRow *row)
{
	const KerfSchema *schema = kerf_table_get_schema(table);
	g_autofree KerfValue *values = g_new(KerfValue, schema->n_columns);
	const KerfValue own[G_N_ELEMENTS(run_columns)] = {
		kerf_string(row->name),        kerf_string(row->version),
		kerf_uint(row->number),        to_value(row->wall_ns),
		to_value(row->cpu_ns),         to_value(row->user_ns),
		to_value(row->system_ns),      kerf_rounded(row->peak_rss_bytes),
		kerf_rounded(row->exit_status)
	};

	memcpy(values, own, sizeof(own));
	for (size_t i = G_N_ELEMENTS(own); i < schema->n_columns; i++) {
		const char *text = look_up(row->parameters, schema->columns[i].name,
					   strlen(schema->columns[i].name));

		values[i] = text && schema->columns[i].type == KERF_NUMBER ? parse(text)
									   : kerf_string(text);
	}
	kerf_table_add_row(table, values, schema->n_columns);
}

void kerf_runs_add_table(KerfProfile *profile, const GArray *rows)
{
	g_autoptr(GArray) columns =
		g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(KerfColumn)), run_columns,
				    G_N_ELEMENTS(run_columns));
	KerfTable *table;

	for (guint i = 0; i < rows->len; i++)
		for (KerfParameters pair = g_array_index(rows, KerfRunRow, i).parameters;
		     pair && *pair; pair += 2)
			if (!kerf_runs_reserves(pair[0]))
				add_parameter(columns, pair[0], pair[1]);
	table = kerf_profile_add_table(profile, &(KerfSchema){ "runs", (KerfColumn *)columns->data,
							       columns->len, .title = "Each run",
							       .on_request = true,
							       .compare = KERF_COMPARE_NEVER });
	for (guint i = 0; i < rows->len; i++)
		add_run(table, &g_array_index(rows, KerfRunRow, i));
}

char *kerf_runs_make_unique(GHashTable *seen, const char *name)
{
	unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(seen, name)) + 1;

	g_hash_table_insert(seen, (gpointer)name, GUINT_TO_POINTER(count));
	return count > 1 ? g_strdup_printf("%s #%u", name, count) : g_strdup(name);
}

char *kerf_parameters_fill(KerfParameters parameters, const char *text)
{
	GString *filled = g_string_new(NULL);

	for (const char *at = text; *at; at++) {
		size_t length = *at == '{' ? strcspn(at + 1, "{}") : 0;
		const char *value = length && at[1 + length] == '}'
					    ? look_up(parameters, at + 1, length)
					    : NULL;

		if (value)
			at += 1 + length;
		g_string_append_len(filled, value ?: at, value ? -1 : 1);
	}
	return g_string_free(filled, FALSE);
}

static bool has_word(const char *text, const char *word)
{
	const char *at = strstr(text, word);

	return at && at > text && !g_ascii_isalnum(at[-1]) && !g_ascii_isalnum(at[strlen(word)]);
}

char *kerf_parameters_label(KerfParameters parameters, const char *text)
{
	g_autofree char *filled = kerf_parameters_fill(parameters, text);
	GString *label = g_string_new(filled);

	for (; parameters && *parameters; parameters += 2) {
		g_autofree char *place = g_strdup_printf("{%s}", parameters[0]);

		if (!strstr(text, place) && !has_word(text, parameters[1]))
			g_string_append_printf(label, "%s%s=%s", label->len ? " " : "",
					       parameters[0], parameters[1]);
	}
	return g_string_free(label, FALSE);
}

char *kerf_runs_format_name(const KerfTable *runs, size_t row)
{
	const KerfSchema *schema = kerf_table_get_schema(runs);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_auto(GStrv) parameters = NULL;

	for (size_t i = 0; i < schema->n_columns; i++) {
		const char *name = schema->columns[i].name;
		KerfValue value = kerf_table_get(runs, row, i);
		char buffer[KERF_VALUE_TEXT_SIZE];

		if (schema->columns[i].key && value.kind != KERF_VALUE_NULL &&
		    !kerf_runs_reserves(name))
			g_strv_builder_add_many(builder, name, kerf_value_to_text(value, buffer),
						NULL);
	}
	parameters = g_strv_builder_end(builder);
	return kerf_parameters_label((KerfParameters)parameters,
				     kerf_cells_get_text(runs, row, "name"));
}

static KerfTable *get_table(KerfProfile *profile, const KerfSchema *schema)
{
	return kerf_profile_get_table(profile, schema->name)
		       ?: kerf_profile_add_table(profile, schema);
}

void kerf_results_add(KerfProfile *profile, const char *name, const char *version,
		      const KerfFigure *like, double value)
{
	kerf_table_add(get_table(profile, &result_schema), kerf_string(name), kerf_string(version),
		       kerf_string(like->metric), to_value(value), kerf_string(like->unit),
		       kerf_string(kerf_better_get_name(like->better)));
}

static double find_median(const KerfFigures *figures, const char *name, const char *metric)
{
	const KerfFigure *figure = kerf_figures_find(figures, name, metric);

	return figure ? kerf_figure_get_median(figure) : NAN;
}

void kerf_runs_summarize(KerfProfile *profile)
{
	g_autoptr(KerfFigures) figures = kerf_figures_read(profile);
	KerfTable *timings = get_table(profile, &timing_schema);

	for (guint i = 0; i < figures->all->len; i++) {
		const KerfFigure *figure = figures->all->pdata[i];
		KerfShift median =
			kerf_median((const double *)figure->values->data, figure->values->len);

		if (g_str_equal(figure->metric, KERF_METRIC_WALL))
			kerf_table_add(
				timings, kerf_string(figure->name), to_value(median.estimate),
				to_value(median.low), to_value(median.high),
				to_value(find_median(figures, figure->name, KERF_METRIC_CPU)),
				kerf_rounded(
					find_median(figures, figure->name, KERF_METRIC_MEMORY)),
				kerf_uint(figure->values->len));
		else if (!kerf_runs_reserves(figure->metric) ||
			 !kerf_figures_find(figures, figure->name, KERF_METRIC_WALL))
			kerf_table_add(get_table(profile, &median_schema),
				       kerf_string(figure->name), kerf_string(figure->metric),
				       to_value(median.estimate), to_value(median.low),
				       to_value(median.high), kerf_uint(figure->values->len),
				       kerf_string(figure->unit));
	}
}
