/* An ELF file: its symbols, probe notes and unwind tables, and the plan that would hook it. */
#include "arch/walk.h"
#include "binary/unwind.h"
#include "harness.h"
#include "target/plan/listing.h"
#include "target/plan/planner.h"

#define PATH "./program"
#define MAX_FRAMES 8
#define MAX_WALKS 64

typedef struct {
	struct kerf_walk_source source;
	const struct kerf_wire_unwind_table *table;
	uint64_t address;
} Walk;

/* Every word on this stack returns to where the walk began. */
static bool read_stack(struct kerf_walk_source *source, uint64_t address G_GNUC_UNUSED,
		       uint64_t *value)
{
	*value = ((Walk *)source)->address + 1;
	return true;
}

static void describe(struct kerf_walk_source *source, struct kerf_walk_code *code)
{
	code->row = kerf_wire_find_row(((Walk *)source)->table, code->address);
}

static void visit(struct kerf_walk_source *source G_GNUC_UNUSED, uint64_t address G_GNUC_UNUSED)
{
}

static void unwind(KerfModule *module)
{
	const struct kerf_wire_unwind_table *table =
		g_bytes_get_data(kerf_module_get_unwind_table(module), NULL);

	for (uint64_t i = 1; i < table->row_count; i++)
		g_assert_cmpuint(table->rows[i - 1].start, <=, table->rows[i].start);
	for (uint64_t i = 0; i < MIN(table->row_count, MAX_WALKS); i++) {
		Walk walk = { { read_stack, describe, visit },
			      table,
			      table->base + table->rows[i].start };
		struct kerf_arch_registers registers = { .value[KERF_ARCH_PC] = walk.address };

		kerf_walk(&walk.source, &registers, MAX_FRAMES);
		g_bytes_unref(kerf_unwind_compile_function(module->binary, walk.address));
		kerf_unwind_is_loader_start(module->binary, walk.address);
	}
}

static void ignore(const char *text G_GNUC_UNUSED)
{
}

static void plan(KerfModule *module, bool is_causal)
{
	static const char *const sites[] = { "*", "probe:*", "sum@arg1", "subject.c:20", NULL };
	g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func(g_free);
	KerfNotes notes = { kept, ignore };
	KerfPlanner *planner = kerf_planner_new(sites, NULL, &notes, NULL);

	kerf_planner_use_timers(planner);
	(is_causal ? kerf_planner_make_causal : kerf_planner_wrap_allocators)(planner);
	kerf_planner_plan(planner, module, "program", module);
	kerf_planner_free(planner);
}

static void run(GBytes *input, unsigned variant)
{
	g_autoptr(KerfModules) modules = kerf_modules_new(NULL, NULL);
	g_autoptr(GError) error = NULL;
	KerfModule *module;

	fuzz_write_bytes(PATH, input);
	if (variant < 2) {
		fuzz_render(kerf_listing_make(PATH, variant ? "summ" : NULL, NULL, &error), &error);
		return;
	}
	module = kerf_modules_open(modules, PATH, 0, 0);
	if (!module->binary)
		return;
	unwind(module);
	plan(module, variant == 3);
}

const FuzzTarget fuzz_binary = { "binary", run, 4 };
