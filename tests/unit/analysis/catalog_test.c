#include "analysis/catalog.h"

#include "unit.h"

static void a_huge_stack_loses_its_outer_frames(void **state G_GNUC_UNUSED)
{
	KerfCatalog *catalog = kerf_catalog_new(NULL);
	g_autofree char *name = g_strnfill(1 << 16, 'f');
	g_autoptr(GString) stack = g_string_new(NULL);
	uint32_t outer = kerf_catalog_add_entry(catalog, (KerfCatalogEntry){ .name = name });

	for (int i = 0; i < 200; i++)
		kerf_catalog_fold(catalog, outer, stack);
	kerf_catalog_fold(catalog,
			  kerf_catalog_add_entry(catalog, (KerfCatalogEntry){ .name = "leaf" }),
			  stack);
	assert_in_range(stack->len, 1 << 20, 5 << 20);
	assert_true(g_str_has_prefix(stack->str, KERF_FRAME_CUT ";ff"));
	assert_true(g_str_has_suffix(stack->str, "ff;leaf"));
	kerf_catalog_free(catalog);
}

static bool add_line(KerfSymbols *symbols, const char *format, int number)
{
	g_autofree char *line = g_strdup_printf(format, number);

	return kerf_symbols_add_line(symbols, line);
}

static void a_stack_has_a_greatest_depth(void **state G_GNUC_UNUSED)
{
	KerfSymbols *symbols = kerf_symbols_new();
	int depth = 0;

	assert_true(add_line(symbols, "F\t0\t0\t%d\tf", 1));
	assert_true(add_line(symbols, "L\t1\t%d", 1));
	while (depth < 20000 && add_line(symbols, "S\t%d\t1", depth))
		depth++;
	assert_int_equal(depth, 10000);
	kerf_symbols_free(symbols);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_huge_stack_loses_its_outer_frames),
		cmocka_unit_test(a_stack_has_a_greatest_depth),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
