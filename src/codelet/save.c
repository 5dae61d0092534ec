#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>
#include <zstd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/system/guard.h"
#include "codelet/files.h"
#include "profile/json_value.h"

#define OTHER_NAME KERF_FIX "choose another name with -o"
/* Each replay has to unpack the pages, which the usual level makes three times slower. */
#define QUICK_FROM_BYTES (1 << 20)
#define QUICK_LEVEL (-3)

static const char *const file_names[] = {
	KERF_CODELET_MANIFEST, KERF_CODELET_STATE,    KERF_CODELET_PAGES, KERF_CODELET_SPARE,
	KERF_CODELET_LOG,      KERF_CODELET_EXPECTED, KERF_CODELET_SCOPE, NULL,
};

bool kerf_codelet_exists(const char *dir)
{
	g_autofree char *manifest = g_build_filename(dir, KERF_CODELET_MANIFEST, NULL);
	g_autofree char *state = g_build_filename(dir, KERF_CODELET_STATE, NULL);

	return g_file_test(manifest, G_FILE_TEST_EXISTS) || g_file_test(state, G_FILE_TEST_EXISTS);
}

bool kerf_codelet_check_place(const char *dir, GError **error)
{
	g_autoptr(GDir) listing = g_dir_open(dir, 0, NULL);
	g_autofree char *whole = g_canonicalize_filename(dir, NULL);
	g_autofree char *parent = g_path_get_dirname(whole);
	const char *name;

	if (g_mkdir_with_parents(parent, 0777) < 0 || access(parent, W_OK) < 0)
		return kerf_fail(error,
				 "cannot create %s: %s" KERF_FIX
				 "name a place that you can write to, with -o",
				 dir, g_strerror(errno));
	if (g_file_test(whole, G_FILE_TEST_IS_SYMLINK) ||
	    (!listing && g_file_test(dir, G_FILE_TEST_EXISTS)))
		return kerf_fail(error, "%s exists, and is not a codelet of yours" OTHER_NAME, dir);
	while (listing && (name = g_dir_read_name(listing)))
		if (!g_strv_contains(file_names, name))
			return kerf_fail(error,
					 "cannot replace %s" KERF_CAUSE
					 "it holds %s, which is no part of a codelet" OTHER_NAME,
					 dir, name);
	return true;
}

void kerf_codelet_remove(const char *dir)
{
	if (!kerf_codelet_check_place(dir, NULL))
		return;
	for (const char *const *name = file_names; *name; name++) {
		g_autofree char *path = g_build_filename(dir, *name, NULL);

		g_unlink(path);
	}
	g_rmdir(dir);
}

/* These set errno on failure. */
static bool write_file(const char *dir, const char *name, const void *data, size_t size)
{
	g_autofree char *path = g_build_filename(dir, name, NULL);

	return kerf_file_write(path, data, size, NULL);
}

static bool write_compressed(const char *dir, const char *name, const void *data, size_t size)
{
	g_autofree void *packed = g_try_malloc(ZSTD_compressBound(size));
	ZSTD_CCtx *compressor = ZSTD_createCCtx();
	size_t packed_size;

	ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
	if (size > QUICK_FROM_BYTES && g_str_equal(name, KERF_CODELET_PAGES))
		ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, QUICK_LEVEL);
	packed_size = ZSTD_compress2(compressor, packed, packed ? ZSTD_compressBound(size) : 0,
				     data, size);
	ZSTD_freeCCtx(compressor);
	errno = ENOMEM;
	return !ZSTD_isError(packed_size) && write_file(dir, name, packed, packed_size);
}

static bool write_manifest(const KerfCodelet *codelet, const char *dir)
{
	const struct {
		const char *name;
		KerfValue value;
	} members[] = {
		{ "kerf_codelet", kerf_uint(KERF_CODELET_VERSION) },
		{ "architecture", kerf_string(KERF_ARCH_NAME) },
		{ "name", kerf_string(codelet->name) },
		{ "module", kerf_string(codelet->module) },
		{ "call", kerf_uint(codelet->call) },
		{ "thread", kerf_uint(codelet->thread) },
		{ "reason", kerf_string(codelet->reason) },
		{ "in_program_ns", kerf_uint(codelet->in_program_ns) },
		{ "is_rough", kerf_bool(codelet->is_rough) },
		{ "replay_ns", kerf_uint(codelet->replay_ns) },
		{ "warmup", kerf_string(kerf_warmup_names[codelet->warmup]) },
		{ "is_distant", kerf_bool(codelet->is_distant) },
		{ "threads", kerf_uint(codelet->threads) },
		{ "is_body", kerf_bool(codelet->is_body) },
		{ "served_calls", kerf_uint(codelet->served_calls) },
	};
	g_autoptr(GString) text = g_string_new("{\n");

	for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
		g_string_append_printf(text, "  \"%s\": ", members[i].name);
		kerf_json_append_value(text, members[i].value);
		g_string_append(text, ",\n");
	}
	g_string_append(text, "  \"meta\": ");
	kerf_json_append(text, codelet->meta);
	g_string_append(text, "\n}\n");
	return write_file(dir, KERF_CODELET_MANIFEST, text->str, text->len);
}

static void append_array(GByteArray *bytes, GArray *array)
{
	g_byte_array_append(bytes, (const guint8 *)array->data,
			    array->len * g_array_get_element_size(array));
}

static bool write_state(const KerfCodelet *codelet, const char *dir)
{
	g_autoptr(GByteArray) state = g_byte_array_new();
	g_autoptr(GByteArray) expected = g_byte_array_new();
	GArray *arrays[] = KERF_STATE_ARRAYS(codelet);

	g_byte_array_append(state, (const guint8 *)&codelet->context, sizeof(codelet->context));
	g_byte_array_append(state, (const guint8 *)codelet->masks, sizeof(codelet->masks));
	g_byte_array_append(state, (const guint8 *)&codelet->result_mask,
			    sizeof(codelet->result_mask));
	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++) {
		g_byte_array_append(state, (const guint8 *)&(uint64_t){ arrays[i]->len },
				    sizeof(uint64_t));
		append_array(state, arrays[i]);
	}
	g_byte_array_append(expected, (const guint8 *)&codelet->outcome, sizeof(codelet->outcome));
	append_array(expected, codelet->hashes);
	return write_compressed(dir, KERF_CODELET_STATE, state->data, state->len) &&
	       write_compressed(dir, KERF_CODELET_PAGES, codelet->pages.contents.bytes,
				codelet->pages.contents.size) &&
	       write_compressed(dir, KERF_CODELET_SPARE, codelet->spare.contents.bytes,
				codelet->spare.contents.size) &&
	       write_compressed(dir, KERF_CODELET_LOG, codelet->log->data, codelet->log->len) &&
	       write_compressed(dir, KERF_CODELET_SCOPE, codelet->scope,
				codelet->scope ? strlen(codelet->scope) : 0) &&
	       write_file(dir, KERF_CODELET_EXPECTED, expected->data, expected->len);
}

bool kerf_codelet_save(const KerfCodelet *codelet, const char *dir, GError **error)
{
	g_autofree char *whole = g_canonicalize_filename(dir, NULL);
	g_autofree char *temporary = g_strconcat(whole, ".part-XXXXXX", NULL);
	KerfGuard guard;
	bool is_saved;
	int cause;

	if (!kerf_codelet_check_place(dir, error))
		return false;
	guard = kerf_guard_temporary(temporary);
	is_saved = g_mkdir(temporary, 0700) == 0 && write_manifest(codelet, temporary) &&
		   (codelet->reason || write_state(codelet, temporary));
	if (is_saved) {
		kerf_codelet_remove(whole);
		is_saved = g_rename(temporary, whole) == 0;
	}
	cause = errno;
	kerf_codelet_remove(temporary);
	kerf_guard_dismiss(&guard);
	return is_saved || kerf_fail(error,
				     "cannot write %s: %s" KERF_FIX
				     "free some space, or name another place with -o",
				     dir, g_strerror(cause));
}
