#include "causal/census.h"

#include <math.h>

/* A piece is shared if no one caller accounts for this much of it. */
#define SOLE_CALLER_SHARE 0.9
/* With less of its own than this, a piece merely contains others. */
#define OWN_SHARE 0.25
/* With a callee this large, a piece's waits are not its own, as in an event loop. */
#define LOOP_BODY_SHARE 0.05

typedef struct {
	uint64_t cpu, waited; /* in sampling periods */
} Weight;

typedef struct {
	KerfCodeStack *code;
	Weight fresh, accepted;
	bool is_fresh, is_accepted, is_followed;
	GPtrArray *pieces; /* NULL if it idles */
} Tally;

static void tally_free(gpointer data)
{
	Tally *tally = data;

	g_free(tally->code);
	g_clear_pointer(&tally->pieces, g_ptr_array_unref);
	g_free(tally);
}

KerfCensus *kerf_census_new(KerfAtlas *atlas)
{
	KerfCensus *census = g_new0(KerfCensus, 1);

	census->atlas = atlas;
	census->tallies = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						(GDestroyNotify)g_bytes_unref, tally_free);
	census->fresh = g_ptr_array_new();
	census->accepted = g_ptr_array_new();
	return census;
}

void kerf_census_free(KerfCensus *census)
{
	if (!census)
		return;
	g_hash_table_unref(census->tallies);
	g_ptr_array_unref(census->fresh);
	g_ptr_array_unref(census->accepted);
	g_free(census);
}

const KerfCodeStack *kerf_census_add(KerfCensus *census, const KerfNamer *namer,
				     KerfModule *program, const KerfStack *stack,
				     struct kerf_wire_sample sample)
{
	g_autoptr(GBytes) key = g_bytes_new(stack->locations, stack->count * sizeof(uint32_t));
	Tally *tally = g_hash_table_lookup(census->tallies, key);

	if (!tally) {
		tally = g_new0(Tally, 1);
		tally->code =
			g_malloc(sizeof(KerfCodeStack) + stack->count * sizeof(KerfLocatedCode));
		*tally->code = (KerfCodeStack){ program, stack->count };
		for (uint32_t i = 0; i < stack->count; i++)
			tally->code->frames[i] = kerf_namer_get_code(namer, stack->locations[i]);
		g_hash_table_insert(census->tallies, g_steal_pointer(&key), tally);
	}
	if (!tally->is_fresh)
		g_ptr_array_add(census->fresh, tally);
	tally->is_fresh = true;
	if (!(sample.flags & KERF_SAMPLE_IDLE))
		*(sample.flags & KERF_SAMPLE_WAIT ? &tally->fresh.waited : &tally->fresh.cpu) +=
			(uint64_t)sample.user_weight + sample.kernel_weight;
	return tally->code;
}

void kerf_census_decide(KerfCensus *census, bool accepts)
{
	for (guint i = 0; i < census->fresh->len; i++) {
		Tally *tally = census->fresh->pdata[i];

		if (accepts && !tally->is_accepted)
			g_ptr_array_add(census->accepted, tally);
		if (accepts) {
			tally->is_accepted = true;
			tally->accepted.cpu += tally->fresh.cpu;
			tally->accepted.waited += tally->fresh.waited;
		}
		tally->fresh = (Weight){ 0 };
		tally->is_fresh = false;
	}
	g_ptr_array_set_size(census->fresh, 0);
}

static void count(KerfCensus *census, const Tally *tally, uint64_t period_ns, uint64_t now_ns)
{
	uint64_t samples = tally->accepted.cpu + tally->accepted.waited;

	census->samples += samples;
	census->cpu_ns += tally->accepted.cpu * period_ns;
	for (guint i = 0; i < tally->pieces->len; i++) {
		KerfPiece *piece = tally->pieces->pdata[i];
		gpointer caller = i + 1 < tally->pieces->len ? tally->pieces->pdata[i + 1] : NULL;
		uint64_t under_ns = GPOINTER_TO_SIZE(g_hash_table_lookup(piece->callers, caller));

		piece->samples += samples;
		piece->cpu_ns += tally->accepted.cpu * period_ns;
		piece->wait_ns += tally->accepted.waited * period_ns;
		piece->self_ns += i ? 0 : samples * period_ns;
		piece->seen_at_ns = now_ns;
		g_hash_table_insert(piece->callers, caller,
				    GSIZE_TO_POINTER(under_ns + samples * period_ns));
	}
}

void kerf_census_update(KerfCensus *census, uint64_t period_ns, uint64_t now_ns)
{
	g_autoptr(GPtrArray) unknown = g_ptr_array_new();

	for (guint i = 0; i < census->accepted->len; i++)
		if (!((Tally *)census->accepted->pdata[i])->is_followed)
			g_ptr_array_add(unknown, ((Tally *)census->accepted->pdata[i])->code);
	if (unknown->len)
		kerf_atlas_learn(census->atlas, (const KerfCodeStack *const *)unknown->pdata,
				 unknown->len);
	for (guint i = 0; i < census->accepted->len; i++) {
		Tally *tally = census->accepted->pdata[i];

		if (!tally->is_followed)
			tally->pieces = kerf_atlas_follow(census->atlas, tally->code);
		tally->is_followed = true;
		if (tally->pieces)
			count(census, tally, period_ns, now_ns);
		tally->accepted = (Weight){ 0 };
		tally->is_accepted = false;
	}
	g_ptr_array_set_size(census->accepted, 0);
}

typedef struct {
	double own_ns;    /* in itself, and in helpers that it shares with others */
	double system_ns; /* in the system's functions that it calls */
	double waited_ns; /* the part of that which they spent waiting */
	double callee_ns; /* in the largest of its other callees */
} Worth;

static bool is_shared_helper(const KerfPiece *piece)
{
	double time_ns = (double)kerf_piece_get_time(piece);
	GHashTableIter callers;
	gpointer ns;

	g_hash_table_iter_init(&callers, piece->callers);
	while (g_hash_table_iter_next(&callers, NULL, &ns))
		if ((double)GPOINTER_TO_SIZE(ns) >= SOLE_CALLER_SHARE * time_ns)
			return false;
	return 2 * (double)piece->self_ns >= time_ns;
}

static Worth *get_worth(GHashTable *worths, gconstpointer piece)
{
	if (!g_hash_table_contains(worths, piece))
		g_hash_table_insert(worths, (gpointer)piece, g_new0(Worth, 1));
	return g_hash_table_lookup(worths, piece);
}

/* Helpers do not make a thread's first function a candidate. */
static void credit_callers(GHashTable *worths, const KerfPiece *piece)
{
	bool is_helper = is_shared_helper(piece);
	double waiting_share = (double)piece->wait_ns / fmax((double)kerf_piece_get_time(piece), 1);
	GHashTableIter callers;
	gpointer caller, ns;

	get_worth(worths, piece)->own_ns += (double)piece->self_ns;
	g_hash_table_iter_init(&callers, piece->callers);
	while (g_hash_table_iter_next(&callers, &caller, &ns)) {
		Worth *worth = get_worth(worths, caller);
		double under_ns = (double)GPOINTER_TO_SIZE(ns);

		if (piece->is_system) {
			worth->system_ns += under_ns;
			worth->waited_ns += under_ns * waiting_share;
		} else if (is_helper && caller &&
			   !g_hash_table_contains(((KerfPiece *)caller)->callers, NULL)) {
			worth->own_ns += under_ns;
		} else {
			worth->callee_ns = fmax(worth->callee_ns, under_ns);
		}
	}
}

static bool merely_contains(const KerfPiece *piece, const Worth *worth)
{
	double time_ns = (double)kerf_piece_get_time(piece);
	bool is_first = g_hash_table_contains(piece->callers, NULL);
	double system_ns = worth->system_ns;

	if (worth->own_ns >= OWN_SHARE * time_ns)
		return false;
	if (is_first && worth->own_ns <= worth->system_ns)
		return true;
	if (worth->callee_ns >= LOOP_BODY_SHARE * time_ns)
		system_ns -= worth->waited_ns;
	return worth->own_ns <= worth->callee_ns && 2 * (worth->own_ns + system_ns) <= time_ns;
}

/* The system's functions show only where no caller does, as epoll_wait in an event loop. */
static uint64_t get_time_to_show(GHashTable *worths, const KerfPiece *piece)
{
	GHashTableIter callers;
	gpointer caller, ns;
	uint64_t orphaned_ns = 0;

	if (!piece->is_system)
		return merely_contains(piece, get_worth(worths, piece))
			       ? 0
			       : kerf_piece_get_time(piece);
	g_hash_table_iter_init(&callers, piece->callers);
	while (g_hash_table_iter_next(&callers, &caller, &ns))
		if (caller && merely_contains(caller, get_worth(worths, caller)))
			orphaned_ns += GPOINTER_TO_SIZE(ns);
	return 2 * orphaned_ns >= kerf_piece_get_time(piece) ? orphaned_ns : 0;
}

static int compare_pieces(const void *a, const void *b)
{
	uint64_t first = kerf_piece_get_time(*(KerfPiece *const *)a);
	uint64_t second = kerf_piece_get_time(*(KerfPiece *const *)b);

	return (first < second) - (first > second);
}

GPtrArray *kerf_census_choose(const KerfCensus *census, uint64_t least_ns)
{
	const KerfAtlas *atlas = census->atlas;
	g_autoptr(GHashTable) worths = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	GPtrArray *chosen = g_ptr_array_new();

	for (guint i = 0; i < atlas->pieces->len; i++)
		credit_callers(worths, atlas->pieces->pdata[i]);
	for (guint i = 0; i < atlas->pieces->len; i++) {
		KerfPiece *piece = atlas->pieces->pdata[i];
		uint64_t shown_ns =
			atlas->targets->len ? UINT64_MAX : get_time_to_show(worths, piece);

		piece->is_dropped = !shown_ns;
		if (piece->samples && !piece->is_excluded && shown_ns > least_ns)
			g_ptr_array_add(chosen, piece);
	}
	g_ptr_array_sort(chosen, compare_pieces);
	return chosen;
}
