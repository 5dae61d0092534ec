#include "recording/foreign/graph.h"

#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "recording/foreign/budget.h"
#include "recording/foreign/sender.h"

#define LOG_BYTES 8192
#define CUT_SHORT "it is cut short, or a packet has a wrong size"

typedef struct {
	const KerfDecoderJob *job;
	const bt_component_class_source *reader;
	bt_graph *graph;
	GPtrArray *iterators; /* one for each stream */
	unsigned components;
	bool has_streams;
} Graph;

static const KerfDecoderJob *running_job;

void kerf_graph_suspect(const KerfDecoderJob *job, const char *path)
{
	g_strlcpy(job->state->suspect, path, sizeof(job->state->suspect));
}

/* What @pattern's group matches in @text, or NULL. */
static char *extract(const char *pattern, const char *text)
{
	GMatchInfo *match;

	return g_regex_match(g_regex_new(pattern, G_REGEX_RAW, 0, NULL), text, 0, &match)
		       ? g_match_info_fetch(match, 1)
		       : NULL;
}

/* Only the log says where the metadata is wrong. Of an error's causes, the first is the deepest. */
static const char *describe_error(void)
{
	const bt_error *error = bt_current_thread_take_error();
	const char *message =
		error && bt_error_get_cause_count(error)
			? bt_error_cause_get_message(bt_error_borrow_cause_by_index(error, 0))
			: "";
	char log[LOG_BYTES] = "";
	const char *place;

	kerf_file_read_at(STDERR_FILENO, log, sizeof(log) - 1, 0);
	place = extract("At (line \\d+ in metadata stream: .*)", log);
	if (place)
		return place;
	if (strstr(message, "returned EOF") || strstr(message, "Failed to index"))
		return CUT_SHORT;
	if (strstr(message, "\"query\" method") || strstr(message, "Cannot create trace"))
		return "Babeltrace cannot make sense of it";
	/* A message ends with a list of the library's own variables. */
	return g_strconcat("Babeltrace says: ", extract("^(.*?)(: [a-z-]+=|\\.?$)", message), NULL);
}

void kerf_graph_fail(const KerfDecoderJob *job, const char *cause)
{
	g_strlcpy(job->state->cause, cause ?: describe_error(), sizeof(job->state->cause));
	_exit(1);
}

static void give_up(int signal_number G_GNUC_UNUSED)
{
	kerf_graph_fail(running_job, CUT_SHORT);
}

static void check(const Graph *graph, int status)
{
	if (status < 0)
		kerf_graph_fail(graph->job, NULL);
}

static const char *name_component(Graph *graph)
{
	return g_strdup_printf("%u", graph->components++);
}

/* The chunks of a rotated trace have one UUID. Any other trace is a group by itself. */
static const char *find_group(const Graph *graph, const char *dir)
{
	bt_value *parameters = bt_value_map_create();
	const bt_value *answer, *group;
	bt_query_executor *query;

	check(graph, bt_value_map_insert_string_entry(parameters, "type", "directory"));
	check(graph, bt_value_map_insert_string_entry(parameters, "input", dir));
	query = bt_query_executor_create(
		bt_component_class_source_as_component_class_const(graph->reader),
		"babeltrace.support-info", parameters);
	check(graph, bt_query_executor_set_logging_level(query, BT_LOGGING_LEVEL_ERROR));
	check(graph, bt_query_executor_query(query, &answer));
	group = bt_value_is_map(answer) ? bt_value_map_borrow_entry_value_const(answer, "group")
					: NULL;
	return group && bt_value_is_string(group) ? bt_value_string_get(group) : dir;
}

static bt_graph_simple_sink_component_initialize_func_status
keep_iterator(bt_message_iterator *iterator, void *graph)
{
	g_ptr_array_add(((Graph *)graph)->iterators, iterator);
	return BT_GRAPH_SIMPLE_SINK_COMPONENT_INITIALIZE_FUNC_STATUS_OK;
}

/*
 * The first sink to run reads the streams of all. Babeltrace's own muxer would refuse traces whose
 * clocks have no common origin, and would not say which stream an error came from.
 */
static bt_graph_simple_sink_component_consume_func_status
consume(bt_message_iterator *iterator G_GNUC_UNUSED, void *data)
{
	const Graph *graph = data;

	kerf_sender_run(graph->job, graph->iterators);
	return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END;
}

static void add_trace(Graph *graph, const bt_value *parameters)
{
	const bt_value *inputs = bt_value_map_borrow_entry_value_const(parameters, "inputs");
	const bt_component_source *source;

	kerf_graph_suspect(
		graph->job,
		bt_value_string_get(bt_value_array_borrow_element_by_index_const(inputs, 0)));
	check(graph,
	      bt_graph_add_source_component(graph->graph, graph->reader, name_component(graph),
					    parameters, BT_LOGGING_LEVEL_ERROR, &source));
	for (uint64_t i = 0; i < bt_component_source_get_output_port_count(source); i++) {
		const bt_component_sink *sink;

		graph->has_streams = true;
		check(graph, bt_graph_add_simple_sink_component(graph->graph, name_component(graph),
								keep_iterator, consume, NULL, graph,
								&sink));
		check(graph,
		      bt_graph_connect_ports(
			      graph->graph,
			      bt_component_source_borrow_output_port_by_index_const(source, i),
			      bt_component_sink_borrow_input_port_by_index_const(sink, 0), NULL));
	}
}

static void add_traces(Graph *graph)
{
	GHashTable *inputs_by_group = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *traces = g_ptr_array_new();

	for (guint i = 0; i < graph->job->dirs->len; i++) {
		const char *dir = graph->job->dirs->pdata[i], *group;
		bt_value *inputs;

		kerf_graph_suspect(graph->job, dir);
		kerf_budget_time_metadata(dir);
		group = find_group(graph, dir);
		kerf_budget_time_metadata(NULL);
		inputs = g_hash_table_lookup(inputs_by_group, group);
		if (!inputs) {
			bt_value *parameters = bt_value_map_create();

			check(graph,
			      bt_value_map_insert_empty_array_entry(parameters, "inputs", &inputs));
			g_hash_table_insert(inputs_by_group, (gpointer)group, inputs);
			g_ptr_array_add(traces, parameters);
		}
		check(graph, bt_value_array_append_string_element(inputs, dir));
	}
	for (guint i = 0; i < traces->len; i++)
		add_trace(graph, traces->pdata[i]);
}

void kerf_graph_run(const KerfDecoderJob *job)
{
	Graph graph = { .job = job, .iterators = g_ptr_array_new() };
	const bt_plugin *plugin;

	running_job = job;
	sigaction(SIGPROF, &(struct sigaction){ .sa_handler = give_up }, NULL);
	g_setenv("BABELTRACE_PLUGIN_CTF_METADATA_LOG_LEVEL", "ERROR", TRUE);
	bt_logging_set_global_level(BT_LOGGING_LEVEL_NONE);
	if (bt_plugin_find("ctf", BT_FALSE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin) !=
	    BT_PLUGIN_FIND_STATUS_OK) {
		job->state->lacks_plugin = true;
		_exit(1);
	}
	graph.reader = bt_plugin_borrow_source_component_class_by_name_const(plugin, "fs");
	graph.graph = bt_graph_create(0);
	kerf_budget_for_opening(job->dirs);
	add_traces(&graph);
	kerf_budget_for_reading(job->dirs);
	if (graph.has_streams)
		check(&graph, bt_graph_run_once(graph.graph));
	job->state->is_finished = true;
	_exit(0);
}
