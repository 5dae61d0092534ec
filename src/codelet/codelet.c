#include "codelet/codelet.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <xxhash.h>

#include "base/cursor.h"

#define PAGE KERF_ARCH_PAGE_SIZE
#define NEW_ARRAY(type) g_array_new(FALSE, FALSE, sizeof(type))

const char *const kerf_warmup_names[] = { "warm", "trace", "cold", NULL };

KerfCodelet *kerf_codelet_new(void)
{
	KerfCodelet *codelet = g_new0(KerfCodelet, 1);

	codelet->mappings = NEW_ARRAY(struct kerf_wire_mapping);
	codelet->final_mappings = NEW_ARRAY(struct kerf_wire_mapping);
	codelet->remapped = NEW_ARRAY(struct kerf_wire_range);
	codelet->pages.list = NEW_ARRAY(struct kerf_wire_page);
	codelet->spare.list = NEW_ARRAY(struct kerf_wire_page);
	codelet->hashes = NEW_ARRAY(uint64_t);
	memset(&codelet->result_mask, UINT8_MAX, sizeof(codelet->result_mask));
	codelet->log = g_byte_array_new();
	return codelet;
}

void kerf_codelet_free(KerfCodelet *codelet)
{
	if (!codelet)
		return;
	g_free(codelet->name);
	g_free(codelet->module);
	g_free(codelet->reason);
	g_free(codelet->scope);
	json_object_put(codelet->meta);
	g_array_unref(codelet->mappings);
	g_array_unref(codelet->final_mappings);
	g_array_unref(codelet->remapped);
	g_array_unref(codelet->pages.list);
	g_array_unref(codelet->spare.list);
	g_array_unref(codelet->hashes);
	g_byte_array_unref(codelet->log);
	kerf_shared_clear(&codelet->pages.contents);
	kerf_shared_clear(&codelet->spare.contents);
	g_free(codelet);
}

static const struct kerf_wire_page *get_page(const KerfPages *pages, guint index)
{
	return &g_array_index(pages->list, struct kerf_wire_page, index);
}

uint64_t kerf_pages_count(const KerfPages *pages, uint32_t flags)
{
	uint64_t count = 0;

	for (guint i = 0; i < pages->list->len; i++)
		count += (get_page(pages, i)->flags & flags) == flags;
	return count;
}

const uint8_t *kerf_pages_find(const KerfPages *pages, uint64_t address)
{
	const uint8_t *contents = pages->contents.bytes;

	for (guint i = 0; i < pages->list->len; i++) {
		if (!(get_page(pages, i)->flags & KERF_PAGE_HELD))
			continue;
		if (get_page(pages, i)->address == address)
			return contents;
		contents += PAGE;
	}
	return NULL;
}

uint64_t kerf_codelet_hash_page(const uint8_t *bytes)
{
	return XXH3_64bits(bytes, PAGE);
}

static uint64_t get_address(json_object *module, const char *name)
{
	return g_ascii_strtoull(json_object_get_string(json_object_object_get(module, name)) ?: "",
				NULL, 16);
}

char *kerf_codelet_describe_address(const KerfCodelet *codelet, uint64_t address)
{
	json_object *modules = json_object_object_get(codelet->meta, "modules");
	size_t count = json_object_is_type(modules, json_type_array)
			       ? json_object_array_length(modules)
			       : 0;

	for (size_t i = 0; i < count; i++) {
		json_object *module = json_object_array_get_idx(modules, i);

		if (address >= get_address(module, "start") && address < get_address(module, "end"))
			return g_strdup_printf(
				"%s+%#" PRIx64,
				json_object_get_string(json_object_object_get(module, "name"))
					?: "",
				address - get_address(module, "bias"));
	}
	return g_strdup_printf("0x%" PRIx64, address);
}

const char *kerf_codelet_get_origin(const KerfCodelet *codelet, const char *name)
{
	return json_object_get_string(
		json_object_object_get(json_object_object_get(codelet->meta, "origin"), name));
}

static bool is_usable(uint64_t start, uint64_t end)
{
	return start < end && !(start % PAGE) && !(end % PAGE) && end <= KERF_ARCH_USER_END &&
	       (end <= KERF_REPLAYER_START || start >= KERF_REPLAYER_END);
}

/* Mappings begin as ranges do. */
static bool are_sorted_ranges(GArray *array)
{
	uint64_t last_end = 0;

	for (guint i = 0; i < array->len; i++) {
		const struct kerf_wire_range *range =
			(const void *)(array->data + (size_t)i * g_array_get_element_size(array));

		if (!is_usable(range->start, range->end) || range->start < last_end)
			return false;
		last_end = range->end;
	}
	return true;
}

static bool is_sound_action(const struct kerf_wire_logged_call *call)
{
	return call->action < KERF_ACTION_COUNT &&
	       (!call->action || is_usable(call->address, call->address + call->size)) &&
	       (call->action != KERF_ACTION_RESIZE ||
		is_usable(call->result, call->result + call->detail));
}

static bool is_sound_log(const GByteArray *log)
{
	KerfCursor cursor = kerf_cursor(log->data, log->len);

	while (kerf_cursor_left(&cursor)) {
		const struct kerf_wire_logged_call *call = kerf_cursor_take(&cursor, sizeof(*call));

		if (!call || !is_sound_action(call))
			return false;
		for (uint64_t i = 0; i < call->span_count; i++) {
			const struct kerf_wire_span *span =
				kerf_cursor_take(&cursor, sizeof(*span));

			if (!span ||
			    !kerf_cursor_take(&cursor,
					      kerf_wire_span_length(span) - sizeof(*span)) ||
			    (span->argument >= G_N_ELEMENTS(call->arguments) &&
			     span->argument != KERF_SPAN_ABSOLUTE))
				return false;
		}
	}
	return true;
}

static bool are_sound_pages(const KerfCodelet *codelet)
{
	const struct kerf_wire_mapping *mapping = (const void *)codelet->mappings->data;
	guint left = codelet->mappings->len;
	uint64_t last = 0;

	for (guint i = 0; i < codelet->pages.list->len; i++) {
		const struct kerf_wire_page *page = get_page(&codelet->pages, i);

		for (; left && mapping->end <= page->address; left--)
			mapping++;
		if (page->address <= last || !is_usable(page->address, page->address + PAGE) ||
		    page->order > codelet->pages.list->len ||
		    (page->flags & KERF_PAGE_HELD && (!left || page->address < mapping->start)))
			return false;
		last = page->address;
	}
	return true;
}

const char *kerf_codelet_validate(const KerfCodelet *codelet)
{
	if (!are_sorted_ranges(codelet->mappings) || !are_sorted_ranges(codelet->final_mappings) ||
	    !are_sorted_ranges(codelet->remapped))
		return "its mappings are out of order, or where the replayer keeps its own";
	if (!are_sound_pages(codelet))
		return "its pages do not fit its mappings";
	if (!is_sound_log(codelet->log))
		return "its log of system calls makes no sense";
	return NULL;
}
