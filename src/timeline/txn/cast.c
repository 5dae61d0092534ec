#include "timeline/txn/cast.h"

#include "base/hash.h"

static void actor_clear(gpointer actor)
{
	g_clear_pointer(&((KerfActor *)actor)->parts, g_array_unref);
}

static GArray *actors_new(void)
{
	GArray *actors = g_array_new(FALSE, TRUE, sizeof(KerfActor));

	g_array_set_clear_func(actors, actor_clear);
	return g_array_set_size(actors, 1);
}

KerfCast *kerf_cast_new(KerfLabels *labels, const char *category_probe)
{
	KerfCast *cast = g_new(KerfCast, 1);

	*cast = (KerfCast){ .hooks = actors_new(),
			    .probes = actors_new(),
			    .labels = labels,
			    .category_probe = category_probe,
			    .mark_count = 1 };
	return cast;
}

void kerf_cast_free(KerfCast *cast)
{
	if (!cast)
		return;
	g_array_unref(cast->hooks);
	g_array_unref(cast->probes);
	g_free(cast);
}

static void add_part(KerfActor *actor, KerfPart part)
{
	if (!actor->parts)
		actor->parts = g_array_new(FALSE, FALSE, sizeof(KerfPart));
	g_array_append_val(actor->parts, part);
	actor->is_plain = false;
	actor->is_simple = !actor->kind && !actor->gives_category && actor->parts->len == 1 &&
			   part.role == KERF_ROLE_WHOLE;
}

static bool gives_category(const KerfCast *cast, const char *name)
{
	return g_strcmp0(cast->category_probe, name) == 0;
}

static void add_hook(KerfCast *cast, const KerfSymbols *symbols, const KerfStoredHook *hook)
{
	uint32_t count;
	const KerfStoredFrame *frames = kerf_symbols_get_frames(symbols, hook->location, &count);
	const char *name =
		g_array_index(symbols->functions, KerfStoredFunction, frames[count - 1].function)
			.name;
	KerfActor actor = { .label = kerf_labels_intern(cast->labels, name),
			    .gives_category = gives_category(cast, name),
			    .argument_is_signed = hook->argument_is_signed };

	actor.is_plain = !actor.gives_category;
	g_array_append_val(cast->hooks, actor);
}

static void add_probe(KerfCast *cast, const KerfStoredProbe *probe)
{
	g_autofree char *event_name = kerf_probe_format_event_name(probe->name, probe->kind);
	KerfActor actor = { .label = kerf_labels_intern(cast->labels, probe->name),
			    .kind = probe->kind,
			    .gives_category = gives_category(cast, probe->name),
			    .point_label = kerf_labels_intern(cast->labels, event_name) };

	actor.is_plain = !actor.gives_category && !kerf_probe_is_for_transactions(probe->kind) &&
			 kerf_probe_describe_kind(probe->kind);
	actor.is_simple = probe->kind == KERF_PROBE_BEGIN || probe->kind == KERF_PROBE_END;
	g_array_append_val(cast->probes, actor);
	if (probe->kind == KERF_PROBE_TRANSACTION_SCOPE && probe->hook)
		add_part(&g_array_index(cast->hooks, KerfActor, probe->hook),
			 (KerfPart){ .role = KERF_ROLE_WHOLE, .name = actor.label });
}

static KerfActor *get_actor(const KerfCast *cast, const KerfStoredMark *mark)
{
	return mark->hook ? &g_array_index(cast->hooks, KerfActor, mark->hook)
			  : &g_array_index(cast->probes, KerfActor, mark->probe);
}

/* Its first site's, unless another --txn has a better claim to that: then the option's text. */
static uint32_t choose_name(KerfCast *cast, const KerfSymbols *symbols, const KerfStoredMark *mark)
{
	const KerfStoredMark *marks = (const KerfStoredMark *)symbols->marks->data;
	const KerfStoredMark *begin = mark->role == KERF_ROLE_END ? NULL : mark;
	const KerfActor *actor;

	for (guint i = 1; !begin && i < symbols->marks->len; i++)
		if (marks[i].option == mark->option && marks[i].role == KERF_ROLE_BEGIN)
			begin = &marks[i];
	if (!begin)
		return kerf_labels_intern(cast->labels, mark->text);
	actor = get_actor(cast, begin);
	/* The marks of one hook stand together, in the order of the options. */
	for (const KerfStoredMark *other = begin - 1;
	     other > marks && get_actor(cast, other) == actor; other--)
		if (other->role != KERF_ROLE_END)
			return kerf_labels_intern(cast->labels, mark->text);
	return actor->label;
}

/* KERF_TXN_END(done) may close KERF_TXN_BEGIN(request), as no transaction is called "done". */
static void find_whom_probes_act_on(KerfCast *cast)
{
	g_autoptr(GHashTable) names = kerf_hash_table_new(NULL);
	KerfActor *probes = (KerfActor *)cast->probes->data;

	for (guint i = cast->probes->len; --i;) {
		if (probes[i].kind == KERF_PROBE_BEGIN ||
		    probes[i].kind == KERF_PROBE_TRANSACTION_SCOPE) {
			cast->first_name = probes[i].label;
			g_hash_table_add(names, GUINT_TO_POINTER(probes[i].label));
		}
	}
	for (guint i = 1; i < cast->probes->len; i++)
		probes[i].acts_on = GPOINTER_TO_UINT(
			g_hash_table_lookup(names, GUINT_TO_POINTER(probes[i].label)));
}

void kerf_cast_update(KerfCast *cast, const KerfSymbols *symbols)
{
	bool has_new_probes = cast->probes->len < symbols->probes->len;

	while (cast->hooks->len < symbols->hooks->len)
		add_hook(cast, symbols,
			 &g_array_index(symbols->hooks, KerfStoredHook, cast->hooks->len));
	while (cast->probes->len < symbols->probes->len)
		add_probe(cast,
			  &g_array_index(symbols->probes, KerfStoredProbe, cast->probes->len));
	for (; cast->mark_count < symbols->marks->len; cast->mark_count++) {
		const KerfStoredMark *mark =
			&g_array_index(symbols->marks, KerfStoredMark, cast->mark_count);

		add_part(get_actor(cast, mark), (KerfPart){ mark->option, mark->role, mark->use,
							    choose_name(cast, symbols, mark) });
	}
	if (has_new_probes)
		find_whom_probes_act_on(cast);
}

bool kerf_symbols_have_transactions(const KerfSymbols *symbols)
{
	for (guint i = 1; i < symbols->probes->len; i++)
		if (kerf_probe_is_for_transactions(
			    g_array_index(symbols->probes, KerfStoredProbe, i).kind))
			return true;
	return symbols->marks->len > 1;
}
