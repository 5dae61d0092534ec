#include "recording/foreign/traces.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/progress.h"
#include "ctf/layout.h"
#include "recording/directory.h"

#define MAX_DEPTH 12
#define SPARE_DESCRIPTORS 32
#define CRASHED "Babeltrace crashed or ran out of memory on it"
#define COPY_AGAIN "copy the trace again from its source, once its tracer has stopped"

static int compare_paths(gconstpointer a, gconstpointer b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Hidden entries are no part of a trace. */
static GPtrArray *list_entries(const char *dir, GFileTest kind)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GDir) listing = g_dir_open(dir, 0, NULL);
	const char *name;

	while (listing && (name = g_dir_read_name(listing))) {
		g_autofree char *path = g_build_filename(dir, name, NULL);

		if (name[0] != '.' && !g_str_equal(name, KERF_METADATA_FILE) &&
		    g_file_test(path, kind))
			g_ptr_array_add(paths, g_steal_pointer(&path));
	}
	g_ptr_array_sort(paths, compare_paths);
	return paths;
}

/* Fails if @path cannot be read. */
static bool sniff(const char *path, bool *has_magic, GError **error)
{
	uint64_t size;
	uint32_t magic = 0;
	int fd = kerf_file_open(path, &size, error);

	if (fd < 0)
		return false;
	kerf_file_read_at(fd, &magic, sizeof(magic), 0);
	close(fd);
	*has_magic = magic == KERF_CTF_MAGIC || GUINT32_SWAP_LE_BE(magic) == KERF_CTF_MAGIC;
	return true;
}

static bool add_trace(const char *dir, const char *metadata, GPtrArray *found, GError **error)
{
	g_autoptr(GPtrArray) files = list_entries(dir, G_FILE_TEST_IS_REGULAR);
	bool has_magic;

	g_ptr_array_add(files, g_strdup(metadata));
	for (guint i = 0; i < files->len; i++) {
		if (!sniff(files->pdata[i], &has_magic, error))
			return false;
	}
	g_ptr_array_add(found, g_strdup(dir));
	return true;
}

static bool check_no_streams(const char *dir, const char *metadata, GError **error)
{
	g_autoptr(GPtrArray) files = list_entries(dir, G_FILE_TEST_IS_REGULAR);
	bool has_magic;

	for (guint i = 0; i < files->len; i++) {
		if (sniff(files->pdata[i], &has_magic, NULL) && has_magic)
			return kerf_fail(
				error,
				"%s is missing" KERF_CAUSE
				"%s is a CTF stream, which means nothing without it" KERF_FIX
					COPY_AGAIN,
				metadata, (char *)files->pdata[i]);
	}
	return true;
}

static bool search(const char *dir, int depth, GPtrArray *found, GError **error)
{
	g_autofree char *metadata = g_build_filename(dir, KERF_METADATA_FILE, NULL);
	g_autoptr(GPtrArray) children = NULL;

	if (g_access(dir, R_OK | X_OK) < 0)
		return kerf_fail(error,
				 "cannot read %s" KERF_CAUSE "%s" KERF_FIX
				 "check that you may read it; a kernel trace often belongs to root",
				 dir, g_strerror(errno));
	if (g_file_test(metadata, G_FILE_TEST_EXISTS) && !g_file_test(metadata, G_FILE_TEST_IS_DIR))
		return add_trace(dir, metadata, found, error);
	if (!check_no_streams(dir, metadata, error))
		return false;
	children = list_entries(dir, G_FILE_TEST_IS_DIR);
	for (guint i = 0; depth < MAX_DEPTH && i < children->len; i++) {
		const char *child = children->pdata[i];

		if (!g_file_test(child, G_FILE_TEST_IS_SYMLINK) &&
		    !kerf_directory_is_recording(child) && !search(child, depth + 1, found, error))
			return false;
	}
	return true;
}

GPtrArray *kerf_traces_find(const char *root, GError **error)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);

	if (!search(root, 0, found, error))
		return NULL;
	if (found->len)
		return g_steal_pointer(&found);
	(void)kerf_fail(error,
			"%s is not a recording or a CTF trace" KERF_CAUSE
			"it has no manifest.json, and no folder in it has a " KERF_METADATA_FILE
			" file" KERF_FIX "name the directory that kerf record made, such as "
			"run.kerf, or the one that a tracer wrote",
			root);
	return NULL;
}

static const char *explain(const KerfDecoderState *failure)
{
	return failure->cause[0] ? failure->cause : CRASHED;
}

static char *link_into(const char *dir, const char *path)
{
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *target = g_canonicalize_filename(path, NULL);
	g_autofree char *link = g_build_filename(dir, name, NULL);

	return symlink(target, link) == 0 ? g_steal_pointer(&link) : NULL;
}

/* Adds @path to the trace in @scratch, and returns why that then fails to read, or NULL. */
static char *try_file(const char *scratch, const char *path)
{
	g_autoptr(GPtrArray) dirs = g_ptr_array_new();
	g_auto(KerfDecoder) decoder = { 0 };
	g_autofree char *link = link_into(scratch, path);
	g_autoptr(GString) cause = NULL;

	g_ptr_array_add(dirs, (gpointer)scratch);
	if (!link ||
	    !kerf_decoder_start(&decoder, (KerfDecoderJob){ .dirs = dirs, .output = -1 }, NULL) ||
	    kerf_decoder_wait(&decoder))
		return NULL;
	cause = g_string_new(explain(decoder.state));
	g_string_replace(cause, link, path, 0);
	return g_strdup(cause->str);
}

static void remove_link(const char *scratch, const char *path)
{
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *link = g_build_filename(scratch, name, NULL);

	g_unlink(link);
}

static bool check_streams(const char *dir, const char *scratch, const char *suspect, GError **error)
{
	g_autoptr(GPtrArray) files = list_entries(dir, G_FILE_TEST_IS_REGULAR);
	g_autoptr(KerfProgress) progress =
		kerf_progress_new("looking for the damaged file", files->len);
	g_autofree char *suffix =
		g_strconcat("/", strrchr(suspect, '/') ? strrchr(suspect, '/') + 1 : suspect, NULL);
	guint first = 0;

	while (first < files->len && !g_str_has_suffix(files->pdata[first], suffix))
		first++;
	for (guint i = 0; i < files->len; i++) {
		const char *path = files->pdata[(first + i) % files->len];
		g_autofree char *cause = try_file(scratch, path);

		remove_link(scratch, path);
		if (cause)
			return kerf_fail(error,
					 "%s is damaged, or does not match its metadata" KERF_CAUSE
					 "%s" KERF_FIX COPY_AGAIN KERF_OR
					 "move that file out of the trace, to read the rest",
					 path, cause);
		kerf_progress_update(progress, i + 1);
	}
	return true;
}

static bool check_trace(const char *dir, const char *suspect, GError **error)
{
	g_autofree char *scratch = g_dir_make_tmp("kerf-XXXXXX", NULL);
	g_autofree char *metadata = g_build_filename(dir, KERF_METADATA_FILE, NULL);
	g_autofree char *cause = scratch ? try_file(scratch, metadata) : NULL;
	bool is_sound;

	if (!scratch)
		return true;
	if (cause)
		is_sound = kerf_fail(
			error,
			"%s is damaged, or is not CTF 1.8" KERF_CAUSE "%s" KERF_FIX COPY_AGAIN "%s",
			metadata, cause,
			g_str_equal(cause, CRASHED) ? KERF_OR
				"give each clock a freq; Babeltrace 2.0 crashes without one"
						    : "");
	else
		is_sound = check_streams(dir, scratch, suspect, error);
	remove_link(scratch, metadata);
	g_rmdir(scratch);
	return is_sound;
}

static bool check_descriptors(const GPtrArray *dirs, GError **error)
{
	struct rlimit limit;
	size_t count = 0;

	for (guint i = 0; i < dirs->len; i++) {
		g_autoptr(GPtrArray) files = list_entries(dirs->pdata[i], G_FILE_TEST_IS_REGULAR);

		count += files->len;
	}
	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || count + SPARE_DESCRIPTORS <= limit.rlim_max)
		return true;
	return kerf_fail(error,
			 "cannot open all %zu streams of the trace at once" KERF_CAUSE
			 "this process may have %ju files open" KERF_FIX
			 "raise ulimit -Hn, or name fewer traces",
			 count, (uintmax_t)limit.rlim_max);
}

/* LTTng keeps one for each stream. The streams were tried without theirs. */
static bool check_index(const KerfDecoderState *failure, GError **error)
{
	g_autofree char *dir = g_path_get_dirname(failure->suspect);
	g_autofree char *name = g_path_get_basename(failure->suspect);
	g_autofree char *index = g_file_test(failure->suspect, G_FILE_TEST_IS_DIR)
					 ? g_build_filename(failure->suspect, "index", NULL)
					 : g_strdup_printf("%s/index/%s.idx", dir, name);

	return !g_file_test(index, G_FILE_TEST_EXISTS) ||
	       kerf_fail(error,
			 "%s does not match the trace" KERF_CAUSE "%s" KERF_FIX
			 "remove it; the trace reads without",
			 index, explain(failure));
}

void kerf_traces_blame(const GPtrArray *dirs, const KerfDecoderState *failure, GError **error)
{
	guint first = 0;

	if (failure->lacks_plugin) {
		(void)kerf_fail(error, "cannot read CTF" KERF_CAUSE
				       "libbabeltrace2 has no ctf plugin" KERF_FIX
				       "install libbabeltrace2-0 again");
		return;
	}
	while (first + 1 < dirs->len && !strstr(failure->suspect, dirs->pdata[first]))
		first++;
	for (guint i = 0; i < dirs->len; i++) {
		if (!check_trace(dirs->pdata[(first + i) % dirs->len], failure->suspect, error))
			return;
	}
	if (check_descriptors(dirs, error) && check_index(failure, error))
		(void)kerf_fail(error,
				"the files of %s do not fit together" KERF_CAUSE
				"%s" KERF_FIX COPY_AGAIN,
				(const char *)dirs->pdata[first], explain(failure));
}
