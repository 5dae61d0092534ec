/* The programs and libraries that a run's processes map, each opened once. */
#pragma once

#include "binary/site.h"
#include "wire/unwind.h"

typedef struct {
	unsigned index;
	char *name;
	char *path;
	KerfBinary *binary; /* NULL if the file could not be read */
	char *problem;      /* and then why */
	bool is_runtime;
	GBytes *unwind_table;
} KerfModule;

typedef struct KerfModules KerfModules;

/* Both arguments must outlive the result. @runtime_path may be NULL. */
KerfModules *kerf_modules_new(const char *const *debug_dirs, const char *runtime_path);
void kerf_modules_free(KerfModules *modules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfModules, kerf_modules_free)

/*
 * Lends the module that process @pid knows as @path. If @mapped_unix_ns is not 0, a file written
 * since then is not trusted to be the one that was mapped.
 */
KerfModule *kerf_modules_open(KerfModules *modules, const char *path, uint32_t pid,
			      uint64_t mapped_unix_ns);
KerfModule *kerf_modules_get_vdso(KerfModules *modules);
KerfModule *kerf_modules_get_runtime(KerfModules *modules);

/* KerfModule *, by index. */
const GPtrArray *kerf_modules_get_all(const KerfModules *modules);

/* As kerf_site_explain_miss(), for all that have been opened. */
char *kerf_modules_explain_miss(const KerfModules *modules, const KerfSite *site);

/* Compiled on first use. NULL without a binary. */
GBytes *kerf_module_get_unwind_table(KerfModule *module);

/* The path by which Kerf reaches what process @pid calls @path. */
char *kerf_path_from_process(const char *path, uint32_t pid);
