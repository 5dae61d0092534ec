#include "record/rings/ids.h"

static GArray *new_ids(guint count)
{
	return g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint32_t)), count);
}

KerfIds *kerf_ids_new(const KerfHooks *hooks, KerfNamer *namer)
{
	KerfIds *ids = g_new(KerfIds, 1);

	*ids = (KerfIds){ hooks, namer, new_ids(0), new_ids(0), new_ids(0), new_ids(1) };
	return ids;
}

void kerf_ids_free(KerfIds *ids)
{
	if (!ids)
		return;
	g_array_unref(ids->calls);
	g_array_unref(ids->plain_calls);
	g_array_unref(ids->probes);
	g_array_unref(ids->numbers);
	g_free(ids);
}

static void store_probe(KerfIds *ids, uint32_t number, KerfMetadata *metadata)
{
	const KerfHook *hook = kerf_hooks_get(ids->hooks, number);
	uint32_t kind = hook->probe->kind;
	uint32_t scope = kerf_ids_get_call(ids, number);
	uint32_t id = kerf_namer_add_probe(ids->namer, hook, scope);

	if (id && !scope && kerf_metadata_add_probe(metadata, id, hook->name, kind))
		g_array_index(ids->probes, uint32_t, number) =
			kerf_probe_class(id, kerf_probe_has_value(kind));
}

bool kerf_ids_update(KerfIds *ids, KerfWriter *writer, GError **error)
{
	guint known = ids->calls->len, count = ids->hooks->all->len;
	bool has_new_probes = false;

	if (known == count)
		return true;
	g_array_set_size(ids->calls, count);
	g_array_set_size(ids->plain_calls, count);
	g_array_set_size(ids->probes, count);
	for (guint number = known; number < count; number++) {
		if (kerf_hooks_get(ids->hooks, number)->probe) {
			store_probe(ids, number, writer->metadata);
			has_new_probes = true;
		}
	}
	return !has_new_probes || kerf_writer_save_metadata(writer, error);
}

uint32_t kerf_ids_get_call(KerfIds *ids, uint32_t number)
{
	const KerfHook *hook = number < ids->calls->len ? kerf_hooks_get(ids->hooks, number) : NULL;
	uint32_t *id;

	if (!hook || (hook->probe && !kerf_probe_is_scope(hook->probe->kind)))
		return 0;
	id = &g_array_index(ids->calls, uint32_t, number);
	if (!*id && (*id = kerf_namer_add_hook(ids->namer, hook))) {
		g_array_append_val(ids->numbers, number);
		if (hook->function && !(hook->function->flags & KERF_FUNCTION_PART))
			g_array_index(ids->plain_calls, uint32_t, number) = *id;
	}
	return *id;
}

void kerf_ids_store_named(KerfIds *ids)
{
	for (uint32_t number = 0; number < ids->calls->len; number++)
		if (kerf_hooks_get(ids->hooks, number)->was_named_exactly)
			kerf_ids_get_call(ids, number);
}
