#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/file.h"
#include "base/units.h"
#include "codelet/files.h"
#include "profile/json_value.h"

#define MAX_MANIFEST_BYTES (16 << 20)
#define MAX_STATE_BYTES (256 << 20)
#define MAX_CONTENTS_BYTES (KERF_CODELET_MAX_PAGES * KERF_ARCH_PAGE_SIZE)
/* No block of zstd's shrinks more. */
#define MAX_RATIO 65536

typedef struct {
	const char *name;
	GMappedFile *mapped;
	const char *bytes;
	size_t size, unpacked_size;
} File;

static void file_clear(File *file)
{
	g_clear_pointer(&file->mapped, g_mapped_file_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(File, file_clear)

static bool read_file(const char *dir, File *file, size_t limit, GError **error)
{
	g_autofree char *path = g_build_filename(dir, file->name, NULL);
	int fd = kerf_file_open(path, &file->size, error);

	if (fd < 0)
		return false;
	file->mapped = g_mapped_file_new_from_fd(fd, FALSE, error);
	close(fd);
	if (!file->mapped)
		return false;
	file->bytes = g_mapped_file_get_contents(file->mapped) ?: "";
	file->size = g_mapped_file_get_length(file->mapped);
	return file->size <= limit || kerf_fail(error, "%s is larger than %s", file->name,
						kerf_format_bytes((double)limit).text);
}

static bool read_packed(const char *dir, File *file, size_t limit, GError **error)
{
	if (!read_file(dir, file, ZSTD_compressBound(limit), error))
		return false;
	file->unpacked_size = ZSTD_getFrameContentSize(file->bytes, file->size);
	return file->unpacked_size <= MIN(limit, file->size * MAX_RATIO) ||
	       kerf_fail(error, "%s is damaged: it does not start as a zstd file of its size",
			 file->name);
}

static bool unpack(const File *file, void *into, GError **error)
{
	size_t result = ZSTD_decompress(into, file->unpacked_size, file->bytes, file->size);

	return !ZSTD_isError(result) ||
	       kerf_fail(error, "%s is damaged: %s", file->name, ZSTD_getErrorName(result));
}

static bool read_bytes(const char *dir, const char *name, size_t limit, GByteArray *bytes,
		       GError **error)
{
	g_auto(File) file = { .name = name };

	return read_packed(dir, &file, limit, error) &&
	       unpack(&file, g_byte_array_set_size(bytes, file.unpacked_size)->data, error);
}

static bool get_text(json_object *manifest, const char *name, char **text, GError **error)
{
	json_object *member;

	if (!kerf_json_get(manifest, name, json_type_string, &member, error))
		return false;
	*text = g_strdup(json_object_get_string(member));
	return true;
}

static bool get_number(json_object *manifest, const char *name, uint64_t *number, GError **error)
{
	json_object *member;

	if (!kerf_json_get(manifest, name, json_type_int, &member, error))
		return false;
	*number = json_object_get_uint64(member);
	return true;
}

static bool get_truth(json_object *manifest, const char *name, bool *truth, GError **error)
{
	json_object *member;

	if (!kerf_json_get(manifest, name, json_type_boolean, &member, error))
		return false;
	*truth = json_object_get_boolean(member);
	return true;
}

static bool take_members(json_object *manifest, KerfCodelet *codelet, GError **error)
{
	g_autofree char *architecture = NULL, *warmup = NULL;
	json_object *reason, *meta;

	if (!get_text(manifest, "architecture", &architecture, error) ||
	    !get_text(manifest, "name", &codelet->name, error) ||
	    !get_text(manifest, "module", &codelet->module, error) ||
	    !get_text(manifest, "warmup", &warmup, error) ||
	    !get_number(manifest, "call", &codelet->call, error) ||
	    !get_number(manifest, "thread", &codelet->thread, error) ||
	    !get_number(manifest, "in_program_ns", &codelet->in_program_ns, error) ||
	    !get_number(manifest, "replay_ns", &codelet->replay_ns, error) ||
	    !get_number(manifest, "served_calls", &codelet->served_calls, error) ||
	    !get_number(manifest, "threads", &codelet->threads, error) ||
	    !get_truth(manifest, "is_rough", &codelet->is_rough, error) ||
	    !get_truth(manifest, "is_distant", &codelet->is_distant, error) ||
	    !get_truth(manifest, "is_body", &codelet->is_body, error) ||
	    !kerf_json_get(manifest, "meta", json_type_object, &meta, error) ||
	    !kerf_json_get_optional(manifest, "reason", json_type_string, &reason, error))
		return false;
	codelet->threads = MIN(codelet->threads, KERF_MAX_TEAM);
	codelet->meta = json_object_get(meta);
	codelet->reason =
		g_str_equal(architecture, KERF_ARCH_NAME)
			? g_strdup(json_object_get_string(reason))
			: g_strdup_printf("it is code for %s, and this CPU is " KERF_ARCH_NAME,
					  architecture);
	while (codelet->warmup < KERF_WARMUP_COUNT &&
	       !g_str_equal(kerf_warmup_names[codelet->warmup], warmup))
		codelet->warmup++;
	return codelet->warmup < KERF_WARMUP_COUNT ||
	       kerf_fail(error, "its warm-up is none that Kerf knows");
}

static bool read_manifest(const char *dir, KerfCodelet *codelet, uint64_t *version, GError **error)
{
	g_auto(File) file = { .name = KERF_CODELET_MANIFEST };
	g_autofree char *text = NULL;
	json_object *manifest;
	bool is_read;

	if (!read_file(dir, &file, MAX_MANIFEST_BYTES, error))
		return false;
	text = g_strndup(file.bytes, file.size);
	manifest = json_tokener_parse(kerf_file_skip_bom(text));
	is_read = (json_object_is_type(manifest, json_type_object) ||
		   kerf_fail(error, "it is not a JSON object")) &&
		  get_number(manifest, "kerf_codelet", version, error) &&
		  (*version != KERF_CODELET_VERSION || take_members(manifest, codelet, error));
	json_object_put(manifest);
	g_prefix_error(error, KERF_CODELET_MANIFEST " is damaged: ");
	return is_read;
}

static void take(KerfCursor *cursor, void *into, size_t size)
{
	const void *bytes = kerf_cursor_take(cursor, size);

	if (bytes)
		memcpy(into, bytes, size);
}

static void take_array(KerfCursor *cursor, GArray *array, uint64_t count)
{
	const void *items =
		kerf_cursor_take(cursor, MIN(count, G_MAXUINT) * g_array_get_element_size(array));

	if (items)
		g_array_append_vals(array, items, count);
}

static bool read_state(const char *dir, KerfCodelet *codelet, GError **error)
{
	g_autoptr(GByteArray) state = g_byte_array_new();
	GArray *arrays[] = KERF_STATE_ARRAYS(codelet);
	const char *nonsense;
	KerfCursor cursor;

	if (!read_bytes(dir, KERF_CODELET_STATE, MAX_STATE_BYTES, state, error) ||
	    !read_bytes(dir, KERF_CODELET_LOG, KERF_CODELET_MAX_LOG_BYTES, codelet->log, error))
		return false;
	cursor = kerf_cursor(state->data, state->len);
	take(&cursor, &codelet->context, sizeof(codelet->context));
	take(&cursor, codelet->masks, sizeof(codelet->masks));
	take(&cursor, &codelet->result_mask, sizeof(codelet->result_mask));
	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
		take_array(&cursor, arrays[i], kerf_cursor_u64(&cursor));
	if (cursor.failed || kerf_cursor_left(&cursor))
		return kerf_fail(error,
				 KERF_CODELET_STATE " is damaged: its size does not fit its lists");
	nonsense = kerf_codelet_validate(codelet);
	return !nonsense || kerf_fail(error, "it is damaged: %s", nonsense);
}

static bool read_expected(const char *dir, KerfCodelet *codelet, GError **error)
{
	g_auto(File) file = { .name = KERF_CODELET_EXPECTED };
	KerfCursor cursor;

	if (!read_file(dir, &file, MAX_STATE_BYTES, error))
		return false;
	cursor = kerf_cursor(file.bytes, file.size);
	take(&cursor, &codelet->outcome, sizeof(codelet->outcome));
	take_array(&cursor, codelet->hashes, kerf_pages_count(&codelet->pages, KERF_PAGE_CHANGES));
	return (!cursor.failed && !kerf_cursor_left(&cursor)) ||
	       kerf_fail(error, "%s is damaged: its size does not fit the pages that change",
			 file.name);
}

static bool read_contents(const char *dir, const char *name, KerfPages *pages, bool is_needed,
			  GError **error)
{
	g_auto(File) file = { .name = name };

	if (!read_packed(dir, &file, MAX_CONTENTS_BYTES, error))
		return false;
	if (file.unpacked_size != kerf_pages_count(pages, KERF_PAGE_HELD) * KERF_ARCH_PAGE_SIZE ||
	    ZSTD_findFrameCompressedSize(file.bytes, file.size) != file.size ||
	    (is_needed && !file.unpacked_size))
		return kerf_fail(error, "%s is damaged: its size does not fit the list of pages",
				 name);
	return !is_needed || (kerf_shared_init(&pages->contents, file.unpacked_size, true, error) &&
			      unpack(&file, pages->contents.bytes, error));
}

static bool read_scope(const char *dir, KerfCodelet *codelet, bool is_needed, GError **error)
{
	g_auto(File) file = { .name = KERF_CODELET_SCOPE };

	if (!read_packed(dir, &file, MAX_STATE_BYTES, error))
		return false;
	codelet->scope = is_needed ? g_malloc0(file.unpacked_size + 1) : NULL;
	return !is_needed || unpack(&file, codelet->scope, error);
}

static KerfCodelet *load(const char *dir, bool is_whole, GError **error)
{
	g_autoptr(KerfCodelet) codelet = kerf_codelet_new();
	g_autoptr(GError) failure = NULL;
	g_autofree char *cause = NULL;
	uint64_t version = KERF_CODELET_VERSION;

	if (read_manifest(dir, codelet, &version, &failure) && version == KERF_CODELET_VERSION &&
	    (codelet->reason ||
	     (read_state(dir, codelet, &failure) && read_expected(dir, codelet, &failure) &&
	      read_contents(dir, KERF_CODELET_PAGES, &codelet->pages, true, &failure) &&
	      read_contents(dir, KERF_CODELET_SPARE, &codelet->spare,
			    is_whole && kerf_pages_count(&codelet->spare, KERF_PAGE_HELD),
			    &failure) &&
	      read_scope(dir, codelet, is_whole, &failure))))
		return g_steal_pointer(&codelet);
	cause = failure ? g_strndup(failure->message, strcspn(failure->message, "\n"))
			: g_strdup_printf("its format is version %" G_GUINT64_FORMAT
					  ", and this Kerf reads version %d",
					  version, KERF_CODELET_VERSION);
	(void)kerf_fail(error, "cannot open the codelet %s" KERF_CAUSE "%s" KERF_FIX "%s", dir,
			cause,
			failure ? "copy the whole directory again, or capture the call again"
				: "use a later Kerf");
	return NULL;
}

KerfCodelet *kerf_codelet_load(const char *dir, GError **error)
{
	return load(dir, false, error);
}

KerfCodelet *kerf_codelet_load_whole(const char *dir, GError **error)
{
	return load(dir, true, error);
}

static int compare_paths(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *kerf_codelet_list(const char *dir)
{
	g_autoptr(GDir) listing = g_dir_open(dir, 0, NULL);
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	const char *name;

	while (listing && (name = g_dir_read_name(listing)))
		if (g_str_has_suffix(name, KERF_CODELET_SUFFIX))
			g_ptr_array_add(paths, g_build_filename(dir, name, NULL));
	g_ptr_array_sort(paths, compare_paths);
	return paths;
}

KerfCodeletGroup *kerf_codelet_group_new(double coverage_pct)
{
	return g_memdup2(&(KerfCodeletGroup){ g_ptr_array_new_with_free_func(g_free),
					      g_array_new(FALSE, FALSE, sizeof(double)),
					      coverage_pct },
			 sizeof(KerfCodeletGroup));
}

void kerf_codelet_group_add(KerfCodeletGroup *group, const char *path, double weight)
{
	g_ptr_array_add(group->paths, g_strdup(path));
	g_array_append_val(group->weights, weight);
}

void kerf_codelet_group_free(KerfCodeletGroup *group)
{
	g_ptr_array_unref(group->paths);
	g_array_unref(group->weights);
	g_free(group);
}
