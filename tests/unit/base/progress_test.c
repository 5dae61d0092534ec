#include "base/progress.h"

#include "unit.h"

#include <pty.h>
#include <unistd.h>

/* What a task that is quick, and then one that is slow, write to @writer as their stderr. */
static char *capture_progress(int reader, int writer)
{
	int saved = dup(STDERR_FILENO);
	GString *shown = g_string_new(NULL);
	char byte;

	dup2(writer, STDERR_FILENO);
	close(writer);

	KerfProgress *slow = kerf_progress_new("a slow task", 200);

	g_usleep(400 * G_TIME_SPAN_MILLISECOND);

	KerfProgress *quick = kerf_progress_new("quick", 0);

	kerf_progress_update(quick, 1);
	kerf_progress_free(quick);
	kerf_progress_update(slow, 50);
	kerf_progress_update(slow, 100);
	kerf_progress_free(slow);

	dup2(saved, STDERR_FILENO);
	close(saved);
	while (read(reader, &byte, 1) == 1)
		g_string_append_c(shown, byte);
	close(reader);
	return g_string_free(shown, FALSE);
}

static char *capture_on_terminal(const char *type, unsigned short width)
{
	struct winsize size = { .ws_row = 24, .ws_col = width };
	int reader, writer;

	g_setenv("TERM", type, TRUE);
	assert_int_equal(openpty(&reader, &writer, NULL, NULL, &size), 0);
	return capture_progress(reader, writer);
}

static void draws_late_and_seldom_then_clears(G_GNUC_UNUSED void **state)
{
	g_autofree char *shown = capture_on_terminal("xterm", 80);

	assert_string_equal(shown, "\rkerf: a slow task: 25%\033[K\r\033[K");
}

static void never_wraps(G_GNUC_UNUSED void **state)
{
	g_autofree char *shown = capture_on_terminal("xterm", 8);

	assert_string_equal(shown, "\rkerf: a\033[K\r\033[K");
}

static void is_silent_where_it_cannot_erase(G_GNUC_UNUSED void **state)
{
	int ends[2];

	g_setenv("TERM", "xterm", TRUE);
	assert_int_equal(pipe(ends), 0);

	g_autofree char *piped = capture_progress(ends[0], ends[1]);
	g_autofree char *dumb = capture_on_terminal("dumb", 80);

	assert_string_equal(piped, "");
	assert_string_equal(dumb, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(draws_late_and_seldom_then_clears),
		cmocka_unit_test(never_wraps),
		cmocka_unit_test(is_silent_where_it_cannot_erase),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
