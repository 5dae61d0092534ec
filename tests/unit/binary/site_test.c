/* The forms of a site, and the names of C, C++, Rust and Fortran functions. */
#include "binary/names/demangle.h"
#include "fixture.h"

static void rejects_malformed_sites(void **state G_GNUC_UNUSED)
{
	const char *cases[][2] = {
		{ "", "names no function" },         { "libz.so.1:", "names no function" },
		{ "@arg1", "names no function" },    { ":parse", "no module" },
		{ "probe:", "names no probe" },      { "f@arg", "needs a number" },
		{ "f@arg0", "needs a number" },      { "f@arg1:i24", "cannot follow" },
		{ "f@arg1:i8:u8", "cannot follow" }, { "a.c:0", "a file and a line" },
		{ ":12", "a file and a line" },      { "app+0xzz", "hexadecimal" },
		{ "+0x10", "hexadecimal" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;

		assert_null(kerf_site_parse(cases[i][0], &error));
		assert_contains(error->message, cases[i][1]);
	}
}

static void demangles_symbols(void **state G_GNUC_UNUSED)
{
	const char *cases[][2] = {
		{ "f.isra.0.cold", "f" },
		{ "f.constprop.0.lto_priv.1", "f" },
		{ "f.localalias", "f" },
		{ "f._omp_fn.12.cold", "f._omp_fn.12" },
		{ ".omp_outlined..3", ".omp_outlined..3" },
		{ "inner.0", "inner" },
		{ "__solver_MOD_relax._omp_fn.0", "solver::relax._omp_fn.0" },
		{ "_ZN4Book4nameB5cxx11Ev", "Book::name" },
		{ "_Z3maxIiET_S0_S0_.part.0", "max<int>" },
		{ "_ZZNK4Book3addEiENKUliE_clEi", "Book::add::{lambda(int)#1}::operator()" },
		{ "_ZZN1AclEiENKUlvE_clEv", "A::operator()::{lambda()#1}::operator()" },
		{ "_ZThn8_N1A1fEi", "non-virtual thunk to A::f" },
		{ "_ZN1AcvPFvvEEv", "A::operator void (*)()" },
		{ "_Znwm@plt", "operator new@plt" },
		{ "_ZN3app4work17h0123456789abcdefE.llvm.123", "app::work" },
		{ "_RNvCs1234_3app4work.llvm.9", "app::work" },
		{ "_Zbroken", "_Zbroken" },
	};
	g_autoptr(GString) name = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		KerfSymbolParts parts = kerf_symbol_split(cases[i][0]);

		kerf_symbol_demangle(cases[i][0], parts.length, name);
		g_string_append_len(name, parts.kept, parts.kept_length);
		assert_string_equal(name->str, cases[i][1]);
	}
}

static void matches_printed_names(void **state G_GNUC_UNUSED)
{
	const struct {
		const char *site, *name;
		bool matches;
	} cases[] = {
		{ "add", "a::Book<int>::add<b::c>", true },
		{ "c", "a::Book<int>::add<b::c>", false },
		{ "dd", "Book::add", false },
		{ "Book", "Book::add", false },
		{ "::add", "Book::add", false },
		{ "::add", "add", true },
		{ "Book<long>::add", "Book<int>::add", false },
		{ "f<v<int>>", "f<v<int> >", true },
		{ "f<v>", "f<v<int> >", true },
		{ "add(int, char *) const", "Book::add", true },
		{ "name[abi:cxx11]", "Book::name", true },
		{ "a::f", "a::(anonymous namespace)::f", true },
		{ "operator<", "operator< <int>", true },
		{ "operator<", "operator<< <int>", false },
		{ "operator <<", "A::operator<< <int>", true },
		{ "operator()", "A<int>::operator()", true },
		{ "A::operator->", "A<int>::operator->", true },
		{ "operator*", "A::operator+", false },
		{ "string", "A::operator std::string", false },
		{ "f", "non-virtual thunk to A::f", false },
		{ "Book::*", "a::Book<int>::add", true },
		{ "sqlite3_?tep", "sqlite3_step", true },
		{ "Grid::area", "<app::Grid as app::Shape>::area", true },
		{ "Shape::area", "<app::Grid<T> as app::Shape>::area", true },
		{ "Grid::new", "<app::Grid>::new", true },
		{ "sum", "app::sum::<i32>", true },
		{ "_ZN4Book3addEi", "Book::add", true },
		{ "libz:deflate", "deflate", true },
		{ "libzstd:deflate", "deflate", false },
		{ "lib:deflate", "deflate", false },
		{ "*:::deflate@arg2:ref:u8", "deflate", true },
		{ "libz.so+0x1A", "libz.so.1+0x1a", true },
		{ "libz*", "libz.so.1+0x1a", false },
		{ "memcpy@plt", "memcpy@plt", true },
		{ "memcpy", "memcpy@plt", false },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(KerfSite) site = parse(cases[i].site);

		if (kerf_site_matches_name(site, cases[i].name, "libz.so.1") != cases[i].matches)
			fail_msg("%s against %s", cases[i].site, cases[i].name);
	}
}

/* Every name parses and matches. Searching the binary is slower, so a sample does that. */
static void assert_names_are_sites(KerfBinary *binary)
{
	size_t count;
	const KerfFunction *functions = kerf_binary_get_functions(binary, &count);

	for (size_t i = 0; i < count; i++) {
		const char *name = kerf_binary_get_function_name(binary, &functions[i]);
		g_autoptr(KerfSite) site = parse(name);

		if (i)
			assert_true(functions[i - 1].address + functions[i - 1].size <=
				    functions[i].address);
		if (!kerf_site_matches_name(site, name, kerf_binary_get_info(binary)->name))
			fail_msg("%s does not match itself", name);
		if (i % (count / 400 + 1) ||
		    (functions[i].flags & (KERF_FUNCTION_COLD | KERF_FUNCTION_PLT)))
			continue;

		g_autoptr(GPtrArray) matches = kerf_site_match(site, binary, NULL);

		if (!g_ptr_array_find(matches, &functions[i], NULL))
			fail_msg("%s does not find its function", name);
	}
}

static void names_of_system_libraries_are_sites(void **state G_GNUC_UNUSED)
{
	require("g++");

	g_autoptr(KerfBinary) libc = open_library("libc.so.6");
	g_autoptr(KerfBinary) libstdcxx = open_library("libstdc++.so.6");

	assert_names_are_sites(libc);
	assert_names_are_sites(libstdcxx);
}

static void matches_modules(void **state G_GNUC_UNUSED)
{
	kerf_binary_free(build("gcc -shared -Wl,-soname,libq.so.1", "a.c", "void f(void) {}\n"));

	g_autoptr(KerfBinary) library = open_binary("app");
	g_autoptr(KerfSite) linked = parse("link:f");
	g_autoptr(GPtrArray) matches = kerf_site_match(linked, library, "/lib/link");
	const char *sites[] = { "libq.so.1:f", "libq.so:f", "libq:f", "app:f", "./app:f", "*:f" };

	for (size_t i = 0; i < G_N_ELEMENTS(sites); i++)
		assert_matches(library, sites[i], "f");
	assert_int_equal(matches->len, 1);
	assert_hint(library, "libr:f", "no module is called libr; there is libq.so.1");
}

static const char cpp_program[] =
	"#include <string>\n"
	"namespace shop { struct Book { int n;\n"
	"  int add(int k) { return n += k; }\n"
	"  int add(double k) { return n += k; }\n"
	"  std::string title() { return {}; }\n"
	"  int operator*() { return n; }\n"
	"  int operator+(int k) { return n + k; } };\n"
	"  template <class T> T twice(T x) { return x + x; }\n"
	"  namespace { int secret(int n) { return [n](int k) { return n + k; }(2); } } }\n"
	"int main() { shop::Book b{}; b.title();\n"
	"  return b.add(1) + b.add(1.) + *b + (b + 1) + shop::twice(1) + shop::twice(1L)\n"
	"    + shop::secret(1); }\n";

static void matches_cpp(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfBinary) binary = build("g++ -g", "a.cc", cpp_program);

	assert_matches(binary, "Book::add", "shop::Book::add | shop::Book::add");
	assert_matches(binary, "_ZN4shop4Book3addEd", "shop::Book::add");
	assert_matches(binary, "title", "shop::Book::title");
	assert_matches(binary, "Book::operator*", "shop::Book::operator*");
	assert_matches(binary, "Book::oper*", "shop::Book::operator* | shop::Book::operator+");
	assert_matches(binary, "twice", "shop::twice<int> | shop::twice<long>");
	assert_matches(binary, "twice<long>", "shop::twice<long>");
	assert_matches(binary, "shop::secret", "shop::(anonymous namespace)::secret");
	assert_matches(binary, "secret::*",
		       "shop::(anonymous namespace)::secret::{lambda(int)#1}::operator()");
	assert_hint(binary, "Book::titel", "did you mean shop::Book::title?");
	assert_hint(binary, "Magazine::add", "did you mean shop::Book::add?");
	assert_names_are_sites(binary);
}

static const char rust_program[] =
	"trait Shape { fn area(&self) -> usize; }\n"
	"struct Grid(usize);\n"
	"impl Grid { fn new(n: usize) -> Grid { Grid(n) } }\n"
	"impl Shape for Grid { fn area(&self) -> usize { self.0 * self.0 } }\n"
	"fn same<T>(x: T) -> T { x }\n"
	"fn main() { let f = |n| Grid::new(n).area(); println!(\"{}\", same(f(3))); }\n";

static void matches_rust(void **state G_GNUC_UNUSED)
{
	const char *compilers[] = { "rustc", "rustc -C symbol-mangling-version=v0" };

	for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
		g_autoptr(KerfBinary) binary = build(compilers[i], "a.rs", rust_program);

		assert_matches(binary, "a::main", "a::main");
		assert_matches(binary, "Grid::area", "<a::Grid as a::Shape>::area");
		assert_matches(binary, "Shape::area", "<a::Grid as a::Shape>::area");
		match_one(binary, "Grid::new");
		match_one(binary, "a::same");
		match_one(binary, "a::main::*closure*");
		assert_names_are_sites(binary);
	}
}

static const char fortran_program[] = "module Solver\n"
				      "contains\n"
				      "  subroutine Relax(n)\n"
				      "    n = n + 1\n"
				      "  end subroutine\n"
				      "end module\n"
				      "subroutine Smooth(n)\n"
				      "  call inner\n"
				      "contains\n"
				      "  subroutine inner\n"
				      "    n = n * 2\n"
				      "  end subroutine\n"
				      "end subroutine\n"
				      "program Heat\n"
				      "  use Solver\n"
				      "  call relax(n)\n"
				      "  call smooth(n)\n"
				      "end program\n";

static void matches_fortran(void **state G_GNUC_UNUSED)
{
	const char *compilers[] = { "gfortran -g b.c", "gfortran", "gfortran b.c" };

	write_file("b.c", "void from_c_(void) {}\nvoid lower(void) {}\n");
	for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
		g_autoptr(KerfBinary) binary = build(compilers[i], "a.f90", fortran_program);
		bool has_dwarf = i == 0, is_ambiguous = i == 2;

		assert_matches(binary, "relax", "solver::relax");
		assert_matches(binary, "Solver::RELAX", "solver::relax");
		assert_matches(binary, "SMOOTH", is_ambiguous ? "smooth_" : "smooth");
		assert_matches(binary, "smooth_", is_ambiguous ? "smooth_" : "smooth");
		assert_matches(binary, "Inner", "inner");
		assert_matches(binary, "MAIN__", has_dwarf ? "heat" : "MAIN__");
		assert_matches(binary, "LOWER", "");
		if (has_dwarf) {
			assert_matches(binary, "Heat", "heat");
			assert_matches(binary, "from_c", "");
			assert_matches(binary, "a.f90:11", "inner");
		}
		if (i != 1)
			assert_matches(binary, "from_c_", "from_c_");
		assert_names_are_sites(binary);
	}
}

static const char lines_program[] = "static inline int shared(volatile int *p) {\n"
				    "  return *p * 7;\n"
				    "}\n"
				    "// between functions\n"
				    "__attribute__((noinline))\n"
				    "int first(int *p)\n"
				    "{\n"
				    "  // inside one\n"
				    "  if (*p > 9)\n"
				    "    __builtin_abort();\n"
				    "  return shared(p) + 1;\n"
				    "}\n"
				    "int main(int argc, char **argv) {\n"
				    "  return shared(&argc) + first(&argc);\n"
				    "}\n";

static void matches_lines(void **state)
{
	const char *compilers[] = { "gcc -g -O2", "gcc -gdwarf-4 -O2", "clang -g -O2" };
	g_autofree char *home = realpath(*state, NULL);
	g_autofree char *absolute = g_strdup_printf("%s/src/a.c:11", home);

	run("mkdir src other");
	for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
		g_autoptr(KerfBinary) binary =
			build(compilers[i], "other/../src/a.c", lines_program);

		assert_matches(binary, "src/a.c:2", "first | main");
		assert_matches(binary, "app:./src/a.c:6", "first");
		assert_matches(binary, "a.c:8", "first");
		assert_matches(binary, "a.c:10", "first");
		assert_matches(binary, absolute, "first");
		assert_hint(binary, "a.c:4", "in no function");
		assert_hint(binary, "rc/a.c:2", "no code was compiled");
		assert_hint(binary, "shared", "only inlined, in first, main");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rejects_malformed_sites),
		cmocka_unit_test(demangles_symbols),
		cmocka_unit_test(matches_printed_names),
		cmocka_unit_test(names_of_system_libraries_are_sites),
		cmocka_unit_test(matches_modules),
		cmocka_unit_test(matches_cpp),
		cmocka_unit_test(matches_rust),
		cmocka_unit_test(matches_fortran),
		cmocka_unit_test(matches_lines),
	};

	return cmocka_run_group_tests(tests, enter_offline, scratch_leave);
}
