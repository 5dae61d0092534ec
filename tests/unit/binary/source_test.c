/* Lines and inlined frames, against llvm-symbolizer and against known programs. */
#include <inttypes.h>

#include "binary/dwarf/lines.h"
#include "fixture.h"

static const char program[] =
	"volatile long sink;\n"
	"#define INLINE inline __attribute__((always_inline))\n"
	"namespace shop {\n"
	"struct Book { INLINE void add(long n) { sink += n; } };\n"
	"template <class T> static INLINE void twice(T n) { Book().add(n); sink ^= n; }\n"
	"namespace { struct Till { void ring(long n); }; }\n"
	"INLINE void Till::ring(long n) { twice(n); sink -= n; }\n"
	"extern \"C\" INLINE void plain(long n) { sink *= n; }\n"
	"__attribute__((noinline)) void sell(long n) { Till().ring(n); plain(n); } }\n"
	"int main(int argc, char **) {\n"
	"  auto later = [](long n) __attribute__((noinline)) { shop::plain(n); };\n"
	"  shop::sell(argc); later(argc); }\n";

static GArray *list_addresses(KerfBinary *binary, const char *site, unsigned step)
{
	g_autoptr(GPtrArray) functions = match(binary, site);
	GArray *addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));

	for (size_t i = 0; i < functions->len; i++) {
		const KerfFunction *function = functions->pdata[i];

		for (uint64_t at = function->address; at < function->address + function->size;
		     at += step)
			g_array_append_val(addresses, at);
	}
	return addresses;
}

static const char *base_name(const char *path)
{
	return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static void collect_lines(size_t index, const KerfSourceFrame *frames, size_t count, void *data)
{
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < count; i++) {
		if (frames[i].file)
			g_string_append_printf(text, "%s:%u ", base_name(frames[i].file),
					       frames[i].line);
	}
	((GPtrArray *)data)->pdata[index] = g_string_free(text, FALSE);
}

static GPtrArray *describe(KerfBinary *binary, const GArray *addresses, KerfSourceVisitor visit)
{
	GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_set_size(texts, addresses->len);
	kerf_source_describe(binary, (uint64_t *)addresses->data, addresses->len, visit, texts);
	return texts;
}

static void assert_agrees_with_oracle(KerfBinary *binary, const char *site, unsigned step)
{
	g_autoptr(GArray) addresses = list_addresses(binary, site, step);
	g_autoptr(GPtrArray) ours = describe(binary, addresses, collect_lines);
	g_autoptr(GString) input = g_string_new(NULL);
	size_t described = 0;

	for (size_t i = 0; i < addresses->len; i++)
		g_string_append_printf(input, "0x%" PRIx64 "\n",
				       g_array_index(addresses, uint64_t, i));
	write_file("addresses", input->str);

	/* One line for each address, in the form of collect_lines(). */
	g_autofree char *output =
		capture("llvm-symbolizer -s --functions=none -e app < addresses | awk -F: "
			"'!NF { print \"\" } $2 > 0 { printf \"%%s:%%s \", $1, $2 }'");
	g_auto(GStrv) theirs = g_strsplit(output, "\n", -1);

	assert_int_equal(g_strv_length(theirs), addresses->len + 1);
	for (size_t i = 0; i < addresses->len; i++) {
		assert_string_equal(ours->pdata[i] ?: "", theirs[i]);
		described += ours->pdata[i] != NULL;
	}
	assert_true(described > 10);
}

static void collect_names(size_t index, const KerfSourceFrame *frames, size_t count, void *data)
{
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < count; i++)
		g_string_append_printf(text, "%s%s@%s:%u", i ? " < " : "", frames[i].function,
				       base_name(frames[i].function_file ?: "?"),
				       frames[i].function_line);
	((GPtrArray *)data)->pdata[index] = g_string_free(text, FALSE);
}

/* Some address in the functions of @site has a stack of frames that starts as @expected. */
static void assert_has_frames(KerfBinary *binary, const char *site, const char *expected)
{
	g_autoptr(GArray) addresses = list_addresses(binary, site, 1);
	g_autoptr(GPtrArray) texts = describe(binary, addresses, collect_names);

	for (size_t i = 0; i < texts->len; i++) {
		if (g_str_has_prefix(texts->pdata[i] ?: "", expected))
			return;
	}
	fail_msg("%s lacks %s; it starts with %s", site, expected, (char *)texts->pdata[0]);
}

static void assert_knows_the_program(KerfBinary *binary)
{
	assert_has_frames(binary, "sell",
			  "shop::Book::add@a.cc:4 < shop::twice<long>@a.cc:5 < "
			  "shop::(anonymous namespace)::Till::ring@a.cc:7 < shop::sell@a.cc:9");

	/* GCC and clang name lambdas differently. */
	g_autofree char *lambda = g_strdup_printf(
		"plain@a.cc:8 < %s@a.cc:11",
		kerf_binary_get_function_name(binary, match_one(binary, "main::*")));

	assert_has_frames(binary, "main::*", lambda);
}

static void describes_each_kind_of_dwarf(void **state G_GNUC_UNUSED)
{
	const char *compilers[] = {
		"g++ -g -O2",       "g++ -gdwarf-4 -O0",
		"g++ -g -O2 -flto", "g++ -g -gz -gdwarf64 -O2 -fdebug-types-section",
		"clang++ -g -O2",   "clang++ -gdwarf-4 -O2 -ffunction-sections",
	};

	require("llvm-symbolizer");
	for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
		g_autoptr(KerfBinary) binary = build(compilers[i], "a.cc", program);

		assert_agrees_with_oracle(binary, "sell", 1);
		assert_knows_the_program(binary);
	}
}

static void describes_split_dwarf(void **state G_GNUC_UNUSED)
{
	const char *compilers[] = { "g++ -g -O2 -gsplit-dwarf", "g++ -gdwarf-4 -O2 -gsplit-dwarf",
				    "clang++ -g -O2 -gsplit-dwarf" };

	for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
		g_autoptr(KerfBinary) binary = build(compilers[i], "a.cc", program);

		assert_knows_the_program(binary);
		run("rm *.dwo");

		g_autoptr(KerfBinary) skeleton = open_binary("app");

		assert_matches(skeleton, "a.cc:4", "shop::sell");
	}
}

static void describes_dwarf_shared_by_dwz(void **state G_GNUC_UNUSED)
{
	require("dwz");
	kerf_binary_free(build("g++ -g -O2", "a.cc", program));
	run("cp app twin; dwz -m shared app twin; mkdir -p debug; mv shared debug/");

	g_autoptr(KerfBinary) binary =
		kerf_binary_open("app", NULL, (const char *[]){ "debug", NULL }, NULL);

	assert_knows_the_program(binary);
}

static void describes_rust(void **state G_GNUC_UNUSED)
{
	require("llvm-symbolizer");

	g_autoptr(KerfBinary) binary =
		build("rustc -g -O", "a.rs",
		      "#[inline(always)] fn cube(n: usize) -> usize { n * n * n }\n"
		      "fn main() { let v: Vec<_> = std::env::args().map(|a| cube(a.len()))\n"
		      "  .collect(); println!(\"{:?}\", v); }\n");

	assert_agrees_with_oracle(binary, "std::io::*", 13);
	assert_has_frames(binary, "*", "a::cube@a.rs:1 < a::main::");
}

static void describes_fortran(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfBinary) binary = build("gfortran -g -O3 -fopenmp", "a.f90",
					     "module solver\n"
					     "  integer, volatile :: sink\n"
					     "contains\n"
					     "  subroutine relax; sink = 1; end subroutine\n"
					     "end module\n"
					     "subroutine smooth; use solver; call relax; end\n"
					     "program heat\n"
					     "  call smooth\n"
					     "  !$omp parallel\n"
					     "  call smooth\n"
					     "  !$omp end parallel\n"
					     "end program\n");

	assert_has_frames(binary, "heat._omp_fn.0",
			  "solver::relax@a.f90:4 < smooth@a.f90:6 < heat._omp_fn.0@a.f90:7");
	assert_has_frames(binary, "*", "solver::relax@a.f90:4 < smooth@a.f90:6 < heat@a.f90:7");
}

static void ignores_discarded_functions(void **state G_GNUC_UNUSED)
{
	g_autoptr(GString) source = g_string_new("volatile int sink; void dead(void) {\n");

	/* Placed at address 0, it is long enough to cover the real code. */
	for (int i = 0; i < 2000; i++)
		g_string_append(source, "sink++;\n");
	g_string_append(source, "}\nint main(void) { return sink; }\n");

	g_autoptr(KerfBinary) binary =
		build("gcc -g -ffunction-sections -Wl,--gc-sections", "a.c", source->str);
	g_autoptr(GArray) addresses = list_addresses(binary, "main", 1);
	g_autoptr(GPtrArray) lines = describe(binary, addresses, collect_lines);

	for (size_t i = 0; i < lines->len; i++)
		assert_string_equal(lines->pdata[i], "a.c:2003 ");
	assert_has_frames(binary, "main", "main@a.c:2003");
	for (int line = 2; line < 2000; line += 20) {
		g_autofree char *site = g_strdup_printf("a.c:%d", line);

		assert_matches(binary, site, "");
	}
}

static void counts_inlined_copies(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfBinary) binary = build("gcc -g -O2", "a.c",
					     "volatile int sink;\n"
					     "void bump(void) { sink++; }\n"
					     "int main(void) { bump(); sink = 0;\n"
					     "  bump(); }\n");

	assert_int_equal(kerf_source_count_inlined(binary, match_one(binary, "bump")), 2);
	assert_int_equal(kerf_source_count_inlined(binary, match_one(binary, "main")), 0);
}

static void normalises_paths(void **state G_GNUC_UNUSED)
{
	const char *cases[][2] = { { "/a/./b//../c", "/a/c" },
				   { "/../a", "/a" },
				   { "./a/../../../b/c/..", "../../b" },
				   { "../a/../b", "../b" } };

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *normal = kerf_path_normalise(cases[i][0]);

		assert_string_equal(normal, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(describes_each_kind_of_dwarf),
		cmocka_unit_test(describes_split_dwarf),
		cmocka_unit_test(describes_dwarf_shared_by_dwz),
		cmocka_unit_test(describes_rust),
		cmocka_unit_test(describes_fortran),
		cmocka_unit_test(ignores_discarded_functions),
		cmocka_unit_test(counts_inlined_copies),
		cmocka_unit_test(normalises_paths),
	};

	return cmocka_run_group_tests(tests, enter_offline, scratch_leave);
}
