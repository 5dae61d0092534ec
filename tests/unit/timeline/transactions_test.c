#include "timeline/txn/builder.h"

#include "expect.h"
#include "timeline/txn/digest.h"

enum {
	BEGIN = 1,
	POINT,
	END,
	SUSPEND,
	RESUME,
	UNKNOWN
};

/* The functions: a step, --txn whole, --txn first..last, and --txn put@arg1..take@arg1. */
enum {
	STEP = 1,
	WHOLE,
	FIRST,
	LAST,
	PUT,
	TAKE
};

typedef struct {
	KerfSymbols symbols;
	KerfLabels *labels;
	KerfCast *cast;
	KerfDigest *digest;
	KerfBuilder builder;
	uint64_t now, fed;
	unsigned intact, incomplete;
	GHashTable *model;     /* each name's total of each edge and cause, from the folds alone */
	GString *causes;       /* of the last intact one */
	GHashTable *durations; /* by start: what the test meant them to be, if it says */
} Bench;

static GArray *list_of(size_t size, const void *items, size_t count)
{
	return g_array_append_vals(g_array_set_size(g_array_new(FALSE, TRUE, size), 1), items,
				   count);
}

#define LIST(type, ...)                                                                            \
	list_of(sizeof(type), (type[]){ __VA_ARGS__ },                                             \
		sizeof((type[]){ __VA_ARGS__ }) / sizeof(type))

static KerfSymbols make_symbols(void)
{
	KerfSymbols symbols = {
		.functions = LIST(KerfStoredFunction, { .name = "step" }, { .name = "whole" },
				  { .name = "first" }, { .name = "last" }, { .name = "put" },
				  { .name = "take" }),
		.frames = list_of(sizeof(KerfStoredFrame), NULL, 0),
		.locations = list_of(sizeof(KerfStoredLocation), NULL, 0),
		.hooks = list_of(sizeof(KerfStoredHook), NULL, 0),
		.probes = LIST(KerfStoredProbe, { KERF_PROBE_BEGIN, .name = "t" },
			       { KERF_PROBE_POINT, .name = "p" }, { KERF_PROBE_END, .name = "t" },
			       { KERF_PROBE_SUSPEND, .name = "t" },
			       { KERF_PROBE_RESUME, .name = "t" }),
		.marks = LIST(KerfStoredMark, { 1, KERF_ROLE_WHOLE, .hook = WHOLE, .text = "" },
			      { 2, KERF_ROLE_BEGIN, .hook = FIRST, .text = "" },
			      { 2, KERF_ROLE_END, .hook = LAST, .text = "" },
			      { 3, KERF_ROLE_BEGIN, KERF_USE_KEY, PUT, .text = "" },
			      { 3, KERF_ROLE_END, KERF_USE_KEY, TAKE, .text = "" }),
	};

	for (uint32_t id = STEP; id <= TAKE; id++) {
		g_array_append_vals(symbols.frames, &(KerfStoredFrame){ .function = id }, 1);
		g_array_append_vals(symbols.locations,
				    &(KerfStoredLocation){ id, .frame_count = 1 }, 1);
		g_array_append_vals(symbols.hooks, &(KerfStoredHook){ .location = id }, 1);
	}
	return symbols;
}

static void add_total(Bench *bench, uint32_t name, const char *what, uint64_t key, uint64_t ns)
{
	char *text = g_strdup_printf("%u %s %" G_GUINT64_FORMAT, name, what, key);

	ns += GPOINTER_TO_SIZE(g_hash_table_lookup(bench->model, text));
	g_hash_table_replace(bench->model, text, GSIZE_TO_POINTER(ns));
}

static void add_to_model(Bench *bench, const KerfTransaction *transaction, const KerfFold *fold)
{
	for (uint32_t i = 0; i < fold->segments.count; i++)
		add_total(bench, transaction->name, "edge", fold->segments.all[i].key,
			  fold->segments.all[i].sum);
	for (uint32_t i = 0; i < fold->causes.count; i++)
		add_total(bench, transaction->name, "cause", fold->causes.all[i].key,
			  fold->causes.all[i].sum);
}

static void take_from_model(Bench *bench, const KerfFamily *family)
{
	g_autoptr(GList) routes = g_hash_table_get_keys(family->routes);

	for (const GList *link = routes; link; link = link->next) {
		const KerfRoute *route = link->data;

		for (guint i = 0; i < route->segments->len; i++)
			add_total(bench, family->name, "edge", route->edges.all[i].key,
				  -((const KerfHistogram *)route->segments->pdata[i])->sum);
	}
	for (guint i = 0; family->tail.bands && i < family->tail.bands->len; i++) {
		const GArray *ns = g_array_index(family->tail.bands, KerfTailBand, i).ns;

		for (guint cause = 0; ns && cause < ns->len; cause++)
			add_total(bench, family->name, "cause", family->tail.causes.all[cause].key,
				  -g_array_index(ns, uint64_t, cause));
	}
}

/* The digest takes short cuts, which must lead to the same totals. */
static void compare_with_model(Bench *bench)
{
	g_autoptr(GList) differences = NULL;

	for (guint name = 0; name < bench->digest->families->len; name++)
		if (bench->digest->families->pdata[name])
			take_from_model(bench, bench->digest->families->pdata[name]);
	differences = g_hash_table_get_values(bench->model);
	for (const GList *link = differences; link; link = link->next)
		assert_null(link->data);
	g_hash_table_unref(bench->model);
}

/* Every intact transaction's segments add up to its duration, and so do its causes. */
static void take(KerfTransaction *transaction, void *data)
{
	Bench *bench = data;
	const KerfFold *fold = kerf_digest_add(bench->digest, transaction)
				       ? kerf_digest_get_fold(bench->digest, transaction)
				       : NULL;
	uint64_t in_segments = 0, in_causes = 0;

	++*(fold ? &bench->intact : &bench->incomplete);
	if (!fold)
		return;
	g_string_truncate(bench->causes, 0);
	for (uint32_t i = 0; i < fold->segments.count; i++)
		in_segments += fold->segments.all[i].sum;
	for (const KerfSum *sum = fold->causes.all; sum < fold->causes.all + fold->causes.count;
	     sum++) {
		g_autofree char *name = kerf_cause_format(sum->key, bench->labels);

		g_string_append_printf(bench->causes, "%s=%d ", name, (int)sum->sum);
		in_causes += sum->sum;
	}
	add_to_model(bench, transaction, fold);
	assert_int_equal(in_segments, transaction->duration_ns);
	assert_int_equal(in_causes + fold->other_ns, transaction->duration_ns);
	if (bench->durations)
		assert_int_equal(
			transaction->duration_ns,
			GPOINTER_TO_SIZE(g_hash_table_lookup(
				bench->durations, GSIZE_TO_POINTER(transaction->start_ns))));
}

static void start(Bench *bench)
{
	*bench = (Bench){ make_symbols(), kerf_labels_new(), .causes = g_string_new(NULL) };
	bench->model = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	bench->cast = kerf_cast_new(bench->labels, NULL);
	bench->digest = kerf_digest_new(bench->labels, (KerfDigestOptions){ 0 });
	kerf_cast_update(bench->cast, &bench->symbols);
	kerf_builder_init(&bench->builder, bench->cast,
			  &(KerfManifest){ .clock_hz = KERF_NS_PER_SECOND, .fault_overhead_ns = 3 },
			  take, bench);
}

static KerfEventFates finish(Bench *bench)
{
	KerfEventFates fates = kerf_builder_finish(&bench->builder);
	GArray *arrays[] = { bench->symbols.functions, bench->symbols.frames,
			     bench->symbols.locations, bench->symbols.hooks,
			     bench->symbols.probes,    bench->symbols.marks };

	compare_with_model(bench);
	assert_int_equal(bench->builder.events, bench->fed);
	assert_int_equal(fates.intact + fates.incomplete + fates.stray, bench->fed);
	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
		g_array_unref(arrays[i]);
	kerf_digest_free(bench->digest);
	kerf_cast_free(bench->cast);
	kerf_labels_free(bench->labels);
	g_string_free(bench->causes, TRUE);
	return fates;
}

static void feed(Bench *bench, uint32_t tid, KerfEventClass class, uint64_t id, uint64_t value)
{
	KerfEvent event = { class, class == KERF_EVENT_PROBE && id >= SUSPEND, bench->now += 10, id,
			    &value };

	bench->fed += !kerf_event_is_stall(class);
	kerf_builder_feed(&(KerfPacket){ .pid = 1, .tid = tid }, &event, 1, &bench->builder);
}

static void lose(Bench *bench, uint32_t tid, uint64_t until)
{
	kerf_builder_feed(&(KerfPacket){ .pid = 1, .tid = tid, .begin = bench->now, .end = until },
			  NULL, 0, &bench->builder);
}

/*
 * An event each 10 ns. B p E S R ? are probes; f w a z u k enter the functions, and their capitals
 * return; b r n [ ] are stalls; _ is a gap; a digit switches threads.
 */
static void play(Bench *bench, const char *script)
{
	static const char probes[] = "BpESR?", entries[] = "fwazuk", exits[] = "FWAZUK";
	static const char stalls[] = "rbn[]";
	uint32_t tid = 1;

	for (const char *c = script; *c; c++) {
		if (strchr(probes, *c))
			feed(bench, tid, KERF_EVENT_PROBE, strchr(probes, *c) - probes + 1, 7);
		else if (strchr(entries, *c))
			feed(bench, tid, KERF_EVENT_ENTER_ARGUMENT,
			     strchr(entries, *c) - entries + 1, 7);
		else if (strchr(exits, *c))
			feed(bench, tid, KERF_EVENT_EXIT, strchr(exits, *c) - exits + 1, 0);
		else if (strchr(stalls, *c))
			feed(bench, tid, KERF_EVENT_PREEMPTED + (strchr(stalls, *c) - stalls), 0,
			     0);
		else if (*c == '_')
			lose(bench, tid, bench->now);
		else if (g_ascii_isdigit(*c))
			tid = *c - '0';
	}
}

static void pairs_beginnings_and_ends(void **state G_GNUC_UNUSED)
{
	static const struct {
		const char *script;
		unsigned intact, incomplete, stray;
	} cases[] = {
		{ "pE BpE", 1, 1, 0 },      { "BpE Bp", 1, 1, 0 },     { "BpE p BpE", 2, 0, 1 },
		{ "Bp _ BpE", 1, 1, 0 },    { "BpE _ pE", 1, 1, 0 },   { "BBEE", 2, 0, 0 },
		{ "BS", 0, 1, 0 },          { "RpE", 0, 1, 0 },        { "Bp _ pE", 0, 1, 0 },
		{ "BS 2RE", 1, 0, 0 },      { "BS BS 2RE", 1, 1, 0 },  { "BS 2_ RE", 0, 1, 0 },
		{ "B 2_ 1E", 1, 0, 0 },     { "B?E", 1, 0, 1 },        { "wwWW fF", 2, 0, 2 },
		{ "aA aA zZ zZ", 2, 0, 0 }, { "zZ aA", 0, 2, 0 },      { "B w E W", 2, 0, 0 },
		{ "uU fF 2kK", 1, 0, 2 },   { "uU fF kK", 1, 0, 0 },   { "u 2kK 1U", 1, 0, 0 },
		{ "uU uU kK kK", 1, 2, 0 }, { "w uU W 2kK", 2, 0, 0 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		Bench bench;
		uint64_t stray;

		start(&bench);
		play(&bench, cases[i].script);
		stray = finish(&bench).stray;
		if (bench.intact != cases[i].intact || bench.incomplete != cases[i].incomplete ||
		    stray != cases[i].stray)
			fail_msg("%s gives %u intact, %u incomplete and %d stray", cases[i].script,
				 bench.intact, bench.incomplete, (int)stray);
	}
}

static void gives_each_nanosecond_one_cause(void **state G_GNUC_UNUSED)
{
	static const char *const cases[][2] = {
		{ "BE", "t=10 " },
		{ "BpE", "t..p=10 p..t=10 " },
		{ "B fF p E", "step=10 t..p=20 p..t=10 " },
		{ "w f p F W", "step..p=10 p..step=10 whole=20 " },
		{ "aA zZ", "first=10 last=10 first..last=10 " },
		{ "BS 2RE", "t..t:suspend=10 t:suspend..t:resume=10 t:resume..t=10 " },
		{ "B bn rn E", "preempted=10 blocked=10 t=30 " },
		{ "B [bn] E", "page-fault=33 t=17 " },
		{ "B [rn] E", "preempted=10 page-fault=23 t=17 " },
		{ "B 2bn 1E", "t=30 " },
		{ "B w bn W E", "blocked=10 whole=20 t=20 " },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		Bench bench;

		start(&bench);
		play(&bench, cases[i][0]);
		assert_string_equal(bench.causes->str, cases[i][1]);
		finish(&bench);
	}
}

static void accounts_for_any_events(void **state G_GNUC_UNUSED)
{
	static const char alphabet[] = "BBpEESR?ffFFwWaAzZuuUUkkKKrbn[]_123";

	for (guint32 seed = 0; seed < 2000; seed++) {
		g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
		g_autoptr(GString) script = g_string_new(NULL);
		/* Some have few letters, and so pile up long and deeply nested transactions. */
		int first = g_rand_int_range(rand, 0, seed % 2 ? 1 : sizeof(alphabet) - 1);
		int end = seed % 2 ? (int)sizeof(alphabet) - 1
				   : g_rand_int_range(rand, first + 1, sizeof(alphabet));
		Bench bench;

		g_string_append(script, seed % 3 ? "B" : "uU");
		for (int i = seed % 100 ? 200 : 30000; i; i--)
			g_string_append_c(script, alphabet[g_rand_int_range(rand, first, end)]);
		start(&bench);
		play(&bench, g_string_append(script, "EkK")->str);
		finish(&bench);
	}
}

#define THREADS 3

typedef struct {
	Bench *bench;
	GRand *rand;
	uint64_t gap_ends[THREADS];
} Lossy;

static void emit(Lossy *lossy, uint32_t tid, uint64_t probe, uint64_t key)
{
	Bench *bench = lossy->bench;
	uint64_t *gap_end = &lossy->gap_ends[tid];

	if (*gap_end <= bench->now && !g_rand_int_range(lossy->rand, 0, 60)) {
		*gap_end = bench->now + 10 * (uint64_t)g_rand_int_range(lossy->rand, 1, 40);
		lose(bench, tid, *gap_end);
	}
	if (*gap_end > bench->now)
		bench->now += 10;
	else
		feed(bench, tid, KERF_EVENT_PROBE, probe, key);
}

static void run_request(Lossy *lossy, uint32_t tid, unsigned depth)
{
	uint64_t begun = lossy->bench->now + 10;

	emit(lossy, tid, BEGIN, 0);
	for (int steps = g_rand_int_range(lossy->rand, 0, 4); steps; steps--) {
		int choice = g_rand_int_range(lossy->rand, 0, 4);

		if (choice == 0 && depth < 3) {
			run_request(lossy, tid, depth + 1);
		} else if (choice == 1 && !depth) {
			emit(lossy, tid, SUSPEND, 7);
			tid = g_rand_int_range(lossy->rand, 0, THREADS);
			emit(lossy, tid, RESUME, 7);
		} else {
			emit(lossy, tid, POINT, 0);
		}
	}
	g_hash_table_insert(lossy->bench->durations, GSIZE_TO_POINTER(begun),
			    GSIZE_TO_POINTER(lossy->bench->now + 10 - begun));
	emit(lossy, tid, END, 0);
}

/* take() compares each intact one with what really happened. */
static void gaps_never_stretch_a_transaction(void **state G_GNUC_UNUSED)
{
	for (guint32 seed = 0; seed < 200; seed++) {
		g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
		g_autoptr(GHashTable) durations = g_hash_table_new(NULL, NULL);
		Bench bench;
		Lossy lossy = { &bench, .rand = rand };

		start(&bench);
		bench.durations = durations;
		for (int i = 0; i < 300; i++)
			run_request(&lossy, i % THREADS, 0);
		finish(&bench);
		assert_in_range(bench.intact, 150, g_hash_table_size(durations) - 1);
		assert_true(bench.incomplete > 0);
	}
}

static void bounds_what_never_ends(void **state G_GNUC_UNUSED)
{
	Bench bench;

	start(&bench);
	for (uint64_t key = 0; key < 140000; key++) {
		feed(&bench, 1, KERF_EVENT_PROBE, BEGIN, 0);
		feed(&bench, 2, KERF_EVENT_PROBE, BEGIN, 0);
		feed(&bench, 2, KERF_EVENT_PROBE, SUSPEND, key);
	}
	assert_true(bench.incomplete > 2 * 140000 - 65536 - 131072 - 1);
	finish(&bench);
	assert_int_equal(bench.incomplete, 2 * 140000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pairs_beginnings_and_ends),
		cmocka_unit_test(gives_each_nanosecond_one_cause),
		cmocka_unit_test(accounts_for_any_events),
		cmocka_unit_test(gaps_never_stretch_a_transaction),
		cmocka_unit_test(bounds_what_never_ends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
