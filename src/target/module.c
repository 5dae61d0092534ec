#include "target/module.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/error.h"
#include "binary/unwind.h"

#define SELF "/proc/self/"
#define DELETED " (deleted)"

struct KerfModules {
	const char *const *debug_dirs;
	const char *runtime_path;
	GPtrArray *all;
	GHashTable *by_identity;
	KerfModule *vdso;
};

static void module_free(gpointer data)
{
	KerfModule *module = data;

	g_free(module->name);
	g_free(module->path);
	g_free(module->problem);
	g_bytes_unref(module->unwind_table);
	kerf_binary_free(module->binary);
	g_free(module);
}

KerfModules *kerf_modules_new(const char *const *debug_dirs, const char *runtime_path)
{
	KerfModules *modules = g_new0(KerfModules, 1);

	modules->debug_dirs = debug_dirs;
	modules->runtime_path = runtime_path;
	modules->all = g_ptr_array_new_with_free_func(module_free);
	modules->by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	if (runtime_path)
		kerf_modules_get_runtime(modules)->is_runtime = true;
	return modules;
}

void kerf_modules_free(KerfModules *modules)
{
	if (!modules)
		return;
	g_hash_table_unref(modules->by_identity);
	g_ptr_array_unref(modules->all);
	g_free(modules);
}

static KerfModule *add(KerfModules *modules, const char *path, KerfBinary *binary,
		       const char *problem)
{
	KerfModule *module = g_new0(KerfModule, 1);

	module->index = modules->all->len;
	module->binary = binary;
	module->path = g_strdup(path);
	module->name =
		binary ? g_strdup(kerf_binary_get_info(binary)->name) : g_path_get_basename(path);
	module->problem = problem ? kerf_error_get_cause(problem) : NULL;
	g_ptr_array_add(modules->all, module);
	return module;
}

char *kerf_path_from_process(const char *path, uint32_t pid)
{
	if (g_str_has_prefix(path, SELF))
		return g_strdup_printf("/proc/%u/%s", pid, path + strlen(SELF));
	return g_strdup(path);
}

/* A file that has no name any more, such as a memfd, may still be the process's program. */
static char *find_file(const char *path, uint32_t pid)
{
	g_autofree char *exe = g_strdup_printf("/proc/%u/exe", pid);
	g_autofree char *program =
		g_str_has_suffix(path, DELETED) ? g_file_read_link(exe, NULL) : NULL;

	return g_strcmp0(program, path) == 0 ? g_steal_pointer(&exe)
					     : kerf_path_from_process(path, pid);
}

static uint64_t modified_ns(const struct stat *status)
{
	return status->st_mtim.tv_sec * UINT64_C(1000000000) + status->st_mtim.tv_nsec;
}

static bool was_replaced(const struct stat *status, uint64_t mapped_unix_ns)
{
	return mapped_unix_ns && modified_ns(status) > mapped_unix_ns &&
	       modified_ns(status) / 1000 <= (uint64_t)g_get_real_time();
}

KerfModule *kerf_modules_open(KerfModules *modules, const char *path, uint32_t pid,
			      uint64_t mapped_unix_ns)
{
	g_autofree char *file = find_file(path, pid);
	g_autofree char *identity = NULL;
	g_autoptr(GError) error = NULL;
	struct stat status;
	bool exists = stat(file, &status) == 0 && !was_replaced(&status, mapped_unix_ns);
	KerfModule *module;

	identity = exists ? g_strdup_printf("%ju %ju %jd %" PRIu64, (uintmax_t)status.st_dev,
					    (uintmax_t)status.st_ino, (intmax_t)status.st_size,
					    modified_ns(&status))
			  : g_strdup(path);
	module = g_hash_table_lookup(modules->by_identity, identity);
	if (module)
		return module;
	if (exists) {
		g_autofree char *resolved = realpath(file, NULL);
		const char *real = resolved ? resolved : file;
		KerfBinary *binary =
			kerf_binary_open(real, resolved ? NULL : path, modules->debug_dirs, &error);

		module = add(modules, real, binary, binary ? NULL : error->message);
	} else {
		module = add(modules, path, NULL, "its file was gone or replaced when Kerf looked");
	}
	g_hash_table_insert(modules->by_identity, g_steal_pointer(&identity), module);
	return module;
}

KerfModule *kerf_modules_get_vdso(KerfModules *modules)
{
	g_autoptr(GError) error = NULL;

	if (!modules->vdso) {
		KerfBinary *binary = kerf_binary_open_vdso(&error);

		modules->vdso = add(modules, "[vdso]", binary, binary ? NULL : error->message);
	}
	return modules->vdso;
}

KerfModule *kerf_modules_get_runtime(KerfModules *modules)
{
	return kerf_modules_open(modules, modules->runtime_path, 0, 0);
}

const GPtrArray *kerf_modules_get_all(const KerfModules *modules)
{
	return modules->all;
}

char *kerf_modules_explain_miss(const KerfModules *modules, const KerfSite *site)
{
	g_autoptr(GPtrArray) binaries = g_ptr_array_new();

	for (guint i = 0; i < modules->all->len; i++) {
		const KerfModule *module = modules->all->pdata[i];

		if (module->binary && !module->is_runtime)
			g_ptr_array_add(binaries, module->binary);
	}
	return kerf_site_explain_miss(site, (KerfBinary *const *)binaries->pdata, binaries->len);
}

GBytes *kerf_module_get_unwind_table(KerfModule *module)
{
	if (module->binary && !module->unwind_table)
		module->unwind_table = kerf_unwind_compile(module->binary);
	return module->unwind_table;
}
