#include "recording/foreign/graph.h"

#include <unistd.h>

#include "recording/foreign/sender.h"

typedef struct {
	const KerfDecoderJob *job;
	const bt_component_class_source *reader;
	bt_graph *graph;
	GPtrArray *iterators; /* one for each stream */
	unsigned components;
	bool has_streams;
} Graph;

void kerf_graph_suspect(const KerfDecoderJob *job, const char *path)
{
	g_strlcpy(job->state->suspect, path, sizeof(job->state->suspect));
}

/* The first cause is the deepest. It ends with a list of the library's own variables. */
static char *describe_error(void)
{
	const bt_error *error = bt_current_thread_take_error();
	g_autoptr(GRegex) details = g_regex_new("(: [a-z-]+=|\\.$).*", G_REGEX_DOTALL, 0, NULL);
	g_autofree char *message = NULL;

	if (!error || !bt_error_get_cause_count(error))
		return g_strdup("");
	message = g_utf8_make_valid(
		bt_error_cause_get_message(bt_error_borrow_cause_by_index(error, 0)), -1);
	return g_regex_replace_literal(details, message, -1, 0, "", 0, NULL);
}

void kerf_graph_fail(const KerfDecoderJob *job, const char *cause)
{
	if (cause)
		g_strlcpy(job->state->cause, cause, sizeof(job->state->cause));
	else
		g_snprintf(job->state->cause, sizeof(job->state->cause),
			   "Babeltrace cannot decode it (%s)", describe_error());
	_exit(1);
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

	check(graph, bt_value_map_insert_string_entry(parameters, "type", "directory"));
	check(graph, bt_value_map_insert_string_entry(parameters, "input", dir));
	check(graph,
	      bt_query_executor_query(
		      bt_query_executor_create(
			      bt_component_class_source_as_component_class_const(graph->reader),
			      "babeltrace.support-info", parameters),
		      &answer));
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
					    parameters, BT_LOGGING_LEVEL_NONE, &source));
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
		group = find_group(graph, dir);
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

	bt_logging_set_global_level(BT_LOGGING_LEVEL_NONE);
	if (bt_plugin_find("ctf", BT_FALSE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin) !=
	    BT_PLUGIN_FIND_STATUS_OK) {
		job->state->lacks_plugin = true;
		_exit(1);
	}
	graph.reader = bt_plugin_borrow_source_component_class_by_name_const(plugin, "fs");
	graph.graph = bt_graph_create(0);
	add_traces(&graph);
	if (graph.has_streams)
		check(&graph, bt_graph_run_once(graph.graph));
	job->state->is_finished = true;
	_exit(0);
}
