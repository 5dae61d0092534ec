/* Random call trees, written with tracks and read through the timeline, against the trees. */
#include "timeline/calls.h"

#include "recording/writer.h"
#include "scratch.h"

#define THREADS 4
#define FUNCTIONS 12
#define HOOKS 16 /* more than functions, so some are clones */
#define START_TIME ((UINT64_C(1) << KERF_TIME_BITS) - 5000)
#define NS_PER_TICK 2
#define CALLS_PER_THREAD 1500

typedef struct Node {
	const struct Node *parent;
	uint32_t function;
	uint64_t start;
} Node;

typedef struct {
	uint64_t since_ns, until_ns;
	int max_depth;
	int packet_events; /* on average; threads take turns at each packet */
	GRand *rand;
	GArray *events[THREADS]; /* of Event */
	GArray *expected;        /* of KerfCall */
	uint64_t ticks;
	unsigned thread, calls_left;
} Model;

typedef struct {
	KerfEventClass class;
	uint32_t hook;
	uint64_t time, argument;
} Event;

static uint32_t function_of(uint32_t hook)
{
	return hook % FUNCTIONS + 1;
}

static bool is_in_range(const Model *model, uint64_t ns)
{
	return model->since_ns <= ns && ns < model->until_ns;
}

/* Returns the event's time in nanoseconds. */
static uint64_t emit(Model *model, KerfEventClass class, uint32_t hook, uint64_t argument)
{
	/* No two calls start at once, so that their starts can pair them with the model's. */
	model->ticks += g_rand_int_range(model->rand, 0, 3) * THREADS;
	if (class != KERF_EVENT_EXIT)
		model->ticks += THREADS;
	g_array_append_vals(model->events[model->thread],
			    &(Event){ class, hook, START_TIME + model->ticks, argument }, 1);
	return model->ticks * NS_PER_TICK;
}

/* Makes a call and all its callees. Returns its duration. */
static uint64_t make_call(Model *model, const Node *parent, int depth)
{
	uint32_t hook = g_rand_int_range(model->rand, 1, HOOKS + 1);
	KerfCall call = { .function = function_of(hook),
			  .caller = parent ? parent->function : 0,
			  .has_argument = g_rand_int_range(model->rand, 0, 8) == 0,
			  .argument = g_rand_int(model->rand) };
	uint64_t callees_ns = 0;

	model->calls_left--;
	call.start = emit(model, call.has_argument ? KERF_EVENT_ENTER_ARGUMENT : KERF_EVENT_ENTER,
			  hook, call.argument);
	for (const Node *node = parent; node; node = node->parent)
		call.is_recursive |=
			node->function == call.function && is_in_range(model, node->start);
	while (model->calls_left && g_rand_int_range(model->rand, 0, model->max_depth) >= depth)
		callees_ns +=
			make_call(model, &(Node){ parent, call.function, call.start }, depth + 1);
	call.duration_ns = emit(model, KERF_EVENT_EXIT, hook, 0) - call.start;
	call.self_ns = call.duration_ns - callees_ns;
	if (is_in_range(model, call.start))
		g_array_append_val(model->expected, call);
	return call.duration_ns;
}

static void write_event(KerfTrack *track, Event event)
{
	bool has_argument = event.class == KERF_EVENT_ENTER_ARGUMENT;
	uint64_t *room = kerf_track_reserve(track, &event.time, 1 + has_argument);

	room[0] = kerf_pack_call(event.class, event.time, event.hook);
	if (has_argument)
		room[1] = event.argument;
}

static void write_recording(Model *model)
{
	g_autoptr(KerfWriter) writer = kerf_writer_create("run.kerf", NULL);
	KerfTrack tracks[THREADS];
	unsigned written[THREADS] = { 0 };
	uint32_t module, function, location;

	assert_non_null(writer);
	writer->manifest->clock = g_strdup("tsc");
	writer->manifest->clock_hz = 1000000000 / NS_PER_TICK;
	writer->manifest->start_time = START_TIME;
	module = kerf_symbol_log_add_module(writer->symbols, "app", "app", "00", true);
	function = kerf_symbol_log_intern_function(writer->symbols, module, "work", "app.c", 1);
	location = kerf_symbol_log_add_location(writer->symbols, function, 0);
	for (int i = 0; i < HOOKS; i++)
		kerf_symbol_log_add_hook(writer->symbols, (KerfStoredHook){ .location = location });
	/* It takes both numbers to tell these threads apart. */
	for (int i = 0; i < THREADS; i++)
		kerf_track_init(&tracks[i], writer->streams, KERF_LANE_RINGS, i / 2 + 1, i % 2 + 1);
	for (unsigned left = THREADS * CALLS_PER_THREAD * 2; left;) {
		int i = g_rand_int_range(model->rand, 0, THREADS);
		int count = g_rand_int_range(model->rand, 1, 2 * model->packet_events);

		for (; count && written[i] < model->events[i]->len; count--, left--)
			write_event(&tracks[i],
				    g_array_index(model->events[i], Event, written[i]++));
		kerf_streams_flush(writer->streams);
	}
	assert_true(kerf_writer_finish(writer, NULL));
}

static void collect(const KerfCall *calls, size_t count, void *array)
{
	g_array_append_vals(array, calls, count);
}

static bool feed(const KerfPacket *packet, void *timeline)
{
	KerfEventCounts counts;

	return kerf_timeline_feed(timeline, packet, &counts);
}

static GArray *read_calls(const Model *model)
{
	g_autoptr(KerfRecording) recording = kerf_recording_open("run.kerf", NULL);
	GArray *calls = g_array_new(FALSE, FALSE, sizeof(KerfCall));
	uint32_t functions[HOOKS + 1] = { 0 };
	KerfTimelineOptions options = { .functions = functions,
					.function_count = FUNCTIONS + 1,
					.since_ns = model->since_ns,
					.until_ns = model->until_ns,
					.visit_calls = collect,
					.call_data = calls };
	KerfTimeline *timeline;

	assert_non_null(recording);
	for (uint32_t hook = 1; hook <= HOOKS; hook++)
		functions[hook] = function_of(hook);
	timeline = kerf_timeline_new(recording, options);
	assert_true(kerf_recording_read(recording, feed, timeline, NULL, NULL));
	kerf_timeline_finish(timeline);
	return calls;
}

static int compare_starts(const void *a, const void *b)
{
	uint64_t x = ((const KerfCall *)a)->start, y = ((const KerfCall *)b)->start;

	return (x > y) - (x < y);
}

static void assert_same_call(const KerfCall *actual, const KerfCall *expected)
{
	assert_int_equal(actual->start, expected->start);
	assert_int_equal(actual->function, expected->function);
	assert_int_equal(actual->caller, expected->caller);
	assert_int_equal(actual->how, KERF_CALL_RETURNED);
	assert_int_equal(actual->duration_ns, expected->duration_ns);
	assert_int_equal(actual->self_ns, expected->self_ns);
	assert_int_equal(actual->is_recursive, expected->is_recursive);
	assert_int_equal(actual->has_argument, expected->has_argument);
	if (expected->has_argument)
		assert_int_equal(actual->argument, expected->argument);
}

static void assert_agrees(guint32 seed, uint64_t since_ns, uint64_t until_ns)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
	g_autoptr(GArray) expected = g_array_new(FALSE, FALSE, sizeof(KerfCall));
	g_autoptr(GArray) actual = NULL;
	Model model = { .since_ns = since_ns,
			.until_ns = until_ns,
			.max_depth = 2 << seed % 8,
			.packet_events = seed % 3 ? 1000 : 20,
			.rand = rand,
			.expected = expected };

	for (model.thread = 0; model.thread < THREADS; model.thread++) {
		model.events[model.thread] = g_array_new(FALSE, FALSE, sizeof(Event));
		model.ticks = model.thread;
		for (model.calls_left = CALLS_PER_THREAD; model.calls_left;)
			make_call(&model, NULL, 1);
	}
	write_recording(&model);
	actual = read_calls(&model);
	assert_true(expected->len > 100);
	assert_int_equal(actual->len, expected->len);
	g_array_sort(actual, compare_starts);
	g_array_sort(expected, compare_starts);
	for (guint i = 0; i < actual->len; i++)
		assert_same_call(&g_array_index(actual, KerfCall, i),
				 &g_array_index(expected, KerfCall, i));
	for (int i = 0; i < THREADS; i++)
		g_array_unref(model.events[i]);
}

static void agrees_with_the_trees(void **state G_GNUC_UNUSED)
{
	for (guint32 seed = 0; seed < 12; seed++)
		assert_agrees(seed, 0, UINT64_MAX);
}

static void visits_only_what_begins_in_the_range(void **state G_GNUC_UNUSED)
{
	for (guint32 seed = 12; seed < 24; seed++)
		assert_agrees(seed, 300 * seed, 1000 * seed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(agrees_with_the_trees),
		scratch_test(visits_only_what_begins_in_the_range),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
