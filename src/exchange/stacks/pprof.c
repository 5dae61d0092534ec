/*
 * pprof's gzipped protocol buffer. Messages that follow each other read as one, so each stack,
 * location and string is written as a small profile of its own.
 */
#include "exchange/stacks/formats.h"

#include <gio/gio.h>

#include "base/hash.h"
#include "base/text.h"
#include "pprof.pb-c.h"

/* In gzip's header, where it tells Kerf's files from any other that is compressed. */
#define INNER_NAME "kerf-profile.pb"
#define PIECE(...)                                                                                 \
	&(Pprof__Profile)                                                                          \
	{                                                                                          \
		PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor), __VA_ARGS__                  \
	}

typedef struct {
	const KerfTreeOutput *output;
	GOutputStream *stream;
	GByteArray *packed;
	GHashTable *strings, *modules, *functions; /* the ids of those that were written */
} Writer;

/* Go's own names, where it has one. */
static const char *const measures[KERF_MEASURES][2] = {
	[KERF_MEASURE_SAMPLES] = { "samples", "count" },
	[KERF_MEASURE_CPU_NS] = { "cpu", "nanoseconds" },
	[KERF_MEASURE_CALLS] = { "calls", "count" },
	[KERF_MEASURE_SELF_NS] = { "wall", "nanoseconds" },
	[KERF_MEASURE_ALLOCATIONS] = { "alloc_objects", "count" },
	[KERF_MEASURE_ALLOCATED_BYTES] = { "alloc_space", "bytes" },
	[KERF_MEASURE_PEAK_BYTES] = { "peak_space", "bytes" },
	[KERF_MEASURE_LEAKED_BYTES] = { "inuse_space", "bytes" },
	[KERF_MEASURE_TEMPORARY_ALLOCATIONS] = { "temporary_objects", "count" },
};

bool kerf_pprof_recognise(const char *start)
{
	return *start == '\x1f' && g_strstr_len(start, 2 * sizeof(INNER_NAME), INNER_NAME);
}

/* The stream ends in memory, so it cannot fail. */
static void write_piece(Writer *writer, const Pprof__Profile *piece)
{
	g_byte_array_set_size(writer->packed, pprof__profile__get_packed_size(piece));
	pprof__profile__pack(piece, writer->packed->data);
	g_output_stream_write_all(writer->stream, writer->packed->data, writer->packed->len, NULL,
				  NULL, NULL);
}

/* pprof prints names on the terminal as they are. */
static int64_t find_string(Writer *writer, const char *text)
{
	gpointer index;
	g_autofree char *safe = NULL;

	text = text ?: "";
	if (g_hash_table_lookup_extended(writer->strings, text, NULL, &index))
		return GPOINTER_TO_UINT(index);
	safe = kerf_text_sanitize(text);
	write_piece(writer, PIECE(.n_strings = 1, .strings = &safe));
	g_hash_table_insert(writer->strings, (gpointer)text,
			    GUINT_TO_POINTER(g_hash_table_size(writer->strings)));
	return g_hash_table_size(writer->strings) - 1;
}

/* Returns whether the @id of @key is a new one. */
static bool assign_id(GHashTable *ids, gconstpointer key, uint64_t *id)
{
	*id = GPOINTER_TO_UINT(g_hash_table_lookup(ids, key)) ?: g_hash_table_size(ids) + 1;
	return g_hash_table_insert(ids, (gpointer)key, GUINT_TO_POINTER(*id));
}

static uint64_t find_module(Writer *writer, const char *name)
{
	Pprof__Module module = PPROF__MODULE__INIT, *list = &module;

	if (name && assign_id(writer->modules, name, &module.id)) {
		module.name = find_string(writer, name);
		module.has_functions = module.has_files = module.has_lines =
			module.has_inlined_frames = true;
		write_piece(writer, PIECE(.n_modules = 1, .modules = &list));
	}
	return module.id;
}

/* pprof takes the first module for the program. */
static void write_program(Writer *writer)
{
	const KerfCatalog *catalog = writer->output->tree->catalog;

	for (uint32_t number = 1; number < catalog->entries->len; number++) {
		const char *module = kerf_catalog_get(catalog, number)->module;

		if (module && *module != '[' && !strstr(module, ".so")) {
			find_module(writer, module);
			return;
		}
	}
}

/* The file belongs to the function here, so one whose lines are in several is written for each. */
static uint64_t find_function(Writer *writer, const KerfTreeFrame *frame,
			      const KerfCatalogEntry *entry)
{
	Pprof__Function function = PPROF__FUNCTION__INIT, *list = &function;

	function.file = find_string(writer, frame->file ?: entry->file);
	if (assign_id(writer->functions, kerf_hash_pair(frame->function, function.file),
		      &function.id)) {
		function.name = find_string(writer, entry->name);
		function.line = !frame->file || frame->file == entry->file ? entry->line : 0;
		write_piece(writer, PIECE(.n_functions = 1, .functions = &list));
	}
	return function.id;
}

static void write_location(Writer *writer, uint32_t number)
{
	const KerfTreeFrame *frame = kerf_tree_get_frame(writer->output->tree, number);
	const KerfCatalogEntry *entry =
		kerf_catalog_get(writer->output->tree->catalog, frame->function);
	Pprof__Line line = PPROF__LINE__INIT, *lines = &line;
	Pprof__Location location = PPROF__LOCATION__INIT, *list = &location;

	line.function = find_function(writer, frame, entry);
	line.line = frame->line;
	location.id = number;
	location.module = find_module(writer, entry->module);
	location.n_lines = 1;
	location.lines = &lines;
	write_piece(writer, PIECE(.n_locations = 1, .locations = &list));
}

/* Weights are integers. What rounding takes from one stack is @carried to the next. */
static void write_stack(Writer *writer, const KerfTreeNode *node, double *carried)
{
	const KerfTree *tree = writer->output->tree;
	g_autofree uint64_t *locations = g_new(uint64_t, node->depth);
	Pprof__Stack stack = PPROF__STACK__INIT, *list = &stack;
	int64_t weights[KERF_MEASURES];
	bool has_weight = false;

	stack.weights = weights;
	stack.locations = locations;
	for (KerfMeasure measure = 0; measure < KERF_MEASURES; measure++) {
		double weight = node->weights[measure],
		       whole = floor(weight + carried[measure] + 0.5);

		if (!tree->is_measured[measure])
			continue;
		if (weight == floor(weight))
			whole = weight;
		else
			kerf_profile_add_note(writer->output->result,
					      "pprof holds no fractions, so counts were rounded");
		carried[measure] += weight - whole;
		weights[stack.n_weights++] = (int64_t)MIN(whole, 0x1p62);
		has_weight |= whole > 0;
	}
	if (!has_weight)
		return;
	for (; node->depth; node = kerf_tree_get_node(tree, node->parent))
		locations[stack.n_locations++] = node->frame;
	write_piece(writer, PIECE(.n_stacks = 1, .stacks = &list));
}

static Pprof__Measure describe_measure(Writer *writer, KerfMeasure which)
{
	Pprof__Measure measure = PPROF__MEASURE__INIT;

	measure.name = find_string(writer, measures[which][0]);
	measure.unit = find_string(writer, measures[which][1]);
	return measure;
}

static void write_header(Writer *writer)
{
	const KerfTree *tree = writer->output->tree;
	int64_t comment, chosen;

	/* The format wants the empty string first. */
	find_string(writer, "");
	for (KerfMeasure which = 0; which < KERF_MEASURES; which++) {
		Pprof__Measure measure, *list = &measure;

		if (!tree->is_measured[which])
			continue;
		measure = describe_measure(writer, which);
		write_piece(writer, PIECE(.n_measures = 1, .measures = &list));
		if (which == KERF_MEASURE_CPU_NS)
			write_piece(writer, PIECE(.period_measure = &measure,
						  .period = (int64_t)tree->sample_period_ns));
	}
	comment = find_string(writer, writer->output->title);
	chosen = find_string(writer, measures[writer->output->measure][0]);
	write_piece(writer, PIECE(.duration_ns = (int64_t)tree->wall_ns, .n_comments = 1,
				  .comments = &comment, .default_measure = chosen));
}

static GOutputStream *compress_into(GOutputStream *target)
{
	g_autoptr(GZlibCompressor) gzip = g_zlib_compressor_new(G_ZLIB_COMPRESSOR_FORMAT_GZIP, -1);
	g_autoptr(GFileInfo) info = g_file_info_new();

	g_file_info_set_name(info, INNER_NAME);
	g_zlib_compressor_set_file_info(gzip, info);
	return g_converter_output_stream_new(target, G_CONVERTER(gzip));
}

void kerf_pprof_write(const KerfTreeOutput *output)
{
	g_autoptr(GOutputStream) memory = g_memory_output_stream_new_resizable();
	g_autoptr(GOutputStream) stream = compress_into(memory);
	g_autoptr(GByteArray) packed = g_byte_array_new();
	g_autoptr(GHashTable) strings = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) modules = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) functions = kerf_hash_table_new(NULL);
	Writer writer = { output, stream, packed, strings, modules, functions };
	double carried[KERF_MEASURES] = { 0 };

	write_header(&writer);
	write_program(&writer);
	for (uint32_t frame = 1; frame < output->tree->frames->len; frame++)
		write_location(&writer, frame);
	for (uint32_t node = 1; node < output->tree->nodes->len; node++)
		write_stack(&writer, kerf_tree_get_node(output->tree, node), carried);
	g_output_stream_close(stream, NULL, NULL);
	fwrite(g_memory_output_stream_get_data(G_MEMORY_OUTPUT_STREAM(memory)), 1,
	       g_memory_output_stream_get_data_size(G_MEMORY_OUTPUT_STREAM(memory)), output->out);
}
