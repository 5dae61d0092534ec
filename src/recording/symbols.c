#include "recording/symbols.h"

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "recording/format.h"

#define MAX_SYMBOLS_BYTES ((size_t)2 << 30)
/* Over twice what Kerf writes. Each sampled stack is walked, so their cost would be quadratic. */
#define MAX_STACK_DEPTH 10000
#define MAX_INLINED_FRAMES 2500

/* The tab-separated fields of one line. A bad one sets @failed and yields 0 or "". */
typedef struct {
	char *rest;
	bool failed;
} Fields;

static char *take_field(Fields *fields)
{
	char *field = strsep(&fields->rest, "\t");

	fields->failed |= !field;
	return field ? field : "";
}

static uint64_t take_number(Fields *fields, uint64_t limit)
{
	guint64 value = 0;

	fields->failed |=
		!g_ascii_string_to_unsigned(take_field(fields), 10, 0, limit, &value, NULL);
	return value;
}

static uint32_t take_u32(Fields *fields)
{
	return (uint32_t)take_number(fields, UINT32_MAX);
}

static uint32_t take_optional_id(Fields *fields, const GArray *array)
{
	return (uint32_t)take_number(fields, array->len - 1);
}

static uint32_t take_id(Fields *fields, const GArray *array)
{
	uint32_t id = take_optional_id(fields, array);

	fields->failed |= !id;
	return id;
}

static const char *take_text(Fields *fields, KerfSymbols *symbols)
{
	char *escaped = take_field(fields);
	g_autofree char *text = NULL;

	fields->failed |= g_str_has_suffix(escaped, "\\");
	text = g_strcompress(fields->failed ? "" : escaped);
	return g_string_chunk_insert(symbols->strings, text);
}

static const char *take_file(Fields *fields, const KerfSymbols *symbols)
{
	return g_array_index(symbols->files, const char *,
			     take_optional_id(fields, symbols->files));
}

static void read_module(KerfSymbols *symbols, Fields *fields)
{
	KerfStoredModule module = { .has_symbols = take_number(fields, 1) };

	module.name = take_text(fields, symbols);
	module.build_id = take_text(fields, symbols);
	module.path = take_text(fields, symbols);
	g_array_append_val(symbols->modules, module);
}

static void read_function(KerfSymbols *symbols, Fields *fields)
{
	KerfStoredFunction function = { .module = take_optional_id(fields, symbols->modules) };

	function.file = take_file(fields, symbols);
	function.line = take_u32(fields);
	function.name = take_text(fields, symbols);
	g_array_append_val(symbols->functions, function);
}

static void read_location(KerfSymbols *symbols, Fields *fields)
{
	KerfStoredFrame frame = { .function = take_id(fields, symbols->functions) };
	KerfStoredLocation location = { .first_frame = symbols->frames->len, .frame_count = 1 };

	location.address = take_number(fields, UINT64_MAX);
	g_array_append_val(symbols->frames, frame);
	g_array_append_val(symbols->locations, location);
}

/* A location's frames stand together, and replace the one that it began with. */
static void read_frame(KerfSymbols *symbols, Fields *fields)
{
	KerfStoredLocation *location = &g_array_index(symbols->locations, KerfStoredLocation,
						      take_id(fields, symbols->locations));
	KerfStoredFrame frame = { .function = take_id(fields, symbols->functions) };

	frame.file = take_file(fields, symbols);
	frame.line = take_u32(fields);
	if (!location->has_source)
		*location =
			(KerfStoredLocation){ symbols->frames->len, 0, true, location->address };
	fields->failed |= location->first_frame + location->frame_count++ != symbols->frames->len;
	fields->failed |= location->frame_count > MAX_INLINED_FRAMES;
	g_array_append_val(symbols->frames, frame);
}

static void read_stack(KerfSymbols *symbols, Fields *fields)
{
	KerfStoredStack stack = { .caller = take_optional_id(fields, symbols->stacks) };

	stack.location = take_id(fields, symbols->locations);
	stack.depth = g_array_index(symbols->stacks, KerfStoredStack, stack.caller).depth + 1;
	fields->failed |= stack.depth > MAX_STACK_DEPTH;
	g_array_append_val(symbols->stacks, stack);
}

static void read_hook(KerfSymbols *symbols, Fields *fields)
{
	KerfStoredHook hook = { .location = take_id(fields, symbols->locations) };

	hook.argument_is_signed = take_number(fields, 1);
	g_array_append_val(symbols->hooks, hook);
}

static void read_probe(KerfSymbols *symbols, Fields *fields)
{
	KerfStoredProbe probe = { .kind = take_u32(fields) };

	probe.location = take_id(fields, symbols->locations);
	probe.hook = take_optional_id(fields, symbols->hooks);
	probe.file = take_file(fields, symbols);
	probe.line = take_u32(fields);
	probe.name = take_text(fields, symbols);
	g_array_append_val(symbols->probes, probe);
}

static void read_mark(KerfSymbols *symbols, Fields *fields)
{
	KerfStoredMark mark = { .option = take_number(fields, UINT16_MAX) };

	mark.role = take_number(fields, KERF_ROLE_END);
	mark.use = take_number(fields, KERF_USE_KEY);
	mark.hook = take_optional_id(fields, symbols->hooks);
	mark.probe = take_optional_id(fields, symbols->probes);
	mark.text = take_text(fields, symbols);
	fields->failed |= !mark.option || !mark.hook == !mark.probe;
	g_array_append_val(symbols->marks, mark);
}

static void read_thread(KerfSymbols *symbols, Fields *fields)
{
	KerfStoredThread *thread = g_new(KerfStoredThread, 1);

	thread->pid = take_u32(fields);
	thread->tid = take_u32(fields);
	thread->cpu_ns = take_number(fields, INT64_MAX);
	thread->name = take_text(fields, symbols);
	g_hash_table_replace(symbols->threads, kerf_hash_pair(thread->pid, thread->tid), thread);
}

static void read_point(KerfSymbols *symbols, Fields *fields)
{
	KerfStoredPoint point = { .is_latency = take_number(fields, 1) };

	point.name = take_text(fields, symbols);
	g_array_append_val(symbols->points, point);
}

static void read_target(KerfSymbols *symbols, Fields *fields)
{
	KerfStoredTarget target = { .name = take_text(fields, symbols) };

	g_array_append_val(symbols->targets, target);
}

static void read_share(KerfSymbols *symbols, Fields *fields)
{
	KerfStoredTarget *target = &g_array_index(symbols->targets, KerfStoredTarget,
						  take_optional_id(fields, symbols->targets));

	target->samples = take_number(fields, INT64_MAX);
	target->cpu_ns = take_number(fields, INT64_MAX);
	target->wait_ns = take_number(fields, INT64_MAX);
	target->slices = take_number(fields, INT64_MAX);
	target->is_dropped = take_number(fields, 1);
}

bool kerf_symbols_add_line(KerfSymbols *symbols, char *line)
{
	Fields fields = { .rest = line };
	const char *kind = take_field(&fields);
	const char *file;

	switch (strlen(kind) == 1 ? *kind : 0) {
	case KERF_LINE_MODULE:
		read_module(symbols, &fields);
		break;
	case KERF_LINE_FILE:
		file = take_text(&fields, symbols);
		g_array_append_val(symbols->files, file);
		break;
	case KERF_LINE_FUNCTION:
		read_function(symbols, &fields);
		break;
	case KERF_LINE_LOCATION:
		read_location(symbols, &fields);
		break;
	case KERF_LINE_FRAME:
		read_frame(symbols, &fields);
		break;
	case KERF_LINE_STACK:
		read_stack(symbols, &fields);
		break;
	case KERF_LINE_HOOK:
		read_hook(symbols, &fields);
		break;
	case KERF_LINE_PROBE:
		read_probe(symbols, &fields);
		break;
	case KERF_LINE_MARK:
		read_mark(symbols, &fields);
		break;
	case KERF_LINE_THREAD:
		read_thread(symbols, &fields);
		break;
	case KERF_LINE_POINT:
		read_point(symbols, &fields);
		break;
	case KERF_LINE_TARGET:
		read_target(symbols, &fields);
		break;
	case KERF_LINE_SHARE:
		read_share(symbols, &fields);
		break;
	default:
		return false;
	}
	return !fields.failed && !fields.rest;
}

static GArray *array_with_none(size_t element_size)
{
	return g_array_set_size(g_array_new(FALSE, TRUE, element_size), 1);
}

KerfSymbols *kerf_symbols_new(void)
{
	KerfSymbols *symbols = g_new(KerfSymbols, 1);

	symbols->modules = array_with_none(sizeof(KerfStoredModule));
	symbols->files = array_with_none(sizeof(const char *));
	symbols->functions = array_with_none(sizeof(KerfStoredFunction));
	symbols->frames = array_with_none(sizeof(KerfStoredFrame));
	symbols->locations = array_with_none(sizeof(KerfStoredLocation));
	symbols->stacks = array_with_none(sizeof(KerfStoredStack));
	symbols->hooks = array_with_none(sizeof(KerfStoredHook));
	symbols->probes = array_with_none(sizeof(KerfStoredProbe));
	symbols->marks = array_with_none(sizeof(KerfStoredMark));
	symbols->points = array_with_none(sizeof(KerfStoredPoint));
	symbols->targets = array_with_none(sizeof(KerfStoredTarget));
	symbols->threads = kerf_hash_table_new(g_free);
	symbols->strings = g_string_chunk_new(65536);
	return symbols;
}

void kerf_symbols_free(KerfSymbols *symbols)
{
	if (!symbols)
		return;
	g_array_unref(symbols->modules);
	g_array_unref(symbols->files);
	g_array_unref(symbols->functions);
	g_array_unref(symbols->frames);
	g_array_unref(symbols->locations);
	g_array_unref(symbols->stacks);
	g_array_unref(symbols->hooks);
	g_array_unref(symbols->probes);
	g_array_unref(symbols->marks);
	g_array_unref(symbols->points);
	g_array_unref(symbols->targets);
	g_hash_table_unref(symbols->threads);
	g_string_chunk_free(symbols->strings);
	g_free(symbols);
}

static bool parse(KerfSymbols *symbols, char *text, size_t size, const KerfManifest *manifest,
		  GError **error)
{
	g_autofree char *sha1 = NULL;
	size_t number = 1;

	if (size < manifest->symbols_size)
		return kerf_fail(error,
				 "it is cut short: it has %zu of %" G_GUINT64_FORMAT " bytes", size,
				 manifest->symbols_size);
	sha1 = g_compute_checksum_for_data(G_CHECKSUM_SHA1, (guchar *)text, manifest->symbols_size);
	if (g_strcmp0(sha1, manifest->symbols_sha1) != 0)
		return kerf_fail(error,
				 "its bytes have changed since it was recorded (a copy in text "
				 "mode, which changes line ends, does that too)");
	/* A last line with no end is one that Kerf was still writing. */
	for (char *line = text, *end; (end = strchr(line, '\n')); line = end + 1, number++) {
		*end = '\0';
		if (!kerf_symbols_add_line(symbols, line))
			return kerf_fail(error, "line %zu makes no sense", number);
	}
	return true;
}

KerfSymbols *kerf_symbols_load(const char *dir, const KerfManifest *manifest, GError **error)
{
	g_autofree char *path = g_build_filename(dir, KERF_SYMBOLS_FILE, NULL);
	g_autoptr(KerfSymbols) symbols = kerf_symbols_new();
	g_autoptr(GError) flaw = NULL;
	size_t size;
	g_autofree char *text = kerf_file_read(path, MAX_SYMBOLS_BYTES, &size, error);

	if (!text)
		return NULL;
	if (parse(symbols, text, size, manifest, &flaw))
		return g_steal_pointer(&symbols);
	(void)kerf_fail(error,
			"%s is damaged" KERF_CAUSE "%s" KERF_FIX
			"copy the whole recording again from its source, or record it again",
			path, flaw->message);
	return NULL;
}

char *kerf_probe_format_event_name(const char *name, uint32_t kind)
{
	return g_strconcat(name, kerf_probe_is_for_transactions(kind) ? ":" : NULL,
			   kerf_probe_describe_kind(kind), NULL);
}
