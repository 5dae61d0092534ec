#include "causal/suggest.h"

#include "target/plan/hookable.h"

#define SUGGESTIONS 4
#define LEAST_RETURNS 3

typedef struct {
	KerfLocatedCode code;
	const char *name;
	uint64_t samples;
	uint64_t returns; /* it was on a thread's stack, and then not */
	bool is_called;   /* by other code of the user's */
} Sighting;

struct KerfSuggester {
	GHashTable *sightings;   /* by function */
	GHashTable *last_stacks; /* by thread */
};

KerfSuggester *kerf_suggester_new(void)
{
	KerfSuggester *suggester = g_new(KerfSuggester, 1);

	suggester->sightings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	suggester->last_stacks = g_hash_table_new(NULL, NULL);
	return suggester;
}

void kerf_suggester_free(KerfSuggester *suggester)
{
	if (!suggester)
		return;
	g_hash_table_unref(suggester->sightings);
	g_hash_table_unref(suggester->last_stacks);
	g_free(suggester);
}

/* NULL unless it is the user's code. */
static Sighting *get_sighting(KerfSuggester *suggester, const KerfLocatedCode *code)
{
	KerfFrame frame = { .module = code->module };
	Sighting *sighting = NULL;
	gpointer known;

	if (!code->function)
		return NULL;
	if (g_hash_table_lookup_extended(suggester->sightings, code->function, NULL, &known))
		return known;
	frame.source.function = kerf_binary_get_function_name(code->module->binary, code->function);
	if (!kerf_is_system_code(&frame))
		sighting = g_memdup2(&(Sighting){ .code = *code, .name = frame.source.function },
				     sizeof(Sighting));
	g_hash_table_insert(suggester->sightings, (gpointer)code->function, sighting);
	return sighting;
}

void kerf_suggester_add(KerfSuggester *suggester, const void *thread, const KerfCodeStack *stack)
{
	const KerfCodeStack *last = g_hash_table_lookup(suggester->last_stacks, thread);
	size_t shared = 0;
	bool has_caller = false;

	while (last && shared < MIN(last->count, stack->count) &&
	       last->frames[last->count - 1 - shared].function ==
		       stack->frames[stack->count - 1 - shared].function)
		shared++;
	for (size_t i = 0; last && i + shared < last->count; i++) {
		Sighting *left = get_sighting(suggester, &last->frames[i]);

		if (left)
			left->returns++;
	}
	for (size_t i = stack->count; i--;) {
		Sighting *sighting = get_sighting(suggester, &stack->frames[i]);

		if (!sighting)
			continue;
		sighting->samples++;
		sighting->is_called |= has_caller;
		has_caller = true;
	}
	g_hash_table_insert(suggester->last_stacks, (gpointer)thread, (gpointer)stack);
}

static int compare_sightings(const void *a, const void *b)
{
	const Sighting *first = *(Sighting *const *)a, *second = *(Sighting *const *)b;

	return (second->returns >= LEAST_RETURNS) - (first->returns >= LEAST_RETURNS)
		       ?: (first->samples < second->samples) - (first->samples > second->samples);
}

GPtrArray *kerf_suggester_choose(const KerfSuggester *suggester)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new();
	GPtrArray *names = g_ptr_array_new();
	GHashTableIter sightings;
	gpointer value;

	g_hash_table_iter_init(&sightings, suggester->sightings);
	while (g_hash_table_iter_next(&sightings, NULL, &value)) {
		const Sighting *sighting = value;

		/* A caller that was inlined in the system's code, as in std::thread, is not seen.
		 */
		if (sighting && (sighting->is_called || sighting->returns >= LEAST_RETURNS))
			g_ptr_array_add(all, value);
	}
	g_ptr_array_sort(all, compare_sightings);
	for (guint i = 0; i < MIN(all->len, 2 * SUGGESTIONS) && names->len < SUGGESTIONS; i++) {
		const Sighting *sighting = all->pdata[i];
		KerfHookPlace place = { .function = sighting->code.function };

		if (names->len && sighting->returns < LEAST_RETURNS)
			break;
		kerf_hookable_check(sighting->code.module->binary, &place, 1);
		if (!place.refusal && !g_ptr_array_find(names, sighting->name, NULL))
			g_ptr_array_add(names, (gpointer)sighting->name);
	}
	return names;
}
