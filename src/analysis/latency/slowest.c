#include "analysis/latency/slowest.h"

/* Of all timelines together. Past it, later ones have only their first and last step. */
#define MAX_STEPS 1000000

typedef struct {
	KerfTransaction transaction; /* with only the steps of its timeline */
	bool is_abridged;
	char *route, *cause;
} Kept;

struct KerfSlowest {
	const KerfLabels *labels;
	unsigned wanted;
	GPtrArray *lists; /* by name: NULL, or a GPtrArray of Kept, slowest first */
	size_t step_count;
};

#define RANK_COLUMN "rank", .type = KERF_INTEGER, .key = true
#define THREAD_COLUMN .type = KERF_INTEGER, .show = KERF_SHOW_BARE

static const KerfColumn slowest_columns[] = {
	KERF_TXN_COLUMN,
	{ RANK_COLUMN },
	{ "duration_ns", KERF_TIME_COLUMN },
	{ "start_ns", .type = KERF_INTEGER, .unit = "ns", .show = KERF_SHOW_SECONDS },
	{ "category", .type = KERF_INTEGER, .show = KERF_SHOW_BARE_IF_KNOWN },
	{ "pid", .type = KERF_INTEGER, .show = KERF_SHOW_NEVER },
	{ "tid", THREAD_COLUMN },
	{ "cause", .type = KERF_STRING, .heading = "mostly" },
	{ "route", .type = KERF_STRING },
};

static const KerfColumn timeline_columns[] = {
	KERF_TXN_COLUMN,
	{ RANK_COLUMN },
	{ "step", .type = KERF_INTEGER, .key = true, .show = KERF_SHOW_NEVER },
	{ "at_ns", .type = KERF_INTEGER, .unit = "ns" },
	{ "after_ns", .type = KERF_INTEGER, .unit = "ns", .heading = "since last" },
	{ "preempted_ns", .type = KERF_INTEGER, .unit = "ns", .show = KERF_SHOW_IF_ANY },
	{ "blocked_ns", .type = KERF_INTEGER, .unit = "ns", .show = KERF_SHOW_IF_ANY },
	{ "page_fault_ns", .type = KERF_INTEGER, .unit = "ns", .show = KERF_SHOW_IF_ANY },
	{ "tid", THREAD_COLUMN },
	{ "point", .type = KERF_STRING },
};

static void kept_free(gpointer data)
{
	Kept *kept = data;

	g_free(kept->transaction.steps);
	g_free(kept->route);
	g_free(kept->cause);
	g_free(kept);
}

static void list_free(gpointer list)
{
	if (list)
		g_ptr_array_unref(list);
}

KerfSlowest *kerf_slowest_new(const KerfLabels *labels, unsigned wanted)
{
	KerfSlowest *slowest = g_new(KerfSlowest, 1);

	*slowest = (KerfSlowest){ labels, wanted, g_ptr_array_new_with_free_func(list_free), 0 };
	return slowest;
}

void kerf_slowest_free(KerfSlowest *slowest)
{
	if (slowest)
		g_ptr_array_unref(slowest->lists);
	g_free(slowest);
}

static const KerfTransaction *get_ranked(const GPtrArray *list, guint index)
{
	return &((const Kept *)list->pdata[index])->transaction;
}

static char *name_largest_cause(const KerfFold *fold, const KerfLabels *labels)
{
	KerfSum largest = { KERF_LABEL_OTHER, fold->other_ns };

	for (uint32_t i = 0; i < fold->causes.count; i++)
		if (fold->causes.all[i].sum >= largest.sum)
			largest = fold->causes.all[i];
	return kerf_cause_format(largest.key, labels);
}

static Kept *keep(KerfSlowest *slowest, const KerfTransaction *transaction, const KerfFold *fold)
{
	uint32_t most = slowest->step_count > MAX_STEPS ? 2 : KERF_KEPT_STEPS;
	uint32_t count = MIN(transaction->step_count, most);
	KerfPoint points[KERF_MAX_SUMS];
	Kept *kept = g_new(Kept, 1);
	KerfRoute route;

	kerf_route_read(&route, fold, points);
	*kept = (Kept){ *transaction, count < transaction->step_count,
			kerf_route_format(&route, slowest->labels),
			name_largest_cause(fold, slowest->labels) };
	kept->transaction.steps = g_memdup2(transaction->steps, count * sizeof(KerfStep));
	kept->transaction.steps[count - 1] = transaction->steps[transaction->step_count - 1];
	kept->transaction.step_count = count;
	slowest->step_count += count;
	return kept;
}

void kerf_slowest_offer(KerfSlowest *slowest, KerfTransaction *transaction, KerfDigest *digest)
{
	GPtrArray *list;
	guint index;

	if (transaction->name >= slowest->lists->len)
		g_ptr_array_set_size(slowest->lists, (int)transaction->name + 1);
	if (!slowest->lists->pdata[transaction->name])
		slowest->lists->pdata[transaction->name] =
			g_ptr_array_new_with_free_func(kept_free);
	list = slowest->lists->pdata[transaction->name];
	for (index = list->len; index; index--)
		if (get_ranked(list, index - 1)->duration_ns >= transaction->duration_ns)
			break;
	if (index == slowest->wanted)
		return;
	if (list->len == slowest->wanted) {
		slowest->step_count -= get_ranked(list, list->len - 1)->step_count;
		g_ptr_array_remove_index(list, list->len - 1);
	}
	g_ptr_array_insert(list, (int)index,
			   keep(slowest, transaction, kerf_digest_get_fold(digest, transaction)));
}

static void add_timeline(KerfTable *table, const KerfLabels *labels, const KerfTransaction *kept,
			 unsigned rank)
{
	uint64_t stalled[KERF_LABEL_FAULT + 1] = { 0 }, last = kept->start_ns, number = 0;

	for (const KerfStep *step = kept->steps; step < kept->steps + kept->step_count; step++) {
		g_autofree char *point = NULL;
		uint64_t after = step->ns - MIN(last, step->ns);

		if (kerf_point_get_kind(step->point) == KERF_POINT_STALL) {
			stalled[kerf_point_get_label(step->point)] += step->ns;
			continue;
		}
		last += after;
		number++;
		point = kerf_point_format(step->point, labels);
		kerf_table_add(table, kerf_string(kerf_labels_get(labels, kept->name)),
			       kerf_uint(rank), kerf_uint(number), kerf_uint(last - kept->start_ns),
			       kerf_uint(after),
			       kerf_uint(MIN(stalled[KERF_LABEL_PREEMPTED], after)),
			       kerf_uint(MIN(stalled[KERF_LABEL_BLOCKED], after)),
			       kerf_uint(MIN(stalled[KERF_LABEL_FAULT], after)),
			       kerf_uint(step->tid), kerf_string(point));
		memset(stalled, 0, sizeof(stalled));
	}
}

void kerf_slowest_report(const KerfSlowest *slowest, bool is_shown, KerfProfile *profile)
{
	KerfTable *table = kerf_profile_add_table(
		profile,
		&(KerfSchema){ "slowest", KERF_COLUMNS(slowest_columns), .title = "The slowest",
			       .on_request = !is_shown, .compare = KERF_COMPARE_NEVER });
	KerfTable *timelines = kerf_profile_add_table(
		profile, &(KerfSchema){ "timelines", KERF_COLUMNS(timeline_columns),
					.title = "Their timelines", .on_request = !is_shown,
					.compare = KERF_COMPARE_NEVER });

	for (guint name = 0; name < slowest->lists->len; name++) {
		const GPtrArray *list = slowest->lists->pdata[name];

		for (guint i = 0; list && i < list->len; i++) {
			const Kept *kept = list->pdata[i];
			const KerfTransaction *one = &kept->transaction;

			kerf_table_add(table, kerf_string(kerf_labels_get(slowest->labels, name)),
				       kerf_uint(i + 1), kerf_uint(one->duration_ns),
				       kerf_uint(one->start_ns), kerf_category_value(one->category),
				       kerf_uint(one->pid), kerf_uint(one->tid),
				       kerf_string(kept->cause), kerf_string(kept->route));
			add_timeline(timelines, slowest->labels, one, i + 1);
			if (kept->is_abridged && is_shown)
				kerf_profile_add_note(profile,
						      "a long timeline skips from its first "
						      "steps to its last");
		}
	}
	kerf_table_sort(table, "duration_ns", KERF_DESCENDING);
}
