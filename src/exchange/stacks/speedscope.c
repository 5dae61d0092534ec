/* speedscope's own JSON: one "sampled" profile for each measure, which share their frames. */
#include "exchange/stacks/formats.h"

#include "profile/json_value.h"

#define SCHEMA "https://www.speedscope.app/file-format-schema.json"

bool kerf_speedscope_recognise(const char *start)
{
	return *start == '{' && strstr(start, "\"" SCHEMA "\"");
}

static void write_value(FILE *out, const char *before, KerfValue value)
{
	g_autoptr(GString) text = g_string_new(before);

	kerf_json_append_value(text, value);
	fputs(text->str, out);
}

/* A frame's index is its function's number, less one. */
static void write_frames(const KerfCatalog *catalog, FILE *out)
{
	for (uint32_t number = 1; number < catalog->entries->len; number++) {
		const KerfCatalogEntry *entry = kerf_catalog_get(catalog, number);

		write_value(out, number > 1 ? ",\n{\"name\":" : "\n{\"name\":",
			    kerf_string(entry->name));
		if (entry->file || entry->module)
			write_value(out, ",\"file\":", kerf_string(entry->file ?: entry->module));
		if (entry->file && entry->line)
			write_value(out, ",\"line\":", kerf_uint(entry->line));
		fputc('}', out);
	}
}

static void write_stacks(const KerfTree *tree, KerfMeasure measure, FILE *out)
{
	g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	const char *separator = "\n";

	for (uint32_t node = 1; node < tree->nodes->len; node++) {
		if (kerf_tree_get_node(tree, node)->weights[measure] <= 0)
			continue;
		kerf_tree_list_functions(tree, node, functions);
		fputs(separator, out);
		for (guint i = 0; i < functions->len; i++)
			fprintf(out, "%c%u", i ? ',' : '[',
				g_array_index(functions, uint32_t, i) - 1);
		fputc(']', out);
		separator = ",\n";
	}
}

static void write_weights(const KerfTree *tree, KerfMeasure measure, FILE *out)
{
	const char *separator = "";

	for (uint32_t node = 1; node < tree->nodes->len; node++) {
		double weight = kerf_tree_get_node(tree, node)->weights[measure];

		if (weight <= 0)
			continue;
		write_value(out, separator, kerf_tree_weight_value(weight));
		separator = ",";
	}
}

static void write_profile(const KerfTree *tree, KerfMeasure measure, FILE *out)
{
	const char *name = kerf_measure_names[measure];
	const char *unit = g_str_has_suffix(name, "_ns")      ? "nanoseconds"
			   : g_str_has_suffix(name, "_bytes") ? "bytes"
							      : "none";

	fprintf(out, "\n{\"type\":\"sampled\",\"name\":\"%s\",\"unit\":\"%s\",\"startValue\":0",
		name, unit);
	write_value(out, ",\"endValue\":", kerf_tree_weight_value(tree->totals[measure]));
	fputs(",\"samples\":[", out);
	write_stacks(tree, measure, out);
	fputs("],\n\"weights\":[", out);
	write_weights(tree, measure, out);
	fputs("]}", out);
}

void kerf_speedscope_write(const KerfTreeOutput *output)
{
	const KerfTree *tree = output->tree;
	FILE *out = output->out;

	fputs("{\"$schema\":\"" SCHEMA "\",\"exporter\":\"kerf@" KERF_VERSION "\"", out);
	write_value(out, ",\"name\":", kerf_string(output->title));
	fputs(",\"activeProfileIndex\":0,\n\"shared\":{\"frames\":[", out);
	write_frames(tree->catalog, out);
	fputs("]},\n\"profiles\":[", out);
	write_profile(tree, output->measure, out);
	for (KerfMeasure measure = 0; measure < KERF_MEASURES; measure++) {
		if (measure == output->measure || tree->totals[measure] <= 0)
			continue;
		fputc(',', out);
		write_profile(tree, measure, out);
	}
	fputs("]}\n", out);
}
