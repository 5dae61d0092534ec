#include "profile/output.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "expect.h"
#include "scratch.h"

static gboolean write_to(const char *path, const char *text, GError **error)
{
	g_autoptr(KerfOutput) output = kerf_output_open(path, error);

	if (!output)
		return FALSE;
	fputs(text, kerf_output_get_stream(output));
	return kerf_output_commit(output, error);
}

static void failure_keeps_the_old_file(void **state G_GNUC_UNUSED)
{
	GError *error = NULL;

	assert_true(write_to("out", "old", NULL));
	scratch_limit_file_size(4);
	write_to("out", "too long", &error);
	scratch_limit_file_size(RLIM_INFINITY);
	assert_error(error, "cannot write out");
	assert_owned_equal(scratch_read("out"), "old");
	assert_int_equal(scratch_count_files("."), 1);
}

static void a_kill_leaves_nothing(void **state G_GNUC_UNUSED)
{
	int ends[2], status;
	pid_t child = pipe(ends) ?: fork();

	if (!child) {
		if (kerf_output_open("out", NULL) && scratch_count_files(".") == 1)
			raise(SIGKILL);
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
	/* The guard holds the pipe until it is done. */
	close(ends[1]);
	assert_int_equal(read(ends[0], &status, 1), 0);
	close(ends[0]);
	assert_int_equal(scratch_count_files("."), 0);
}

static void keeps_links_and_privacy(void **state G_GNUC_UNUSED)
{
	struct stat status;

	assert_int_equal(mkdir("dir", 0700), 0);
	assert_int_equal(symlink("../real", "dir/link"), 0);
	assert_true(write_to("dir/link", "first", NULL));
	assert_int_equal(chmod("real", 0600), 0);
	assert_true(write_to("dir/link", "second", NULL));
	assert_owned_equal(scratch_read("real"), "second");
	assert_int_equal(stat("real", &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
}

static void writes_a_fifo_in_place(void **state G_GNUC_UNUSED)
{
	char text[8] = "";

	assert_int_equal(mkfifo("fifo", 0600), 0);
	int reader = open("fifo", O_RDONLY | O_NONBLOCK);

	assert_true(write_to("fifo", "hello", NULL));
	assert_int_equal(read(reader, text, sizeof(text)), 5);
	close(reader);
}

/* As "-o /dev/stdout >> log" does. */
static void writes_a_descriptor_in_place(void **state G_GNUC_UNUSED)
{
	assert_true(write_to("log", "before ", NULL));
	int fd = open("log", O_WRONLY | O_APPEND);
	g_autofree char *path = g_strdup_printf("/dev/fd/%d", fd);

	assert_true(write_to(path, "result", NULL));
	assert_int_equal(write(fd, " after", 6), 6);
	close(fd);
	assert_owned_equal(scratch_read("log"), "before result after");
}

static void bad_destinations(void **state G_GNUC_UNUSED)
{
	GError *error = NULL;

	assert_false(write_to("missing/out", "x", &error));
	assert_error(error, "No such file");
	assert_false(write_to(".", "x", &error));
	assert_error(error, "Is a directory");
	assert_int_equal(symlink("loop", "loop"), 0);
	assert_false(write_to("loop", "x", &error));
	assert_error(error, "symbolic links");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(failure_keeps_the_old_file),   scratch_test(a_kill_leaves_nothing),
		scratch_test(keeps_links_and_privacy),      scratch_test(writes_a_fifo_in_place),
		scratch_test(writes_a_descriptor_in_place), scratch_test(bad_destinations),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
