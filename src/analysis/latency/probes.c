#include "analysis/latency/probes.h"

#include "base/file.h"

typedef struct {
	KerfStoredProbe probe; /* with the whole path, if that is known */
	uint64_t hits;
} Row;

struct KerfProbeHits {
	GHashTable *rows; /* Row, by all that tells probes apart */
	GStringChunk *strings;
};

static const KerfColumn columns[] = {
	{ "name", .type = KERF_STRING, .key = true, .heading = "probe" },
	{ "kind", .type = KERF_STRING, .key = true },
	{ "file", .type = KERF_STRING, .key = true, .show = KERF_SHOW_WHERE_FILE },
	{ "line", .type = KERF_INTEGER, .key = true, .show = KERF_SHOW_WHERE_LINE },
	{ "hits", .type = KERF_INTEGER, .additive = true },
};
static const KerfSchema schema = { "probes", KERF_COLUMNS(columns), .title = "Probes" };

KerfProbeHits *kerf_probe_hits_new(void)
{
	KerfProbeHits *hits = g_new(KerfProbeHits, 1);

	hits->rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	hits->strings = g_string_chunk_new(1024);
	return hits;
}

void kerf_probe_hits_free(KerfProbeHits *hits)
{
	if (!hits)
		return;
	g_hash_table_unref(hits->rows);
	g_string_chunk_free(hits->strings);
	g_free(hits);
}

static const char *keep(KerfProbeHits *hits, const char *text)
{
	return text ? g_string_chunk_insert_const(hits->strings, text) : NULL;
}

void kerf_probe_hits_add(KerfProbeHits *hits, const KerfSymbols *symbols, const KerfCast *cast)
{
	for (guint id = 1; id < symbols->probes->len; id++) {
		Row row = { .probe = g_array_index(symbols->probes, KerfStoredProbe, id) };
		KerfStoredProbe *probe = &row.probe;
		uint32_t count;
		const KerfStoredFrame *frames =
			kerf_symbols_get_frames(symbols, probe->location, &count);
		const Row *same;
		char *key;

		probe->file = kerf_path_complete(probe->file, frames->file);
		probe->name = keep(hits, probe->name);
		probe->file = keep(hits, probe->file);
		key = g_strdup_printf("%u %u %s %s", probe->kind, probe->line, probe->name,
				      probe->file ?: "");
		same = g_hash_table_lookup(hits->rows, key);
		row.hits = (same ? same->hits : 0) +
			   (probe->hook ? g_array_index(cast->hooks, KerfActor, probe->hook).hits
					: g_array_index(cast->probes, KerfActor, id).hits);
		g_hash_table_replace(hits->rows, key, g_memdup2(&row, sizeof(row)));
	}
}

KerfTable *kerf_probe_hits_report(const KerfProbeHits *hits, KerfProfile *profile)
{
	KerfTable *table = kerf_profile_add_table(profile, &schema);
	GHashTableIter rows;
	gpointer value;

	g_hash_table_iter_init(&rows, hits->rows);
	while (g_hash_table_iter_next(&rows, NULL, &value)) {
		const Row *row = value;

		kerf_table_add(table, kerf_string(row->probe.name),
			       kerf_string(kerf_probe_describe_kind(row->probe.kind) ?: "unknown"),
			       kerf_string(row->probe.file),
			       kerf_if(row->probe.line, kerf_uint(row->probe.line)),
			       kerf_uint(row->hits));
	}
	kerf_table_sort(table, "name", KERF_ASCENDING);
	kerf_table_sort(table, "line", KERF_ASCENDING);
	kerf_table_sort(table, "hits", KERF_DESCENDING);
	return table;
}
