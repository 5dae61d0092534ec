#include "target/points.h"

#include <sched.h>

/* A thread may be preempted, or killed, in the middle of a change. */
#define MAX_READ_ATTEMPTS 2000

/* The point's bit, or 0 if there is no room for it. */
static uint32_t intern(KerfPoints *points, const char *name, bool is_latency, bool is_coz)
{
	for (unsigned i = 0; i < points->count; i++)
		if (g_str_equal(points->all[i].name, name) &&
		    points->all[i].is_latency == is_latency && points->all[i].is_coz == is_coz)
			return UINT32_C(1) << i;
	if (points->count == KERF_MAX_POINTS) {
		kerf_notes_warn(points->notes, "only the first %d progress points are followed",
				KERF_MAX_POINTS);
		return 0;
	}
	points->all[points->count] = (KerfProgressPoint){ g_strdup(name), is_latency, is_coz };
	return UINT32_C(1) << points->count++;
}

/* A probe goes by its bare name, so that it is the same point whether or not it is asked for. */
static uint32_t intern_site(KerfPoints *points, const KerfSiteScore *score)
{
	const char *text = score->mark.option ? score->mark.text : kerf_site_get_text(score->site);
	bool is_one_probe = g_str_has_prefix(text, "probe:") && !strstr(text, "..");

	return intern(points, is_one_probe ? text + strlen("probe:") : text, score->mark.option,
		      false);
}

KerfPoints *kerf_points_new(KerfSession *session, const KerfPlanner *planner, KerfNotes *notes)
{
	const GArray *scores = kerf_planner_get_scores(planner);
	KerfPoints *points = g_new(KerfPoints, 1);

	*points = (KerfPoints){ .session = session, .planner = planner, .notes = notes };
	for (int is_latency = 0; is_latency <= 1; is_latency++)
		for (guint i = 0; i < scores->len; i++)
			if (!g_array_index(scores, KerfSiteScore, i).mark.option == !is_latency)
				intern_site(points, &g_array_index(scores, KerfSiteScore, i));
	return points;
}

void kerf_points_free(KerfPoints *points)
{
	for (unsigned i = 0; points && i < points->count; i++)
		g_free(points->all[i].name);
	g_free(points);
}

static void add_probe_role(const KerfProbe *probe, uint32_t point, struct kerf_wire_role *role)
{
	if (probe->kind == KERF_PROBE_BEGIN || kerf_probe_is_scope(probe->kind))
		role->arrivals |= point;
	if (probe->kind == KERF_PROBE_END)
		role->departures |= point;
	if (kerf_probe_is_scope(probe->kind))
		role->later_departures |= point;
}

static void add_site_role(KerfPoints *points, const KerfHook *hook, const KerfSiteScore *score,
			  struct kerf_wire_role *role)
{
	uint32_t point = intern_site(points, score);
	bool has_end = !hook->probe || kerf_probe_is_scope(hook->probe->kind);

	if (!score->mark.option) {
		role->visits |= point;
	} else if (score->mark.role == KERF_ROLE_WHOLE && hook->probe) {
		add_probe_role(hook->probe, point, role);
	} else {
		if (score->mark.role != KERF_ROLE_END)
			role->arrivals |= point;
		if (score->mark.role != KERF_ROLE_BEGIN)
			*(has_end ? &role->later_departures : &role->departures) |= point;
		if (score->mark.use != KERF_USE_KEY)
			role->on_one_thread |= point;
	}
}

static struct kerf_wire_role choose_role(KerfPoints *points, const KerfHook *hook)
{
	const GArray *scores = kerf_planner_get_scores(points->planner);
	const KerfProbe *probe = hook->probe;
	struct kerf_wire_role role = { 0 };

	for (guint i = 0; i < scores->len; i++) {
		const KerfSiteScore *score = &g_array_index(scores, KerfSiteScore, i);

		if (g_hash_table_contains(score->seen, probe ?: (const void *)hook->function))
			add_site_role(points, hook, score, &role);
	}
	if (probe && probe->kind == KERF_PROBE_PROGRESS)
		role.visits |= intern(points, probe->name, false, false);
	else if (probe && kerf_probe_shows_progress(probe->kind))
		add_probe_role(probe, intern(points, probe->name, true, false), &role);
	if (probe && kerf_probe_is_scope(probe->kind))
		role.scope_token = kerf_probe_scope_token(probe->line, strlen(probe->name));
	return role;
}

void kerf_points_learn_hooks(KerfPoints *points)
{
	const KerfHooks *hooks = kerf_planner_get_hooks(points->planner);

	for (; points->known_hooks < MIN(hooks->all->len, KERF_MAX_POINT_HOOKS);
	     points->known_hooks++)
		points->session->shared->causal.roles[points->known_hooks] =
			choose_role(points, kerf_hooks_get(hooks, points->known_hooks));
	if (hooks->all->len > KERF_MAX_POINT_HOOKS)
		kerf_notes_warn(points->notes,
				"only the first %d functions and probes count as progress",
				KERF_MAX_POINT_HOOKS);
}

int kerf_points_add_coz(KerfPoints *points, const char *name, uint64_t type)
{
	uint32_t point = type >= KERF_COZ_THROUGHPUT && type <= KERF_COZ_END
				 ? intern(points, name, type != KERF_COZ_THROUGHPUT, true)
				 : 0;

	if (type != KERF_COZ_THROUGHPUT)
		points->session->shared->causal.coz_latencies |= point;
	return point ? __builtin_ctz(point) : -1;
}

KerfPointReading kerf_points_read_totals(const KerfPoints *points, uint64_t now_ns)
{
	const struct kerf_wire_causal *causal = &points->session->shared->causal;

	return (KerfPointReading){ .real_ns = now_ns,
				   .virtual_ns = now_ns - causal->delay_ns,
				   .work_ns = causal->totals.work_ns,
				   .target_ns = causal->totals.target_ns,
				   .paused_ns = causal->totals.paused_ns };
}

static KerfPointReading read_coz(const KerfPoints *points, unsigned index, uint64_t now_ns)
{
	const struct kerf_wire_coz_point *point =
		&points->session->shared->causal.coz_points[index];
	KerfPointReading reading = kerf_points_read_totals(points, now_ns);

	reading.visits = point->departures[0];
	reading.in_flight = (int64_t)(point->arrivals[0] - reading.visits);
	reading.latency_ns = -point->saved_ns;
	return reading;
}

static void copy_whole(const struct kerf_wire_visits *shared, struct kerf_wire_visits *copy)
{
	for (unsigned attempt = 0; attempt < MAX_READ_ATTEMPTS; attempt++) {
		uint64_t version = shared->version;

		memcpy(copy, shared, sizeof(*copy));
		atomic_thread_fence(memory_order_acquire);
		if (version % 2 == 0 && version == shared->version)
			return;
		sched_yield();
	}
}

KerfPointReading kerf_points_read(const KerfPoints *points, unsigned index, uint64_t now_ns)
{
	const struct kerf_wire_session *shared = points->session->shared;
	unsigned count = MIN((unsigned)shared->rings_used, KERF_RING_COUNT);
	g_autofree uint64_t *last_arrivals = NULL;
	KerfPointReading sum = { 0 };

	if (points->all[index].is_coz)
		return read_coz(points, index, now_ns);
	last_arrivals = g_new0(uint64_t, count);
	for (unsigned i = 0; i < count; i++) {
		struct kerf_wire_visits visits;

		copy_whole(&shared->causal.workers[i].points[index], &visits);
		last_arrivals[i] = visits.last_arrival_ns;
		sum.visits += visits.departures;
		sum.in_flight += (int64_t)(visits.arrivals - visits.departures);
		sum.latency_ns += visits.latency_ns;
		if (visits.real_ns <= sum.real_ns)
			continue;
		sum.real_ns = visits.real_ns;
		sum.virtual_ns = visits.virtual_ns;
		sum.work_ns = visits.work_ns;
		sum.target_ns = visits.target_ns;
		sum.paused_ns = visits.paused_ns;
	}
	sum.latency_ns += sum.in_flight * sum.virtual_ns;
	/* What arrived since the last departure had not been in flight by then. */
	for (unsigned i = 0; i < count; i++)
		if (last_arrivals[i] > sum.virtual_ns)
			sum.latency_ns += last_arrivals[i] - sum.virtual_ns;
	return sum;
}
