#include "harness.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

#define SCRATCH_DEPTH 8

const FuzzTarget *fuzz_find_target(const char *name)
{
	static const FuzzTarget *const targets[] = {
		&fuzz_recording,    &fuzz_profile, &fuzz_codelet,  &fuzz_binary,
		&fuzz_measurements, &fuzz_logs,    &fuzz_settings, &fuzz_collector,
	};

	for (size_t i = 0; i < G_N_ELEMENTS(targets); i++)
		if (g_strcmp0(name, targets[i]->name) == 0)
			return targets[i];
	fprintf(stderr, "there is no fuzz target \"%s\"\n", name ?: "");
	exit(2);
}

static int find_free_descriptor(int open_one)
{
	int fd = dup(open_one);

	close(fd);
	return fd;
}

void fuzz_run(const FuzzTarget *target, const void *data, size_t size, unsigned variant)
{
	g_autoptr(GBytes) input = g_bytes_new_static(data, size);
	g_autofree char *scratch = g_dir_make_tmp("kerf-fuzz-XXXXXX", NULL);
	int home = open(".", O_PATH | O_CLOEXEC), free_descriptor = find_free_descriptor(home);
	struct sigaction on_interrupt;

	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	g_unsetenv("DEBUGINFOD_URLS");
	/* Some commands take Ctrl-C for themselves. */
	sigaction(SIGINT, NULL, &on_interrupt);
	g_assert_no_errno(chdir(scratch));
	target->run(input, variant % target->variant_count);
	g_assert_no_errno(fchdir(home));
	sigaction(SIGINT, &on_interrupt, NULL);
	kerf_file_remove_tree(scratch, SCRATCH_DEPTH);
	g_assert_cmpint(find_free_descriptor(home), ==, free_descriptor);
	close(home);
}

GPtrArray *fuzz_split(GBytes *input, unsigned least)
{
	GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
	const size_t gap = strlen(FUZZ_SEPARATOR);
	size_t left;
	const guint8 *rest = g_bytes_get_data(input, &left);

	while (left || parts->len < least) {
		const guint8 *end = left ? memmem(rest, left, FUZZ_SEPARATOR, gap) : NULL;
		size_t size = end ? (size_t)(end - rest) : left;

		g_ptr_array_add(parts, g_byte_array_append(g_byte_array_sized_new(1), rest, size));
		left = end ? left - size - gap : 0;
		rest = end ? end + gap : NULL;
	}
	return parts;
}

void fuzz_write(const char *path, const void *data, size_t size)
{
	g_autofree char *dir = g_path_get_dirname(path);
	g_autoptr(GError) error = NULL;

	g_mkdir_with_parents(dir, S_IRWXU);
	kerf_file_write(path, data, size, &error);
	g_assert_no_error(error);
}

void fuzz_write_bytes(const char *path, GBytes *bytes)
{
	fuzz_write(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

char *fuzz_copy_text(GBytes *input)
{
	return g_strndup(g_bytes_get_data(input, NULL) ?: "", g_bytes_get_size(input));
}

bool fuzz_check(bool succeeded, GError **error)
{
	if (succeeded)
		g_assert_no_error(*error);
	else
		g_assert_nonnull(*error);
	g_clear_error(error);
	return succeeded;
}
