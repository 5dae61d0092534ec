#include "exchange/input.h"

#include <sys/stat.h>

#include "base/error.h"
#include "exchange/log/log.h"
#include "recording/directory.h"
#include "recording/foreign/foreign.h"
#include "recording/foreign/traces.h"
#include "recording/format.h"

typedef struct {
	bool (*recognises)(const char *path, const KerfInputOptions *options);
	/* NULL for a recording, which its reader opens. */
	KerfSource *(*read)(const char *path, const KerfInputOptions *options, GError **error);
	bool is_log;
} Importer;

static bool is_directory(const char *path)
{
	return g_file_test(path, G_FILE_TEST_IS_DIR);
}

static bool is_recording(const char *path, const KerfInputOptions *options G_GNUC_UNUSED)
{
	g_autofree char *manifest = g_build_filename(path, KERF_MANIFEST_FILE, NULL);
	g_autofree char *symbols = g_build_filename(path, KERF_SYMBOLS_DIR, NULL);

	return kerf_directory_is_recording(path) ||
	       (g_file_test(manifest, G_FILE_TEST_EXISTS) && is_directory(symbols));
}

static bool is_trace(const char *path, const KerfInputOptions *options G_GNUC_UNUSED)
{
	g_autofree char *name = g_path_get_basename(path);

	return is_directory(path) || g_str_equal(name, KERF_METADATA_FILE);
}

static KerfSource *read_trace(const char *path, const KerfInputOptions *options G_GNUC_UNUSED,
			      GError **error)
{
	g_autofree char *dir = is_directory(path) ? g_strdup(path) : g_path_get_dirname(path);

	return kerf_foreign_open(dir, error);
}

static bool is_log(const char *path, const KerfInputOptions *options)
{
	return options->as_events || kerf_log_recognise(path);
}

static KerfSource *read_log(const char *path, const KerfInputOptions *options, GError **error)
{
	return kerf_log_read(path, options->unit_ns, error);
}

/* The first that recognises a path gets it. */
static const Importer importers[] = {
	{ is_recording, NULL, false },
	{ is_trace, read_trace, false },
	{ is_log, read_log, true },
};

static bool is_empty(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && !status.st_size;
}

static const Importer *find_importer(const char *path, const KerfInputOptions *options,
				     GError **error)
{
	if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
		(void)kerf_fail(
			error,
			"there is no recording %s, nor any trace or log of that name" KERF_FIX
			"name another, or make one with: kerf record -- PROGRAM",
			path);
		return NULL;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(importers); i++) {
		if (importers[i].recognises(path, options))
			return &importers[i];
	}
	if (is_empty(path)) {
		(void)kerf_fail(error,
				"cannot read %s: it is empty" KERF_FIX
				"check that it was written and copied whole",
				path);
		return NULL;
	}
	(void)kerf_fail(
		error,
		"cannot tell what %s is" KERF_CAUSE "it starts like no profile, nor as CSV or JSON "
		"lines with a time and a name" KERF_FIX
		"name an event log, a profile of Coz, Omnitrace or Perun, the JSON of hyperfine or "
		"Google Benchmark, folded stacks, or the directory of a CTF trace or a "
		"recording" KERF_OR
		"add --as events, --as table or --as folded, to read it as that all the same",
		path);
	return NULL;
}

bool kerf_input_is_known(const char *path, const KerfInputOptions *options)
{
	return find_importer(path, options, NULL) != NULL;
}

static void input_free(gpointer input)
{
	kerf_source_free(((KerfInput *)input)->source);
	g_free(input);
}

static bool check_options(const GPtrArray *chosen, const KerfInputOptions *options, bool *has_log,
			  GError **error)
{
	bool has_foreign = false;

	for (guint i = 0; i < chosen->len; i++) {
		const Importer *importer = chosen->pdata[i];

		*has_log |= importer->is_log;
		has_foreign |= importer->read != NULL;
	}
	if (options->unit_ns && !*has_log)
		return kerf_fail(error,
				 "--time-unit is for event logs, and no input is one" KERF_FIX
				 "leave it out");
	if (options->offset_ns && !has_foreign)
		return kerf_fail(error, "--clock-offset does not move a recording" KERF_FIX
					"give it when you import the log or the trace");
	return true;
}

GPtrArray *kerf_inputs_open(const char *const *paths, const KerfInputOptions *options,
			    GError **error)
{
	g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func(input_free);
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();
	bool has_log = false;

	for (guint i = 0; paths[i]; i++) {
		g_ptr_array_add(chosen, (gpointer)find_importer(paths[i], options, error));
		if (!chosen->pdata[i])
			return NULL;
	}
	if (!check_options(chosen, options, &has_log, error))
		return NULL;
	for (guint i = 0; paths[i]; i++) {
		const Importer *importer = chosen->pdata[i];
		KerfInput input = { paths[i], importer->read
						      ? importer->read(paths[i], options, error)
						      : NULL };

		if (importer->read && !input.source)
			return NULL;
		if (input.source && importer->is_log == has_log)
			input.source->shift_ns = options->offset_ns;
		g_ptr_array_add(inputs, g_memdup2(&input, sizeof(input)));
	}
	return g_steal_pointer(&inputs);
}
