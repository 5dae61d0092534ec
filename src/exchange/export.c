#include "exchange/export.h"

#include "base/error.h"
#include "exchange/causal/write.h"
#include "exchange/chrome/chrome.h"
#include "exchange/destination.h"
#include "exchange/load.h"
#include "exchange/stacks/formats.h"
#include "exchange/stacks/gather.h"

typedef struct Export Export;

typedef struct {
	const char *kind; /* what such a file is, for messages */
	bool (*recognises)(const char *start);
	/* Fills in the headline and the summary of the result. */
	bool (*write)(const Export *export, GError **error);
	/* For the first two of those. */
	void (*write_experiments)(const KerfPool *pool, FILE *out);
	void (*write_tree)(const KerfTreeOutput *output);
} Exporter;

struct Export {
	const char *path;
	const KerfExportOptions *options;
	const Exporter *exporter;
	const KerfInput *events;    /* if the input has them and the format needs them */
	const KerfProfile *profile; /* otherwise */
	KerfSubject *subject;       /* or this, if the format needs both */
	KerfOutput *file;
	FILE *out; /* its stream */
	KerfProfile *result;
};

static bool write_causal(const Export *export, GError **error)
{
	return kerf_causal_write(export->profile, export->exporter->write_experiments, export->out,
				 export->result, error);
}

static bool write_stacks(const Export *export, GError **error)
{
	const KerfExportOptions *options = export->options;
	g_autoptr(KerfTree) tree = kerf_tree_new();
	KerfTreeOutput output = { tree, options->has_measure ? options->measure : KERF_MEASURES,
				  export->path, export->out, export->result };

	if (export->profile)
		kerf_tree_add_tables(tree, export->profile, export->result);
	else if (!kerf_tree_add_events(tree, export->events, &options->selection, export->result,
				       error))
		return false;
	return kerf_tree_write(output, export->exporter->write_tree, error);
}

static bool write_timeline(const Export *export, GError **error)
{
	if (!export->events)
		return kerf_fail(error,
				 "a timeline needs events, and a profile holds only sums" KERF_FIX
				 "name the recording instead" KERF_OR
				 "export its stacks with --to speedscope");
	return kerf_chrome_write(export->events, &export->options->selection,
				 export->options->min_ns, export->out, export->result, error);
}

static bool write_database(const Export *export, GError **error)
{
	return export->options->write_sqlite(export->subject, export->file, export->result, error);
}

enum {
	CHROME,
	PPROF,
	SPEEDSCOPE,
	FOLDED,
	SQLITE,
	COZ,
	OMNITRACE,
	ROCPROFSYS,
	FORMAT_COUNT
};

const char *const kerf_export_formats[FORMAT_COUNT + 1] = {
	[CHROME] = "chrome",         [PPROF] = "pprof",   [SPEEDSCOPE] = "speedscope",
	[FOLDED] = "folded",         [COZ] = "coz",       [OMNITRACE] = "omnitrace",
	[ROCPROFSYS] = "rocprofsys", [SQLITE] = "sqlite",
};

static const Exporter exporters[FORMAT_COUNT] = {
	[CHROME] = { "a Chrome trace", kerf_chrome_recognise, .write = write_timeline },
	[PPROF] = { "a pprof profile that Kerf wrote", kerf_pprof_recognise, write_stacks,
		    .write_tree = kerf_pprof_write },
	[SPEEDSCOPE] = { "a speedscope file", kerf_speedscope_recognise, write_stacks,
			 .write_tree = kerf_speedscope_write },
	[FOLDED] = { "a file of folded stacks", kerf_folded_recognise, write_stacks,
		     .write_tree = kerf_folded_write },
	[SQLITE] = { "a database that Kerf wrote", .write = write_database },
	[COZ] = { "a Coz profile", kerf_coz_recognise, write_causal,
		  .write_experiments = kerf_coz_write },
	[OMNITRACE] = { "an Omnitrace profile", kerf_omnitrace_recognise, write_causal,
			.write_experiments = kerf_omnitrace_write },
	[ROCPROFSYS] = { "an Omnitrace profile", kerf_omnitrace_recognise, write_causal,
			 .write_experiments = kerf_rocprofsys_write },
};

static bool check_options(const KerfExportOptions *options, const Exporter *exporter,
			  GError **error)
{
	const KerfReportOptions *selection = &options->selection;

	if (options->min_ns && exporter->write != write_timeline)
		return kerf_fail(error,
				 "--min-duration is for --to chrome" KERF_FIX "leave it out");
	if (options->has_measure && exporter->write != write_stacks)
		return kerf_fail(error, "--weight is for --to pprof, speedscope and folded" KERF_FIX
					"leave it out");
	if (exporter->write == write_causal &&
	    (selection->thread || selection->since_ns || selection->until_ns))
		return kerf_fail(error, "cannot select experiments by thread or time" KERF_FIX
					"leave out --thread, --since and --until");
	return true;
}

static KerfProfile *write_file(Export export, GError **error)
{
	const Exporter *exporter = export.exporter;
	const char *output = export.options->output;
	g_autoptr(KerfProfile) result = kerf_profile_new("export");
	g_autoptr(KerfOutput) file = kerf_destination_open(
		output, exporter->recognises ?: export.options->recognises_sqlite, exporter->kind,
		error);

	if (!file)
		return NULL;
	export.file = file;
	export.out = kerf_output_get_stream(file);
	export.result = result;
	if (!exporter->write(&export, error)) {
		g_prefix_error(error, "cannot export %s: ", export.path);
		return NULL;
	}
	kerf_profile_set_headline(result, "%s to %s", result->headline, output);
	return kerf_output_commit(file, error) ? g_steal_pointer(&result) : NULL;
}

KerfProfile *kerf_export(const char *path, const KerfExportOptions *options, GError **error)
{
	const char *paths[] = { path, NULL };
	Export export = { path, options, .exporter = &exporters[options->format] };
	KerfReportOptions selection = options->selection;
	g_autoptr(GPtrArray) inputs = NULL;
	g_autoptr(KerfProfile) profile = NULL;
	g_autoptr(KerfSubject) subject = NULL;

	if (!check_options(options, export.exporter, error))
		return NULL;
	selection.skips_stacks = export.exporter->write == write_causal;
	if (export.exporter->write == write_database) {
		export.subject = subject =
			kerf_load_lazily(path, &options->reading, &selection, error);
	} else if (export.exporter->write != write_causal &&
		   kerf_load_finds_events(path, &options->reading)) {
		inputs = kerf_inputs_open(paths, &options->reading, error);
		export.events = inputs ? inputs->pdata[0] : NULL;
	} else {
		export.profile = profile = kerf_load(paths, &options->reading, &selection, error);
	}
	return inputs || profile || subject ? write_file(export, error) : NULL;
}
