#include "exchange/export.h"

#include "base/error.h"
#include "base/units.h"
#include "exchange/causal/formats.h"
#include "exchange/destination.h"
#include "exchange/load.h"

typedef struct {
	const char *kind; /* what such a file is, for messages */
	bool (*recognises)(const char *start);
	/* Fills in the headline and the summary of @result. Writes nothing if it fails. */
	bool (*write)(const KerfProfile *profile, FILE *out, KerfProfile *result, GError **error);
} Exporter;

static bool write_experiments(const KerfProfile *profile, void (*write)(const KerfPool *, FILE *),
			      FILE *out, KerfProfile *result, GError **error)
{
	g_autoptr(KerfPool) pool = kerf_pool_new();
	uint64_t count;

	if (!g_str_equal(profile->kind, KERF_CAUSAL_KIND) &&
	    !kerf_profile_get_table(profile, "experiments"))
		return kerf_fail(error, "it is not a causal profile, and the format holds nothing "
					"else" KERF_FIX "make one with: kerf causal -- PROGRAM");
	if (!kerf_pool_add_profile(pool, profile, error))
		return false;
	count = pool->count - pool->dropped;
	if (!count)
		return kerf_fail(error,
				 "it has no usable experiments" KERF_FIX "profile a longer run");
	write(pool, out);
	kerf_profile_set_headline(result, "exported %s %s", kerf_format_count(count).text,
				  count == 1 ? "experiment" : "experiments");
	kerf_profile_set_summary(result, "experiments", kerf_uint(count));
	kerf_profile_set_summary(result, "dropped_experiments", kerf_uint(pool->dropped));
	if (pool->dropped)
		kerf_profile_add_note(result, "it leaves out the %s that had been dropped",
				      kerf_format_count(pool->dropped).text);
	return true;
}

static bool write_coz(const KerfProfile *profile, FILE *out, KerfProfile *result, GError **error)
{
	return write_experiments(profile, kerf_coz_write, out, result, error);
}

static bool write_omnitrace(const KerfProfile *profile, FILE *out, KerfProfile *result,
			    GError **error)
{
	return write_experiments(profile, kerf_omnitrace_write, out, result, error);
}

static bool write_rocprofsys(const KerfProfile *profile, FILE *out, KerfProfile *result,
			     GError **error)
{
	return write_experiments(profile, kerf_rocprofsys_write, out, result, error);
}

enum {
	COZ,
	OMNITRACE,
	ROCPROFSYS,
	FORMAT_COUNT
};

const char *const kerf_export_formats[FORMAT_COUNT + 1] = {
	[COZ] = "coz",
	[OMNITRACE] = "omnitrace",
	[ROCPROFSYS] = "rocprofsys",
};

static const Exporter exporters[FORMAT_COUNT] = {
	[COZ] = { "a Coz profile", kerf_coz_recognise, write_coz },
	[OMNITRACE] = { "an Omnitrace profile", kerf_omnitrace_recognise, write_omnitrace },
	[ROCPROFSYS] = { "an Omnitrace profile", kerf_omnitrace_recognise, write_rocprofsys },
};

KerfProfile *kerf_export(const char *path, int format, const char *output, GError **error)
{
	const Exporter *exporter = &exporters[format];
	const char *paths[] = { path, NULL };
	g_autoptr(KerfProfile) result = kerf_profile_new("export");
	g_autoptr(KerfProfile) profile =
		kerf_load(paths, &(KerfInputOptions){ 0 },
			  &(KerfReportOptions){ .skips_stacks = true }, error);
	g_autoptr(KerfOutput) file =
		profile ? kerf_destination_open(output, exporter->recognises, exporter->kind, error)
			: NULL;

	if (!file)
		return NULL;
	if (!exporter->write(profile, kerf_output_get_stream(file), result, error)) {
		g_prefix_error(error, "cannot export %s: ", path);
		return NULL;
	}
	kerf_profile_set_headline(result, "%s to %s", result->headline, output);
	return kerf_output_commit(file, error) ? g_steal_pointer(&result) : NULL;
}
