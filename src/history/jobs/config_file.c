/* Finding kerf.ini, and writing the first one. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/plain_text.h"
#include "history/jobs/config.h"

#define MAX_BYTES (1 << 20)

static const char template[] =
	"# For kerf check, kerf bisect and kerf history run. Commit this file.\n"
	"# Commands run at the root of a fresh checkout. A value is the rest of its line.\n"
	"\n"
	"[build]\n"
	"command = %s\n"
	"\n"
	"[job main]\n"
	"# Put here what you want to keep fast. From 20 ms to a second is best.\n"
	"command = ./app\n"
	"\n"
	"# Each value of a parameter replaces {n}. Three or more also gate the order of growth.\n"
	"# param.n = 1000..64000*2\n"
	"\n"
	"# A workload replaces {input}: a file of \"integers COUNT\" or \"text LINES LENGTH\", a\n"
	"# \"string LENGTH\", or a file with what \"command ./generate {n}\" prints.\n"
	"# workload.input = text {n} 80\n"
	"\n"
	"# Any of time, sample, trace, transactions and heap.\n"
	"# collect = time;heap\n"
	"# trace = parse@arg2\n"
	"# txn = handle_request\n"
	"\n"
	"# The least changes that matter, in percent, and how long to try for a clear answer.\n"
	"# threshold = 2\n"
	"# memory_threshold = 10\n"
	"# budget = 30s\n"
	"\n"
	"# Once before the runs, and before each run.\n"
	"# setup = ./make-database\n"
	"# prepare = rm -rf cache\n"
	"\n"
	"# A harness reports its own figures, on stdout or in a file: Google Benchmark's JSON, or\n"
	"# CSV of name,metric,value. Lower is better, unless you say otherwise.\n"
	"# [job micro]\n"
	"# command = ./microbench --benchmark_format=json\n"
	"# results = stdout\n"
	"# better.hits = higher\n";

static char *locate(const KerfRepository *repository, const char *name)
{
	return g_build_filename(repository->top ?: repository->common, name, NULL);
}

static bool is_in_work_tree(const KerfRepository *repository, const char *name)
{
	g_autofree char *path = locate(repository, name);

	return g_file_test(path, G_FILE_TEST_EXISTS);
}

static KerfConfig *read_file(const char *path, GError **error)
{
	g_autofree char *text = kerf_plain_text_read(path, MAX_BYTES, error);

	if (!text)
		g_prefix_error(error, "cannot read " KERF_CONFIG_FILE ": ");
	return text ? kerf_config_parse(text, error) : NULL;
}

static GString *read_blob(const KerfRepository *repository, const char *tree)
{
	g_autofree char *name = g_strconcat(tree, ":" KERF_CONFIG_FILE, NULL);

	return kerf_git_run(kerf_repository_call(repository), KERF_WORDS("cat-file", "blob", name),
			    NULL);
}

bool kerf_config_is_in(const KerfRepository *repository, const KerfVersion *version)
{
	g_autoptr(GString) blob = read_blob(repository, version->tree);

	return blob;
}

KerfConfig *kerf_config_load(const KerfRepository *repository, const KerfVersion *version,
			     GError **error)
{
	g_autofree char *path = locate(repository, KERF_CONFIG_FILE), *copy = NULL;
	g_autoptr(GString) blob = NULL;
	KerfConfig *config;
	int fd;

	if (!version && is_in_work_tree(repository, KERF_CONFIG_FILE))
		return read_file(path, error);
	blob = read_blob(repository, version ? version->tree : "HEAD");
	if (!blob) {
		(void)kerf_fail(
			error, "there is no %s" KERF_FIX "write one with: kerf history init", path);
		return NULL;
	}
	/* As a file, so that it is decoded as one is. */
	fd = memfd_create(KERF_CONFIG_FILE, MFD_CLOEXEC);
	copy = g_strdup_printf("/proc/self/fd/%d", fd);
	kerf_file_append(fd, &(uint64_t){ 0 }, blob->str, blob->len);
	config = read_file(copy, error);
	close(fd);
	return config;
}

static const char *guess_build(const KerfRepository *repository)
{
	if (is_in_work_tree(repository, "Cargo.toml"))
		return "cargo build --release";
	if (is_in_work_tree(repository, "CMakeLists.txt"))
		return "cmake -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo && cmake --build build "
		       "-j2";
	return is_in_work_tree(repository, "meson.build")
		       ? "meson setup build --buildtype=debugoptimized && ninja -C build"
		       : "make -j2";
}

char *kerf_config_create(const KerfRepository *repository, GError **error)
{
	g_autofree char *path = locate(repository, KERF_CONFIG_FILE);
	g_autofree char *text = g_strdup_printf(template, guess_build(repository));

	if (!repository->top)
		(void)kerf_fail(error,
				"this repository has no work tree" KERF_FIX "run it in a clone");
	else if (is_in_work_tree(repository, KERF_CONFIG_FILE))
		(void)kerf_fail(error, "%s is there already" KERF_FIX "edit it, or move it away",
				path);
	else if (g_file_set_contents(path, text, -1, error))
		return g_steal_pointer(&path);
	return NULL;
}
