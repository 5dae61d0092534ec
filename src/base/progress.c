#include "base/progress.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

#define FIRST_DRAW_US (300 * G_TIME_SPAN_MILLISECOND)
#define REDRAW_US (100 * G_TIME_SPAN_MILLISECOND)
#define ERASE_TO_LINE_END "\033[K"

struct KerfProgress {
	char *activity;
	uint64_t total;
	bool on_terminal, was_drawn;
	int64_t next_draw_us;
};

static bool line_is_drawn;

KerfProgress *kerf_progress_new(const char *activity, uint64_t total)
{
	KerfProgress *progress = g_new(KerfProgress, 1);

	*progress = (KerfProgress){
		.activity = g_strdup(activity),
		.total = total,
		.on_terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
		.next_draw_us = g_get_monotonic_time() + FIRST_DRAW_US,
	};
	return progress;
}

void kerf_progress_free(KerfProgress *progress)
{
	if (!progress)
		return;
	/* The line may be that of longer work, which this is a part of. */
	if (progress->was_drawn)
		kerf_progress_clear();
	g_free(progress->activity);
	g_free(progress);
}

/* A line that wrapped could not be erased, so it must stop short of the edge. */
static int find_usable_width(void)
{
	struct winsize size;

	return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col - 1 : 79;
}

static bool is_background_job(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return foreground > 0 && foreground != getpgrp();
}

static char *format_line(const KerfProgress *progress, uint64_t done)
{
	if (!progress->total)
		return g_strdup_printf("kerf: %s: %" PRIu64, progress->activity, done);

	double share = (double)MIN(done, progress->total) / (double)progress->total;

	return g_strdup_printf("kerf: %s: %d%%", progress->activity, (int)(100 * share));
}

static bool is_due(KerfProgress *progress)
{
	if (!progress || !progress->on_terminal)
		return false;

	int64_t now_us = g_get_monotonic_time();

	if (now_us < progress->next_draw_us)
		return false;
	progress->next_draw_us = now_us + REDRAW_US;
	progress->was_drawn = true;
	return !is_background_job();
}

static void draw(char *line)
{
	size_t width = find_usable_width();

	while (kerf_text_width(line) > width)
		*g_utf8_prev_char(line + strlen(line)) = '\0';
	fprintf(stderr, "\r%s" ERASE_TO_LINE_END, line);
	line_is_drawn = true;
}

void kerf_progress_update(KerfProgress *progress, uint64_t done)
{
	g_autofree char *line = is_due(progress) ? format_line(progress, done) : NULL;

	if (line)
		draw(line);
}

void kerf_progress_show(KerfProgress *progress, const char *text)
{
	g_autofree char *line = is_due(progress) ? g_strconcat("kerf: ", text, NULL) : NULL;

	if (line)
		draw(line);
}

void kerf_progress_clear(void)
{
	if (line_is_drawn)
		fputs("\r" ERASE_TO_LINE_END, stderr);
	line_is_drawn = false;
}
