#include "recording/foreign/budget.h"

#include <glib/gstdio.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include "recording/foreign/traces.h"

#define MAX_GROWTH_BYTES (UINT64_C(2) << 30)
/* Several times what opening a sound trace takes. */
#define BASE_BYTES (32 << 20)
#define BYTES_PER_FILE (64 << 10)
#define BYTES_PER_METADATA_BYTE 1000
#define BYTES_PER_STREAM_BYTE 8
/* A decoded event takes this much more, since each number is an object. */
#define READING_FACTOR 12
#define BASE_SECONDS 1
#define METADATA_BYTES_PER_SECOND 100000

#define STATM_DATA_COLUMN 5

static void limit_growth(uint64_t bytes)
{
	g_autofree char *statm = NULL;
	g_auto(GStrv) pages = NULL;
	struct rlimit limit;

	if (!g_file_get_contents("/proc/self/statm", &statm, NULL, NULL))
		return;
	pages = g_strsplit(statm, " ", -1);
	if (g_strv_length(pages) <= STATM_DATA_COLUMN || getrlimit(RLIMIT_DATA, &limit) < 0)
		return;
	bytes = MIN(bytes, MAX_GROWTH_BYTES) +
		g_ascii_strtoull(pages[STATM_DATA_COLUMN], NULL, 10) * getpagesize();
	limit.rlim_cur = MIN(limit.rlim_max, bytes);
	setrlimit(RLIMIT_DATA, &limit);
}

static uint64_t estimate_one(const char *dir)
{
	g_autoptr(GDir) listing = g_dir_open(dir, 0, NULL);
	uint64_t bytes = 0;
	const char *name;

	while (listing && (name = g_dir_read_name(listing))) {
		g_autofree char *path = g_build_filename(dir, name, NULL);
		uint64_t factor = g_str_equal(name, KERF_METADATA_FILE) ? BYTES_PER_METADATA_BYTE
									: BYTES_PER_STREAM_BYTE;
		GStatBuf status;

		if (g_stat(path, &status) == 0)
			bytes += BYTES_PER_FILE + factor * status.st_size;
	}
	return bytes;
}

static uint64_t estimate(const GPtrArray *dirs)
{
	uint64_t bytes = BASE_BYTES;

	for (guint i = 0; i < dirs->len; i++)
		bytes += estimate_one(dirs->pdata[i]);
	return bytes;
}

void kerf_budget_for_opening(const GPtrArray *trace_dirs)
{
	limit_growth(estimate(trace_dirs));
}

void kerf_budget_for_reading(const GPtrArray *trace_dirs)
{
	limit_growth(READING_FACTOR * estimate(trace_dirs));
}

void kerf_budget_time_metadata(const char *dir)
{
	g_autofree char *path = dir ? g_build_filename(dir, KERF_METADATA_FILE, NULL) : NULL;
	struct itimerval timer = { 0 };
	GStatBuf status;

	if (path && g_stat(path, &status) == 0)
		timer.it_value.tv_sec = BASE_SECONDS + status.st_size / METADATA_BYTES_PER_SECOND;
	setitimer(ITIMER_PROF, &timer, NULL);
}
