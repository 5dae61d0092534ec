#include "target/attach/image.h"

#include "arch/walk.h"
#include "target/proc.h"

#define MAX_PLAN_ENTRIES (1 << 24)
#define MAX_FRAMES 100000

typedef struct {
	struct kerf_walk_source source;
	const KerfImage *image;
	struct kerf_arch_registers registers;
	GArray *frames;
	uint64_t next_saved_at;
	uint64_t page_address, page[KERF_ARCH_PAGE_SIZE / sizeof(uint64_t)];
} Walk;

static bool is_file_code(const KerfProcMap *map)
{
	return map->is_code && map->path[0] == '/';
}

void kerf_image_read_mappings(KerfImage *image)
{
	uint32_t pid = image->remote->pid;

	g_clear_pointer(&image->maps, g_array_unref);
	g_clear_pointer(&image->mappings, g_array_unref);
	image->maps = kerf_proc_read_maps(pid);
	image->mappings = g_array_new(FALSE, FALSE, sizeof(KerfMapping));
	for (guint i = 0; i < image->maps->len; i++) {
		const KerfProcMap *map = &g_array_index(image->maps, KerfProcMap, i);
		KerfMapping mapping = { .start = map->start, .end = map->end };

		if (is_file_code(map))
			mapping.module = kerf_modules_open(image->modules, map->path, pid, 0);
		else if (g_str_equal(map->path, "[vdso]"))
			mapping.module = kerf_modules_get_vdso(image->modules);
		if (!mapping.module || !mapping.module->binary ||
		    !kerf_binary_find_bias(mapping.module->binary, map->start, map->offset,
					   &mapping.bias))
			continue;
		kerf_module_get_unwind_table(mapping.module);
		g_array_append_val(image->mappings, mapping);
	}
}

/* Patching may split a mapping, or join two, so only where each file begins is compared. */
static char *list_files(const GArray *maps)
{
	GString *list = g_string_new(NULL);
	const char *last = "";

	for (guint i = 0; i < maps->len; i++) {
		const KerfProcMap *map = &g_array_index(maps, KerfProcMap, i);

		if (!is_file_code(map) || g_str_equal(map->path, last))
			continue;
		g_string_append_printf(list, "%" G_GUINT64_FORMAT "%s", map->start, map->path);
		last = map->path;
	}
	return g_string_free(list, FALSE);
}

bool kerf_image_has_changed(const KerfImage *image)
{
	g_autoptr(GArray) maps = kerf_proc_read_maps(image->remote->pid);
	g_autofree char *before = list_files(image->maps), *now = list_files(maps);

	return !g_str_equal(before, now);
}

static struct kerf_wire_plan *read_plan(const KerfRemote *remote, uint64_t address)
{
	g_autofree struct kerf_wire_plan *plan = NULL;
	struct kerf_wire_plan header;
	size_t size;

	if (!kerf_remote_read(remote, address, &header, sizeof(header)) || !header.origin_count ||
	    header.patch_count > MAX_PLAN_ENTRIES || header.origin_count > MAX_PLAN_ENTRIES)
		return NULL;
	size = header.patch_count * sizeof(struct kerf_wire_patch) +
	       header.origin_count * sizeof(struct kerf_wire_origin);
	plan = g_malloc(sizeof(header) + size);
	*plan = header;
	return kerf_remote_read(remote, address + sizeof(header), plan + 1, size)
		       ? g_steal_pointer(&plan)
		       : NULL;
}

static void hooked_clear(gpointer hooked)
{
	g_free(((KerfHooked *)hooked)->plan);
}

void kerf_image_read_runtime(KerfImage *image)
{
	g_autofree struct kerf_wire_hooked *table = NULL;
	uint32_t count;

	image->control = kerf_remote_read_control(image->remote);
	count = MIN(image->control.module_count, KERF_MAX_MODULES);
	table = g_new0(struct kerf_wire_hooked, count);
	kerf_remote_read(image->remote, image->control.hooked, table, count * sizeof(*table));
	g_clear_pointer(&image->hooked, g_array_unref);
	image->hooked = g_array_new(FALSE, FALSE, sizeof(KerfHooked));
	g_array_set_clear_func(image->hooked, hooked_clear);
	for (uint32_t i = 0; i < count; i++) {
		KerfHooked hooked = { table[i].bias, table[i].stubs, NULL };

		if (hooked.stubs && (hooked.plan = read_plan(image->remote, table[i].plan)))
			g_array_append_val(image->hooked, hooked);
	}
}

void kerf_image_clear(KerfImage *image)
{
	g_clear_pointer(&image->maps, g_array_unref);
	g_clear_pointer(&image->mappings, g_array_unref);
	g_clear_pointer(&image->hooked, g_array_unref);
}

const KerfMapping *kerf_image_find_module(const KerfImage *image, const char *name)
{
	for (guint i = 0; i < image->mappings->len; i++)
		if (g_str_equal(g_array_index(image->mappings, KerfMapping, i).module->name, name))
			return &g_array_index(image->mappings, KerfMapping, i);
	return NULL;
}

uint64_t kerf_mapping_find_export(const KerfMapping *mapping, const char *symbol)
{
	KerfFunction function;

	return mapping && kerf_binary_find_export(mapping->module->binary, symbol, &function)
		       ? mapping->bias + function.address
		       : 0;
}

static const KerfMapping *find_mapping(const KerfImage *image, uint64_t address)
{
	for (guint i = 0; i < image->mappings->len; i++) {
		const KerfMapping *mapping = &g_array_index(image->mappings, KerfMapping, i);

		if (address >= mapping->start && address < mapping->end)
			return mapping;
	}
	return NULL;
}

static const KerfHooked *find_stubs(const KerfImage *image, uint64_t address)
{
	for (guint i = 0; i < image->hooked->len; i++) {
		const KerfHooked *hooked = &g_array_index(image->hooked, KerfHooked, i);

		if (address - hooked->stubs < hooked->plan->stubs_size)
			return hooked;
	}
	return NULL;
}

static bool read_stack(struct kerf_walk_source *source, uint64_t address, uint64_t *value)
{
	Walk *walk = (Walk *)source;
	uint64_t offset = address % KERF_ARCH_PAGE_SIZE, page = address - offset;

	if (!page || address % sizeof(*value) ||
	    (page != walk->page_address &&
	     !kerf_remote_read(walk->image->remote, page, walk->page, sizeof(walk->page))))
		return false;
	walk->page_address = page;
	*value = walk->page[offset / sizeof(*value)];
	return true;
}

static void describe_code(struct kerf_walk_source *source, struct kerf_walk_code *code)
{
	Walk *walk = (Walk *)source;
	const KerfImage *image = walk->image;
	uint64_t thunk = (code->address - image->control.thunks) / KERF_THUNK_SIZE;
	KerfCodeFrame frame = { .pc = walk->registers.value[KERF_ARCH_PC],
				.stubs = find_stubs(image, code->address),
				.saved_at = walk->next_saved_at };
	GBytes *table;

	frame.is_interrupted = frame.pc == code->address;
	if (frame.stubs)
		kerf_walk_leave_stub(code, frame.stubs->plan, code->address - frame.stubs->stubs,
				     frame.stubs->bias);
	frame.mapping = find_mapping(image, code->address);
	table = frame.mapping ? frame.mapping->module->unwind_table : NULL;
	code->is_thunk = image->control.is_loaded && thunk < KERF_THUNK_COUNT;
	if (code->is_thunk)
		kerf_remote_read(image->remote,
				 image->control.thunk_returns + thunk * sizeof(uint64_t),
				 &code->thunk_return, sizeof(uint64_t));
	else if (table)
		code->row = kerf_wire_find_row(g_bytes_get_data(table, NULL),
					       code->address - frame.mapping->bias);
	frame.is_frameless = kerf_arch_is_frameless(code->row);
	walk->next_saved_at = code->row && code->row->kind == KERF_UNWIND_SIGNAL
				      ? walk->registers.value[KERF_ARCH_SP] +
						kerf_arch_context_offset(KERF_ARCH_PC)
				      : 0;
	if (!code->is_thunk || frame.is_interrupted)
		g_array_append_val(walk->frames, frame);
}

/* The frames were taken as they were described, with more than their address. */
static void pass_over(struct kerf_walk_source *source, uint64_t address)
{
	(void)source;
	(void)address;
}

GArray *kerf_image_walk(const KerfImage *image, const KerfThreadState *state)
{
	Walk walk = {
		.source = { read_stack, describe_code, pass_over },
		.image = image,
		.registers = kerf_arch_state_get_registers(state),
		.frames = g_array_new(FALSE, FALSE, sizeof(KerfCodeFrame)),
	};

	kerf_walk(&walk.source, &walk.registers, MAX_FRAMES);
	return walk.frames;
}
