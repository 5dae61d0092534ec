/* GKeyFile would take a repeated key silently, unescape values, and name no line. */
#include "history/jobs/config.h"

#include "base/error.h"
#include "base/system/words.h"
#include "base/time.h"
#include "base/units.h"
#include "history/jobs/results.h"
#include "history/jobs/workloads.h"

#define MAX_JOBS 1000
#define MAX_WORKLOADS 100
#define USUAL_NS (30 * KERF_NS_PER_SECOND)
#define JOB_KEYS                                                                                   \
	"command, setup, prepare, param.NAME, workload.NAME, collect, trace, txn, results, "       \
	"better.METRIC, threshold, memory_threshold, runs, budget, warmup and pin"

static const char *const collectors[] = { "time", "sample", "trace", "transactions", "heap" };

typedef struct {
	KerfConfig *config;
	KerfConfigJob *job; /* NULL before the first section, and in [build] */
	bool has_build, is_in_build;
	GHashTable *keys; /* of this section, with their lines */
	unsigned line;
} Parser;

static void job_free(gpointer data)
{
	KerfConfigJob *job = data;

	g_free(job->name);
	g_free(job->command);
	g_free(job->setup);
	g_free(job->prepare);
	g_free(job->results);
	g_free(job->trace);
	g_free(job->txn);
	g_ptr_array_unref(job->sweep);
	g_ptr_array_unref(job->workloads);
	g_hash_table_unref(job->directions);
	g_string_free(job->settings, TRUE);
	g_free(job);
}

void kerf_config_free(KerfConfig *config)
{
	if (!config)
		return;
	g_free(config->build);
	g_ptr_array_unref(config->jobs);
	g_free(config);
}

KerfConfigJob *kerf_config_find_job(const KerfConfig *config, const char *name)
{
	for (guint i = 0; i < config->jobs->len; i++)
		if (g_str_equal(((KerfConfigJob *)config->jobs->pdata[i])->name, name))
			return config->jobs->pdata[i];
	return NULL;
}

static bool set_command(char **command, const char *value, GError **error)
{
	g_auto(GStrv) words = kerf_words_split(value, error);

	*command = g_strdup(value);
	return words;
}

static bool set_collectors(KerfConfigJob *job, const char *value, GError **error)
{
	g_auto(GStrv) names = g_strsplit_set(value, ";, \t", -1);

	for (char **name = names; *name; name++) {
		size_t i = 0;

		while (i < G_N_ELEMENTS(collectors) &&
		       g_ascii_strcasecmp(*name, collectors[i]) != 0)
			i++;
		if (**name && i == G_N_ELEMENTS(collectors))
			return kerf_fail(error,
					 "there is no collector \"%s\"" KERF_FIX
					 "choose from time, sample, trace, transactions and heap",
					 *name);
		job->collects |= **name ? 1u << i : 0;
	}
	return true;
}

static bool set_count(unsigned *count, const char *value, unsigned least, GError **error)
{
	guint64 number = 0;
	bool is_fine = g_ascii_string_to_unsigned(value, 10, least, KERF_MAX_ROUNDS, &number, NULL);

	*count = number;
	return is_fine ||
	       kerf_fail(error,
			 "\"%s\" is not a count" KERF_FIX "give a whole number from %u to %d",
			 value, least, KERF_MAX_ROUNDS);
}

static bool set_direction(KerfConfigJob *job, const char *metric, const char *value, GError **error)
{
	KerfBetter better;

	if (!kerf_results_parse_direction(value, &better, error))
		return false;
	g_hash_table_insert(job->directions, g_strdup(metric), GUINT_TO_POINTER(better));
	return true;
}

static bool set_rule(KerfRules *rules, const char *key, const char *value, GError **error)
{
	if (g_str_equal(key, "threshold"))
		return kerf_parse_percent(value, &rules->threshold_pct, error);
	if (g_str_equal(key, "memory_threshold"))
		return kerf_parse_percent(value, &rules->memory_threshold_pct, error);
	if (g_str_equal(key, "runs"))
		return set_count(&rules->most_rounds, value, 1, error);
	if (g_str_equal(key, "warmup"))
		return set_count(&rules->warmups, value, 0, error);
	if (g_str_equal(key, "budget"))
		return kerf_parse_duration(value, &rules->usual_ns, error) &&
		       (rules->usual_ns ||
			kerf_fail(error, "the budget is 0" KERF_FIX "give it time"));
	if (g_str_equal(key, "pin"))
		return kerf_rules_parse_pin(rules, value, error);
	return kerf_fail(error, "a job has no key \"%s\"" KERF_FIX "it has " JOB_KEYS, key);
}

static bool set_in_job(KerfConfigJob *job, const char *key, const char *value, GError **error)
{
	const struct {
		const char *key;
		char **text;
		bool is_command;
	} texts[] = { { "command", &job->command, true }, { "setup", &job->setup, true },
		      { "prepare", &job->prepare, true }, { "results", &job->results, false },
		      { "trace", &job->trace, false },    { "txn", &job->txn, false } };
	const char *name = strchr(key, '.') ? strchr(key, '.') + 1 : "";

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		if (g_str_equal(key, texts[i].key))
			return texts[i].is_command ? set_command(texts[i].text, value, error)
						   : (*texts[i].text = g_strdup(value)) != NULL;
	if (g_str_has_prefix(key, "param."))
		return kerf_sweep_add(job->sweep, name, value, error);
	if (g_str_has_prefix(key, "better."))
		return set_direction(job, name, value, error);
	if (g_str_has_prefix(key, "workload.")) {
		if (job->workloads->len / 2 == MAX_WORKLOADS)
			return kerf_fail(error,
					 "the job has over %d workloads" KERF_FIX
					 "let its setup make the inputs",
					 MAX_WORKLOADS);
		g_ptr_array_add(job->workloads, g_strdup(name));
		g_ptr_array_add(job->workloads, g_strdup(value));
		return true;
	}
	return g_str_equal(key, "collect") ? set_collectors(job, value, error)
					   : set_rule(&job->rules, key, value, error);
}

static bool take_setting(Parser *parser, char *key, GError **error)
{
	char *value = strchr(key, '=');

	if (!value)
		return kerf_fail(error, "it is not KEY = VALUE, a [section] or a comment" KERF_FIX
					"keep each value on one line");
	*value++ = 0;
	g_strchomp(key);
	g_strchug(value);
	/* What follows the dot is the user's own name. */
	for (char *letter = key; *letter && *letter != '.'; letter++)
		*letter = g_ascii_tolower(*letter);
	if (!parser->job && !parser->is_in_build)
		return kerf_fail(
			error, "%s is in no section" KERF_FIX "put [build] or [job NAME] above it",
			key);
	if (g_hash_table_contains(parser->keys, key))
		return kerf_fail(error, "%s is already on line %u" KERF_FIX "remove one of them",
				 key, GPOINTER_TO_UINT(g_hash_table_lookup(parser->keys, key)));
	g_hash_table_insert(parser->keys, key, GUINT_TO_POINTER(parser->line));
	if (!*value)
		return kerf_fail(error,
				 "%s has no value" KERF_FIX "give it one, or remove the line", key);
	if (parser->job)
		return set_in_job(parser->job, key, value, error);
	return g_str_equal(key, "command")
		       ? set_command(&parser->config->build, value, error)
		       : kerf_fail(error,
				   "[build] has no key \"%s\"" KERF_FIX "it has only command", key);
}

static bool check_use(Parser *parser, const char *kind, const char *name, GError **error)
{
	const KerfConfigJob *job = parser->job;
	g_autofree char *key = g_strconcat(kind, ".", name, NULL);
	bool is_used = kerf_sweep_is_used_in(name, job->command) ||
		       kerf_sweep_is_used_in(name, job->setup) ||
		       kerf_sweep_is_used_in(name, job->prepare);

	for (guint i = 1; i < job->workloads->len; i += 2)
		is_used |= kerf_sweep_is_used_in(name, job->workloads->pdata[i]);
	parser->line = GPOINTER_TO_UINT(g_hash_table_lookup(parser->keys, key));
	return is_used ||
	       kerf_fail(error, "nothing uses %s" KERF_FIX "put {%s} where its value goes", key,
			 name);
}

static bool check_places(Parser *parser, GError **error)
{
	const KerfConfigJob *job = parser->job;

	for (KerfParameters pair = job->sweep->pdata[0]; *pair; pair += 2)
		if (!check_use(parser, "param", *pair, error))
			return false;
	for (guint i = 0; i < job->workloads->len; i += 2) {
		if (!check_use(parser, "workload", job->workloads->pdata[i], error))
			return false;
		for (guint point = 0; point < job->sweep->len; point++)
			if (!kerf_workload_check(job->workloads->pdata[i + 1],
						 job->sweep->pdata[point], error))
				return false;
	}
	return true;
}

static bool end_job(Parser *parser, GError **error)
{
	KerfConfigJob *job = parser->job;

	if (!job)
		return true;
	parser->line = job->line;
	job->collects |= !!job->results << KERF_COLLECT_RESULTS |
			 !!job->trace << KERF_COLLECT_TRACE |
			 !!job->txn << KERF_COLLECT_TRANSACTIONS;
	/* A harness runs for a fixed time, so beside its results the time says nothing. */
	if (!(job->collects & ~(1u << KERF_COLLECT_SAMPLE)) ||
	    (!g_hash_table_contains(parser->keys, "collect") && !job->results))
		job->collects |= 1u << KERF_COLLECT_TIME;
	if (!job->command)
		return kerf_fail(error,
				 "job %s has no command" KERF_FIX
				 "add a line such as: command = ./app",
				 job->name);
	if (job->collects >> KERF_COLLECT_TRACE & 1 && !job->trace)
		return kerf_fail(error,
				 "job %s has nothing to trace" KERF_FIX
				 "add a line such as: trace = parse@arg2",
				 job->name);
	g_string_printf(job->settings, "%s\n%s\n%s\n%s\n%s", job->command, job->setup ?: "",
			job->prepare ?: "", job->trace ?: "", job->txn ?: "");
	for (guint i = 0; i < job->workloads->len; i++)
		g_string_append_printf(job->settings, "\n%s", (char *)job->workloads->pdata[i]);
	return check_places(parser, error);
}

static bool begin_job(Parser *parser, const char *name, GError **error)
{
	const KerfConfigJob *earlier = kerf_config_find_job(parser->config, name);

	if (earlier)
		return kerf_fail(error,
				 "job %s is already on line %u" KERF_FIX "give it another name",
				 name, earlier->line);
	if (parser->config->jobs->len == MAX_JOBS)
		return kerf_fail(error,
				 "there are over %d jobs" KERF_FIX "join some, with a parameter",
				 MAX_JOBS);
	parser->job = g_new(KerfConfigJob, 1);
	*parser->job = (KerfConfigJob){
		.name = g_strdup(name),
		.sweep = kerf_sweep_new(),
		.workloads = g_ptr_array_new_with_free_func(g_free),
		.directions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.rules = { .threshold_pct = KERF_DEFAULT_THRESHOLD_PCT,
			   .warmups = 1,
			   .usual_ns = USUAL_NS },
		.settings = g_string_new(NULL),
		.line = parser->line,
	};
	g_ptr_array_add(parser->config->jobs, parser->job);
	return true;
}

static bool take_section(Parser *parser, const char *text, GError **error)
{
	g_auto(GStrv) parts = g_regex_split_simple("^\\[\\s*(?:build|job\\s+(\\S.*?))\\s*\\]$",
						   text, G_REGEX_CASELESS, 0);
	unsigned line = parser->line;

	if (!end_job(parser, error))
		return false;
	parser->line = line;
	parser->job = NULL;
	g_hash_table_remove_all(parser->keys);
	if (!parts[0] || *parts[0])
		return kerf_fail(error,
				 "there is no section %s" KERF_FIX "write [build] or [job NAME]",
				 text);
	parser->is_in_build = !parts[1] || !*parts[1];
	if (!parser->is_in_build)
		return begin_job(parser, parts[1], error);
	if (parser->has_build)
		return kerf_fail(error, "[build] is repeated" KERF_FIX
					"keep one, and join its commands with &&");
	return parser->has_build = true;
}

KerfConfig *kerf_config_parse(const char *text, GError **error)
{
	g_autoptr(KerfConfig) config = g_new0(KerfConfig, 1);
	g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
	g_auto(GStrv) lines = g_regex_split_simple("\r\n|\r|\n", text, G_REGEX_RAW, 0);
	Parser parser = { .config = config, .keys = keys };
	bool is_fine = true;

	config->jobs = g_ptr_array_new_with_free_func(job_free);
	for (guint i = 0; is_fine && lines[i]; i++) {
		char *line = g_strstrip(lines[i]);

		parser.line = i + 1;
		is_fine =
			strchr("#;", *line) || (*line == '[' ? take_section(&parser, line, error)
							     : take_setting(&parser, line, error));
	}
	if (!is_fine || !end_job(&parser, error)) {
		g_prefix_error(error, KERF_CONFIG_FILE ", line %u: ", parser.line);
		return NULL;
	}
	if (config->jobs->len)
		return g_steal_pointer(&config);
	(void)kerf_fail(error, KERF_CONFIG_FILE " has no job" KERF_FIX
						"add [job NAME], and under it: command = ./app");
	return NULL;
}
