#include "codelet/capture/trim.h"

#include <sys/mman.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/units.h"
#include "binary/linkage.h"
#include "binary/source.h"
#include "codelet/capture/log.h"
#include "codelet/capture/openmp.h"
#include "codelet/replay/job.h"

#define PAGE KERF_ARCH_PAGE_SIZE
#define BATCH_PAGES 128
/* For other code, whose frames may be larger. */
#define STACK_ROOM (UINT64_C(1) << 20)

#define SPARE_PAGES_OF_MODULE 4096
#define SPARE_PAGES_OF_BSS 64
#define SPARE_PAGES_OF_TLS 4
#define MAX_PAGES_WITH_NEIGHBOURS 2048

typedef struct {
	struct kerf_wire_page page;
	uint64_t hash;
} Entry;

typedef struct {
	KerfCodelet *codelet;
	const KerfFrozen *before, *after;
	GHashTable *used, *spare; /* Entry, by address */
} Trim;

static uint32_t get_protection(const KerfProcMap *map)
{
	return (map->is_readable ? PROT_READ : 0) | (map->is_writable ? PROT_WRITE : 0) |
	       (map->is_code ? PROT_EXEC : 0);
}

static bool overlaps(const GArray *ranges, uint64_t start, uint64_t end)
{
	guint low = 0, high = ranges->len;

	while (low < high) {
		guint middle = (low + high) / 2;

		if (g_array_index(ranges, struct kerf_wire_range, middle).end <= start)
			low = middle + 1;
		else
			high = middle;
	}
	return low < ranges->len && g_array_index(ranges, struct kerf_wire_range, low).start < end;
}

/* A stack that is a part of some other memory, as a coroutine's may be, has no known bottom. */
static uint64_t find_stack_bottom(const Trim *trim, uint64_t sp)
{
	const KerfProcMap *stack = kerf_frozen_find_map(trim->before, sp),
			  *grown = kerf_frozen_find_map(trim->after, sp);
	const KerfProcMap *below =
		stack && stack != (KerfProcMap *)trim->before->maps->data ? stack - 1 : NULL;

	if (below && grown && g_str_equal(stack->path, "[stack]"))
		return MAX(MIN(stack->start, grown->start) - STACK_ROOM, below->end);
	return below && below->end == stack->start && !below->is_readable &&
			       kerf_frozen_find_map(trim->before,
						    trim->codelet->context.thread_pointer) == stack
		       ? stack->start
		       : sp;
}

static void list_mappings(Trim *trim)
{
	g_autoptr(GHashTable) huge = kerf_frozen_find_huge_maps(trim->before);
	uint64_t sp = trim->codelet->context.registers.value[KERF_ARCH_SP],
		 bottom = find_stack_bottom(trim, sp);

	trim->codelet->masks[KERF_MASK_STACK] =
		(struct kerf_wire_range){ bottom, sp + KERF_ARCH_RETURN_SLOT };
	for (guint i = 0; i < trim->before->maps->len; i++) {
		const KerfProcMap *map = &g_array_index(trim->before->maps, KerfProcMap, i);
		struct kerf_wire_mapping mapping = {
			.start = sp >= map->start && sp < map->end ? MIN(bottom, map->start)
								   : map->start,
			.end = map->end,
			.protection = get_protection(map),
			.has_huge_pages = g_hash_table_contains(huge, GSIZE_TO_POINTER(map->start)),
		};

		if (map->is_readable || map->is_code ||
		    overlaps(trim->codelet->remapped, map->start, map->end))
			g_array_append_val(trim->codelet->mappings, mapping);
	}
}

static bool has_changed(const Trim *trim, uint64_t address, uint64_t size)
{
	for (uint64_t at = address; at < address + size; at += PAGE) {
		uint8_t before[PAGE] = { 0 }, after[PAGE] = { 0 };
		size_t part = MIN(PAGE, address + size - at);

		kerf_file_read_at(trim->before->memory, before, part, at);
		kerf_file_read_at(trim->after->memory, after, part, at);
		if (memcmp(before, after, part) != 0)
			return true;
	}
	return false;
}

/* Masks what other code for the same function is free to leave otherwise. */
static void widen_masks(Trim *trim, const GArray *modules)
{
	struct kerf_wire_range *masks = trim->codelet->masks;
	uint64_t pc = trim->codelet->context.registers.value[KERF_ARCH_PC];

	for (guint i = 0; i < modules->len; i++) {
		const KerfLoaded *own = &g_array_index(modules, KerfLoaded, i);
		KerfBinary *binary = own->module->binary;
		const KerfFunction *function = kerf_binary_find_function(binary, pc - own->bias);
		uint64_t slots = 0, size;

		if (!function)
			continue;
		masks[KERF_MASK_STACK].end += kerf_source_measure_stack_arguments(binary, function);
		size = kerf_binary_find_lazy_slots(binary, &slots);
		if (has_changed(trim, own->bias + slots, size))
			masks[KERF_MASK_IMPORTS] =
				(struct kerf_wire_range){ own->bias + slots,
							  own->bias + slots + size };
	}
	for (guint i = 0; i < trim->before->maps->len; i++) {
		const KerfProcMap *map = &g_array_index(trim->before->maps, KerfProcMap, i);

		if ((trim->codelet->threads || masks[KERF_MASK_IMPORTS].end) && map->is_writable &&
		    strstr(map->path, "/ld-linux"))
			masks[KERF_MASK_LOADER] = (struct kerf_wire_range){ map->start, map->end };
	}
}

static Entry *find(GHashTable *entries, uint64_t address)
{
	return g_hash_table_lookup(entries, GSIZE_TO_POINTER(address));
}

static Entry *add(GHashTable *entries, uint64_t address, bool is_held)
{
	Entry *entry = g_new0(Entry, 1);

	entry->page = (struct kerf_wire_page){ .address = address,
					       .flags = is_held ? KERF_PAGE_HELD : 0 };
	g_hash_table_insert(entries, GSIZE_TO_POINTER(address), entry);
	return entry;
}

static bool is_remapped(const Trim *trim, uint64_t page)
{
	return overlaps(trim->codelet->remapped, page, page + PAGE);
}

static bool is_masked(const Trim *trim, uint64_t page)
{
	for (const struct kerf_wire_range *mask = trim->codelet->masks;
	     mask < trim->codelet->masks + KERF_MASK_COUNT; mask++)
		if (mask->start < page + PAGE && page < mask->end)
			return true;
	return false;
}

/* @before is what the page held then. A replay starts with that, unless it is remapped and unused.
 */
static void compare_page(Trim *trim, uint64_t page, uint8_t *before, uint8_t *after)
{
	Entry *entry = find(trim->used, page);
	bool is_new = is_remapped(trim, page);

	if (is_new && !(entry && entry->page.flags & KERF_PAGE_HELD))
		memset(before, 0, PAGE);
	kerf_wire_mask_page(trim->codelet->masks, page, before);
	kerf_wire_mask_page(trim->codelet->masks, page, after);
	if (!(entry && is_masked(trim, page)) && memcmp(before, after, PAGE) == 0)
		return;
	/* If the call did not use it, something else changed it, which the verifying will show. */
	entry = entry
			?: add(trim->used, page,
			       !is_new && kerf_frozen_has_contents(trim->before, page));
	entry->page.flags |= KERF_PAGE_CHANGES;
	entry->hash = kerf_codelet_hash_page(after);
}

static void compare_map(Trim *trim, const KerfProcMap *map)
{
	g_autofree uint8_t *before = g_malloc(BATCH_PAGES * PAGE),
			   *after = g_malloc(BATCH_PAGES * PAGE);

	for (uint64_t first = map->start, count; first < map->end; first += MAX(count, 1) * PAGE) {
		for (count = 0; count < BATCH_PAGES && first + count * PAGE < map->end; count++) {
			uint64_t page = first + count * PAGE;

			/* What the call left alone of shared memory is the others' to change. */
			if (map->is_shared && !find(trim->used, page) && !is_remapped(trim, page))
				break;
			if (!(map->is_writable || is_remapped(trim, page)) ||
			    !(kerf_frozen_has_contents(trim->after, page) ||
			      find(trim->used, page) ||
			      kerf_frozen_has_contents(trim->before, page)))
				break;
		}
		kerf_frozen_read(trim->before, first, count, before);
		kerf_frozen_read(trim->after, first, count, after);
		for (uint64_t i = 0; i < count; i++)
			compare_page(trim, first + i * PAGE, before + i * PAGE, after + i * PAGE);
	}
}

static void compare(Trim *trim)
{
	for (guint i = 0; i < trim->after->maps->len; i++) {
		const KerfProcMap *map = &g_array_index(trim->after->maps, KerfProcMap, i);

		if (map->is_readable &&
		    (map->is_writable || overlaps(trim->codelet->remapped, map->start, map->end)))
			compare_map(trim, map);
	}
}

static bool agrees_on_result(KerfCodelet *codelet, struct kerf_arch_outcome replayed)
{
	struct kerf_arch_outcome team = codelet->outcome, unlike;

	codelet->outcome = replayed;
	for (size_t i = 0; i < sizeof(replayed); i++) {
		((uint8_t *)&replayed)[i] &= ((const uint8_t *)&codelet->result_mask)[i];
		((uint8_t *)&team)[i] &= ((const uint8_t *)&codelet->result_mask)[i];
		((uint8_t *)&unlike)[i] = ~((uint8_t *)&replayed)[i];
	}
	return kerf_openmp_agrees(&unlike, &replayed, &team, sizeof(team));
}

/* For an OpenMP region the outcome is the replay's, once the program's team has borne it out. */
static void adopt_outcome(Trim *trim, const KerfJob *job)
{
	bool agrees = agrees_on_result(trim->codelet, job->wire->result.outcome);
	uint8_t before[PAGE], replayed[PAGE], team[PAGE];

	for (uint64_t i = 0; agrees && i < job->wire->result.learned; i++) {
		uint64_t page = job->learned[i];
		const KerfProcMap *map = kerf_frozen_find_map(trim->before, page);

		if (map && !map->is_writable)
			continue;
		kerf_frozen_read(trim->before, page, 1, before);
		kerf_frozen_read(trim->after, page, 1, team);
		memcpy(replayed, job->copies + i * PAGE, PAGE);
		compare_page(trim, page, before, replayed);
		kerf_wire_mask_page(trim->codelet->masks, page, team);
		agrees = kerf_openmp_agrees(before, replayed, team, PAGE);
	}
	if (!agrees)
		trim->codelet->reason = g_strdup("its OpenMP region gives other results on one "
						 "thread than on the program's team");
}

static bool learn(Trim *trim, uint64_t timeout_ns, GError **error)
{
	g_autoptr(KerfJob) job = kerf_job_new_learning(trim->codelet, trim->before->memory, error);

	if (!job || !kerf_job_run(job, timeout_ns, &trim->codelet->reason, error))
		return false;
	for (uint64_t i = 0; !trim->codelet->reason && i < job->wire->result.learned; i++) {
		uint64_t page = job->learned[i];
		uint32_t order = g_hash_table_size(trim->used) + 1;

		if (!find(trim->used, page))
			add(trim->used, page, kerf_frozen_has_contents(trim->before, page))
				->page.order = order;
	}
	if (!trim->codelet->reason && trim->codelet->threads)
		adopt_outcome(trim, job);
	return true;
}

static void add_spare(Trim *trim, uint64_t start, uint64_t count)
{
	for (uint64_t page = start; page < start + count * PAGE; page += PAGE) {
		const KerfProcMap *map = kerf_frozen_find_map(trim->before, page);

		if (map && map->is_readable && !find(trim->used, page) && !find(trim->spare, page))
			add(trim->spare, page, kerf_frozen_has_contents(trim->before, page));
	}
}

static void add_spare_module(Trim *trim, const KerfLoaded *loaded, const GArray *used)
{
	const KerfBinaryInfo *info = kerf_binary_get_info(loaded->module->binary);
	uint64_t start = (loaded->bias + info->start) / PAGE * PAGE, end = loaded->bias + info->end;

	/* A compiler may turn any code into calls of these two. */
	if (!overlaps(used, start, end) && !g_str_has_prefix(info->name, "libc.so") &&
	    !g_str_has_prefix(info->name, "libm.so"))
		return;
	for (guint i = 0; i < trim->before->maps->len; i++) {
		const KerfProcMap *map = &g_array_index(trim->before->maps, KerfProcMap, i);

		if (map->start >= start && map->start < end)
			add_spare(trim, map->start,
				  MIN((MIN(map->end, end + PAGE - 1) - map->start) / PAGE,
				      kerf_map_is_anonymous(map) ? SPARE_PAGES_OF_BSS
								 : SPARE_PAGES_OF_MODULE));
	}
}

static GArray *list_ranges(GHashTable *entries)
{
	GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct kerf_wire_range));
	GHashTableIter iterator;
	gpointer page;

	g_hash_table_iter_init(&iterator, entries);
	while (g_hash_table_iter_next(&iterator, &page, NULL))
		g_array_append_val(ranges,
				   ((struct kerf_wire_range){ GPOINTER_TO_SIZE(page),
							      GPOINTER_TO_SIZE(page) + PAGE }));
	kerf_ranges_merge(ranges);
	return ranges;
}

/* What other code for the same call may use: more of its modules, its TLS, and a wider vector's
 * end. */
static void choose_spare(Trim *trim, const GArray *modules, const GArray *used)
{
	for (guint i = 0; i < modules->len; i++)
		add_spare_module(trim, &g_array_index(modules, KerfLoaded, i), used);
	add_spare(trim, (trim->codelet->context.thread_pointer / PAGE - SPARE_PAGES_OF_TLS) * PAGE,
		  SPARE_PAGES_OF_TLS + 2);
	for (guint i = 0; used->len <= MAX_PAGES_WITH_NEIGHBOURS && i < used->len; i++) {
		add_spare(trim, g_array_index(used, struct kerf_wire_range, i).start - PAGE, 1);
		add_spare(trim, g_array_index(used, struct kerf_wire_range, i).end, 1);
	}
}

static bool store_pages(Trim *trim, GHashTable *entries, const GArray *ranges, KerfPages *pages,
			GError **error)
{
	uint8_t *contents;

	for (guint i = 0; i < ranges->len; i++) {
		const struct kerf_wire_range *range =
			&g_array_index(ranges, struct kerf_wire_range, i);

		for (uint64_t address = range->start; address < range->end; address += PAGE) {
			Entry *entry = find(entries, address);

			entry->page.flags |= is_remapped(trim, address) ? KERF_PAGE_REMAPPED : 0;
			g_array_append_val(pages->list, entry->page);
			if (entry->page.flags & KERF_PAGE_CHANGES)
				g_array_append_val(trim->codelet->hashes, entry->hash);
		}
	}
	if (!kerf_pages_count(pages, KERF_PAGE_HELD))
		return true;
	if (!kerf_shared_init(&pages->contents, kerf_pages_count(pages, KERF_PAGE_HELD) * PAGE,
			      true, error))
		return false;
	contents = pages->contents.bytes;
	for (guint i = 0; i < pages->list->len; i++) {
		const struct kerf_wire_page *page =
			&g_array_index(pages->list, struct kerf_wire_page, i);

		if (page->flags & KERF_PAGE_HELD) {
			kerf_frozen_read(trim->before, page->address, 1, contents);
			contents += PAGE;
		}
	}
	return true;
}

/* Drops the mappings that hold nothing, and lists what is left of all after the call. */
static void narrow_mappings(Trim *trim, const GArray *used, const GArray *spare)
{
	KerfCodelet *codelet = trim->codelet;
	g_autoptr(GArray) mapped = g_array_copy(codelet->remapped);

	for (guint i = codelet->mappings->len; i--;) {
		struct kerf_wire_mapping mapping =
			g_array_index(codelet->mappings, struct kerf_wire_mapping, i);

		if (overlaps(used, mapping.start, mapping.end) ||
		    overlaps(spare, mapping.start, mapping.end) ||
		    overlaps(codelet->remapped, mapping.start, mapping.end))
			g_array_append_val(
				mapped, ((struct kerf_wire_range){ mapping.start, mapping.end }));
		else
			g_array_remove_index(codelet->mappings, i);
	}
	kerf_ranges_merge(mapped);
	for (guint i = 0; i < trim->after->maps->len; i++) {
		const KerfProcMap *map = &g_array_index(trim->after->maps, KerfProcMap, i);

		for (guint k = 0; map->is_readable && k < mapped->len; k++) {
			const struct kerf_wire_range *range =
				&g_array_index(mapped, struct kerf_wire_range, k);
			struct kerf_wire_mapping part = { MAX(map->start, range->start),
							  MIN(map->end, range->end),
							  get_protection(map), false };

			if (part.start < part.end)
				g_array_append_val(codelet->final_mappings, part);
		}
	}
}

static bool finish(Trim *trim, const GArray *modules, GError **error)
{
	g_autoptr(GArray) used = list_ranges(trim->used);
	g_autoptr(GArray) spare = NULL;

	choose_spare(trim, modules, used);
	spare = list_ranges(trim->spare);
	narrow_mappings(trim, used, spare);
	return store_pages(trim, trim->used, used, &trim->codelet->pages, error) &&
	       store_pages(trim, trim->spare, spare, &trim->codelet->spare, error);
}

bool kerf_trim(KerfTake *take, const GArray *modules, uint64_t timeout_ns, GError **error)
{
	g_autoptr(GHashTable) used = kerf_hash_table_new(g_free);
	g_autoptr(GHashTable) spare = kerf_hash_table_new(g_free);
	KerfCodelet *codelet = take->codelet;
	Trim trim = { codelet, take->before, take->after, used, spare };

	if (!kerf_frozen_survey(take->before) || !kerf_frozen_survey(take->after)) {
		codelet->reason = g_strdup_printf("its process maps more than %s",
						  kerf_format_bytes(KERF_CODELET_MAX_MAPPED).text);
		return true;
	}
	if (codelet->threads) {
		kerf_openmp_redirect(take, modules);
		codelet->result_mask = kerf_openmp_mask_result(
			codelet->context.registers.value[KERF_ARCH_PC], modules);
	}
	list_mappings(&trim);
	widen_masks(&trim, modules);
	codelet->reason = g_strdup(kerf_codelet_validate(codelet));
	if (!codelet->reason && !learn(&trim, timeout_ns, error))
		return false;
	if (codelet->reason)
		return true;
	if (!codelet->threads)
		compare(&trim);
	if (g_hash_table_size(used) <= KERF_CODELET_MAX_PAGES)
		return finish(&trim, modules, error);
	codelet->reason = g_strdup_printf("it uses more than %s of memory",
					  kerf_format_bytes(KERF_CODELET_MAX_PAGES * PAGE).text);
	return true;
}
