#include "target/perf/existing.h"

#include "base/time.h"
#include "target/perf/events.h"
#include "target/proc.h"
#include "target/run/process.h"

void kerf_perf_describe_existing(uint32_t pid, KerfPerfVisitor visit, void *data)
{
	KerfPerfRecord record = { .time = kerf_monotonic_ns(), .kind = KERF_PERF_NAME, .pid = pid };
	g_autoptr(GArray) tids = kerf_process_list_threads(pid);
	g_autoptr(GArray) maps = kerf_proc_read_maps(pid);

	for (guint i = 0; i < tids->len; i++) {
		g_autofree char *name = NULL;

		record.tid = g_array_index(tids, uint32_t, i);
		name = kerf_proc_read(pid, record.tid, "comm");
		g_strlcpy(record.name, name ? g_strchomp(name) : "", sizeof(record.name));
		visit(&record, data);
	}
	record.kind = KERF_PERF_MAP;
	for (guint i = 0; i < maps->len; i++) {
		const KerfProcMap *map = &g_array_index(maps, KerfProcMap, i);

		if (!map->is_code)
			continue;
		record.map = kerf_perf_map_new(map->start, map->end - map->start, map->offset,
					       map->path);
		visit(&record, data);
	}
}
